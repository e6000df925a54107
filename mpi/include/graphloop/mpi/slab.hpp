// Cuts a grid into a slab for each rank.
#pragma once

#include <optional>

#include <graphloop/kernels/subdomain.hpp>
#include <graphloop/mpi/communicator.hpp>

namespace graphloop::mpi {

struct SlabOptions {
  /// The layers of halo on each side, up to `max_batch`, and so the steps of radius 1 between exchanges. It may be more
  /// than a neighbour owns.
  int halo = 1;
  /// Whether the last layer is followed by the first.
  bool periodic = false;
  /// Whether MPI is given the GPU's memory, and not a copy on the host. By default it is if there are several ranks and
  /// Open MPI or MPICH says that it is CUDA-aware. Set it for another MPI that is. The host back end ignores it.
  std::optional<bool> device_pointers = std::nullopt;
};

/// Returns this rank's share of `extent` layers. The ranks own them in order, and the first few have one more than the
/// rest. Throws UsageError if an option is out of range.
Subdomain slab(const Communicator& communicator, Index extent, const SlabOptions& options = {});

}  // namespace graphloop::mpi
