#include <algorithm>
#include <cmath>
#include <functional>
#include <stdexcept>
#include <utility>

#include <graphloop/io/matrix.hpp>

namespace graphloop::io {

std::vector<double> multiply(const CsrMatrix& matrix, Values x) {
  std::vector<double> product(static_cast<std::size_t>(matrix.rows));
  const auto add_up = [&](auto elements) {
    if (std::ssize(elements) != matrix.columns)
      throw std::invalid_argument("x must have an element for each column of the matrix");
    for (std::size_t row = 0, entry = 0; row < product.size(); ++row) {
      for (; std::cmp_less(entry, matrix.row_offsets[row + 1]); ++entry)
        product[row] += matrix.values[entry] * elements[static_cast<std::size_t>(matrix.column_indices[entry])];
    }
  };
  std::visit(add_up, x);
  return product;
}

double norm(std::span<const double> values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  const double scale = largest > 0 ? largest : 1;
  double squares = 0;
  for (const double value : values) squares += (value / scale) * (value / scale);
  return scale * std::sqrt(squares);
}

double relative_residual(const CsrMatrix& matrix, std::span<const double> b, Values x) {
  if (std::ssize(b) != matrix.rows) throw std::invalid_argument("b must have an element for each row of the matrix");
  std::vector<double> residual = multiply(matrix, x);
  std::ranges::transform(b, residual, residual.begin(), std::minus{});
  const double b_norm = norm(b);
  return b_norm == 0 ? norm(residual) : norm(residual) / b_norm;
}

}  // namespace graphloop::io
