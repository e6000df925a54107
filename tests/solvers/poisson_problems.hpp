// Poisson problems on the host, and a plain statement of their equations to check the solvers against.
#pragma once

#include <cmath>
#include <cstddef>
#include <numbers>
#include <random>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <graphloop/solvers/poisson_grid.hpp>

namespace graphloop::testing {

using Field = std::vector<double>;
using Plane = PoissonGrid<2>;
using Volume = PoissonGrid<3>;

template <int Rank>
std::string extents_of(const PoissonGrid<Rank>& grid) {
  return ::testing::PrintToString(grid.shape().extents());
}

/// Independent values from -1 to 1, which float holds exactly.
inline std::vector<double> rough_field(Index size, unsigned seed = 1) {
  std::minstd_rand random(seed);
  std::vector<double> field(static_cast<std::size_t>(size));
  for (double& value : field) value = static_cast<double>(random() % 2049) / 1024 - 1;
  return field;
}

/// Calls `visit(cell, index along the axis, stride)` for every cell.
template <int Rank, class Visit>
void along_axis(const PoissonGrid<Rank>& grid, int axis, Visit visit) {
  Index stride = 1;
  for (int inner = axis + 1; inner < Rank; ++inner) stride *= grid.shape()[inner];
  const Index extent = grid.shape()[axis];
  for (Index cell = 0, size = grid.size(); cell < size; ++cell) visit(cell, cell / stride % extent, stride);
}

/// |f - Au| / |f|, in extended precision.
template <int Rank, class Real>
double poisson_residual(const PoissonGrid<Rank>& grid, const std::vector<double>& f, const std::vector<Real>& field) {
  std::vector<long double> residuals(f.begin(), f.end());
  long double* const residual = residuals.data();
  const Real* const u = field.data();
  for (int axis = 0; axis < Rank; ++axis) {
    const long double spacing = grid.spacing(axis);
    const Index last = grid.shape()[axis] - 1;
    along_axis(grid, axis, [&](Index cell, Index index, Index stride) {
      const long double before = index > 0 ? u[cell - stride] : 0;
      const long double after = index < last ? u[cell + stride] : 0;
      residual[cell] -= (2.0L * u[cell] - before - after) / (spacing * spacing);
    });
  }
  long double squares = 0;
  long double f_squares = 0;
  for (const long double value : residuals) squares += value * value;
  for (const long double value : f) f_squares += value * value;
  return static_cast<double>(std::sqrt(squares / f_squares));
}

struct KnownSolution {
  std::vector<double> f;
  std::vector<double> u;
};

/// The smoothest eigenvector, which is the slowest to converge and the hardest hit by rounding.
template <int Rank>
KnownSolution lowest_mode(const PoissonGrid<Rank>& grid) {
  std::vector<double> u(static_cast<std::size_t>(grid.size()), 1.0);
  double eigenvalue = 0;
  for (int axis = 0; axis < Rank; ++axis) {
    const double angle = std::numbers::pi / static_cast<double>(grid.shape()[axis] + 1);
    eigenvalue += std::pow(2 * std::sin(angle / 2) / grid.spacing(axis), 2);
    along_axis(grid, axis, [&](Index cell, Index index, Index /*stride*/) {
      u[static_cast<std::size_t>(cell)] *= std::sin(angle * static_cast<double>(index + 1));
    });
  }
  std::vector<double> f = u;
  for (double& value : f) value *= eigenvalue;
  return {f, u};
}

}  // namespace graphloop::testing
