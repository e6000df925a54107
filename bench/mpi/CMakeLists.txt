add_executable(mpi_bench main.cpp)
graphloop_configure_target(mpi_bench)
target_link_libraries(mpi_bench PRIVATE graphloop::mpi benchmark::benchmark)
