# The headers, the weights and a package for find_package(graphdepth), which may be moved. `cpack` makes an archive.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(package_folder "${CMAKE_INSTALL_DATADIR}/cmake/graphdepth")

install(DIRECTORY include/ TYPE INCLUDE)
install(DIRECTORY weights/ DESTINATION "${CMAKE_INSTALL_DATADIR}/graphdepth")
install(FILES LICENSE TYPE DOC)
install(TARGETS graphdepth EXPORT graphdepth INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
if(GRAPHDEPTH_CUDA)
  install(TARGETS graphdepth_cuda EXPORT graphdepth)
else()
  set(portability ARCH_INDEPENDENT)
endif()
install(EXPORT graphdepth NAMESPACE graphdepth:: FILE targets.cmake DESTINATION "${package_folder}")

configure_package_config_file(cmake/graphdepth-config.cmake.in graphdepth-config.cmake
                              INSTALL_DESTINATION "${package_folder}" PATH_VARS CMAKE_INSTALL_DATADIR)
write_basic_package_version_file(graphdepth-config-version.cmake COMPATIBILITY SameMajorVersion ${portability})
install(FILES "${PROJECT_BINARY_DIR}/graphdepth-config.cmake" "${PROJECT_BINARY_DIR}/graphdepth-config-version.cmake"
              cmake/dependencies.cmake cmake/mpi.cmake DESTINATION "${package_folder}")

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME "graphdepth-${PROJECT_VERSION}")
include(CPack)
