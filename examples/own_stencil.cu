// A stencil of your own: relaxes a plate that a side field heats, and checks it against the exact solution.
#include <algorithm>
#include <cmath>
#include <iostream>
#include <vector>

#include <graphloop/graphloop.cuh>
#include <graphloop/io/image.hpp>
#include <graphloop/kernels/stencil.cuh>

namespace gl = graphloop;

int main() {
  // Cold at the top and the bottom, periodic from side to side, and heated by the same amount everywhere.
  constexpr int rows = 31, columns = 40;
  const gl::Context context;
  const gl::DoubleBuffer<double, 2> u(context, {rows, columns});
  const gl::Array<double, 2> heating(context, u.shape());
  u.current().fill(0);
  heating.fill(2);

  gl::Program relax(context, [&](gl::Sequence& steps) {
    gl::relax_until(
        steps, "relax", u,
        {.tolerance = 1e-10, .max_iterations = 64'000, .boundary = {gl::Boundary::zero, gl::Boundary::periodic}},
        [] GRAPHLOOP_FUNCTION(const gl::StarStencil<double, 2>& t, double source) {
          return (t(-1, 0) + t(1, 0) + t(0, -1) + t(0, 1) + source) / 4;
        },
        heating);
  });
  const gl::Report report = relax.run();

  const std::vector<double> plate = u.to_host();
  gl::io::write_colour_map("own_stencil.png", rows, columns, plate);
  double error = 0;
  for (int cell = 0; cell < rows * columns; ++cell) {
    const int y = cell / columns;
    const double miss = std::abs(plate[static_cast<std::size_t>(cell)] - (y + 1) * (rows - y));
    error = std::isnan(miss) ? miss : std::max(error, miss);
  }
  std::cout << report << "largest error: " << error << '\n';
  return report.success() && error < 1e-6 ? 0 : 1;
}
