find_package(CLI11 2.1 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)

set(library_facing_sources src/outcome.cpp src/parser.cpp)
add_executable(graphloop_cli ${library_facing_sources}
  src/arguments.cpp src/command_line.cpp src/host_matrix.cpp src/interrupt.cpp src/linear_method.cpp src/main.cpp
  src/phantom.cpp src/processes.cpp src/progress.cpp src/run.cpp
  src/clustering.cpp src/demo.cpp src/denoise.cpp src/devices.cpp src/heat.cpp src/inspect.cpp src/poisson.cpp
  src/reconstruct.cpp src/solve.cpp src/texture.cpp)
if(GRAPHLOOP_WITH_MPI)
  target_sources(graphloop_cli PRIVATE src/ranks.cpp)
  target_link_libraries(graphloop_cli PRIVATE graphloop::mpi)
else()
  target_sources(graphloop_cli PRIVATE src/no_ranks.cpp)
endif()
graphloop_configure_target(graphloop_cli)
target_compile_definitions(graphloop_cli PRIVATE GRAPHLOOP_VERSION="${PROJECT_VERSION}")
target_link_libraries(graphloop_cli PRIVATE graphloop::solvers graphloop_io CLI11::CLI11 nlohmann_json::nlohmann_json)

# Parsing headers is most of the compile time, so the subcommands are one unit. CLI11 and nlohmann_json each stay in a
# file of their own, which would take far longer to optimise than it ever runs.
set_target_properties(graphloop_cli PROPERTIES OUTPUT_NAME graphloop UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(${library_facing_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O0)
