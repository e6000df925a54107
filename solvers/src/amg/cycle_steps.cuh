// The steps of the V-cycle, and those that prepare what it reads. `Stored` is the type that the hierarchy is held in.
#pragma once

#include <cmath>

#include <graphloop/solvers/fused_products.cuh>

#include "amg/product.cuh"

namespace graphloop::detail::amg {

/// Copies values into another type, and in another order if there are `sources`.
template <class From, class To>
struct CopyValues {
  GRAPHLOOP_FUNCTION void operator()(Index entry, View<const From> from, Indices sources, View<To> to) const {
    to(entry) = static_cast<To>(from(sources.empty() ? entry : sources(entry)));
  }
};

/// The smoother divides by the sum of a row's magnitudes. It then converges for any definite matrix, with weights
/// below 2.
template <class Source, class Stored>
struct InvertRowSums {
  GRAPHLOOP_FUNCTION void operator()(Index row, Rows rows, View<const Source> values, View<Stored> factors) const {
    double sum = 0;
    for (std::int32_t entry = rows.offsets(row); entry < rows.offsets(row + 1); ++entry) sum += fabs(values(entry));
    factors(row) =
        static_cast<Stored>(sum > 0 ? copysign(1 / sum, diagonal_entry(row, rows.offsets, rows.columns, values)) : 0);
  }
};

/// Inverts the last level by Gauss and Jordan's elimination, in one team. A pivot that has all but vanished belongs to
/// a null vector. Its row and column are then left out, apart from the inverse of its diagonal entry.
struct InvertDense {
  double least_pivot;  ///< As a share of the row's diagonal entry.

  GRAPHLOOP_FUNCTION void operator()(Index /*task*/, Team<team_block_threads> team, Rows rows,
                                     View<const double> values, View<double, 2> inverse) const {
    const auto n = static_cast<int>(inverse.extent(0));
    double *const diagonal = team.scratch(), *const pivot_row = diagonal + n, *const pivot_column = pivot_row + n;
    for (int row = team.lane(); row < n; row += team.size()) {
      for (int column = 0; column < n; ++column) inverse(row, column) = 0;
      for (std::int32_t entry = rows.offsets(row); entry < rows.offsets(row + 1); ++entry)
        inverse(row, rows.columns(entry)) = values(entry);
      diagonal[row] = inverse(row, row);
    }
    for (int k = 0; k < n; ++k) {
      team.sync();
      for (int other = team.lane(); other < n; other += team.size()) {
        pivot_row[other] = inverse(k, other);
        pivot_column[other] = inverse(other, k);
      }
      team.sync();
      const bool is_null = fabs(pivot_row[k]) <= least_pivot * fabs(diagonal[k]);
      const double scale = is_null ? 0 : 1 / pivot_row[k], own = is_null ? ratio_or_zero(1, diagonal[k]) : scale;
      for (int place = team.lane(); place < n * n; place += team.size()) {
        const int row = place / n, column = place % n;
        const double of_row = pivot_row[column] * scale;
        inverse(row, column) = row == k      ? (column == k ? own : of_row)
                               : column == k ? -pivot_column[row] * scale
                                             : inverse(row, column) - pivot_column[row] * of_row;
      }
    }
  }
};

/// The first step of the smoother, from zero.
template <class Source, class Stored>
struct StartSmoothing {
  double weight;

  GRAPHLOOP_FUNCTION void operator()(Index row, View<const Source> f, View<const Stored> factors,
                                     View<Stored> x) const {
    x(row) = static_cast<Stored>(weight * factors(row) * f(row));
  }
};

/// Given a row of A x, writes x after a step of the smoother or, if the weight is zero, the residual.
template <class Source, class Stored>
struct SmoothRow {
  double weight;

  GRAPHLOOP_FUNCTION void operator()(int row, double product, View<const Source> f, View<const Stored> factors,
                                     View<const Stored> x, View<Stored> result) const {
    const double residual = f(row) - product;
    result(row) = static_cast<Stored>(weight == 0 ? residual : x(row) + weight * factors(row) * residual);
  }
};

/// The last step of the cycle.
template <class Real, class Stored>
struct FinishCycle {
  double weight;
  double sign;

  GRAPHLOOP_FUNCTION void operator()(int row, double product, View<const Real> f, View<const Stored> factors,
                                     View<const Stored> x, View<Real> result, Sum<double>& dot) const {
    const double source = f(row), value = sign * (x(row) + weight * factors(row) * (source - product));
    result(row) = static_cast<Real>(value);
    dot.add(value * source);
  }
};

/// Takes a row of a product between two levels. If there are `factors`, it also starts the smoother on that.
template <class Stored>
struct TransferRow {
  bool adds;
  double weight = 0;

  GRAPHLOOP_FUNCTION void operator()(int row, double product, View<Stored> result, View<const Stored> factors,
                                     View<Stored> x) const {
    result(row) = static_cast<Stored>(adds ? result(row) + product : product);
    if (!factors.empty()) x(row) = static_cast<Stored>(weight * factors(row) * product);
  }
};

}  // namespace graphloop::detail::amg
