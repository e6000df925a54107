graphloop_add_library(kernels src/csr_matrix.cpp src/row_schedule.cpp)
target_link_libraries(graphloop_kernels PUBLIC graphloop::framework)
