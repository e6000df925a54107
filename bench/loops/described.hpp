// The same Jacobi iteration, described to graphloop as a user would.
#pragma once

#include <graphloop/graphloop.hpp>

#include "hand_written.hpp"

namespace graphloop::bench::loops {

using Grid = DoubleBuffer<float, 2>;

/// A `reduce` in a `loop_until`, and the same loop by `relax_until`. Both stop once the norm is at most the tolerance.
void append_jacobi(Sequence& steps, const Grid& u, NormKind norm, const LoopOptions& options, float tolerance = -1);
void append_relaxation(Sequence& steps, const Grid& u, NormKind norm, int max_iterations, float tolerance = -1);

/// The hand-written kernel, unchanged, in a `repeat`.
void append_own_kernel(Sequence& steps, const Grid& u, int iterations, bool dependent_launch);

/// The hand-written kernel with the guard, in a `loop_until`.
void append_guarded_kernel(Sequence& steps, const Grid& u, int iterations);

/// A loop whose one small kernel takes about `microseconds`.
void append_slow_loop(Sequence& steps, int iterations, int microseconds);

}  // namespace graphloop::bench::loops
