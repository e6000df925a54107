// A stencil that shows any misplaced value, behind plain functions, so that the tests need no nvcc.
//
// It sums whole numbers, each with a weight of its own, modulo a prime. That is exact in every precision and order.
#pragma once

#include <optional>

#include <graphloop/kernels/detail/stencil/pass_plan.hpp>
#include <graphloop/kernels/neighbourhood.hpp>
#include <graphloop/sequence.hpp>

namespace graphloop::testing {

inline constexpr int scramble_modulus = 251;

GRAPHLOOP_FUNCTION constexpr int scramble_weight(int dz, int dy, int dx) {
  return 1 + (dx + 4) + 9 * (dy + 4) + 81 * (dz + 4);
}

/// What to run in place of the plan that the library would choose.
struct ForcedPlan {
  detail::PassKernel kernel;
  int depth;
};

/// With `WithInputs`, the sum also has the coefficients around the cell, twice the source at it, the frame's value,
/// `offset`, the step's number and a multiple of each index; and `measure` is the sum of the last step's sources plus
/// its changes. Without, `measure` is the sum of the sizes of those changes.
template <class Stencil, bool WithInputs>
struct Scramble {
  using Real = typename Stencil::value_type;
  static constexpr int rank = Stencil::rank;

  DoubleBuffer<Real, rank + 1> u;
  Array<const Real, rank + 1> coefficient;
  Array<const Real, rank> source;  ///< Shared by the frames.
  Array<const Real> of_frames;
  Scalar<int> offset;
  Scalar<double> measure;

  Loop append_to(Sequence& steps, const StepCount& count, const StencilOptions& options,
                 const std::optional<ForcedPlan>& forced = {}) const;
};

/// Appends a loop of StencilPasses that records the sum of every step in `history`, and ends after `stop` steps.
template <class Stencil, bool WithInputs>
Loop scramble_until(Sequence& steps, const Scramble<Stencil, WithInputs>& scramble, const Scalar<Index>& stop,
                    const History& history, const StencilOptions& options, const std::optional<ForcedPlan>& forced);

/// Fills every frame of `to` with copies of `pattern`, or counts the cells that differ from that.
void tile_with(Sequence& steps, const Array<float, 3>& pattern, const Array<float, 3>& to);
void count_differences(Sequence& steps, const Array<float, 3>& pattern, const Array<float, 3>& field,
                       const Scalar<Index>& count);

/// One step that takes its upper left neighbour from a star, which has none.
void read_diagonal_of_star(Sequence& steps, const DoubleBuffer<float, 2>& u);

}  // namespace graphloop::testing
