# The GPU device runtime is bitcode, which only the clang that wrote it is sure to read. So it is
# built by each clang that is installed, into devicertl/llvm-NN/TRIPLE/libompdevice.a.
set(body kernel.c parallel.c thread_records.c sharing.c barriers.c locks.c static_loops.c
         dynamic_loops.c reductions.c tasks.c allocators.c routines.c ompx.c libc.c)
set(nvptx_triple nvptx64-nvidia-cuda)
set(nvptx_sources nvptx/driver.c)
set(nvptx_flags -march=generic --cuda-feature=+ptx63)
set(amdgpu_triple amdgcn-amd-amdhsa)
set(amdgpu_sources amdgpu/heap.c amdgpu/print.c)
set(amdgpu_flags -Xclang -mcode-object-version=none -fopenmp-simd) # the second, for `omp assumes`
set(bitcode_flags -std=c11 -O2 -ffreestanding -nogpulib -fconvergent-functions
                  -fvisibility=hidden -flto -Wall -Wextra -Wshadow)
if(CMAKE_COMPILE_WARNING_AS_ERROR)
    list(APPEND bitcode_flags -Werror)
endif()

add_custom_target(ferry_device_runtimes ALL)

function(ferry_add_device_runtime version clang vendor)
    set(triple ${${vendor}_triple})
    set(folder devicertl/llvm-${version}/${triple})
    set(archive ${FERRY_LIB_DIR}/${folder}/libompdevice.a)
    set(member ${vendor}-${version}.bc)
    add_custom_command(
        OUTPUT ${member} DEPFILE ${member}.d VERBATIM
        COMMAND ${clang} --target=${triple} ${${vendor}_flags} ${bitcode_flags}
                -I${CMAKE_CURRENT_SOURCE_DIR} -I${CMAKE_CURRENT_SOURCE_DIR}/${vendor}
                -MD -MF ${member}.d -c ${vendor}.c -o ${member}
        DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/${vendor}.c)

    # Before clang 21 the linker wrapper takes device code only from inside host objects.
    if(version LESS 21)
        file(REAL_PATH ${clang} real_clang)
        cmake_path(REPLACE_FILENAME real_clang clang-offload-packager OUTPUT_VARIABLE packager)
        if(NOT EXISTS ${packager})
            message(STATUS "No GPU runtime for clang ${version}: ${packager} is missing")
            return()
        endif()
        add_custom_command(
            OUTPUT ${member}.o BYPRODUCTS ${member}.image DEPENDS ${member} VERBATIM
            COMMAND ${packager} -o ${member}.image
                    --image=file=${member},triple=${triple},arch=generic,kind=openmp
            COMMAND ${clang} -x c -c /dev/null -Xclang -fembed-offload-object=${member}.image
                    -o ${member}.o)
        set(member ${member}.o)
    endif()

    file(MAKE_DIRECTORY ${FERRY_LIB_DIR}/${folder})
    add_custom_command(OUTPUT ${archive} DEPENDS ${member} VERBATIM
                       COMMAND ${CMAKE_COMMAND} -E rm -f ${archive}
                       COMMAND ${CMAKE_AR} rcS ${archive} ${member})
    add_custom_target(ferry_device_runtime_${vendor}_${version} DEPENDS ${archive})
    add_dependencies(ferry_device_runtimes ferry_device_runtime_${vendor}_${version})
    install(FILES ${archive} DESTINATION ${FERRY_LIB_SUBDIR}/${folder})
endfunction()

foreach(vendor nvptx amdgpu)
    # One translation unit per vendor, which needs no bitcode linker and builds in a second or two.
    list(TRANSFORM body REPLACE ".+" "#include \"\\0\"\n" OUTPUT_VARIABLE common)
    list(TRANSFORM ${vendor}_sources REPLACE ".+" "#include \"\\0\"\n" OUTPUT_VARIABLE own)
    string(CONCAT unit ${common} ${own})
    file(CONFIGURE OUTPUT ${vendor}.c CONTENT "${unit}")
endforeach()

foreach(version 22 19 20 21 23)
    find_program(FERRY_CLANG_${version} clang-${version} DOC "Gets a GPU runtime of its own")
    if(FERRY_CLANG_${version})
        ferry_add_device_runtime(${version} ${FERRY_CLANG_${version}} nvptx)
        ferry_add_device_runtime(${version} ${FERRY_CLANG_${version}} amdgpu)
    endif()
endforeach()

# The host's side of printf on AMD GPUs, for the plugin.
add_library(ferry_console_reader STATIC amdgpu/console_reader.c)
target_include_directories(ferry_console_reader INTERFACE ${PROJECT_SOURCE_DIR})
