graphloop_add_library(solvers
  src/amg/amg.cu
  src/applications/clustering/clustering.cu src/applications/clustering/oriented_graph.cu src/applications/osem/osem.cu
  src/applications/perona_malik/perona_malik.cu src/applications/texture/haralick_texture.cu
  src/krylov/bicgstab.cu src/krylov/cg.cu src/krylov/gmres.cu src/krylov/krylov.cu src/krylov/minres.cu
  src/grid/heat.cu src/grid/poisson_grid.cpp src/grid/poisson_jacobi.cu
  src/multigrid/levels.cpp src/multigrid/multigrid.cu src/multigrid/pass.cpp
  src/common/jacobi.cu src/common/linear_method.cpp src/common/linear_solver.cu src/common/matrix_traits.cpp
  src/common/algorithms.cu src/common/operator.cu src/common/stopping.cu
  src/preconditioners/preconditioner.cu
  src/pressure/pressure.cu)
target_link_libraries(graphloop_solvers PUBLIC graphloop::kernels)
