pkg_check_modules(LIBFFI REQUIRED IMPORTED_TARGET libffi)
find_library(FERRY_ZYDIS Zydis REQUIRED)

ferry_add_plugin(host companion.c identity.c image.c launch.c memory.c plugin.c reach.c)
target_include_directories(ferry-host PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(ferry-host PRIVATE ferry_plugin_common libomp PkgConfig::LIBFFI ${FERRY_ZYDIS})
