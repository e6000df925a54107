// Linear systems on the host, with a plain Jacobi loop to hold the solver against.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include <gtest/gtest.h>

#include <graphloop/solvers/jacobi.hpp>

namespace graphloop::testing {

using Vector = std::vector<double>;

struct System {
  std::vector<std::int32_t> offsets{0};
  std::vector<std::int32_t> columns;
  std::vector<double> values;
  std::vector<double> b;

  void add(int column, double value) {
    columns.push_back(column);
    values.push_back(value);
  }
  void end_row(double right_hand_side) {
    offsets.push_back(static_cast<std::int32_t>(values.size()));
    b.push_back(right_hand_side);
  }

  template <class Real>
  CsrMatrix<Real> matrix(const Context& context) const {
    return {context, {b.size(), b.size()}, offsets, columns, std::vector<Real>(values.begin(), values.end())};
  }

  /// b - Ax, summed in extended precision.
  Vector residual(const Vector& x) const {
    std::vector<long double> result(b.begin(), b.end());
    for_each_entry([&](std::size_t row, std::size_t column, long double value) { result[row] -= value * x[column]; });
    return {result.begin(), result.end()};
  }

  Vector times(const Vector& x) const {
    Vector result(b.size());
    for_each_entry([&](std::size_t row, std::size_t column, double value) { result[row] += value * x[column]; });
    return result;
  }

  Vector diagonal() const {
    Vector result(b.size());
    for_each_entry(
        [&](std::size_t row, std::size_t column, double value) { result[row] += row == column ? value : 0; });
    return result;
  }

  double relative_residual(const std::vector<double>& x) const { return norm(residual(x)) / norm(b); }

  /// The iterate after that many updates of zero.
  std::vector<double> plain_jacobi(Index iterations, double weight = 1) const {
    const Vector pivots = diagonal();
    std::vector<double> x(b.size());
    for (; iterations > 0; --iterations) {
      const std::vector<double> r = residual(x);
      for (std::size_t row = 0; row < x.size(); ++row) x[row] += weight * r[row] / pivots[row];
    }
    return x;
  }

  System scaled(int exponent) const {
    System result = *this;
    for (double& value : result.values) value = std::ldexp(value, exponent);
    for (double& value : result.b) value = std::ldexp(value, exponent);
    return result;
  }

  /// Adds `shift` to the diagonal, which every row must list once.
  System shifted(double shift) const {
    System result = *this;
    std::size_t entry = 0;
    for_each_entry([&](std::size_t row, std::size_t column, double /*value*/) {
      result.values[entry++] += row == column ? shift : 0;
    });
    return result;
  }

  static double norm(const std::vector<double>& vector) {
    double result = 0;
    for (const double value : vector) result = std::hypot(result, value);
    return result;
  }

 private:
  template <class Visit>
  void for_each_entry(const Visit& visit) const {
    std::size_t entry = 0;
    for (std::size_t row = 0; row < b.size(); ++row) {
      for (; entry < static_cast<std::size_t>(offsets[row + 1]); ++entry) {
        visit(row, static_cast<std::size_t>(columns[entry]), values[entry]);
      }
    }
  }
};

inline System dense_system(const std::vector<std::vector<double>>& rows, const std::vector<double>& b) {
  System system;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (std::size_t column = 0; column < rows.size(); ++column) {
      if (rows[row][column] != 0) system.add(static_cast<int>(column), rows[row][column]);
    }
    system.end_row(b[row]);
  }
  return system;
}

/// A diagonally dominant system whose rows are uneven and unsorted, and may repeat a column. Floats hold it exactly.
inline System random_system(int rows, unsigned mean_row_length = 6) {
  std::mt19937 random(7);
  const auto sixteenths = [&] { return static_cast<double>(1 + random() % 16) / 16; };
  System system;
  for (int row = 0; row < rows; ++row) {
    double sum = 0;
    for (auto count = random() % (std::size_t{2} * mean_row_length); count > 0; --count) {
      const double value = sixteenths();
      system.add(static_cast<int>(random() % static_cast<unsigned>(rows)), -value);
      sum += value;
    }
    system.add(row, 1.25 * sum + 1);
    system.end_row(sixteenths());
  }
  return system;
}

/// The second difference, for which Jacobi needs about 4 n^2 iterations.
inline System chain_system(int rows) {
  System system;
  for (int row = 0; row < rows; ++row) {
    if (row > 0) system.add(row - 1, -1);
    system.add(row, 2);
    if (row + 1 < rows) system.add(row + 1, -1);
    system.end_row(static_cast<float>(std::sin(row + 1.0)));
  }
  return system;
}

/// Diffusion on a square grid with an uneven diagonal: positive definite, and symmetric unless there is a wind. Floats
/// hold it exactly.
inline System grid_system(int side, double wind = 0) {
  System system;
  for (int row = 0; row < side * side; ++row) {
    if (row >= side) system.add(row - side, -1);
    if (row % side > 0) system.add(row - 1, -1 - wind);
    system.add(row, row % 7 == 0 ? 4 + row % 5 : 4);
    if (row % side < side - 1) system.add(row + 1, -1 + wind);
    if (row < side * (side - 1)) system.add(row + side, -1);
    system.end_row(static_cast<float>(1 + std::sin(row + 1.0)));
  }
  return system;
}

/// Diffusion along a line with closed ends, whose rows sum to zero. A wind keeps the columns from doing so.
inline System closed_system(const Vector& b, double wind = 0) {
  System system;
  for (int row = 0; const double value : b) {
    const double west = row > 0 ? 1 + wind : 0, east = row + 1 < std::ssize(b) ? 1 : 0;
    if (west != 0) system.add(row - 1, -west);
    system.add(row, west + east);
    if (east != 0) system.add(row + 1, -east);
    system.end_row(value);
    ++row;
  }
  return system;
}

/// The second difference with its ends held at 0 and 1 by a penalty. The solution is a straight line.
inline System penalty_system(int rows, double penalty) {
  System system = closed_system(Vector(static_cast<std::size_t>(rows)));
  system.values.front() += penalty;
  system.values.back() += penalty;
  system.b.back() = penalty;
  return system;
}

inline Vector straight_line(int rows) {
  Vector line;
  for (int row = 0; row < rows; ++row) line.push_back(row / (rows - 1.0));
  return line;
}

/// Symmetric and diagonally dominant. Row k is joined to every `strides[k]`-th row, which makes it that much longer.
inline System hub_system(int rows, const std::vector<int>& strides) {
  const auto hubs = static_cast<int>(strides.size());
  const auto is_joined = [&](int hub, int row) {
    return hub < hubs && row >= hubs && row % strides[static_cast<std::size_t>(hub)] == 0;
  };
  System system;
  for (int row = 0; row < rows; ++row) {
    double diagonal = 1 + row % 3;
    for (int other = 0; other < (row < hubs ? rows : hubs); ++other) {
      if (!is_joined(std::min(row, other), std::max(row, other))) continue;
      system.add(other, -0.25);
      diagonal += 0.25;
    }
    system.add(row, diagonal);
    system.end_row(1 + row % 4);
  }
  return system;
}

struct Solved {
  Index iterations;
  StopReason stop_reason;
  double relative_residual;
  std::vector<double> x;

  bool operator==(const Solved&) const = default;
};

template <class Real>
Array<Real> upload(const Context& context, const std::vector<double>& values) {
  return {context, values.size(), std::vector<Real>(values.begin(), values.end())};
}

inline void expect_outcome(const Solved& solved, StopReason reason, Index iterations) {
  EXPECT_EQ(to_string(solved.stop_reason), to_string(reason));
  EXPECT_EQ(solved.iterations, iterations);
}

/// Solves from `guess`, or from zero if that is empty.
template <class Real, template <class> class Solver>
Solved solve_with(const Solver<Real>& solver, const Vector& b, Vector guess = {}, const Monitor& monitor = {}) {
  const Scalar<const double> residual = solver.relative_residual();
  guess.resize(b.size());
  const Array<Real> x = upload<Real>(residual.context(), guess);
  const Report report = solver.solve(upload<Real>(residual.context(), b), x, monitor);
  const std::vector<Real> result = x.to_host();
  return {report.iterations, report.stop_reason, residual.to_host(), {result.begin(), result.end()}};
}

template <class Real = double>
Solved solve(const Context& context, const System& system, const JacobiOptions& options = {}, const Vector& guess = {},
             const Monitor& monitor = {}) {
  return solve_with(Jacobi<Real>(system.matrix<Real>(context), options), system.b, guess, monitor);
}

}  // namespace graphloop::testing
