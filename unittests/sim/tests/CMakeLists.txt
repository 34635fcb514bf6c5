# The simulator's own tests: each of its checks is shown to fire.
set(images)
foreach(architecture sm_90 gfx90a)
    list(APPEND images ${CMAKE_CURRENT_BINARY_DIR}/${architecture}.img)
    ferry_sim_image(${CMAKE_CURRENT_BINARY_DIR}/${architecture}.img ${architecture}
                    kernels/kernels.c -std=gnu23)
endforeach()
add_executable(sim-test cuda_test.cpp engine_test.cpp gpu.cpp hsa_test.cpp ${images})
set_target_properties(sim-test PROPERTIES UNITY_BUILD ON)
target_compile_options(sim-test PRIVATE -O0 -g1)
target_compile_definitions(sim-test PRIVATE IMAGE_DIR="${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(sim-test PRIVATE ferry-sim-cuda ferry-sim-hsa GTest::gmock GTest::gtest_main)
add_test(NAME sim.checks COMMAND sim-test --gtest_brief=1)
set_tests_properties(sim.checks PROPERTIES LABELS sim TIMEOUT 120)
