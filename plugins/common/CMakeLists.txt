add_library(ferry_plugin_common STATIC elf_image.c strided.c support.c)
target_include_directories(ferry_plugin_common PUBLIC ${PROJECT_SOURCE_DIR}/plugins)
target_link_libraries(ferry_plugin_common PUBLIC ferry_headers PkgConfig::LIBELF ${CMAKE_DL_LIBS})
