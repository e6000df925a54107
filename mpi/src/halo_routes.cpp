#include "halo_routes.hpp"

#include <algorithm>

namespace graphloop::mpi::detail {

Subdomain share_of(int rank, int ranks, Index extent, const SlabOptions& options) {
  const auto start_of = [&](Index other) { return other * (extent / ranks) + std::min(other, extent % ranks); };
  Subdomain share{.extent = extent,
                  .begin = start_of(rank),
                  .end = start_of(rank + 1),
                  .halo = options.halo,
                  .periodic = options.periodic};
  if (share.owned() == 0) return share;
  share.before = options.periodic ? options.halo : std::min<Index>(options.halo, share.begin);
  share.after = options.periodic ? options.halo : std::min<Index>(options.halo, extent - share.end);
  return share;
}

// A halo is filled from the nearest rank outwards, through as many ranks as it takes, wrapping round if need be.
HaloRoutes routes_of(int rank, int ranks, Index extent, const SlabOptions& options) {
  const auto owned_by = [&](int other) { return share_of(other, ranks, extent, options).owned(); };
  // A rank sends on just those sides on which it has a halo.
  const Subdomain own = share_of(rank, ranks, extent, options);
  const Index edge = std::min<Index>(options.halo, own.owned());
  HaloRoutes routes{.first_edge = own.before > 0 ? edge : 0, .last_edge = own.after > 0 ? edge : 0};
  for (int receiver = 0; receiver < ranks; ++receiver) {
    const Subdomain share = share_of(receiver, ranks, extent, options);
    for (const bool is_before : {true, false}) {
      const Index layers = is_before ? share.before : share.after;
      int sender = receiver;
      for (Index filled = 0; filled < layers;) {
        sender = (sender + (is_before ? ranks - 1 : 1)) % ranks;
        const Index count = std::min(owned_by(sender), layers - filled);
        if (count == 0) continue;
        if (sender == rank)
          routes.sends.push_back({receiver, is_before ? routes.first_edge + routes.last_edge - count : 0, count});
        if (receiver == rank)
          routes.receives.push_back({sender, is_before ? layers - filled - count : share.before + filled, count});
        filled += count;
      }
    }
  }
  return routes;
}

}  // namespace graphloop::mpi::detail
