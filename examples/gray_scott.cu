// Two fields that advance together: Gray and Scott's reaction and diffusion, which grows a maze from one small spot.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iostream>
#include <vector>

#include <graphloop/graphloop.cuh>
#include <graphloop/io/image.hpp>
#include <graphloop/kernels/stencil.cuh>

namespace gl = graphloop;

constexpr std::size_t n = 160;
constexpr float u_diffusion = 0.16f, v_diffusion = 0.08f, feed = 0.037f, removal = 0.097f;

using Star = gl::StarStencil<float, 2>;

struct React {
  GRAPHLOOP_FUNCTION cuda::std::array<float, 2> operator()(const Star& u, const Star& v) const {
    const auto laplacian = [](const Star& t) { return t(-1, 0) + t(1, 0) + t(0, -1) + t(0, 1) - 4 * t.centre(); };
    const float reaction = u.centre() * v.centre() * v.centre();
    return {u.centre() + u_diffusion * laplacian(u) - reaction + feed * (1 - u.centre()),
            v.centre() + v_diffusion * laplacian(v) + reaction - removal * v.centre()};
  }
};

/// Takes the same step as a plain loop, to check against.
void plain_step(std::vector<float>& u, std::vector<float>& v) {
  const std::vector<float> a = u, b = v;
  for (std::size_t cell = 0; cell < n * n; ++cell) {
    const std::size_t row = cell - cell % n;
    const auto around = [&](const std::vector<float>& t) {
      return t[(cell + n) % (n * n)] + t[(cell + n * n - n) % (n * n)] + t[row + (cell + 1) % n] +
             t[row + (cell + n - 1) % n];
    };
    u[cell] += u_diffusion * (around(a) - 4 * a[cell]) - a[cell] * b[cell] * b[cell] + feed * (1 - a[cell]);
    v[cell] += v_diffusion * (around(b) - 4 * b[cell]) + a[cell] * b[cell] * b[cell] - removal * b[cell];
  }
}

int main() {
  std::vector<float> plain_u(n * n, 1), plain_v(n * n, 0);
  for (std::size_t y = 70; y < 90; ++y) {
    for (std::size_t x = 72; x < 80 + y % 7; ++x) {
      plain_u[y * n + x] = 0.5f;
      plain_v[y * n + x] = 0.25f;
    }
  }
  const gl::Context context;
  const gl::DoubleBuffer<float, 2> u(context, {n, n}, plain_u), v(context, {n, n}, plain_v);

  constexpr int steps_a_run = 500;
  gl::Program react(context, [&](gl::Sequence& steps) {
    gl::repeat_stencil(steps, "react", steps_a_run, gl::fields(u, v), {.boundary = gl::Boundary::periodic}, React{});
  });

  // The pattern magnifies differences in rounding, so only the first run is compared.
  std::cout << react.run();
  for (int step = 0; step < steps_a_run; ++step) plain_step(plain_u, plain_v);
  const bool agrees =
      std::ranges::equal(v.to_host(), plain_v, [](float a, float b) { return std::abs(a - b) < 1e-4f; });
  std::cout << (agrees ? "it agrees with" : "it differs from") << " a plain loop\n";

  for (int run = 1; run < 16; ++run) react.run();
  gl::io::write_colour_map("gray_scott.png", n, n, v.to_host());
  return agrees ? 0 : 1;
}
