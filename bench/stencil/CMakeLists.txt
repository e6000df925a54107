add_executable(stencil_bench main.cpp sweeps.cu)
graphloop_configure_target(stencil_bench)
target_link_libraries(stencil_bench PRIVATE graphloop::solvers benchmark::benchmark)
