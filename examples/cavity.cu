// A whole fluid simulation in one launch: advection, an adaptive time step and a pressure solve, until the flow
// settles.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iostream>
#include <utility>
#include <vector>

#include <graphloop/io/image.hpp>

#include "cavity_flow.cuh"

namespace gl = graphloop;

/// The heights, in 128ths, and u on the vertical centre line at Re = 100. They are from table I of Ghia, Ghia and Shin,
/// Journal of Computational Physics 48 (1982).
constexpr std::pair<int, double> published[] = {{7, -0.03717},  {8, -0.04192},  {9, -0.04775},  {13, -0.06434},
                                                {22, -0.10150}, {36, -0.15662}, {58, -0.21090}, {64, -0.20581},
                                                {79, -0.13641}, {94, 0.00332},  {109, 0.23151}, {122, 0.68717},
                                                {123, 0.73722}, {124, 0.78871}, {125, 0.84123}};

int main() {
  const gl::Context context;
  const std::size_t n = context.on_gpu() ? 128 : 48;
  const cavity::Flow flow(context, static_cast<int>(n), 100);
  gl::Program simulation(context, [&](gl::Sequence& steps) {
    steps.loop_until("time", flow.time >= 20, {.max_iterations = 100'000},
                     [&](gl::Sequence& body) { flow.append_step(body); });
  });
  const gl::Report report = simulation.run();
  std::cout << report;

  const std::vector<double> u = flow.u.to_host();
  double error = 0;
  for (const auto& [height, expected] : published) {
    double row = 0;
    const double above = std::modf(height / 128.0 * static_cast<double>(n) - 0.5, &row);
    const std::size_t place = static_cast<std::size_t>(row) * (n + 1) + n / 2;
    error = std::max(error, std::abs(std::lerp(u[place], u[place + n + 1], above) - expected));
  }
  std::cout << "the centre line is within " << error << " of the published one\n";

  // The streamlines are the contours of the flow that passes below each point. A picture's first row is its top.
  std::vector<double> below(n), streamlines(n * n);
  for (std::size_t cell = 0; cell < n * n; ++cell) {
    const std::size_t y = cell / n, x = cell % n;
    below[x] += (u[y * (n + 1) + x] + u[y * (n + 1) + x + 1]) / static_cast<double>(2 * n);
    streamlines[(n - 1 - y) * n + x] = std::floor(40 * std::sqrt(std::abs(below[x])));
  }
  gl::io::write_colour_map("cavity.png", static_cast<gl::Index>(n), static_cast<gl::Index>(n), streamlines);
  return report.success() && error < 0.01 ? 0 : 1;
}
