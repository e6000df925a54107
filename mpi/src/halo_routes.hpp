// Which layers a rank owns, and which messages fill its halos and those of the others.
#pragma once

#include <vector>

#include <graphloop/mpi/slab.hpp>

namespace graphloop::mpi::detail {

/// A run of layers. `first` counts those of a packed array: for a message that is sent, the first and the last
/// `edge_layers` that the rank owns; for one that is received, the halo before and the halo after.
struct Route {
  int rank;
  Index first;
  Index count;
};

/// Two ranks list the messages between them in the same order, which is how MPI matches them.
struct HaloRoutes {
  Index edge_layers = 0;
  std::vector<Route> sends;
  std::vector<Route> receives;
};

/// All of a Subdomain but its steps.
Subdomain share_of(int rank, int ranks, Index extent, const SlabOptions& options);

HaloRoutes routes_of(int rank, int ranks, Index extent, const SlabOptions& options);

}  // namespace graphloop::mpi::detail
