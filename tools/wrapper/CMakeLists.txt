add_library(ferry_wrapper STATIC wrapper.c request.c compiler.c flags.c)
target_link_libraries(ferry_wrapper PUBLIC ferry_tool_common)

# By default the wrappers call FERRY_CLANG and its siblings.
cmake_path(GET FERRY_CLANG PARENT_PATH clang_folder)
cmake_path(GET FERRY_CLANG FILENAME clang_name)
function(ferry_add_wrapper name language driver)
    string(REPLACE clang ${driver} compiler ${clang_name})
    ferry_add_tool(${name} main.c)
    target_link_libraries(${name} PRIVATE ferry_wrapper)
    add_dependencies(${name} ferry ferry_flang_calls ferry-link-step)
    target_compile_definitions(${name} PRIVATE WRAPPER_LANGUAGE=${language}
                               WRAPPER_COMPILER="${clang_folder}/${compiler}")
endfunction()
ferry_add_wrapper(ferry-cc LANGUAGE_C clang)
ferry_add_wrapper(ferry-c++ LANGUAGE_CXX clang++)
ferry_add_wrapper(ferry-fc LANGUAGE_FORTRAN flang)

add_executable(ferry-link-step link_step.c)
target_link_libraries(ferry-link-step PRIVATE ferry_wrapper)
set_target_properties(ferry-link-step PROPERTIES OUTPUT_NAME clang-linker-wrapper
                      RUNTIME_OUTPUT_DIRECTORY ${FERRY_LIB_DIR}/link-step)
install(TARGETS ferry-link-step RUNTIME DESTINATION ${FERRY_LIB_SUBDIR}/link-step)

configure_file(anchor.c ${FERRY_LIB_DIR}/anchor.c COPYONLY)
install(FILES anchor.c DESTINATION ${FERRY_LIB_SUBDIR})

# Empty libraries. Linking one makes a program ask for libomptarget by that compiler's name for it.
foreach(version 19 20 21 23)
    add_library(clang-${version} MODULE anchor.c)
    set_target_properties(clang-${version} PROPERTIES PREFIX ""
                          LIBRARY_OUTPUT_DIRECTORY ${FERRY_LIB_DIR})
    target_link_options(clang-${version} PRIVATE -fno-sanitize=all
                        LINKER:-soname,libomptarget.so.${version}.1)
    target_compile_options(clang-${version} PRIVATE -fno-sanitize=all)
    install(TARGETS clang-${version} LIBRARY DESTINATION ${FERRY_LIB_SUBDIR})
endforeach()

# Scripts that the compilers call.
foreach(script explain-undefined flang-lto/flang flang-lto/ptxas)
    configure_file(${script} ${FERRY_LIB_DIR}/${script} COPYONLY)
    cmake_path(GET script PARENT_PATH folder)
    install(PROGRAMS ${script} DESTINATION ${FERRY_LIB_SUBDIR}/${folder})
endforeach()

set(fortran_math ${FERRY_LIB_DIR}/flang-lto/math.bc)
add_custom_command(
    OUTPUT ${fortran_math} DEPENDS flang-lto/math.c VERBATIM
    COMMAND ${FERRY_CLANG} --target=nvptx64-nvidia-cuda -march=generic -O2 -nogpulib
            -emit-llvm -c ${CMAKE_CURRENT_SOURCE_DIR}/flang-lto/math.c -o ${fortran_math})
add_custom_target(ferry_fortran_math DEPENDS ${fortran_math})
add_dependencies(ferry-fc ferry_fortran_math)
install(FILES ${fortran_math} DESTINATION ${FERRY_LIB_SUBDIR}/flang-lto)
