// Brings what a file holds to the device, in the working precision.
#pragma once

#include <cmath>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include <graphloop/io/errors.hpp>
#include <graphloop/io/matrix.hpp>
#include <graphloop/solvers/matrix_traits.hpp>

#include "support/text.hpp"

namespace graphloop::cli {

inline MatrixTraits traits_of(const io::CsrMatrix& matrix) {
  return analyse_matrix({matrix.rows, matrix.columns}, matrix.row_offsets, matrix.column_indices, matrix.values);
}

/// Rounds to the working precision. Throws InputError, naming `source`, for a value that is too large for it.
template <Precision Real>
std::vector<Real> rounded(std::span<const double> values, const std::string& source) {
  for (const double value : values) {
    if (std::abs(value) <= std::numeric_limits<Real>::max()) continue;
    throw io::InputError(source, text("the value ", value, " is too large for ", name_of(io::sample_type_of<Real>),
                                      "; scale the system down"));
  }
  return {values.begin(), values.end()};
}

template <Precision Real>
CsrMatrix<Real> to_device(const Context& context, const io::CsrMatrix& matrix, const std::string& source) {
  return {context,
          {matrix.rows, matrix.columns},
          matrix.row_offsets,
          matrix.column_indices,
          rounded<Real>(matrix.values, source)};
}

}  // namespace graphloop::cli
