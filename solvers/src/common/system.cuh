// What every linear solver needs of A, b and x.
#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include <graphloop/error.hpp>
#include <graphloop/kernels/csr_matrix.hpp>
#include <graphloop/solvers/operator.hpp>
#include <graphloop/view.hpp>

#include "common/options.hpp"

namespace graphloop::detail {

template <class Real>
GRAPHLOOP_FUNCTION Real diagonal_entry(Index row, View<const std::int32_t> offsets, View<const std::int32_t> columns,
                                       View<const Real> values) {
  Real sum = 0;
  for (std::int32_t entry = offsets(row); entry < offsets(row + 1); ++entry) {
    if (columns(entry) == row) sum += values(entry);
  }
  return sum;
}

/// The largest magnitude in a row, which is usually that on the diagonal; or 1 for a row of zeros.
template <class Real>
GRAPHLOOP_FUNCTION double row_scale(Index row, View<const std::int32_t> offsets, View<const Real> values) {
  double largest = 0;
  for (std::int32_t entry = offsets(row); entry < offsets(row + 1); ++entry)
    largest = fmax(largest, fabs(double{values(entry)}));
  return largest > 0 ? largest : 1;
}

template <class Real>
void check_square(std::string_view user, const CsrMatrix<Real>& matrix) {
  if (matrix.rows() == matrix.columns()) return;
  throw UsageError(std::string(user) + " needs a square matrix, and this one is " +
                   to_string(Shape<2>(matrix.rows(), matrix.columns())) + ".");
}

/// Returns steps that do what `with_dot` does, and throw its dot product away.
template <Precision Real>
ApplySteps<Real> without_dot(const ApplyAndDotSteps<Real>& with_dot) {
  return [with_dot](Sequence& steps, const Array<const Real>& input, const Array<Real>& output) {
    with_dot(steps, input, output, Scalar<double>(steps.context()));
  };
}

/// `names` are those of the two vectors in the user's call.
template <class Real>
void check_vectors(std::string_view user, Index rows, const Array<const Real>& input, const Array<Real>& output,
                   const std::pair<std::string, std::string>& names = {"b", "x"}) {
  if (input.size() != rows || output.size() != rows) {
    throw UsageError(std::string(user) + " has " + std::to_string(rows) + " rows, but " + names.first + " has " +
                     std::to_string(input.size()) + " elements and " + names.second + " has " +
                     std::to_string(output.size()) + ". All three must be equal.");
  }
  require_distinct(user, input, names.first, output, names.second);
}

}  // namespace graphloop::detail
