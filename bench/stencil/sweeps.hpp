// The benchmark's device code: a user's own stencils, and one step of heat as a hand-written kernel.
#pragma once

#include <vector>

#include <graphloop/sequence.hpp>

#include "support/harness.hpp"

namespace graphloop::bench::stencil {

inline constexpr float heat_rate = 0.2F;

/// Values from 0 to 255 that depend on the position alone.
template <class Real>
void fill_with_noise(const Context& context, Real* cells, Index count);

/// Heat with a zero boundary, as a user's lambda.
void append_users_heat(Sequence& steps, const DoubleBuffer<float, 2>& u, Index count);
/// The mean of 3 x 3 cells, which the plain kernel runs.
void append_users_blur(Sequence& steps, const DoubleBuffer<float, 2>& u, Index count);

/// Runs an even count of the same heat steps as a flat graph, in each of several tunings.
std::vector<Work> flat_heat_graphs(const DoubleBuffer<float, 2>& u, int count);

}  // namespace graphloop::bench::stencil
