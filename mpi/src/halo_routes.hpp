// Which layers a rank owns, and which messages fill its halos and those of the others.
#pragma once

#include <vector>

#include <graphloop/mpi/slab.hpp>

namespace graphloop::mpi::detail {

/// One message: `count` layers to or from `rank`. `first` is an index into a packed array. For a send, that array holds
/// the `first_edge` layers that this rank owns first, and the `last_edge` that it owns last. For a receive, it holds
/// the halos before and after.
struct Route {
  int rank;
  Index first;
  Index count;
};

/// Two ranks list the messages between them in the same order, which is how MPI matches them.
struct HaloRoutes {
  Index first_edge = 0;
  Index last_edge = 0;
  std::vector<Route> sends;
  std::vector<Route> receives;
};

/// Returns a rank's Subdomain, without its `exchange` and `combine` functions.
Subdomain share_of(int rank, int ranks, Index extent, const SlabOptions& options);

HaloRoutes routes_of(int rank, int ranks, Index extent, const SlabOptions& options);

}  // namespace graphloop::mpi::detail
