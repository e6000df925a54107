graphloop_add_library(solvers src/jacobi.cu src/perona_malik.cu
  src/bicgstab.cu src/cg.cu src/gmres.cu src/krylov.cu src/operator.cu src/preconditioner.cu
  src/multigrid.cu src/multigrid/levels.cpp src/multigrid/pass.cpp src/poisson_grid.cpp
  src/heat.cu src/poisson_jacobi.cu
  src/clustering.cu src/haralick_texture.cu src/oriented_graph.cpp src/osem.cu)
target_link_libraries(graphloop_solvers PUBLIC graphloop::kernels)
