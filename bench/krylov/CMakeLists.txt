add_executable(krylov_bench main.cpp problems.cpp summary.cpp library_loops.cu)
graphloop_configure_target(krylov_bench)
target_link_libraries(krylov_bench PRIVATE graphloop::solvers graphloop_io benchmark::benchmark CUDA::cublas
                                           CUDA::cusparse)
set_target_properties(krylov_bench PROPERTIES UNITY_BUILD ON)
