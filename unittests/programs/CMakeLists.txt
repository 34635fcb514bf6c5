# Each program in these folders runs on the CPU device; sim/ runs the portable ones on GPUs too.
file(GLOB programs RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS
     mapping/*.c mapping/*.cpp device/*.c device/*.cpp host/*.c host/*.cpp)
find_program(FERRY_OLDEST_CLANG clang-19)
if(FERRY_SANITIZE)
    set(sanitizer_flags -Xarch_host -fsanitize=${FERRY_SANITIZE})
endif()

function(add_program_test name source)
    add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run --build ${PROJECT_BINARY_DIR}
             ${ARGN} ${CMAKE_CURRENT_SOURCE_DIR}/${source} ${sanitizer_flags})
    set_tests_properties(${name} PROPERTIES LABELS programs)
endfunction()

foreach(source ${programs})
    add_program_test(cpu/${source} ${source})
    # The sanitizers' libraries must be those of the compiler that built Ferry.
    if(NOT FERRY_SANITIZE AND NOT source MATCHES "^device/")
        add_program_test(cpu-clang-19/${source} ${source} --compiler clang-19)
        if(NOT FERRY_OLDEST_CLANG)
            message(STATUS "Skipping cpu-clang-19/${source}: clang-19 is not installed")
            set_tests_properties(cpu-clang-19/${source} PROPERTIES DISABLED TRUE)
        endif()
    endif()
endforeach()
