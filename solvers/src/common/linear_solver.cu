// Runs one method after another, and judges each result on the host.
#include <algorithm>
#include <cfloat>
#include <chrono>
#include <cmath>
#include <limits>
#include <sstream>
#include <utility>

#include <graphloop/solvers/linear_solver.hpp>

#include "common/attempt.cuh"

namespace graphloop {
namespace {

// Rows whose scales differ by this much can hide this many tolerances of one another's residual.
constexpr double tolerable_scale_ratio = 1000;
// A solve that goes on aims this much lower than seems needed, so that it seldom has to go on again.
constexpr double retry_margin = 0.9;

std::string in_three_digits(double value) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text.precision(3);
  text << value;
  return text.str();
}

/// Throws UsageError unless the matrix takes the null space to zero, as nearly as vectors of 6 digits allow.
template <class Real>
void check_null_space(const CsrMatrix<Real>& matrix, const Array<const double, 2>& basis) {
  constexpr double most_left = 1e-5;
  const std::vector<std::int32_t> offsets = matrix.row_offsets().to_host(), columns = matrix.column_indices().to_host();
  const std::vector<Real> values = matrix.values().to_host();
  const std::vector<double> vectors = basis.to_host();
  for (Index k = 0; k < basis.extent(0); ++k) {
    const double* const vector = vectors.data() + k * matrix.rows();
    double squares = 0;
    for (std::size_t row = 0, entry = 0; row + 1 < offsets.size(); ++row) {
      double product = 0, scale = DBL_MIN;
      for (; std::cmp_less(entry, offsets[row + 1]); ++entry) {
        product += values[entry] * vector[columns[entry]];
        scale = std::max<double>(scale, std::abs(values[entry]));
      }
      squares += (product / scale) * (product / scale);
    }
    if (std::sqrt(squares) <= most_left) continue;
    throw UsageError("vector " + std::to_string(k + 1) +
                     " of the null space, counting from 1, is not taken to zero: the scaled matrix leaves " +
                     in_three_digits(std::sqrt(squares)) + " of its length. Check it, or give no null space.");
  }
}

}  // namespace

template <Precision Real>
class LinearSolver<Real>::Implementation {
 public:
  Implementation(const CsrMatrix<Real>& matrix, const MatrixTraits& traits, const LinearSolverOptions& options)
      : matrix_(matrix),
        options_(options),
        choice_(choose_method(options.request, traits, matrix.context().on_gpu())),
        notices_null_space_(!options.request.method && !options.null_space && traits.rows_sum_to_zero),
        scales_differ_(traits.row_scale_ratio > tolerable_scale_ratio),
        a_(matrix) {
    detail::require_count("history_capacity", options.history_capacity);
    stopping_ = {
        .relative_tolerance = options.relative_tolerance,
        .absolute_tolerance = options.absolute_tolerance,
        .max_iterations = options.max_iterations,
        .divergence_factor = options.divergence_factor,
        .test_scaled_residual = options.test_scaled_residual.value_or(!options.request.method && scales_differ_),
        .least_residual_at_cap = true};
    check_stopping(stopping_);
    if (options.request.method == LinearMethod::jacobi && (options.null_space || stopping_.test_scaled_residual))
      throw UsageError("Jacobi's method takes no null space and tests no scaled residual. Use a Krylov method.");
    if (options.history_capacity > 0) stopping_.history = History(matrix.context(), options.history_capacity);
    if (options.null_space) {
      a_ = a_.with_null_space(*options.null_space);
      if (const auto basis = a_.null_space().value_or(NullSpace{}).vectors) check_null_space(matrix, *basis);
    } else if (notices_null_space_) {
      const bool is_exact = traits.symmetric && std::is_same_v<Real, double> && !stopping_.test_scaled_residual;
      a_ = a_.with_null_space({.is_exact = is_exact});
    }
    if (!options_.amg) options_.amg = AmgOptions{.block_size = traits.block_size};
  }

  const LinearOperator<Real>& a() const { return a_; }
  const std::optional<Amg<Real>>& amg() const { return amg_; }
  double amg_seconds() const { return amg_seconds_; }

  LinearResult solve(const Array<const Real>& b, const Array<Real>& x, const Monitor& monitor, const Check& check) {
    auto stage = choice_.stages.cbegin();
    KrylovOptions stopping = stopping_;
    LinearResult result{.attempts = {{stage->method, stage->preconditioner}}};
    const auto prepare = [&](std::optional<detail::Attempt<Real>>& attempt) {
      const Index left = options_.max_iterations - result.iterations;
      stopping.max_iterations =
          stage->budget ? std::min(left, *stage->budget - result.attempts.back().iterations) : left;
      // An earlier method may have failed for want of a projection after each product.
      const bool is_careful = notices_null_space_ && stage->method != choice_.stages[0].method;
      return &attempt.emplace(stage->method, choice_, matrix_, is_careful ? a_.with_null_space({}) : a_,
                              preconditioner(stage->preconditioner), stopping, b, x);
    };

    std::optional<detail::Attempt<Real>> later;
    for (detail::Attempt<Real>* attempt = first_ && first_->is_bound_to(b, x) ? &*first_ : prepare(first_);;
         attempt = prepare(later)) {
      const Report report = attempt->run(monitor);
      note(report, result);
      const bool is_at_rounding = judge(*attempt, check, result);
      if (result.success() || result.is_inconsistent) return explained(*attempt, std::move(result));
      if (report.stop_reason == StopReason::converged && attempt->reached() > 0) {
        stopping.relative_tolerance = retry_margin * attempt->reached() * result.tolerance / result.relative_residual;
        stopping.absolute_tolerance = 0;
        continue;
      }
      // A method that has failed with a simple preconditioner is not tried with another.
      const bool has_failed =
          result.stop_reason != StopReason::iteration_limit && stage->preconditioner != PreconditionerKind::amg;
      stage = std::find_if(stage + 1, choice_.stages.cend(),
                           [&](const MethodStage& next) { return !has_failed || next.method != stage->method; });
      if (stage == choice_.stages.cend() || !can_go_on(result, is_at_rounding))
        return explained(*attempt, std::move(result));
      result.attempts.push_back({stage->method, stage->preconditioner});
    }
  }

 private:
  static constexpr double epsilon = std::numeric_limits<Real>::epsilon();

  void note(const Report& report, LinearResult& result) const {
    if (stopping_.history && std::ssize(result.history) >= result.iterations) {
      const std::vector<double> values = stopping_.history->to_host();
      result.history.resize(static_cast<std::size_t>(result.iterations));
      result.history.insert(result.history.end(), values.begin(), values.end());
      result.history.resize(std::min(result.history.size(), static_cast<std::size_t>(options_.history_capacity)));
    }
    result.iterations += report.iterations;
    result.attempts.back().iterations += report.iterations;
    result.stop_reason = report.stop_reason;
  }

  /// Sets the residuals and the verdict. Returns whether the residual is as small as the rounding of x allows.
  bool judge(const detail::Attempt<Real>& attempt, const Check& check, LinearResult& result) const {
    const auto& krylov = attempt.krylov();
    const detail::Assessment<double> norms = attempt.assessment();
    const double reached = attempt.reached(), b_norm = attempt.b_norm();
    const double tolerance = result.tolerance =
        std::clamp(ratio_or_zero(options_.absolute_tolerance, b_norm), options_.relative_tolerance, DBL_MAX);
    result.relative_residual = check ? check() : notices_null_space_ ? norms.residual : reached;
    const bool tests_scaled = krylov && stopping_.test_scaled_residual;
    const double scaled = result.scaled_residual =
        tests_scaled ? krylov->scaled_residual().to_host() : ratio_or_zero(norms.scaled_residual, norms.scaled_b);

    bool loses_some = false;
    if (krylov && a_.null_space()) {
      const double share = *(result.null_space_share = krylov->null_space_share().to_host());
      // With an unsymmetric matrix, the share is only as accurate as x.
      loses_some = share > std::max({tolerance, 16 * epsilon, 10 * reached});
    }
    result.is_inconsistent = loses_some && notices_null_space_;
    result.is_hidden_by_scale = scales_differ_ && (tests_scaled || !loses_some) &&
                                result.relative_residual <= tolerance &&
                                scaled > std::min(tolerable_scale_ratio * tolerance, std::sqrt(tolerance));

    // In double a check has the same system, and the method's residual is the more accurate, so both must agree.
    const bool method_objects =
        (std::is_same_v<Real, double> && reached > tolerance) ||
        (tests_scaled && (options_.test_scaled_residual ? scaled > tolerance : result.is_hidden_by_scale));
    if (result.relative_residual <= tolerance && !method_objects) {
      result.stop_reason = StopReason::converged;
    } else if (result.stop_reason == StopReason::converged) {
      result.stop_reason = StopReason::stagnated;
    }
    result.attempts.back().stop_reason = result.stop_reason;
    result.attempts.back().relative_residual = result.relative_residual;
    return reached <= std::max(tolerance, 2 * epsilon * norms.terms) &&
           (!tests_scaled || scaled <= std::max(tolerance, 2 * epsilon * ratio_or_zero(norms.x, norms.scaled_b)));
  }

  bool can_go_on(const LinearResult& result, bool is_at_rounding) const {
    return std::isfinite(result.relative_residual) && !is_at_rounding && result.iterations < options_.max_iterations &&
           result.stop_reason != StopReason::cancelled;
  }

  Preconditioner<Real> preconditioner(PreconditionerKind kind) {
    if (kind == PreconditionerKind::none) return Preconditioner<Real>::none();
    if (kind == PreconditionerKind::jacobi) return Preconditioner<Real>::jacobi(matrix_);
    if (kind == PreconditionerKind::chebyshev) return Preconditioner<Real>::chebyshev(matrix_);
    if (amg_) return amg_->preconditioner();
    const auto start = std::chrono::steady_clock::now();
    const Amg<Real>& made = amg_.emplace(matrix_, options_.amg.value_or(AmgOptions{}));
    amg_seconds_ = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return made.preconditioner();
  }

  static LinearResult explained(const detail::Attempt<Real>& attempt, LinearResult result) {
    if (result.is_inconsistent) {
      result.explanation = "The rows sum to zero, and no x can account for a share of " +
                           in_three_digits(result.null_space_share.value_or(0)) +
                           " of b. Correct b, or name the constant as the null space to solve for the rest.";
    } else if (result.is_hidden_by_scale) {
      result.explanation =
          "The rows' scales differ so much that x may be wrong: once they are scaled alike, the relative "
          "residual is " +
          in_three_digits(result.scaled_residual) + ". Scale the rows, or test the scaled residual.";
    } else if (const auto& krylov = attempt.krylov()) {
      result.explanation = krylov->explain_failure(result.stop_reason);
    } else if (!result.success() && result.stop_reason != StopReason::cancelled) {
      result.explanation =
          "Jacobi's method is sure to converge only for a diagonally dominant matrix. Use a Krylov method.";
    }
    return result;
  }

  CsrMatrix<Real> matrix_;
  LinearSolverOptions options_;
  MethodChoice choice_;
  bool notices_null_space_;
  bool scales_differ_;
  KrylovOptions stopping_;
  LinearOperator<Real> a_;
  std::optional<Amg<Real>> amg_;
  double amg_seconds_ = 0;
  std::optional<detail::Attempt<Real>> first_;
};

template <Precision Real>
LinearSolver<Real>::LinearSolver(const CsrMatrix<Real>& matrix, const LinearSolverOptions& options)
    : LinearSolver(matrix, analyse_matrix(matrix), options) {}

template <Precision Real>
LinearSolver<Real>::LinearSolver(const CsrMatrix<Real>& matrix, const MatrixTraits& traits,
                                 const LinearSolverOptions& options)
    : implementation_(std::make_shared<Implementation>(matrix, traits, options)) {}

template <Precision Real>
LinearResult LinearSolver<Real>::solve(const Array<const Real>& b, const Array<Real>& x, const Monitor& monitor,
                                       const Check& check) {
  return implementation_->solve(b, x, monitor, check);
}

template <Precision Real>
const LinearOperator<Real>& LinearSolver<Real>::a() const {
  return implementation_->a();
}

template <Precision Real>
const std::optional<Amg<Real>>& LinearSolver<Real>::amg() const {
  return implementation_->amg();
}

template <Precision Real>
double LinearSolver<Real>::amg_seconds() const {
  return implementation_->amg_seconds();
}

template class LinearSolver<float>;
template class LinearSolver<double>;

}  // namespace graphloop
