find_package(CLI11 2.1 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)

add_executable(graphloop_cli
  src/commands/clustering.cpp src/commands/command_line.cpp src/commands/demo.cpp src/commands/denoise.cpp
  src/commands/devices.cpp src/commands/heat.cpp src/commands/inspect.cpp src/commands/main.cpp src/commands/poisson.cpp
  src/commands/poisson_cells.cpp src/commands/reconstruct.cpp src/commands/solve.cpp src/commands/texture.cpp
  src/problems/host_cells.cpp src/problems/linear_system.cpp src/problems/method_flags.cpp src/problems/phantom.cpp
  src/support/arguments.cpp src/support/interrupt.cpp src/support/outcome.cpp src/support/parser.cpp
  src/support/processes.cpp src/support/progress.cpp src/support/run.cpp)
if(GRAPHLOOP_WITH_MPI)
  target_sources(graphloop_cli PRIVATE src/support/ranks.cpp)
  target_link_libraries(graphloop_cli PRIVATE graphloop::mpi_io)
else()
  target_sources(graphloop_cli PRIVATE src/support/no_ranks.cpp)
endif()
graphloop_configure_target(graphloop_cli)
target_include_directories(graphloop_cli PRIVATE src)
target_compile_definitions(graphloop_cli PRIVATE GRAPHLOOP_VERSION="${PROJECT_VERSION}")
target_link_libraries(graphloop_cli PRIVATE graphloop::solvers graphloop_io CLI11::CLI11 nlohmann_json::nlohmann_json)
set_target_properties(graphloop_cli PROPERTIES OUTPUT_NAME graphloop)

# CLI11 and nlohmann_json each stay in a file of their own, which would take far longer to optimise than it ever runs.
set_source_files_properties(src/support/outcome.cpp src/support/parser.cpp PROPERTIES
                            SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O0)
