add_library(ferry_plugin_common STATIC driver_library.c elf_image.c exit_order.c host_locks.c
            strided.c support.c)
target_include_directories(ferry_plugin_common PUBLIC ${PROJECT_SOURCE_DIR}/plugins)
target_link_libraries(ferry_plugin_common PUBLIC ferry_headers PkgConfig::LIBELF ${CMAKE_DL_LIBS})
# Drivers keep callbacks into a plugin, so it must stay mapped.
target_link_options(ferry_plugin_common INTERFACE LINKER:-z,nodelete)
