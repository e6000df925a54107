// A staggered scheme: Maxwell's equations on Yee's grid, for a standing wave in a metal box.
#include <algorithm>
#include <cmath>
#include <iostream>
#include <numbers>
#include <vector>

#include <graphloop/graphloop.cuh>
#include <graphloop/kernels/stencil.cuh>

namespace gl = graphloop;

constexpr int n = 97, count = 500;
constexpr float courant = 0.5f;

/// Hx lies half a cell after Ez along y, and Hy half a cell after it along x. Ez needs the new H on both its sides, so
/// each cell works out the two that belong to its neighbours as well as its own.
struct Yee {
  using Star = gl::StarStencil<float, 2>;

  GRAPHLOOP_FUNCTION cuda::std::array<float, 3> operator()(const Star& ez, const Star& hx, const Star& hy,
                                                           float material) const {
    const auto new_hx = [&](int dy) { return hx(dy, 0) - courant * (ez(dy + 1, 0) - ez(dy, 0)); };
    const auto new_hy = [&](int dx) { return hy(0, dx) + courant * (ez(0, dx + 1) - ez(0, dx)); };
    const float curl = (new_hy(0) - new_hy(-1)) - (new_hx(0) - new_hx(-1));
    return {ez.centre() + courant * material * curl, new_hx(0), new_hy(0)};
  }
};

int main() {
  // The material is one over the permittivity. It is zero in the metal, which holds Ez there while H moves on.
  const double along_y = 2 * std::numbers::pi / (n - 1), along_x = 3 * std::numbers::pi / (n - 1);
  std::vector<float> mode, material;
  for (int y = 0; y < n; ++y) {
    for (int x = 0; x < n; ++x) {
      mode.push_back(static_cast<float>(std::sin(along_y * y) * std::sin(along_x * x)));
      material.push_back(y == 0 || x == 0 || y == n - 1 || x == n - 1 ? 0 : 1);
    }
  }

  const gl::Context context;
  const gl::DoubleBuffer<float, 2> ez(context, {n, n}, mode), hx(context, {n, n}), hy(context, {n, n});
  const gl::Array<float, 2> box(context, {n, n}, material);
  hx.fill(0);
  hy.fill(0);
  gl::Program maxwell(context, [&](gl::Sequence& steps) {
    gl::repeat_stencil(steps, "yee", count, gl::fields(ez, hx, hy), {}, Yee{}, box);
  });
  std::cout << maxwell.run();

  // The mode keeps its shape, and its phase advances by this much in each step.
  const double turn = 2 * std::asin(courant * std::hypot(std::sin(along_y / 2), std::sin(along_x / 2)));
  const double amplitude = std::cos((count + 0.5) * turn) / std::cos(turn / 2);
  const bool agrees = std::ranges::equal(
      ez.to_host(), mode, [&](float value, float start) { return std::abs(value - amplitude * start) < 1e-4; });
  std::cout << "the wave " << (agrees ? "agrees with" : "differs from") << " the exact one, of amplitude " << amplitude
            << '\n';
  return agrees ? 0 : 1;
}
