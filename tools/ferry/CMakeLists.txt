ferry_add_tool(ferry main.c libdir.c run.c redirect.c ranks.c devices.c survey.c
               images.c)
target_link_libraries(ferry PRIVATE ferry_headers PkgConfig::LIBELF)

# The loader keeps this library apart from the program, where no sanitizer runtime reaches.
add_library(ferry-audit MODULE audit.c)
set_target_properties(ferry-audit PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${FERRY_LIB_DIR})
target_compile_options(ferry-audit PRIVATE -fno-sanitize=all)
target_link_options(ferry-audit PRIVATE -fno-sanitize=all)
install(TARGETS ferry-audit LIBRARY DESTINATION ${FERRY_LIB_SUBDIR})
add_dependencies(ferry ferry-audit)
