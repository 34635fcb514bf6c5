# See docs/testing.md.
set(core ${PROJECT_SOURCE_DIR}/libomptarget)
set(images ${CMAKE_CURRENT_BINARY_DIR})

add_library(core-kernels MODULE device/kernels.c)
set_target_properties(core-kernels PROPERTIES PREFIX "" OUTPUT_NAME host SUFFIX .img)
target_compile_options(core-kernels PRIVATE -fno-sanitize=all)
target_link_options(core-kernels PRIVATE -fno-sanitize=all)

# Like a GPU's, its memory is beyond ThreadSanitizer: a merged download reads its neighbours too.
add_library(ferry-fake SHARED fake_plugin.c device/kernels.c)
set_target_properties(ferry-fake PROPERTIES PREFIX "")
target_include_directories(ferry-fake PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_options(ferry-fake PRIVATE -UNDEBUG -fno-sanitize=thread,undefined)
target_link_libraries(ferry-fake PUBLIC ferry_headers)

add_library(core-probes OBJECT probes.c)
target_compile_options(core-probes PRIVATE -fno-sanitize=all -fno-builtin)
if(FERRY_SANITIZE MATCHES "address|thread")
    target_compile_definitions(core-probes PRIVATE UNDER_SANITIZER)
endif()

# The library hides these, so the tests of them get copies of their own.
set(parts devices/handed_out.c devices/pool.c support/arena.c support/diagnostics.c support/ending.c
    support/index.c support/settings.c support/source.c)
list(TRANSFORM parts PREPEND ${core}/)
add_library(core-parts OBJECT ${parts})
target_link_libraries(core-parts PUBLIC omptarget_headers)

add_executable(core-tests abi_test.cpp parts_test.cpp property_test.cpp stress_test.cpp)
target_compile_definitions(core-tests PRIVATE IMAGE_FOLDER="${images}"
                           FAKE_PLUGIN="$<TARGET_FILE:ferry-fake>")
target_compile_options(core-tests PRIVATE -O0 -g1)
target_link_libraries(core-tests PRIVATE core-parts core-probes ferry-fake libomp omptarget
                      GTest::gtest_main Threads::Threads)
set_target_properties(core-tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
add_dependencies(core-tests core-images ferry-host)

# add_gpu_image(ARCHITECTURE PLUGIN STANDIN). IMAGES lists them all, for the fuzzer to start from.
add_custom_target(core-images)
add_dependencies(core-images core-kernels)
set_property(TARGET core-images PROPERTY IMAGES ${images}/host.img)
function(add_gpu_image architecture plugin standin)
    if(TARGET ${standin})
        set(image ${images}/${architecture}.img)
        ferry_sim_image(${image} ${architecture} device/kernels.c)
        target_sources(core-images PRIVATE ${image})
        set_property(TARGET core-images APPEND PROPERTY IMAGES ${image})
        add_dependencies(core-tests ${plugin} ${standin})
    endif()
endfunction()
add_gpu_image(sm_90 ferry-cuda ferry-sim-cuda)
add_gpu_image(gfx90a ferry-amdgpu ferry-sim-hsa)

function(add_core_test name filter)
    add_test(NAME core.${name} COMMAND core-tests --gtest_brief=1 --gtest_filter=${filter})
    set_tests_properties(core.${name} PROPERTIES ${ARGN}
                         ENVIRONMENT LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/unittests/sim/lib)
endfunction()
add_core_test(property Property.*:-*Sim*)
# ThreadSanitizer would sleep for a second as each of its hundreds of processes exits.
add_core_test(failures Failures.*
              ENVIRONMENT_MODIFICATION TSAN_OPTIONS=path_list_append:atexit_sleep_ms=0)
add_core_test(units -Property.*:Failures.*:Scale.*:*Sim*)
add_core_test(simulated *Sim* LABELS sim)

# ThreadSanitizer rounds the heap's blocks up, and cannot see libomp hand over the loader's task.
if(NOT FERRY_SANITIZE MATCHES thread)
    add_core_test(scale Scale.*)
    add_executable(core-late-loader late_loader.c)
    target_link_libraries(core-late-loader PRIVATE ferry-fake libomp omptarget_headers)
    add_test(NAME core.late-loader COMMAND core-late-loader $<TARGET_FILE:omptarget>)
    set_tests_properties(core.late-loader PROPERTIES ENVIRONMENT
                         "FERRY_PLUGIN_PATH=$<TARGET_FILE:ferry-fake>;KMP_BLOCKTIME=0")
endif()
