#include "problems/linear_system.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include <graphloop/error.hpp>
#include <graphloop/io/errors.hpp>
#include <graphloop/io/vector.hpp>

#include "problems/host_matrix.hpp"
#include "support/text.hpp"

namespace graphloop::cli {
namespace {

void project_out(const std::vector<double>& basis, std::vector<double>& vector) {
  for (auto first = basis.begin(); first != basis.end(); first += std::ssize(vector)) {
    const double dot = std::inner_product(vector.begin(), vector.end(), first, 0.0);
    std::transform(vector.begin(), vector.end(), first, vector.begin(),
                   [dot](double value, double along) { return value - dot * along; });
  }
}

bool numbers_the_rows(const std::vector<double>& column) {
  return column.size() > 2 && (column[0] == 0 || column[0] == 1) &&
         std::ranges::adjacent_find(column, [](double value, double next) { return next != value + 1; }) ==
             column.end();
}

}  // namespace

LinearSystem::LinearSystem(const std::string& path, const std::optional<std::string>& rhs, const MethodRequest& request)
    : matrix(io::read_matrix(path)), traits(traits_of(matrix)) {
  if (!traits.square || matrix.rows == 0) {
    throw io::InputError(path, text("is ", matrix.rows, " x ", matrix.columns,
                                    ", but a linear system needs a square matrix of at least one row"));
  }
  try {
    choose_method(request, traits);
  } catch (const UsageError& objection) {
    throw io::InputError(path, objection.what());
  }
  b = rhs ? io::read_vectors<double>(*rhs, matrix.rows)
          : std::vector(1, io::multiply(matrix, std::vector(static_cast<std::size_t>(matrix.rows), 1.0)));
  for (std::size_t column = 0; column < b.size(); ++column) {
    const double b_norm = io::norm(b[column]);
    if (!std::isfinite(b_norm))
      throw io::InputError(rhs.value_or(path), "the norm of b overflows; scale the system down");
    if (b_norm == 0)
      warnings.push_back(
          text(b.size() > 1 ? text("column ", column + 1, " of ") : "", "the right-hand side is zero, so x is too"));
  }
  if (b.size() > 1 && numbers_the_rows(b[0]))
    warnings.push_back(text("the first column of ", rhs.value_or(""),
                            " seems to number the rows, but it is taken as a right-hand side"));
}

double LinearSystem::relative_residual(std::size_t column, io::Values x, const std::vector<double>& null_basis) const {
  if (null_basis.empty()) return io::relative_residual(matrix, b[column], x);
  std::vector<double> rest = b[column], residual = io::multiply(matrix, x);
  project_out(null_basis, rest);
  std::ranges::transform(rest, residual, residual.begin(), std::minus{});
  project_out(null_basis, residual);
  // If all of b is in the null space, then what is left of it is only rounding.
  const double b_norm = io::norm(rest);
  return b_norm <= 1e-14 * io::norm(b[column]) ? 0 : io::norm(residual) / b_norm;
}

Array<const double, 2> read_basis(const Context& context, const std::string& path, Index length) {
  const std::vector<std::vector<double>> vectors = io::read_vectors<double>(path, length);
  std::vector<double> values;
  for (const std::vector<double>& vector : vectors) values.insert(values.end(), vector.begin(), vector.end());
  return Array<double, 2>(context, {vectors.size(), length}, values);
}

}  // namespace graphloop::cli
