graphloop_add_library(kernels
  src/csr_matrix.cpp src/row_schedule.cpp
  src/host_tile.cpp src/pass_plan.cpp src/subdomain.cpp
  src/parallel_beam.cu src/projector_pair.cpp)
target_link_libraries(graphloop_kernels PUBLIC graphloop::framework)
