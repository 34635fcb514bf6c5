cmake_minimum_required(VERSION 3.25)
project(GuardPlugin LANGUAGES C)

find_package(Ferry REQUIRED COMPONENTS Plugin)

# Ferry loads the files named ferry-*.so in the folders of FERRY_PLUGIN_PATH.
add_library(ferry-guard MODULE guard.c)
set_target_properties(ferry-guard PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden)
target_link_libraries(ferry-guard PRIVATE Ferry::Plugin)
