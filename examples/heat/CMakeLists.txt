cmake_minimum_required(VERSION 3.25)
project(Heat LANGUAGES C)

# -DFERRY_OFFLOAD_ARCH=sm_90 builds for a GPU.
find_package(Ferry REQUIRED COMPONENTS Offload)

add_executable(heat heat.c)
target_link_libraries(heat PRIVATE Ferry::Offload m)
