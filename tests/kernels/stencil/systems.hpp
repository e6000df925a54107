// Scrambles of several fields, and of two time levels, behind plain functions.
#pragma once

#include <cstdint>
#include <optional>

#include <graphloop/kernels/stencil_fields.hpp>

#include "kernels/stencil/scramble.hpp"

namespace graphloop::testing {

/// Each function below takes `count` steps, and sums the measures of the last into `measure`, or of each into
/// `history`.
struct SystemRun {
  Scalar<Index> count;
  Scalar<double> measure;
  History history;
  StencilOptions options;
  std::optional<ForcedPlan> forced;
};

/// With S for the weighted sum of a stencil, and all modulo the prime, a step of these three fields makes:
///
///     u = S(3 x 3 box of u) + w + S(five points of mask)
///     v = S(star of radius 2 of v) + u + weight
///     w = v + 2 w
Loop scramble_three(Sequence& steps, const Fields<float, 3, 3>& system, const Array<std::uint8_t, 3>& mask,
                    const Array<double, 3>& weight, const SystemRun& run);

/// A step makes u = S(five points of u) + v and v = S(five points of v) + 3 u. It measures the new u less the new v.
Loop scramble_two(Sequence& steps, const Fields<double, 3, 2>& system, const SystemRun& run);

/// The next level is S(star of now) + 7 before + speed + the step's number. The radius is 2 in 2-D, and 4 in 3-D.
Loop scramble_levels(Sequence& steps, const TimeLevels<float, 3>& levels, const Array<float, 3>& speed,
                     const SystemRun& run);
Loop scramble_levels(Sequence& steps, const TimeLevels<float, 4>& levels, const Array<float, 4>& speed,
                     const SystemRun& run);

}  // namespace graphloop::testing
