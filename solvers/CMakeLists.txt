graphloop_add_library(solvers src/jacobi.cu src/perona_malik.cu)
target_link_libraries(graphloop_solvers PUBLIC graphloop::kernels)
