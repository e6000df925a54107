// The state of Arnoldi's process in GMRES, the dots that begin an iteration, and the rotation that ends it.
#pragma once

#include <cmath>
#include <limits>

#include <graphloop/kernels/teams.cuh>
#include <graphloop/solvers/fused_products.cuh>

/// This is `#pragma unroll`, which the host compiler does not know.
#ifdef __CUDA_ARCH__
#define GRAPHLOOP_PRAGMA(text) _Pragma(#text)
#define GRAPHLOOP_UNROLL(count) GRAPHLOOP_PRAGMA(unroll count)
#else
#define GRAPHLOOP_UNROLL(count)
#endif

namespace graphloop::detail::gmres {

using Block = Team<team_block_threads>;
/// Two blocks on a multiprocessor allow each thread 128 registers.
inline constexpr int blocks_per_multiprocessor = 2;

/// The two dots of a vector of the basis, or a part of each.
struct alignas(16) DotPair {
  double with_w = 0;
  double with_latest = 0;

  GRAPHLOOP_FUNCTION DotPair operator+(const DotPair& other) const {
    return {with_w + other.with_w, with_latest + other.with_latest};
  }
};

/// What is kept for index k of the basis.
struct ArnoldiEntry {
  double inverse_norm;  ///< One over the norm of the vector as it is stored.
  double cosine;
  double sine;
  double right_side;  ///< Element k of the right side of the triangular system.
  /// The diagonal entry of column k: before its own rotation, and then the inverse of that after it.
  double pivot;
  double projected_squares;  ///< The sum of the squares of column k, down to its diagonal.
};

// In a small system, the time goes in waiting for one load after another. So loads are made in batches of a fixed
// length, before any is used.
inline constexpr int dot_batch = 4;
inline constexpr int part_batch = 4;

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
  static constexpr int min_blocks = blocks_per_multiprocessor;

  DotSplit split;

  GRAPHLOOP_FUNCTION void operator()(Index block, Block team, int column, View<const Real, 2> basis,
                                     View<const Real> latest, View<const Real> w, View<double> dots) const {
    const int parts = split.parts(column + 1);
    for (int task = static_cast<int>(block); task < (column + 1) * parts; task += split.blocks) {
      const int k = task / parts;
      const Index rows = w.extent(0);
      const Index run = Index{dot_batch} * team.size();
      DotPair sums;
      for (Index first = (task - k * parts) * run + team.lane(); first < rows; first += parts * run) {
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
          sums.with_w += element * of_w[i];
          sums.with_latest += element * of_latest[i];
        }
      }
      sums = team.sum(sums);
      if (team.lane() == 0) {
        dots(2 * task) = sums.with_w;
        dots(2 * task + 1) = sums.with_latest;
      }
      team.sync();
    }
  }
};

GRAPHLOOP_FUNCTION inline DotPair part_of(int pair, int end, View<const double> dots) {
  return pair < end ? DotPair{dots(2 * pair), dots(2 * pair + 1)} : DotPair{};
}

/// Adds up every `step`th pair of `dots`, from `first` to below `end`.
GRAPHLOOP_FUNCTION inline DotPair add_parts(int first, int end, int step, View<const double> dots) {
  DotPair sums;
  GRAPHLOOP_UNROLL(1)
  for (; first < end; first += part_batch * step) {
    DotPair loaded[part_batch];
    for (int i = 0; i < part_batch; ++i) {
      loaded[i] = part_of(first + i * step, end, dots);
    }
    for (const DotPair part : loaded) sums = sums + part;
  }
  return sums;
}

/// Lays the dots out as if each had one part, for the hook that combines them over processes.
struct JoinParts {
  DotSplit split;

  GRAPHLOOP_FUNCTION void operator()(int k, int column, View<const double> dots, View<double> joined) const {
    const int parts = split.parts(column + 1);
    const DotPair sums = add_parts(k * parts, k <= column ? (k + 1) * parts : 0, 1, dots);
    joined(2 * k) = sums.with_w;
    joined(2 * k + 1) = sums.with_latest;
  }
};

/// The small least-squares problem, as the step that ends an iteration takes it.
template <class Real>
struct LeastSquares {
  /// A value this small beside its column is rounding error.
  static constexpr double noise = 4 * std::numeric_limits<Real>::epsilon();

  SolverUnits units;
  View<ArnoldiEntry> entries;
  int& columns;
  bool& is_exhausted;  ///< Whether the cycle cannot go on, because the new vector is only noise.
  double& estimate;

  /// Begins a cycle, whose first vector is a residual of this norm.
  GRAPHLOOP_FUNCTION void start(double norm) const {
    entries(0) = ArnoldiEntry{.inverse_norm = ratio_or_zero(1, norm), .right_side = norm};
    columns = 0;
    is_exhausted = false;
    estimate = norm * units.to_relative;
  }

  /// Makes the rotation that removes the norm of the new vector from the last column.
  GRAPHLOOP_FUNCTION void close_column(double norm) const {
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
    entries(column + 1) = ArnoldiEntry{.inverse_norm = ratio_or_zero(1, norm), .right_side = -sine * entry.right_side};
    columns = column + 1;
    is_exhausted = norm * norm <= negligible;
    estimate = fabs(sine * entry.right_side) * units.to_relative;
  }
};

}  // namespace graphloop::detail::gmres
