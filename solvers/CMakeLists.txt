# The CUDA files are compiled in sixes. In this order the first six take about as long as the rest.
graphloop_add_library(solvers
  src/heat.cu src/perona_malik.cu src/poisson_jacobi.cu src/clustering.cu src/haralick_texture.cu src/osem.cu
  src/bicgstab.cu src/cg.cu src/gmres.cu src/krylov.cu src/operator.cu src/preconditioner.cu
  src/jacobi.cu src/multigrid.cu
  src/asymmetry.cpp src/multigrid/levels.cpp src/multigrid/pass.cpp src/oriented_graph.cpp src/poisson_grid.cpp)
target_link_libraries(graphloop_solvers PUBLIC graphloop::kernels)
