add_executable(applications_bench main.cpp cases.cpp plain.cu)
graphloop_configure_target(applications_bench)
target_link_libraries(applications_bench PRIVATE graphloop::solvers graphloop_io benchmark::benchmark)
