add_executable(multigrid_bench main.cpp)
graphloop_configure_target(multigrid_bench)
target_link_libraries(multigrid_bench PRIVATE graphloop::solvers benchmark::benchmark)
