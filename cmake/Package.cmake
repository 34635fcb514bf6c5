# What an installed Ferry has besides its parts: CMake and pkg-config files, documents, and a .deb.
include(CMakePackageConfigHelpers)

set(package_files ${PROJECT_BINARY_DIR}/package)
configure_package_config_file(cmake/FerryConfig.cmake.in ${package_files}/FerryConfig.cmake
                              INSTALL_DESTINATION lib/cmake/Ferry)
write_basic_package_version_file(${package_files}/FerryConfigVersion.cmake
                                 COMPATIBILITY SameMinorVersion)
install(FILES ${package_files}/FerryConfig.cmake ${package_files}/FerryConfigVersion.cmake
        DESTINATION lib/cmake/Ferry)

foreach(module ferry ferry-plugin)
    configure_file(cmake/${module}.pc.in ${package_files}/${module}.pc @ONLY)
    install(FILES ${package_files}/${module}.pc DESTINATION lib/pkgconfig)
endforeach()

install(FILES LICENSE DESTINATION share/doc/ferry RENAME copyright)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/ferry OPTIONAL)
install(DIRECTORY docs examples DESTINATION share/doc/ferry)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME ferry)
set(CPACK_PACKAGE_CONTACT "The Ferry project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "OpenMP target-offload runtime for clang and flang")
set(CPACK_PACKAGE_DESCRIPTION
    "Ferry runs OpenMP target regions on NVIDIA GPUs, AMD GPUs and the CPU, in place of
LLVM's libomptarget. Its library lies in a private folder, so only programs built
with its compiler wrappers or started by `ferry run` use it.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${FERRY_LIB_DIR} ${FERRY_LIB_DIR}/libomp)
# What the wrappers run, and what the plugins open at run time, does not show in any ELF header.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "clang-22, clang-tools-22, lld-22, llvm-22")
if(NOT FERRY_HAS_PRIVATE_LIBOMP)
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libomp-22-dev")
endif()
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "flang-22, libcuda1, libhsa-runtime64-1")
include(CPack)
