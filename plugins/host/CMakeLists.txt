pkg_check_modules(LIBFFI REQUIRED IMPORTED_TARGET libffi)

ferry_add_plugin(host crash.c identity.c image.c imports.c memory.c plugin.c)
target_link_libraries(ferry-host PRIVATE ferry_cpu_runtime ferry_plugin_common libomp PkgConfig::LIBFFI)
# The runtime has libomp's names, and its own calls must not go to libomp's.
target_link_options(ferry-host PRIVATE LINKER:-Bsymbolic)
if(NOT FERRY_SANITIZE)
    set_target_properties(ferry-host ferry_cpu_runtime PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
endif()
