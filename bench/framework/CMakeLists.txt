add_executable(loop_bench main.cpp summary.cpp described.cu hand_written.cu)
graphloop_configure_target(loop_bench)
target_link_libraries(loop_bench PRIVATE graphloop::framework benchmark::benchmark)
