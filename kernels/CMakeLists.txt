graphloop_add_library(kernels
  src/sparse/csr_matrix.cpp src/sparse/row_schedule.cpp
  src/stencil/pass_cost.cpp src/stencil/pass_plan.cpp src/stencil/slab_sweep.cpp src/stencil/stencil_passes.cu
  src/stencil/subdomain.cpp src/stencil/sweep.cpp
  src/tomography/parallel_beam.cu src/tomography/projector_pair.cpp
  src/vector/vectors.cu)
target_link_libraries(graphloop_kernels PUBLIC graphloop::framework)
