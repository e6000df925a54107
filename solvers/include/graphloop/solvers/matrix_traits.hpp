// What the entries of a sparse matrix say about the methods that suit it.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include <graphloop/kernels/csr_matrix.hpp>

namespace graphloop {

struct MatrixTraits {
  bool square = false;
  /// Whether it equals its transpose, to within 1e-14 of the largest entry in double, or as many roundings in float.
  bool symmetric = false;
  /// The first pair of entries that differ by more: "entry (0, 1) is 2 and entry (1, 0) is 3, counting from 0".
  std::optional<std::string> asymmetry = std::nullopt;
  Index nonzeros = 0;
  double sum = 0;
  Index zero_diagonals = 0;
  Index first_zero_diagonal = 0;
  bool positive_diagonal = true;
  /// Whether every diagonal entry is larger than the magnitudes of the rest of its row together.
  bool diagonally_dominant = true;
  /// Whether every row sums to zero, to within rounding. A square matrix then has the constant in its null space.
  bool rows_sum_to_zero = false;
  /// The ratio of the greatest to the least of the rows' largest magnitudes. Rows of zeros do not count.
  double row_scale_ratio = 1;
  Index rows = 0;
  bool negative_diagonal = false;  ///< Whether all of it is.
  /// Whether it looks like a differential operator on a mesh: most rows nearly sum to zero, and the entries lie near
  /// the diagonal on average.
  bool mesh_like = false;
  /// 6, 3 or 2 if the rows come in blocks of that many that nearly all meet the same blocks of columns; otherwise 1.
  int block_size = 1;
};

/// Reads the matrix back, and analyses it in linear time.
template <Precision Real>
MatrixTraits analyse_matrix(const CsrMatrix<Real>& matrix);

/// Analyses compressed sparse rows on the host. Throws UsageError if their sizes or indices disagree.
MatrixTraits analyse_matrix(const Shape<2>& shape, std::span<const std::int64_t> row_offsets,
                            std::span<const std::int32_t> column_indices, std::span<const double> values);

}  // namespace graphloop
