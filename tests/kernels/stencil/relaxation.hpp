// Jacobi iteration through relax_until, behind plain functions. Its arithmetic leaves a compiler no choices.
#pragma once

#include <graphloop/kernels/stencil_options.hpp>
#include <graphloop/sequence.hpp>

namespace graphloop::testing {

/// Each step replaces a cell by `weight` times the sum of its four neighbours.
struct Relaxation {
  DoubleBuffer<float, 2> u;
  Scalar<float> weight;

  Loop by_default(Sequence& steps, const RelaxOptions& options) const;
  Loop by_largest_change(Sequence& steps, const RelaxOptions& options, const Scalar<float>& change) const;
  Loop by_norm(Sequence& steps, const RelaxOptions& options, const Scalar<float>& norm) const;
  Loop with_history(Sequence& steps, const StepCount& count, const StencilOptions& options,
                    const History& history) const;
};

}  // namespace graphloop::testing
