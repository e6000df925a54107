// Two time levels: a pulse of sound spreads from a point, and dies away in an absorbing layer round the edge.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iostream>
#include <numbers>
#include <vector>

#include <graphloop/graphloop.cuh>
#include <graphloop/io/image.hpp>
#include <graphloop/kernels/stencil.cuh>

namespace gl = graphloop;

// Lengths are in cells, and times in steps.
constexpr int n = 281, middle = n / 2, layer = 50;
constexpr float speed = 0.3f;
constexpr int first_steps = 320, later_steps = 900;

/// Solves p_tt + 2 g p_t = speed^2 (p_xx + p_yy) + source, to fourth order in space. `retained` is 1 / (1 + g).
struct Propagate {
  GRAPHLOOP_FUNCTION float operator()(const gl::StarStencil<float, 2, 2>& p, float before, float retained,
                                      gl::View<const float> pulse, gl::Index start, gl::Index step) const {
    const auto ring = [&](int k) { return p(-k, 0) + p(k, 0) + p(0, -k) + p(0, k); };
    const float laplacian = (16 * ring(1) - ring(2) - 60 * p.centre()) * (1.0f / 12);
    const float source = pulse(start + step);
    const bool is_at_source = p.index(0) == middle && p.index(1) == middle;
    return before + retained * (2 * (p.centre() - before) + speed * speed * laplacian + (is_at_source ? source : 0));
  }
};

/// A Ricker wavelet with a period of 60 steps.
double pulse_at(double time) {
  const double phase = std::pow(std::numbers::pi * (time - 75) / 60, 2);
  return (1 - 2 * phase) * std::exp(-phase);
}

/// The pressure in an unbounded plane: the pulse convolved with the wave equation's Green's function.
double exact_pressure(double distance, double time) {
  constexpr double width = 1e-3;
  double sum = 0;
  for (int slice = 0; slice < 6000; ++slice)
    sum += pulse_at(time - distance / speed * std::cosh((slice + 0.5) * width));
  return sum * width / (2 * std::numbers::pi * speed * speed);
}

int main() {
  std::vector<float> pulse, retained;
  for (int step = 0; step < first_steps + later_steps; ++step) pulse.push_back(static_cast<float>(pulse_at(step)));
  const auto depth = [](int index) { return std::max(std::abs(index - middle) - (middle - layer), 0) / double{layer}; };
  for (int cell = 0; cell < n * n; ++cell)
    retained.push_back(
        static_cast<float>(1 / (1 + 0.05 * (std::pow(depth(cell / n), 2) + std::pow(depth(cell % n), 2)))));

  const gl::Context context;
  const gl::Array<float, 2> now(context, {n, n}), before(context, {n, n}), absorber(context, {n, n}, retained);
  const gl::Array<float> source(context, pulse.size(), pulse);
  const gl::Scalar<gl::Index> start(context, 0), count(context, first_steps);
  now.fill(0);
  before.fill(0);
  gl::Program wave(context, [&](gl::Sequence& steps) {
    gl::repeat_stencil(steps, "wave", count, gl::time_levels(now, before), {}, Propagate{}, absorber, source, start,
                       gl::step_number);
  });

  // The wave has not yet reached the layer, so it should be that of an unbounded plane.
  std::cout << wave.run();
  const std::vector<float> pressure = now.to_host();
  gl::io::write_colour_map("acoustic_wave.png", n, n, pressure);
  double peak = 0, error = 0;
  for (int distance = 1; distance < middle - layer; ++distance) {
    const double exact = exact_pressure(distance, first_steps);
    peak = std::max(peak, std::abs(exact));
    const int cell = middle * n + middle + distance;
    error = std::max(error, std::abs(pressure[static_cast<std::size_t>(cell)] - exact));
  }

  // By the end it has had time to reach the edge and come back, but the layer should have left almost nothing.
  start.set(first_steps);
  count.set(later_steps);
  wave.run();
  const bool has_died = std::ranges::all_of(now.to_host(), [&](float left) { return std::abs(left) < 0.03 * peak; });
  std::cout << "largest error over the peak: " << error / peak << "\nthe wave has " << (has_died ? "" : "not ")
            << "died away\n";
  return error < 0.03 * peak && has_died ? 0 : 1;
}
