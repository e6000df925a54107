// The device code of GMRES: Arnoldi's process, and the least-squares problem that Givens rotations keep triangular.
//
// One pass over the basis takes its dots with the new vector w and with its own latest vector. The second kind show how
// far the basis is from orthogonal, and correcting for that does what a second Gram-Schmidt pass would, to first order.
// Vectors are stored before they are normalised.
#pragma once

#include <cmath>
#include <cstddef>
#include <limits>

#include "basis.cuh"
#include "krylov_method.hpp"
#include "operator_steps.cuh"
#include "team_kernel.cuh"

namespace graphloop::detail {

/// What is kept for index k of the basis.
struct ArnoldiEntry {
  double inverse_norm;  ///< Of the stored vector.
  double cosine;
  double sine;
  double right_side;  ///< Of the triangular system.
  /// The diagonal entry of column k: before its own rotation, and then the inverse of that after it.
  double pivot;
  double projected_squares;  ///< The sum of the squares of column k, down to its diagonal.
};

// In a small system, the time goes in waiting for one load after another. So loads are made in batches of a fixed
// length, before any is used.
inline constexpr int dot_batch = 4;
inline constexpr int part_batch = 8;

/// Into how many parts each dot is split, so that a short basis still fills the device.
struct DotSplit {
  int blocks;
  int most_parts;

  GRAPHLOOP_FUNCTION int parts(int vectors) const {
    if (vectors * most_parts <= blocks) return most_parts;
    return vectors > blocks ? 1 : blocks / vectors;
  }
};

/// Part p of the two dots of basis vector k is pair `k * parts + p` of `dots`.
template <class Real>
struct TakeDots {
  DotSplit split;

  GRAPHLOOP_FUNCTION void operator()(Team team, int column, View<const Real, 2> basis, View<const Real> latest,
                                     View<const Real> w, View<double> dots) const {
    const int parts = split.parts(column + 1);
    for (int task = team.block(); task < (column + 1) * parts; task += split.blocks) {
      const int k = task / parts;
      const Index rows = w.extent(0);
      const Index run = Index{dot_batch} * team.size();
      double2 sums{0, 0};
      for (Index first = (task - k * parts) * run + team.rank(); first < rows; first += parts * run) {
        double own[dot_batch], of_w[dot_batch], of_latest[dot_batch];
        for (int i = 0; i < dot_batch; ++i) {
          const Index row = first + Index{i} * team.size();
          const Index read = row < rows ? row : first;
          own[i] = basis(k, read);
          of_w[i] = w(read);
          of_latest[i] = latest(read);
        }
        for (int i = 0; i < dot_batch; ++i) {
          const double element = first + Index{i} * team.size() < rows ? own[i] : 0;
          sums.x += element * of_w[i];
          sums.y += element * of_latest[i];
        }
      }
      sums = team.sum(sums);
      if (team.rank() == 0) {
        dots(2 * task) = sums.x;
        dots(2 * task + 1) = sums.y;
      }
      team.sync();
    }
  }
};

GRAPHLOOP_FUNCTION inline double2 add_parts(int k, int parts, View<const double> dots) {
  double2 sums{0, 0};
  for (int first = 0; first < parts; first += part_batch) {
    double2 loaded[part_batch];
    for (int i = 0; i < part_batch; ++i) {
      const int pair = k * parts + (first + i < parts ? first + i : first);
      loaded[i] = {dots(2 * pair), dots(2 * pair + 1)};
    }
    for (int i = 0; i < part_batch; ++i) {
      if (first + i < parts) sums = {sums.x + loaded[i].x, sums.y + loaded[i].y};
    }
  }
  return sums;
}

/// Lays the dots out as if each had one part, for the hook that combines them over processes.
struct JoinParts {
  DotSplit split;

  GRAPHLOOP_FUNCTION void operator()(int k, int column, View<const double> dots, View<double> joined) const {
    const double2 sums = k <= column ? add_parts(k, split.parts(column + 1), dots) : double2{0, 0};
    joined(2 * k) = sums.x;
    joined(2 * k + 1) = sums.y;
  }
};

/// Takes the projections out of w, which makes the next vector. Every block works out the coefficients for itself. One
/// more block, which has no rows, records them.
template <class Real>
struct Orthogonalize {
  static std::size_t shared_doubles(std::size_t restart) { return Corner::doubles + 6 * restart; }

  DotSplit split;
  RowShares shares;

  GRAPHLOOP_FUNCTION void operator()(Team team, int column, View<const double> dots, View<const Real> w,
                                     View<Real, 2> basis, View<Real> next, View<double, 2> overlaps,
                                     View<double, 2> triangle, View<ArnoldiEntry> entries, Norm<double>& norm) const {
    const int count = column + 1;
    double* const raw = team.shared() + Corner::doubles;
    double* const overlap = raw + count;
    double* const coefficient = overlap + count;
    double* const inverse_norm = coefficient + count;
    double* const cosine = inverse_norm + count;
    double* const sine = cosine + count;
    const bool records = team.block() == shares.blocks;

    const Index first_row = shares.first(team);
    const Index end = shares.end(team);
    BasisRow<Real> ahead;
    Real first_w = 0;
    if (first_row < end) {
      ahead.load(basis, first_row, count);
      first_w = w(first_row);
    }
    const Corner corner(team, overlaps, column);
    for (int k = team.rank(); k < count; k += team.size()) {
      const ArnoldiEntry& stored = entries(k);
      const ArnoldiEntry entry{stored.inverse_norm, stored.cosine, stored.sine};
      const double latest_inverse_norm = entries(column).inverse_norm;
      const double2 sums = add_parts(k, split.parts(count), dots);
      raw[k] = sums.x * entry.inverse_norm;
      overlap[k] = sums.y * entry.inverse_norm * latest_inverse_norm;
      inverse_norm[k] = entry.inverse_norm;
      cosine[k] = entry.cosine;
      sine[k] = entry.sine;
    }
    corner.share(team);
    team.sync();
    // The latest vector's overlaps are not in the matrix yet, so they are added apart.
    for (int k = team.rank(); k < column; k += team.size()) {
      const double counted_twice = overlap[k] * raw[column] + corner.dot(team, k, raw, column);
      coefficient[k] = (raw[k] - counted_twice) * (records ? 1 : inverse_norm[k]);
      if (records) overlaps(column, k) = overlaps(k, column) = overlap[k];
    }
    if (team.rank() == team.size() - 1) {
      double counted_twice = 0;
      GRAPHLOOP_UNROLL(8)
      for (int k = 0; k < column; ++k) counted_twice += overlap[k] * raw[k];
      coefficient[column] = (raw[column] - counted_twice) * (records ? 1 : inverse_norm[column]);
      if (records) overlaps(column, column) = 0;
    }
    team.sync();
    if (records && team.rank() == 0) rotate_column(column, coefficient, cosine, sine, triangle, entries);

    for (Index row = first_row; row < end; row += team.size()) {
      if (row != first_row) ahead.load(basis, row, count);
      const double whole = row == first_row ? first_w : w(row);
      const auto remainder = static_cast<Real>(whole - ahead.combine(basis, row, count, coefficient));
      next(row) = remainder;
      if (count < basis.extent(0)) basis(count, row) = remainder;
      norm.add(remainder);
    }
  }

  /// Applies the earlier rotations.
  GRAPHLOOP_FUNCTION static void rotate_column(int column, const double* values, const double* cosine,
                                               const double* sine, View<double, 2> triangle,
                                               View<ArnoldiEntry> entries) {
    double carried = values[0];
    double squares = carried * carried;
    GRAPHLOOP_UNROLL(4)
    for (int k = 0; k < column; ++k) {
      const double below = values[k + 1];
      triangle(column, k) = cosine[k] * carried + sine[k] * below;
      carried = cosine[k] * below - sine[k] * carried;
      squares += below * below;
    }
    entries(column).pivot = carried;
    entries(column).projected_squares = squares;
  }
};

/// Ends an iteration, given the norm of the new vector: makes the rotation that removes it from the last column.
/// The cycle is exhausted if the new vector is only noise.
template <class Real>
struct CloseColumn {
  /// A value this small beside its column is rounding error.
  static constexpr double noise = 4 * std::numeric_limits<Real>::epsilon();

  /// Before the first iteration there is no column, and the new vector is the residual.
  bool is_start;

  GRAPHLOOP_FUNCTION void operator()(double norm, Units units, View<ArnoldiEntry> entries, int& columns,
                                     bool& is_exhausted, double& estimate) const {
    const double inverse_norm = ratio(1, norm);
    if (is_start) {
      entries(0) = {.inverse_norm = inverse_norm, .right_side = norm};
      columns = 0;
      is_exhausted = false;
      estimate = norm * units.to_relative;
      return;
    }
    const int column = columns;
    const ArnoldiEntry entry = entries(column);
    const double squares = entry.pivot * entry.pivot + norm * norm;
    const double negligible = noise * noise * entry.projected_squares;
    // The column depends on the earlier ones, so it is left out.
    if (squares <= negligible) {
      is_exhausted = true;
      return;
    }
    const double inverse = 1 / sqrt(squares);
    const double cosine = entry.pivot * inverse;
    const double sine = norm * inverse;
    entries(column) = {entry.inverse_norm, cosine, sine, cosine * entry.right_side, inverse};
    entries(column + 1) = {.inverse_norm = inverse_norm, .right_side = -sine * entry.right_side};
    columns = column + 1;
    is_exhausted = norm * norm <= negligible;
    estimate = fabs(sine * entry.right_side) * units.to_relative;
  }
};

/// Solves the triangular system, in every block, and combines the basis with the solution.
template <class Real>
struct CombineBasis {
  static std::size_t shared_doubles(std::size_t restart) { return Corner::doubles + 4 * restart; }

  RowShares shares;

  GRAPHLOOP_FUNCTION void operator()(Team team, int columns, View<const double, 2> triangle,
                                     View<const ArnoldiEntry> entries, View<const Real, 2> basis, View<Real> y) const {
    double* const side = team.shared() + Corner::doubles;
    double* const pivot = side + columns;
    double* const inverse_norm = pivot + columns;
    double* const weight = inverse_norm + columns;
    const Corner corner(team, triangle, columns);
    for (int k = team.rank(); k < columns; k += team.size()) {
      const ArnoldiEntry entry = entries(k);
      side[k] = entry.right_side;
      pivot[k] = entry.pivot;
      inverse_norm[k] = entry.inverse_norm;
    }
    corner.share(team);
    for (int column = columns - 1; column >= 0; --column) {
      team.sync();
      const double solved = side[column] * pivot[column];
      for (int k = team.rank(); k < column; k += team.size()) side[k] -= corner(column, k) * solved;
      if (team.rank() == 0) weight[column] = solved * inverse_norm[column];
    }
    team.sync();

    for (Index row = shares.first(team); row < shares.end(team); row += team.size()) {
      BasisRow<Real> elements;
      elements.load(basis, row, columns);
      y(row) = static_cast<Real>(elements.combine(basis, row, columns, weight));
    }
  }
};

}  // namespace graphloop::detail
