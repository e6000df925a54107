// Each sweep measures the residual of one iterate while it writes the next.
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>

#include <graphloop/kernels/row_products.cuh>
#include <graphloop/solvers/jacobi.hpp>

#include "common/system.cuh"

namespace graphloop {
namespace {

// A residual this small beside its two largest terms is the rounding error of its own evaluation.
constexpr double residual_noise = 2 * DBL_EPSILON;

/// Takes what a solve needs from the matrix and from b. Starts `last` equal to x, as Sweep expects.
template <class Real>
struct Prepare {
  GRAPHLOOP_FUNCTION void operator()(Index row, View<const std::int32_t> offsets, View<const std::int32_t> columns,
                                     View<const Real> values, View<const Real> b, View<const Real> x, View<Real> last,
                                     View<Real> diagonal, Min<Index>& first_zero_row,
                                     SafeNorm::Accumulator b_norm) const {
    diagonal(row) = detail::diagonal_entry(row, offsets, columns, values);
    if (diagonal(row) == 0) first_zero_row.add(row);
    last(row) = x(row);
    b_norm.add(b(row));
  }
};

/// What a sweep finds. The largest over all rows counts.
enum Motion : std::uint8_t { settled, moving, wandering };

template <class Real>
struct Iterates {
  View<const Real> last, x;
  View<Real> next, best;
};

/// The relative residuals of the two iterates before x, and of the best one that is kept.
struct EarlierResiduals {
  double last, before_last, least;
};

/// Measures the residual of x, and writes the iterate after x over the one before the last. If that was the best, it is
/// kept first. So a solve whose residual only falls makes no copy.
///
/// A row has settled if rounding holds it still or bounces it between two values, or if its residual is mere noise.
/// Noise that spreads from row to row never settles, so the first row also watches the residuals of earlier sweeps.
template <class Real>
struct Sweep {
  /// The iteration amplifies noise, most where it nearly oscillates.
  static constexpr double amplified_noise = 64 * std::numeric_limits<Real>::epsilon();
  static constexpr Index least_patience = 256;

  double weight;

  GRAPHLOOP_FUNCTION void operator()(Index row, double product, View<const Real> b, View<const Real> diagonal,
                                     Iterates<Real> iterates, SolverUnits units, EarlierResiduals earlier,
                                     double last_terms, StagnationTest& improvement, Norm<double>& relative_residual,
                                     Norm<double>& relative_terms, Max<int>& motion, Min<double>& least) const {
    const auto [last, x, next, best] = iterates;
    const bool keeps = earlier.before_last < earlier.least && !(earlier.last < earlier.before_last);
    if (keeps) best(row) = next(row);
    const double target = b(row);
    const double pivot = diagonal(row);
    const double residual = target - product;
    const double term = fmax(fabs(target), fabs(pivot * x(row)));
    const auto updated = static_cast<Real>(x(row) + weight * (residual / pivot));
    motion.add(updated != last(row) && fabs(residual) > residual_noise * term ? moving : settled);
    relative_residual.add(units.relative(residual));
    relative_terms.add(units.relative(term));
    next(row) = updated;
    if (row != 0) return;
    least.add(keeps ? earlier.before_last : earlier.least);
    if (wanders(earlier.last, last_terms, improvement)) motion.add(wandering);
  }

  /// Whether the residual is as small as noise, and has not been lower for a fifth of all the sweeps.
  GRAPHLOOP_FUNCTION static bool wanders(double residual, double terms, StagnationTest& improvement) {
    const Index patience = least_patience + (improvement.iterations - improvement.idle) / 4;
    return improvement.stagnates(residual, 1, static_cast<double>(patience)) && residual <= amplified_noise * terms;
  }
};

JacobiOptions checked(JacobiOptions options) {
  detail::stopping_of(options);
  detail::require_option(options.weight > 0 && options.weight < 2, "weight", options.weight,
                         "above 0 and below 2, or Jacobi converges for no matrix");
  return options;
}

}  // namespace

template <Precision Real>
Jacobi<Real>::Jacobi(CsrMatrix<Real> matrix, JacobiOptions options)
    : matrix_(std::move(matrix)),
      options_(checked(std::move(options))),
      diagonal_(matrix_.context(), matrix_.rows()),
      last_(matrix_.context(), matrix_.rows()),
      next_(matrix_.context(), matrix_.rows()),
      best_(matrix_.context(), matrix_.rows()),
      relative_residual_(matrix_.context(), {}, "relative_residual"),
      first_zero_row_(matrix_.context(), {}, "first_zero_row") {
  detail::check_square("Jacobi", matrix_);
  diagonal_.set_name("diagonal");
  last_.set_name("last");
  next_.set_name("next");
  best_.set_name("best");
}

template <Precision Real>
Loop Jacobi<Real>::append_to(Sequence& steps, const Array<const Real>& b, const Array<Real>& x) const {
  detail::check_vectors("Jacobi", matrix_.rows(), b, x);
  const StoppingRule rule("jacobi", detail::stopping_of(options_), relative_residual_);
  const Scalar<double> terms(matrix_.context(), {}, "terms");
  const Scalar<int> motion(matrix_.context(), {}, "motion");

  // A sweep reads the residuals before it from `latest` and `older`, and its own takes the place of the older.
  const Scalar<double>& latest = relative_residual_;
  const Scalar<double> older(matrix_.context(), {}, "older_residual");

  const auto sweep = [&](Sequence& sequence, std::string_view name) {
    for_each_row_product(sequence, name, matrix_, x, Sweep<Real>{options_.weight}, b, diagonal_,
                         group<Iterates<Real>>(last_, x, next_, best_), rule.units,
                         group<EarlierResiduals>(latest, older, rule.least_residual), terms, out(rule.improvement),
                         norm_into(older), norm_into(terms), max_into(motion), min_into(rule.least_residual));
    sequence.swap(latest, older);
    rule.record(sequence);
  };

  steps.for_each("jacobi_prepare", all(x), Prepare<Real>{}, matrix_.row_offsets(), matrix_.column_indices(),
                 matrix_.values(), b, x, last_, diagonal_, min_into(first_zero_row_), rule.b_norm.accumulator());
  rule.start(steps, x);
  steps.fill(older, DBL_MAX);
  sweep(steps, "jacobi_first_sweep");

  // Each sweep is one iterate ahead, and the swap accepts it. Leaving before the swap keeps x, its residual and the
  // count in step, however the loop ends.
  const Loop loop = rule.loop(steps, {}, [&](Sequence& body) {
    body.break_if(first_zero_row_ < matrix_.rows(), StopReason::breakdown);
    rule.give_up_if(body, motion != moving);
    body.swap(last_, x);
    body.swap(x, next_);
    sweep(body, "sweep");
  });
  steps.when("jacobi_last_was_best", older < rule.least_residual && !(latest <= older), [&](Sequence& then) {
    then.copy(older, rule.least_residual);
    then.copy(last_, best_);
  });
  rule.restore_if_worse(steps, loop, best_, x);
  return loop;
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
