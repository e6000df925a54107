// A stencil sweep with its types erased, and the checks and loops that need none of them.
#pragma once

#include <array>
#include <functional>
#include <span>
#include <string_view>

#include <graphloop/kernels/detail/stencil/pass_plan.hpp>
#include <graphloop/sequence.hpp>

namespace graphloop::detail {

struct Sweep {
  PassPlan plan;
  /// Whether a pass needs to know how many steps came before it, even if all the passes are of one length.
  bool counts_steps = false;
  /// Appends the pass that follows `done` steps of a sweep of `total`. `swap` then makes its results current.
  std::function<void(Sequence&, const Scalar<const Index>& done, const Scalar<const Index>& total)> pass;
  Sequence::Body swap;
};

/// Returns the count as a Scalar.
Scalar<const Index> scalar_of(const Context& context, const StepCount& count);

/// Appends a loop of the passes that take `count` steps.
Loop repeat_passes(Sequence& steps, std::string_view name, const StepCount& count, const Sweep& sweep);

/// Returns the extents as (frames, z, y, x), with 1 for any that the shape lacks.
template <int StencilRank, int Rank>
std::array<Index, 4> grid_extents(const Shape<Rank>& shape) {
  return {Rank > StencilRank ? shape[0] : 1, StencilRank == 3 ? shape[Rank - 3] : 1, shape[Rank - 2], shape[Rank - 1]};
}

}  // namespace graphloop::detail
