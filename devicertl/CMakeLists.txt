# The GPU device runtime is bitcode, which only the clang that wrote it is sure to read. So it is
# built by each clang that is installed, into devicertl/llvm-NN under the name its driver links.
set(body kernel.c parallel.c parcel.c thread_records.c sharing.c barriers.c common/locks.c copyprivate.c
         static_loops.c dynamic_loops.c reductions.c tasks.c common/allocators.c routines.c ompx.c libc.c)
set(nvptx_triple nvptx64-nvidia-cuda)
set(nvptx_sources nvptx/driver.c)
set(nvptx_flags -march=generic --cuda-feature=+ptx63)
set(amdgpu_triple amdgcn-amd-amdhsa)
set(amdgpu_sources amdgpu/heap.c amdgpu/print.c)
set(amdgpu_flags -Xclang -mcode-object-version=none)
# -ffreestanding would stop these functions being inlined, and vector stores would hide the team's
# state from OpenMPOpt.
set(bitcode_flags -std=c11 -O2 -flto -nostdlibinc -nogpulib -fconvergent-functions
                  -fvisibility=hidden -fno-slp-vectorize -fno-vectorize -Wall -Wextra -Wshadow)
if(CMAKE_COMPILE_WARNING_AS_ERROR)
    list(APPEND bitcode_flags -Werror)
endif()

add_custom_target(ferry_device_runtimes ALL)

function(ferry_compile_bitcode output clang vendor)
    set(compile ${clang} --target=${${vendor}_triple} ${${vendor}_flags} ${bitcode_flags} -c)
    if(vendor STREQUAL amdgpu)
        set(source ${CMAKE_CURRENT_SOURCE_DIR}/amdgpu/aligned_barrier.c)
        set(barrier barrier-${output})
        add_custom_command(OUTPUT ${barrier} DEPENDS ${source} VERBATIM
                           COMMAND ${compile} -fopenmp-simd ${source} -o ${barrier})
        list(APPEND compile -Xclang -mlink-builtin-bitcode -Xclang ${barrier})
    endif()
    add_custom_command(
        OUTPUT ${output} DEPFILE ${output}.d VERBATIM
        COMMAND ${compile} -I${CMAKE_CURRENT_SOURCE_DIR} -I${CMAKE_CURRENT_SOURCE_DIR}/${vendor}
                -MD -MF ${output}.d ${vendor}.c -o ${output}
        DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/${vendor}.c ${barrier})
endfunction()

function(ferry_add_device_archive folder name ar_flags member)
    set(archive ${FERRY_LIB_DIR}/devicertl/${folder}/${name})
    file(MAKE_DIRECTORY ${FERRY_LIB_DIR}/devicertl/${folder})
    add_custom_command(OUTPUT ${archive} DEPENDS ${member} VERBATIM
                       COMMAND ${CMAKE_COMMAND} -E rm -f ${archive}
                       COMMAND ${CMAKE_AR} ${ar_flags} ${archive} ${member})
    string(MAKE_C_IDENTIFIER ferry_device_runtime_${folder} target)
    add_custom_target(${target} DEPENDS ${archive})
    add_dependencies(ferry_device_runtimes ${target})
    install(FILES ${archive} DESTINATION ${FERRY_LIB_SUBDIR}/devicertl/${folder})
endfunction()

# Up to clang 20, the linker wrapper takes device code only from inside a host object.
function(ferry_add_embedded_runtime version clang)
    file(REAL_PATH ${clang} real_clang)
    cmake_path(REPLACE_FILENAME real_clang clang-offload-packager OUTPUT_VARIABLE packager)
    if(NOT EXISTS ${packager})
        message(STATUS "No GPU runtime for clang ${version}: ${packager} is missing")
        return()
    endif()
    foreach(vendor nvptx amdgpu)
        set(bitcode ${vendor}-${version}.bc)
        ferry_compile_bitcode(${bitcode} ${clang} ${vendor})
        list(APPEND inputs ${bitcode})
        list(APPEND images --image=file=${bitcode},triple=${${vendor}_triple},arch=generic)
    endforeach()
    set(object embedded-${version}.o)
    add_custom_command(
        OUTPUT ${object} BYPRODUCTS ${object}.images DEPENDS ${inputs} VERBATIM
        COMMAND ${packager} ${images} -o ${object}.images
        COMMAND ${clang} -x c -c /dev/null -Xclang -fembed-offload-object=${object}.images
                -o ${object})
    ferry_add_device_archive(llvm-${version} libomptarget.devicertl.a rcs ${object})
endfunction()

function(ferry_add_bitcode_runtimes version clang)
    foreach(vendor nvptx amdgpu)
        set(bitcode ${vendor}-${version}.bc)
        ferry_compile_bitcode(${bitcode} ${clang} ${vendor})
        # The system's ar may not be able to index this bitcode, and LLVM's linkers need no index.
        ferry_add_device_archive(llvm-${version}/${${vendor}_triple} libompdevice.a rcS ${bitcode})
    endforeach()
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
    if(FERRY_CLANG_${version} AND version LESS 21)
        ferry_add_embedded_runtime(${version} ${FERRY_CLANG_${version}})
    elseif(FERRY_CLANG_${version})
        ferry_add_bitcode_runtimes(${version} ${FERRY_CLANG_${version}})
    endif()
endforeach()

# The host's side of printf on AMD GPUs, for the plugin.
add_library(ferry_console_reader STATIC amdgpu/console_reader.c)
target_include_directories(ferry_console_reader INTERFACE ${PROJECT_SOURCE_DIR})
