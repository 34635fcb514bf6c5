# A few random programs; see docs/testing.md for longer runs.
function(add_generated_test device label first count)
    add_test(NAME generated.${device} COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/run
             --build ${PROJECT_BINARY_DIR} --devices ${device} --first ${first} --cases ${count})
    set_tests_properties(generated.${device} PROPERTIES LABELS ${label})
endfunction()

if(NOT FERRY_SANITIZE) # the wrappers would have to be told to link its runtime
    add_generated_test(cpu programs 0 200)
endif()
if(TARGET ferry-sim-cuda)
    add_generated_test(sm_90 sim 200 40)
endif()
if(TARGET ferry-sim-hsa)
    add_generated_test(gfx90a sim 240 40)
endif()
