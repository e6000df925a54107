// Linear systems on the host, with a plain Jacobi loop to hold the solver against.
#pragma once

#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include <graphloop/solvers/jacobi.hpp>

namespace graphloop::testing {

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

  /// b - Ax.
  std::vector<double> residual(const std::vector<double>& x) const {
    std::vector<double> result = b;
    for_each_entry([&](std::size_t row, std::size_t column, double value) { result[row] -= value * x[column]; });
    return result;
  }

  double relative_residual(const std::vector<double>& x) const { return norm(residual(x)) / norm(b); }

  /// The iterate after that many updates of zero.
  std::vector<double> plain_jacobi(Index iterations, double weight = 1) const {
    std::vector<double> diagonal(b.size());
    for_each_entry(
        [&](std::size_t row, std::size_t column, double value) { diagonal[row] += row == column ? value : 0; });
    std::vector<double> x(b.size());
    for (; iterations > 0; --iterations) {
      const std::vector<double> r = residual(x);
      for (std::size_t row = 0; row < x.size(); ++row) x[row] += weight * r[row] / diagonal[row];
    }
    return x;
  }

  System scaled(int exponent) const {
    System result = *this;
    for (double& value : result.values) value = std::ldexp(value, exponent);
    for (double& value : result.b) value = std::ldexp(value, exponent);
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

/// Solves from `guess`, or from zero if that is empty.
template <class Real = double>
Solved solve(const Context& context, const System& system, const JacobiOptions& options = {},
             std::vector<double> guess = {}, const Monitor& monitor = {}) {
  guess.resize(system.b.size());
  const Array<Real> x = upload<Real>(context, guess);
  const Jacobi<Real> jacobi(system.matrix<Real>(context), options);
  const Report report = jacobi.solve(upload<Real>(context, system.b), x, monitor);
  const std::vector<Real> result = x.to_host();
  return {report.iterations, report.stop_reason, jacobi.relative_residual().to_host(), {result.begin(), result.end()}};
}

}  // namespace graphloop::testing
