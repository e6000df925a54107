// A sparse system as its files give it, before any rounding to the working precision.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <graphloop/io/matrix.hpp>
#include <graphloop/solvers/linear_method.hpp>
#include <graphloop/solvers/operator.hpp>

namespace graphloop::cli {

struct LinearSystem {
  /// Without `rhs`, b is A times ones. Throws InputError if the request cannot suit the matrix.
  LinearSystem(const std::string& path, const std::optional<std::string>& rhs, const MethodRequest& request);

  /// |b - Ax| / |b| for a column of b, once the orthonormal vectors in `null_basis` are projected out of both.
  double relative_residual(std::size_t column, io::Values x, const std::vector<double>& null_basis) const;

  io::CsrMatrix matrix;
  MatrixTraits traits;
  std::vector<std::vector<double>> b;
  std::vector<std::string> warnings;
};

/// Reads the columns of a file, each of `length` values, into the rows of an Array.
Array<const double, 2> read_basis(const Context& context, const std::string& path, Index length);

}  // namespace graphloop::cli
