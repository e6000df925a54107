#include <algorithm>
#include <cfloat>
#include <limits>
#include <numeric>
#include <set>
#include <vector>

#include <graphloop/solvers/matrix_traits.hpp>

#include "common/options.hpp"

namespace graphloop {
namespace {

template <class Real, class Offset>
struct HostRows {
  Shape<2> shape;
  const Offset* offsets;
  const std::int32_t* columns;
  std::span<const Real> values;

  template <class Visit>
  void visit(Index row, const Visit& visit_entry) const {
    for (Offset entry = offsets[row]; entry < offsets[row + 1]; ++entry)
      visit_entry(Index{columns[entry]}, values.data()[entry]);
  }

  /// Rows may be unsorted and repeat an entry, so each is added up, beside the column that mirrors it.
  std::optional<std::string> find_asymmetry() const {
    // Assembling a symmetric matrix leaves differences of a few roundings of its largest entry.
    double allowed = 0;
    for (const double value : values) allowed = std::max(allowed, std::abs(value));
    allowed *= 1e-14 * (std::numeric_limits<Real>::epsilon() / DBL_EPSILON);

    // A counting sort lists the entries below the diagonal by column.
    const auto size = static_cast<std::size_t>(shape[0]);
    std::vector<std::size_t> starts(size + 2);
    for (Index row = 0; row < shape[0]; ++row)
      visit(row, [&](Index column, Real /*value*/) { starts.data()[column + 2] += column < row; });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    std::vector<std::pair<std::int32_t, Real>> lower(starts.back());
    for (std::int32_t row = 0; row < shape[0]; ++row) {
      visit(row, [&](Index column, Real value) {
        if (column < row) lower[starts.data()[column + 1]++] = {row, value};
      });
    }

    std::vector<std::pair<double, double>> sums(size);
    std::vector<Index> touched;
    for (Index row = 0; row < shape[0]; ++row, touched.clear()) {
      visit(row, [&](Index column, Real value) {
        if (column > row) sums.data()[touched.emplace_back(column)].first += value;
      });
      for (std::size_t entry = starts.data()[row]; entry < starts.data()[row + 1]; ++entry)
        sums.data()[touched.emplace_back(lower[entry].first)].second += lower[entry].second;
      for (const Index column : touched) {
        const auto [above, below] = std::exchange(sums.data()[column], {});
        if (std::abs(above - below) > allowed)
          return describe(row, column, above) + " and " + describe(column, row, below) + ", counting from 0";
      }
    }
    return std::nullopt;
  }

  static std::string describe(Index row, Index column, double value) {
    return "entry (" + std::to_string(row) + ", " + std::to_string(column) + ") is " +
           detail::shortest_text(static_cast<Real>(value));
  }

  MatrixTraits traits() const {
    MatrixTraits traits{.square = shape[0] == shape[1],
                        .nonzeros = std::ssize(values) - std::ranges::count(values, Real{0}),
                        .sum = std::accumulate(values.begin(), values.end(), 0.0)};
    if (traits.square) traits.asymmetry = find_asymmetry();
    traits.symmetric = traits.square && !traits.asymmetry;
    traits.rows = shape[0];
    traits.negative_diagonal = true;
    for (Index row = 0; row < std::min(shape[0], shape[1]); ++row) {
      double diagonal = 0, others = 0;
      visit(row, [&](Index column, Real value) { column == row ? diagonal += value : others += std::abs(value); });
      if (diagonal == 0 && traits.zero_diagonals++ == 0) traits.first_zero_diagonal = row;
      traits.positive_diagonal &= diagonal > 0;
      traits.negative_diagonal &= diagonal < 0;
      traits.diagonally_dominant &= std::abs(diagonal) > others;
    }
    measure_rows(traits);
    for (const int size : {2, 3, 6}) traits.block_size = has_blocks_of(size) ? size : traits.block_size;
    return traits;
  }

  /// It looks at up to about a thousand blocks, spread over the matrix.
  bool has_blocks_of(int size) const {
    const Index blocks = shape[0] / size;
    if (shape[0] % size != 0 || blocks < 16) return false;
    Index seen = 0, alike = 0;
    for (Index block = 0; block < blocks; block += blocks / 997 + 1, ++seen) {
      std::set<std::set<Index>> patterns;
      for (Index row = block * size; row < (block + 1) * size; ++row) {
        std::set<Index> met;
        visit(row, [&](Index column, Real /*value*/) { met.insert(column / size); });
        patterns.insert(std::move(met));
      }
      alike += patterns.size() == 1 && patterns.begin()->size() > 1;
    }
    return 10 * alike >= 9 * seen;
  }

  void measure_rows(MatrixTraits& traits) const {
    // A file's 15 digits leave this much of a sum that should be zero.
    constexpr double rounding = std::max<double>(5e-15, std::numeric_limits<Real>::epsilon());
    double greatest = 0, least = DBL_MAX, distances = 0;
    Index balanced_rows = 0;
    traits.rows_sum_to_zero = traits.nonzeros > 0;
    for (Index row = 0; row < shape[0]; ++row) {
      double sum = 0, magnitudes = 0, largest = 0;
      visit(row, [&](Index column, double value) {
        distances += static_cast<double>(std::abs(column - row));
        sum += value;
        magnitudes += std::abs(value);
        largest = std::max(largest, std::abs(value));
      });
      traits.rows_sum_to_zero &= std::abs(sum) / magnitudes <= rounding || magnitudes == 0;
      balanced_rows += std::abs(sum) <= magnitudes / 500;
      greatest = std::max(greatest, largest);
      if (largest > 0) least = std::min(least, largest);
    }
    traits.mesh_like = 2 * balanced_rows > shape[0] &&
                       20 * distances < static_cast<double>(shape[0]) * static_cast<double>(values.size());
    traits.row_scale_ratio = std::max(greatest / least, 1.0);
  }
};

}  // namespace

template <Precision Real>
MatrixTraits analyse_matrix(const CsrMatrix<Real>& matrix) {
  const std::vector<std::int32_t> offsets = matrix.row_offsets().to_host(), columns = matrix.column_indices().to_host();
  const std::vector<Real> values = matrix.values().to_host();
  return HostRows<Real, std::int32_t>{{matrix.rows(), matrix.columns()}, offsets.data(), columns.data(), values}
      .traits();
}

template MatrixTraits analyse_matrix(const CsrMatrix<float>&);
template MatrixTraits analyse_matrix(const CsrMatrix<double>&);

MatrixTraits analyse_matrix(const Shape<2>& shape, std::span<const std::int64_t> row_offsets,
                            std::span<const std::int32_t> column_indices, std::span<const double> values) {
  check_rows(shape, row_offsets, column_indices, std::ssize(values));
  return HostRows<double, std::int64_t>{shape, row_offsets.data(), column_indices.data(), values}.traits();
}

}  // namespace graphloop
