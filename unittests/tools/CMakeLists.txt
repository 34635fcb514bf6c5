set(suites test_wrappers.Wrappers test_run.Run test_devices.Devices)
if(NOT FERRY_SANITIZE)
    # These build programs as a user would, and those cannot load a sanitised library.
    list(APPEND suites test_install.InstalledTree test_devices.SimulatedDevices)
endif()
foreach(suite ${suites})
    string(REGEX REPLACE ".*\\." "tools." name ${suite})
    add_test(NAME ${name} COMMAND Python3::Interpreter -B -m unittest --verbose ${suite}
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES LABELS tools SKIP_REGULAR_EXPRESSION "OK \\(skipped"
                         ENVIRONMENT "FERRY_BUILD=${PROJECT_BINARY_DIR};FERRY_SANITIZE=${FERRY_SANITIZE}")
endforeach()
