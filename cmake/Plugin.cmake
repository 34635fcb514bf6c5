# ferry_add_plugin(NAME SOURCES...) makes the target ferry-NAME, built as plugins/ferry-NAME.so.
function(ferry_add_plugin name)
    add_library(ferry-${name} MODULE ${ARGN})
    set_target_properties(ferry-${name} PROPERTIES PREFIX ""
                          LIBRARY_OUTPUT_DIRECTORY ${FERRY_LIB_DIR}/plugins)
    target_link_libraries(ferry-${name} PRIVATE ferry_headers Threads::Threads)
    install(TARGETS ferry-${name} LIBRARY DESTINATION ${FERRY_LIB_SUBDIR}/plugins)
endfunction()
