# Native code, so one archive serves every compiler. It goes into users' images, unsanitised.
add_library(ferry_cpu_runtime STATIC teams.c parallel.c)
set_target_properties(ferry_cpu_runtime PROPERTIES OUTPUT_NAME ferry-cpu
                      ARCHIVE_OUTPUT_DIRECTORY ${FERRY_LIB_DIR}/devicertl)
target_compile_options(ferry_cpu_runtime PRIVATE -fno-sanitize=all)
target_link_libraries(ferry_cpu_runtime PRIVATE libomp)
install(TARGETS ferry_cpu_runtime ARCHIVE DESTINATION ${FERRY_LIB_SUBDIR}/devicertl)
