graphloop_add_library(solvers src/cg.cu src/jacobi.cu src/krylov.cu src/operator.cu src/perona_malik.cu
  src/preconditioner.cu)
target_link_libraries(graphloop_solvers PUBLIC graphloop::kernels)
