find_package(benchmark REQUIRED)

add_subdirectory(framework)
add_subdirectory(multigrid)
if(GRAPHLOOP_BUILD_COMMAND)
  add_subdirectory(applications)
  add_subdirectory(io)
  add_subdirectory(krylov)
endif()
