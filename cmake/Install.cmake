# Installs the libraries, their headers, the CMake package and the command, as a tree that can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

foreach(library IN LISTS graphloop_libraries)
  install(TARGETS graphloop_${library} EXPORT graphloop INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(DIRECTORY ${library}/include/ TYPE INCLUDE)
endforeach()
install(TARGETS graphloop_graphloop EXPORT graphloop)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/graphloop)
install(EXPORT graphloop NAMESPACE graphloop:: FILE graphloop-targets.cmake DESTINATION ${package_folder})
if(GRAPHLOOP_WITH_MPI)
  install(TARGETS graphloop_mpi EXPORT graphloop-mpi INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(DIRECTORY mpi/include/ TYPE INCLUDE)
  install(EXPORT graphloop-mpi NAMESPACE graphloop:: FILE graphloop-mpi-targets.cmake DESTINATION ${package_folder})
endif()
configure_file(cmake/graphloop-config.cmake.in package/graphloop-config.cmake @ONLY)
write_basic_package_version_file(package/graphloop-config-version.cmake COMPATIBILITY SameMajorVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_folder})
install(FILES cmake/CudaDefaults.cmake cmake/Kokkos.cmake DESTINATION ${package_folder})

if(GRAPHLOOP_BUILD_COMMAND)
  # The command keeps finding a Kokkos that lies outside the system's folders.
  set_target_properties(graphloop_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS graphloop_cli)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES "/\\.git/" "^${PROJECT_SOURCE_DIR}/build(-[^/]*)?/")
  set(CPACK_VERBATIM_VARIABLES ON)
  include(CPack)
endif()
