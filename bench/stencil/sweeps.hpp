// The benchmark's device code: a user's own stencils, and one step of heat as a hand-written kernel.
#pragma once

#include <vector>

#include <graphloop/kernels/stencil_fields.hpp>
#include <graphloop/sequence.hpp>

#include "support/harness.hpp"

namespace graphloop::bench::stencil {

inline constexpr float heat_rate = 0.2F;

/// Values from 0 up to `limit` that depend on the position alone.
template <class Real>
void fill_with_noise(const Context& context, Real* cells, Index count, Real limit = 256);

/// Heat with a zero boundary, as a user's lambda.
void append_users_heat(Sequence& steps, const DoubleBuffer<float, 2>& u, Index count);
/// The mean of 3 x 3 cells.
void append_users_blur(Sequence& steps, const DoubleBuffer<float, 2>& u, Index count);
/// Gray and Scott's reaction and diffusion on a periodic grid, whose fields start between 0 and 1.
void append_gray_scott(Sequence& steps, const Fields<float, 2, 2>& system, Index count);
/// A leapfrog wave: in 2-D with five points and one speed, and in 3-D with 25 points and a field of squared speeds.
void append_wave(Sequence& steps, const TimeLevels<float, 2>& levels, Index count);
void append_wave(Sequence& steps, const TimeLevels<float, 3>& levels, const Array<float, 3>& speeds, Index count);

/// Runs an even count of the same heat steps as a flat graph, in each of several tunings.
std::vector<Work> flat_heat_graphs(const DoubleBuffer<float, 2>& u, int count);

}  // namespace graphloop::bench::stencil
