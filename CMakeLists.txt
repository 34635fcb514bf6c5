cmake_minimum_required(VERSION 3.25)
project(Ferry VERSION 0.1.0 DESCRIPTION "An OpenMP target-offload runtime" LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
option(FERRY_BUILD_TESTS "Build the tests, which need GoogleTest and a C++ compiler" ON)
set(FERRY_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined or thread")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow)
if(FERRY_SANITIZE)
    add_compile_options(-fsanitize=${FERRY_SANITIZE} -fno-sanitize-recover=all
                        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${FERRY_SANITIZE})
endif()

# The build tree has the shape of an installed one, so every part finds the others by relative path.
set(FERRY_LIB_SUBDIR lib/ferry)
set(FERRY_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(FERRY_LIB_DIR ${PROJECT_BINARY_DIR}/${FERRY_LIB_SUBDIR})

include(cmake/Dependencies.cmake)
include(cmake/Plugin.cmake)

add_subdirectory(libomptarget)
add_subdirectory(plugins)
add_subdirectory(devicertl)
add_subdirectory(devicertl/cpu)
add_subdirectory(tools)
if(FERRY_BUILD_TESTS)
    enable_testing()
    add_subdirectory(unittests)
endif()
