set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
graphloop_add_library(mpi src/communicator.cpp src/halo_routes.cpp src/slab.cpp)
target_link_libraries(graphloop_mpi PUBLIC graphloop::solvers MPI::MPI_CXX)

if(TARGET graphloop::io)
  graphloop_add_library(mpi_io src/slab_files.cpp)
  target_link_libraries(graphloop_mpi_io PUBLIC graphloop::mpi graphloop::io)
endif()
