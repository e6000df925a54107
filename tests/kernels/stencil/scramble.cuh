// What the device code of the scrambles shares.
#pragma once

#include <graphloop/error.hpp>
#include <graphloop/kernels/stencil.cuh>

#include "kernels/stencil/scramble.hpp"

namespace graphloop::testing {

template <class Stencil>
GRAPHLOOP_FUNCTION auto weighted_sum(const Stencil& u) {
  using Real = std::common_type_t<typename Stencil::value_type, int>;
  constexpr int radius = Stencil::radius;
  constexpr int depth = Stencil::rank == 3 ? radius : 0;
  Real sum = 0;
  for (int dz = -depth; dz <= depth; ++dz) {
    for (int dy = -radius; dy <= radius; ++dy) {
      for (int dx = -radius; dx <= radius; ++dx) {
        if (Stencil::shape == StencilShape::star && (dz != 0) + (dy != 0) + (dx != 0) > 1) continue;
        if constexpr (Stencil::rank == 3) sum += static_cast<Real>(scramble_weight(dz, dy, dx)) * u(dz, dy, dx);
        if constexpr (Stencil::rank == 2) sum += static_cast<Real>(scramble_weight(dz, dy, dx)) * u(dy, dx);
      }
    }
  }
  return sum;
}

template <class Grid, class Update, class... Arguments>
detail::PassPlan forced_plan(const Context& context, const Grid& u, const StepCount& count,
                             const StencilOptions& options, const ForcedPlan& forced, bool metered) {
  const auto problem = detail::SweepOf<Grid, Update, Arguments...>::problem(u, count, options, metered);
  const auto plan = detail::make_plan(context, problem, forced.kernel, forced.depth);
  if (plan) return *plan;
  // Every forced plan fits in Hopper's shared memory. A GPU with less runs the library's own choice in its place.
  constexpr int hopper_shared_bytes = 227 * 1024;
  int shared_bytes = hopper_shared_bytes;
  cudaDeviceGetAttribute(&shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, context.device());
  if (shared_bytes >= hopper_shared_bytes) throw DeviceError("the device cannot run this plan");
  return detail::choose_plan("scramble", context, problem);
}

/// Calls repeat_stencil with `sum_into(measure)`, or does the same with a plan that is forced.
template <class Grid, class Update, class... Arguments>
Loop sweep(Sequence& steps, const StepCount& count, const Grid& u, const StencilOptions& options,
           const std::optional<ForcedPlan>& forced, const Scalar<double>& measure, Update update,
           const Arguments&... arguments) {
  if (!forced) return repeat_stencil(steps, "scramble", count, u, options, sum_into(measure), update, arguments...);
  const auto plan = forced_plan<Grid, Update, Arguments...>(steps.context(), u, count, options, *forced, false);
  return detail::repeat_passes(steps, "scramble", count,
                               detail::SweepOf<Grid, Update, Arguments...>::template make<Sum<double>&>(
                                   "scramble", u, plan, sum_into(measure), update, arguments...));
}

struct StopAfter {
  GRAPHLOOP_FUNCTION int operator()(const StepMeasures& measures, Index stop, Recorder history, bool& stopped) const {
    stopped = stop - measures.first <= measures.count;
    const int taken = stopped ? static_cast<int>(stop - measures.first) : measures.count;
    history.add(measures.values, taken);
    return taken;
  }
};

/// Appends a loop of StencilPasses that records the sum of every step in `history`, and ends after `stop` steps.
template <class Grid, class Update, class... Arguments>
Loop sweep_until(Sequence& steps, const Scalar<Index>& stop, const History& history, const Grid& u,
                 const StencilOptions& options, const std::optional<ForcedPlan>& forced, Update update,
                 const Arguments&... arguments) {
  constexpr int cap = 100'000;
  const StencilPasses passes =
      forced ? detail::passes_of_plan<Sum<double>>(
                   "scramble", cap, u,
                   forced_plan<Grid, Update, Arguments...>(steps.context(), u, cap, options, *forced, true), update,
                   arguments...)
             : measure_passes<Sum<double>>("scramble", cap, u, options, update, arguments...);
  const Scalar<bool> stopped(steps.context());
  return steps.loop_until("scramble", stopped, passes.loop_options(), [&](Sequence& body) {
    passes.advance(body, StopAfter{}, stop, history, out(stopped));
    passes.rewind(body);
  });
}

}  // namespace graphloop::testing
