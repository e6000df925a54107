// Each sweep measures the residual of one iterate while it writes the next.
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <string>
#include <utility>

#include <graphloop/kernels/row_products.cuh>
#include <graphloop/solvers/jacobi.hpp>

#include "options.hpp"

namespace graphloop {
namespace {

// The squares of doubles can overflow or vanish, so b's norm is also taken scaled up and down by this (Blue's method).
// It brings every double's square into range on one of the three scales.
constexpr double norm_scale = 0x1p600;
constexpr double least_plain_norm = 0x1p-300;

// A residual this small beside its two largest terms is the rounding error of its own evaluation.
constexpr double residual_noise = 2 * DBL_EPSILON;

/// Takes what a solve needs from the matrix and from b. Starts `next` equal to x, as Sweep expects.
template <class Real>
struct Prepare {
  GRAPHLOOP_FUNCTION void operator()(Index row, View<const std::int32_t> offsets, View<const std::int32_t> columns,
                                     View<const Real> values, View<const Real> b, View<const Real> x, View<Real> next,
                                     View<Real> diagonal, Min<Index>& first_zero_row, Norm<double>& plain,
                                     Norm<double>& enlarged, Norm<double>& shrunk) const {
    Real sum = 0;
    for (std::int32_t entry = offsets(row); entry < offsets(row + 1); ++entry) {
      if (columns(entry) == row) sum += values(entry);
    }
    diagonal(row) = sum;
    if (sum == 0) first_zero_row.add(row);
    next(row) = x(row);
    plain.add(b(row));
    enlarged.add(b(row) * norm_scale);
    shrunk.add(b(row) / norm_scale);
  }
};

/// Everything after this is relative to b's norm, which makes a solve indifferent to the scale of the system.
struct SetTolerance {
  double relative;
  double absolute;

  GRAPHLOOP_FUNCTION void operator()(double plain, double enlarged, double shrunk, double& b_norm,
                                     double& tolerance) const {
    b_norm = plain;
    if (plain < least_plain_norm) b_norm = enlarged / norm_scale;
    if (plain > DBL_MAX) b_norm = shrunk * norm_scale;
    tolerance = b_norm > 0 ? fmax(relative, fmin(absolute / b_norm, DBL_MAX)) : relative;
    // Every residual would look like zero beside an infinite norm.
    if (b_norm > DBL_MAX) b_norm = NAN;
  }
};

struct SetDivergenceLimit {
  double factor;

  GRAPHLOOP_FUNCTION void operator()(double first_residual, double& limit) const {
    // Testing a NaN ends the loop as non-finite.
    limit = first_residual <= DBL_MAX ? factor * fmax(first_residual, 1.0) : NAN;
  }
};

/// Measures the residual of x, and writes the iterate after x over the one before it.
///
/// A row has settled if rounding holds it still or bounces it between two values, or if its residual is mere noise.
template <class Real>
struct Sweep {
  double weight;

  GRAPHLOOP_FUNCTION void operator()(Index row, double product, View<const Real> b, View<const Real> diagonal,
                                     View<const Real> x, View<Real> next, double b_norm,
                                     Norm<double>& relative_residual, Max<bool>& moving) const {
    const double target = b(row);
    const double pivot = diagonal(row);
    const double residual = target - product;
    const auto updated = static_cast<Real>(x(row) + weight * (residual / pivot));
    moving.add(updated != next(row) && fabs(residual) > residual_noise * fmax(fabs(target), fabs(pivot * x(row))));
    relative_residual.add(b_norm == 0 ? residual : residual / b_norm);
    next(row) = updated;
  }
};

void check(const JacobiOptions& options) {
  using detail::require_option;
  const auto require_tolerance = [](std::string_view name, double value) {
    require_option(value >= 0 && std::isfinite(value), name, value, "finite, and zero or more");
  };
  require_tolerance("relative_tolerance", options.relative_tolerance);
  require_tolerance("absolute_tolerance", options.absolute_tolerance);
  require_option(options.max_iterations >= 0, "max_iterations", options.max_iterations, "zero or more");
  require_option(options.weight > 0 && options.weight < 2, "weight", options.weight,
                 "above 0 and below 2, or Jacobi converges for no matrix");
  require_option(options.divergence_factor > 1, "divergence_factor", options.divergence_factor, "above 1");
}

template <class Real>
void check_vectors(Index rows, const Array<const Real>& b, const Array<Real>& x) {
  if (b.size() != rows || x.size() != rows) {
    throw UsageError("Jacobi's matrix has " + std::to_string(rows) + " rows, but b has " + std::to_string(b.size()) +
                     " elements and x has " + std::to_string(x.size()) + ". All three must be equal.");
  }
  if (rows > 0 && b.data() == x.data()) {
    throw UsageError("Jacobi was given one array as both b and x, so it would overwrite b. Give x its own.");
  }
}

}  // namespace

template <Precision Real>
Jacobi<Real>::Jacobi(CsrMatrix<Real> matrix, JacobiOptions options)
    : matrix_(std::move(matrix)),
      options_(std::move(options)),
      diagonal_(matrix_.context(), matrix_.rows()),
      next_(matrix_.context(), matrix_.rows()),
      relative_residual_(matrix_.context(), {}, "relative_residual"),
      first_zero_row_(matrix_.context(), {}, "first_zero_row") {
  check(options_);
  if (matrix_.rows() != matrix_.columns()) {
    throw UsageError("Jacobi needs a square matrix, and this one is " + std::to_string(matrix_.rows()) + " x " +
                     std::to_string(matrix_.columns()) + ".");
  }
  diagonal_.set_name("diagonal");
  next_.set_name("next");
}

template <Precision Real>
Loop Jacobi<Real>::append_to(Sequence& steps, const Array<const Real>& b, const Array<Real>& x) const {
  check_vectors(matrix_.rows(), b, x);
  const Context& context = matrix_.context();
  const Scalar<double> plain(context), enlarged(context), shrunk(context);
  const Scalar<double> b_norm(context, {}, "b_norm");
  const Scalar<double> tolerance(context, {}, "tolerance");
  const Scalar<double> divergence_limit(context, {}, "divergence_limit");
  const Scalar<bool> moving(context, {}, "moving");

  const auto sweep = [&](Sequence& sequence, std::string_view name) {
    for_each_row_product(sequence, name, matrix_, x, Sweep<Real>{options_.weight}, b, diagonal_, x, next_, b_norm,
                         norm_into(relative_residual_), max_into(moving));
    if (options_.history) sequence.record(*options_.history, relative_residual_);
  };

  steps.for_each("jacobi_prepare", all(x), Prepare<Real>{}, matrix_.row_offsets(), matrix_.column_indices(),
                 matrix_.values(), b, x, next_, diagonal_, min_into(first_zero_row_), norm_into(plain),
                 norm_into(enlarged), norm_into(shrunk));
  steps.compute("jacobi_tolerance", SetTolerance{options_.relative_tolerance, options_.absolute_tolerance}, plain,
                enlarged, shrunk, out(b_norm), out(tolerance));
  steps.when("jacobi_zero_b", b_norm == 0, [&](Sequence& then) { then.fill(x, 0); });
  sweep(steps, "jacobi_first_sweep");
  steps.compute("jacobi_divergence_limit", SetDivergenceLimit{options_.divergence_factor}, relative_residual_,
                out(divergence_limit));

  // Each sweep is one iterate ahead, and the swap accepts it. Leaving before the swap keeps x, its residual and the
  // count in step, however the loop ends.
  return steps.loop_while("jacobi", relative_residual_ > tolerance, {.max_iterations = options_.max_iterations},
                          [&](Sequence& body) {
                            body.break_if(first_zero_row_ < matrix_.rows(), StopReason::breakdown);
                            body.break_if(relative_residual_ >= divergence_limit, StopReason::diverged);
                            body.break_if(!moving, StopReason::stagnated);
                            body.swap(x, next_);
                            sweep(body, "sweep");
                          });
}

template <Precision Real>
Report Jacobi<Real>::solve(const Array<const Real>& b, const Array<Real>& x, const Monitor& monitor) const {
  Report report = Program(matrix_.context(), [&](Sequence& steps) { append_to(steps, b, x); }).run(monitor);
  if (report.stop_reason == StopReason::breakdown) {
    throw UsageError("the matrix has a zero diagonal in row " + std::to_string(first_zero_row_.to_host()) +
                     " (counting from 0), and Jacobi divides by it. Reorder the rows, or use a method such as GMRES.");
  }
  return report;
}

template class Jacobi<float>;
template class Jacobi<double>;

}  // namespace graphloop
