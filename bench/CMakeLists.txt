find_package(benchmark REQUIRED)

if(GRAPHLOOP_BUILD_COMMAND)
  add_subdirectory(io)
endif()
