// An exchange packs a slab's edges on the device, trades them in a host step, and unpacks the halos.
#include <algorithm>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include <graphloop/error.hpp>
#include <graphloop/kernels/detail/stencil/slab/phased_exchange.hpp>

#include "errors.hpp"
#include "halo_routes.hpp"

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

namespace graphloop::mpi {
namespace {

using graphloop::detail::ExchangePhases;
using graphloop::detail::LayerBytes;

// MPI counts in int, so a longer message goes in pieces.
constexpr Index longest_message_bytes = Index{1} << 30;

bool is_cuda_aware() {
#if defined(OMPI_HAVE_MPI_EXT_CUDA) || defined(MPIX_GPU_SUPPORT_CUDA)
  return MPIX_Query_cuda_support() != 0;
#else
  return false;
#endif
}

struct TradeLayers {
  Communicator communicator;
  detail::HaloRoutes routes;
  Index layer_bytes;
  std::vector<MPI_Request> requests = {};

  void operator()(const std::byte* edges, std::byte* halos) {
    constexpr const char* doing = "exchanging halos";
    requests.clear();
    const auto start = [&](const auto& call, auto* packed, const std::vector<detail::Route>& messages) {
      for (const auto& [rank, first, count] : messages) {
        const Index end = (first + count) * layer_bytes;
        for (Index byte = first * layer_bytes; byte < end; byte += longest_message_bytes) {
          const auto bytes = static_cast<int>(std::min(longest_message_bytes, end - byte));
          detail::check(call(packed + byte, bytes, MPI_BYTE, rank, 0, communicator.handle(), &requests.emplace_back()),
                        doing);
        }
      }
    };
    start(MPI_Irecv, halos, routes.receives);
    start(MPI_Isend, edges, routes.sends);
    detail::check(MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE), doing);
    // With no values, this only agrees on whether to cancel.
    communicator.combine<double>(Combination::sum, {});
  }
};

/// Allocates with cudaMalloc, because MPI cannot share a pool's memory between processes. The context's GPU is current
/// while a program is described.
std::shared_ptr<std::byte> allocate_for_mpi(Index bytes) {
  void* memory = nullptr;
  const cudaError_t status = cudaMalloc(&memory, static_cast<std::size_t>(bytes));
  if (status == cudaSuccess) return {static_cast<std::byte*>(memory), cudaFree};
  cudaGetLastError();
  throw OutOfMemory("allocating " + std::to_string(bytes) + " bytes for halos failed: " + cudaGetErrorString(status) +
                    ".");
}

struct HaloExchange {
  Communicator communicator;
  Subdomain share;
  detail::HaloRoutes routes;
  bool takes_device_pointers;

  template <int Rank>
  ExchangePhases operator()(const Array<std::byte, Rank>& field) const {
    if (field.extent(0) != share.held()) {
      throw UsageError("a halo exchange was given a field of " + std::to_string(field.extent(0)) +
                       " layers, but rank " + std::to_string(communicator.rank()) + " holds " +
                       std::to_string(share.held()) + " with its halos. Use Subdomain::local_shape.");
    }
    const Context& context = field.context();
    const Index layer_bytes = field.extent(1) * (Rank == 3 ? field.extent(Rank - 1) : 1);
    const bool is_direct = takes_device_pointers && context.on_gpu();
    std::vector<std::shared_ptr<std::byte>> blocks;
    const auto make_packed = [&](Index layers) {
      auto extents = field.shape().extents();
      extents[0] = layers;
      if (!is_direct) return Array<std::byte, Rank>(context, extents);
      blocks.push_back(allocate_for_mpi(layers * layer_bytes));
      return Array<std::byte, Rank>::wrap(context, blocks.back().get(), extents);
    };
    const auto edges = make_packed(routes.first_edge + routes.last_edge),
               halos = make_packed(share.before + share.after);

    const auto pack = [edges, before = share.before, after = share.after, first = routes.first_edge,
                       last = routes.last_edge](Sequence& steps, const LayerBytes& any) {
      const auto& source = std::get<Array<std::byte, Rank>>(any);
      if (first > 0) steps.copy(row_range(source, before, first), row_range(edges, 0, first));
      if (last > 0) steps.copy(row_range(source, source.extent(0) - after - last, last), row_range(edges, first, last));
    };
    const auto trade = [=, messages = TradeLayers{communicator, routes, layer_bytes}](Sequence& steps) {
      if (!is_direct) return steps.host("exchange", messages, edges, write_only(halos));
      steps.host("exchange", [blocks, direct = messages]() mutable { direct(blocks[0].get(), blocks[1].get()); });
    };
    const auto unpack = [field, halos, before = share.before, after = share.after](Sequence& steps) {
      if (before > 0) steps.copy(row_range(halos, 0, before), row_range(field, 0, before));
      if (after > 0) steps.copy(row_range(halos, before, after), row_range(field, field.extent(0) - after, after));
    };
    return {pack, trade, unpack};
  }
};

}  // namespace

Subdomain slab(const Communicator& communicator, Index extent, const SlabOptions& options) {
  if (extent < 0) throw UsageError("a grid cannot have " + std::to_string(extent) + " layers.");
  if (options.halo < 1 || options.halo > max_batch) {
    throw UsageError("halo is " + std::to_string(options.halo) + ". It must be from 1 to " + std::to_string(max_batch) +
                     ".");
  }
  const Subdomain share = detail::share_of(communicator.rank(), communicator.size(), extent, options);
  const detail::HaloRoutes routes = detail::routes_of(communicator.rank(), communicator.size(), extent, options);
  // A message that a rank sends to itself takes Open MPI ten times as long from the GPU's memory as from the host's.
  const bool takes_device_pointers = options.device_pointers.value_or(communicator.size() > 1 && is_cuda_aware());
  const HaloExchange exchange{communicator, share, routes, takes_device_pointers};
  Subdomain result = share;
  result.exchange =
      graphloop::detail::PhasedExchange{[exchange](const LayerBytes& field) { return std::visit(exchange, field); }};
  result.combine = [=](Sequence& steps, Combination how, const Scalar<double>& value) {
    communicator.all_reduce(steps, "all_reduce", how, value);
  };
  return result;
}

}  // namespace graphloop::mpi
