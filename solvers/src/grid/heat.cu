// Solves the heat equation by the forward-time, centred-space scheme.
#include <cmath>
#include <utility>

#include <graphloop/kernels/detail/stencil/slab/slab_sweep.hpp>
#include <graphloop/kernels/stencil.cuh>
#include <graphloop/solvers/heat.hpp>

#include "common/time_step.hpp"

namespace graphloop {
namespace {

/// Adding in pairs leaves a constant field exactly as it is in 2-D. The explicit fma makes every kernel round alike.
template <class Real, int Rank>
struct HeatStep {
  Real rate;

  GRAPHLOOP_FUNCTION Real operator()(const StarStencil<Real, Rank>& u) const {
    const auto pair = [&](int dimension) { return u.along(dimension, -1) + u.along(dimension, 1); };
    Real laplacian = std::fma(Real{-4}, u.centre(), pair(0) + pair(1));
    if constexpr (Rank == 3) laplacian += std::fma(Real{-2}, u.centre(), pair(2));
    return std::fma(rate, laplacian, u.centre());
  }
};

template <class Real>
struct SizeOfChange {
  GRAPHLOOP_FUNCTION Real operator()(Index row, Index x, const Real* after, const Real* before, Index pitch) const {
    return std::abs(after[row * pitch + x] - before[row * pitch + x]);
  }
};

/// Records how far the last sweep moved any owned cell. It must be of one step, which leaves the old field in `next()`.
template <class Real, int Rank>
void record_largest_change(Sequence& steps, const History& history, const DoubleBuffer<Real, Rank>& u,
                           const Subdomain& part) {
  const Index width = u.extent(Rank - 1);
  const Index rows = width > 0 ? u.size() / width : 0;
  const Index layer = rows > 0 ? rows / part.held() : 0;
  const Range<2> owned({part.before * layer, 0}, {rows - part.after * layer, width});
  const Scalar<double> change(steps.context(), 0, "change");
  steps.reduce("change", owned, max_into(change), SizeOfChange<Real>{}, u.current(), u.next(), pitch_of(u.current()));
  part.combine(steps, Combination::max, change);
  steps.record(history, change);
}

template <class Real, int Rank>
Loop append_on_slab(Sequence& steps, const HeatOptions& options, Subdomain part, const DoubleBuffer<Real, Rank>& u,
                    const StencilOptions& stencil, const HeatStep<Real, Rank>& update) {
  const Index count = options.steps.constant().value_or(0);
  const auto stepper = [&](const DoubleBuffer<Real, Rank>& field) {
    return [&](Sequence& body, Index round) {
      repeat_stencil(body, "steps", round, field, stencil, update);
      if (options.history) record_largest_change(body, *options.history, u, part);
    };
  };
  if (options.history) {
    part.halo = 1;
    return repeat_with_exchanges(steps, "heat", count, part, u.current(), stepper(u));
  }
  const detail::SlabSweep slab("heat", steps.context(), part, 1);
  const DoubleBuffer<Real, Rank> ends(slab.make_ends(u.current()), slab.make_ends(u.next()));
  part.exchange(steps, u.current());
  return slab.repeat(steps, "heat", count, {{u.current(), ends.current()}}, stepper(u), stepper(ends));
}

template <int Rank, class Real, int FieldRank>
Loop append_heat(Sequence& steps, const HeatOptions& options, const DoubleBuffer<Real, FieldRank>& u) {
  const HeatStep<Real, Rank> update{static_cast<Real>(options.rate.value_or(0))};
  const StencilOptions stencil{.boundary = options.boundary, .boundary_value = options.boundary_value};
  if (const std::optional<Subdomain>& part = options.subdomain) {
    if constexpr (FieldRank > Rank) {
      throw UsageError("Heat was given both a subdomain and a batch of frames. Append each frame by itself.");
    } else {
      return append_on_slab(steps, options, *part, u, stencil, update);
    }
  }
  if (!options.history) return repeat_stencil(steps, "heat", options.steps, u, stencil, update);
  return repeat_stencil(steps, "heat", options.steps, u, stencil, *options.history, update);
}

}  // namespace

template <Precision Real, int Rank>
Heat<Real, Rank>::Heat(HeatOptions options) : options_(std::move(options)) {
  detail::require_count("steps", options_.steps.constant().value_or(0));
  options_.rate = detail::stable_time_step("rate", options_.rate, Rank);
  if (!options_.subdomain) return;
  if (!options_.steps.constant()) throw UsageError("with a subdomain, Heat's steps must be a constant.");
  options_.subdomain->check(Rank == 3 ? options_.boundary.z() : options_.boundary.y());
}

template <Precision Real, int Rank>
Loop Heat<Real, Rank>::append_to(Sequence& steps, const DoubleBuffer<Real, Rank>& field) const {
  return append_heat<Rank>(steps, options_, field);
}

template <Precision Real, int Rank>
Loop Heat<Real, Rank>::append_to(Sequence& steps, const DoubleBuffer<Real, Rank + 1>& frames) const {
  return append_heat<Rank>(steps, options_, frames);
}

template <Precision Real, int Rank>
Report Heat<Real, Rank>::solve(const DoubleBuffer<Real, Rank>& field, const Monitor& monitor) const {
  return Program(field.context(), [&](Sequence& steps) { append_to(steps, field); }).run(monitor);
}

template <Precision Real, int Rank>
Report Heat<Real, Rank>::solve(const DoubleBuffer<Real, Rank + 1>& frames, const Monitor& monitor) const {
  return Program(frames.context(), [&](Sequence& steps) { append_to(steps, frames); }).run(monitor);
}

template class Heat<float, 2>;
template class Heat<float, 3>;
template class Heat<double, 2>;
template class Heat<double, 3>;

}  // namespace graphloop
