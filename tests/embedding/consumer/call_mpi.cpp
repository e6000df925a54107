// Uses the optional MPI component, as one rank.
#include <graphloop/mpi/slab.hpp>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const graphloop::Index held =
      graphloop::mpi::slab(graphloop::mpi::Communicator(MPI_COMM_WORLD), 10, {.halo = 2, .periodic = true}).held();
  MPI_Finalize();
  return held == 14 ? 0 : 1;
}
