# What more than one part of Ferry needs.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBELF REQUIRED IMPORTED_TARGET libelf)

find_program(FERRY_CLANG clang-22 REQUIRED DOC "The clang that builds offloading programs")
execute_process(COMMAND ${FERRY_CLANG} -print-resource-dir OUTPUT_VARIABLE clang_resources
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_library(FERRY_LIBOMP omp HINTS ${clang_resources}/../.. REQUIRED)
find_path(FERRY_OMP_INCLUDE_DIR omp.h HINTS ${clang_resources}/include NO_DEFAULT_PATH REQUIRED)

# libomp's headers sit among clang's own, which gcc must not see, so they get a folder of links.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/libomp-include)
foreach(header omp.h omp-tools.h)
    if(EXISTS ${FERRY_OMP_INCLUDE_DIR}/${header})
        file(CREATE_LINK ${FERRY_OMP_INCLUDE_DIR}/${header}
             ${PROJECT_BINARY_DIR}/libomp-include/${header} SYMBOLIC)
    endif()
endforeach()
add_library(libomp INTERFACE)
target_include_directories(libomp SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/libomp-include)
target_link_libraries(libomp INTERFACE ${FERRY_LIBOMP})

add_library(ferry_headers INTERFACE)
target_include_directories(ferry_headers INTERFACE ${PROJECT_SOURCE_DIR}/include)
