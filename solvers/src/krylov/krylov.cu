// The outer loop of every Krylov method: it measures the true residual, and decides whether another cycle is worth it.
#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <utility>

#include <graphloop/solvers/fused_products.cuh>
#include <graphloop/solvers/krylov.hpp>
#include <graphloop/solvers/matrix_traits.hpp>

#include "common/system.cuh"
#include "krylov/true_residual.cuh"

namespace graphloop {
namespace {

template <class Real>
struct EstimateResidual {
  GRAPHLOOP_FUNCTION double operator()(Index row, View<const Real> r, SolverUnits units) const {
    return r(row) * units.to_relative;
  }
};

template <class Real>
struct AddCorrection {
  GRAPHLOOP_FUNCTION void operator()(Index row, View<const Real> y, View<const Real> factors, SolverUnits units,
                                     View<Real> x) const {
    x(row) = static_cast<Real>(x(row) + static_cast<double>(y(row)) * diagonal_factor(row, factors) * units.to_system);
  }
};

/// What is known between two cycles. Both residuals are those of TrueResidual, and differ only if rows are scaled.
struct CycleResult {
  double tested, left, estimate, tolerance;
  Index done;
};

struct CyclePlan {
  StagnationTest& improvement;
  double& least_tested;  ///< The latest tested residual that counted as an improvement.
  double& aim;           ///< The tolerance, or less once the estimate has met the tolerance falsely.
  double& target;        ///< The estimate at which the next cycle is to end.
  Index& deadline;       ///< The iteration at which it is to end anyway.
  bool& stalled;
};

/// Keeps a copy of x if it is the best so far. One thread also judges the cycle that has just ended, if there was one.
template <class Real>
struct PlanCycle {
  /// Once the estimate has drifted from the truth, a short cycle finds out whether rounding is why.
  static constexpr double probing_fall = 1.0 / 8;
  /// At this gain for each cycle, a million of them would not halve the residual.
  static constexpr double least_gain = 1 - 1e-7;
  static constexpr double clear_gain = 0.75;

  static constexpr double epsilon = std::numeric_limits<Real>::epsilon();

  /// Rounding gives the residual of a singular system a part that no iteration removes, and a method that tries to goes
  /// astray. A preconditioner can amplify that part by thousands. So unless every product is projected, the cycles
  /// below this relative residual are short.
  static constexpr double straying_level = std::max(1e-10, 3000 * epsilon);
  static constexpr Index least_patience = 10;

  bool may_stray;
  bool minimizes_residual;
  bool is_scaled;

  GRAPHLOOP_FUNCTION void operator()(Index row, CycleResult result, double least, View<const Real> x, View<Real> best,
                                     Min<double>& new_least, CyclePlan plan) const {
    if (result.tested < least && !x.empty()) best(row) = x(row);
    if (row != 0) return;
    new_least.add(fmin(result.tested, least));
    judge(result, plan);
  }

  GRAPHLOOP_FUNCTION void judge(const CycleResult& result, const CyclePlan& plan) const {
    const auto [tested, left, estimate, tolerance, done] = result;
    const bool is_first = plan.improvement.iterations == 0;
    // A cycle that claims to have halved the residual must show some of that. Others may even raise it.
    const bool must_gain = (minimizes_residual || (may_stray && done > plan.deadline)) && estimate > plan.target;
    const double gain = estimate <= plan.improvement.best / 2 ? clear_gain : must_gain ? least_gain : INFINITY;
    plan.stalled = plan.improvement.stagnates(left, gain, 1);
    if (is_scaled && (is_first || tested < clear_gain * plan.least_tested)) {
      plan.least_tested = tested;
      plan.improvement.best = left;
      plan.stalled = false;
    }
    // An overflow is for the stopping rule to name.
    plan.stalled = (plan.stalled || left == 0) && tested <= DBL_MAX;
    if (is_first || estimate <= tolerance) plan.aim = is_first ? tolerance : tolerance / 2;
    // An estimate means nothing once it has fallen by more than epsilon in one cycle.
    const bool has_drifted = !is_first && tested == left && left > 2 * estimate;
    plan.target = fmax(plan.aim * (left / tested), left * (has_drifted ? probing_fall : epsilon));
    if (!may_stray) return;
    plan.target = fmax(plan.target, fmin(left * probing_fall, straying_level * fmax(left, 1.0)));
    plan.deadline = plan.target < straying_level ? done + (done > least_patience ? done : least_patience) : INT64_MAX;
  }
};

template <class Real>
const LinearOperator<Real>& operator_of(const std::shared_ptr<const KrylovMethod<Real>>& method) {
  if (!method) throw UsageError("a KrylovSolver was given a null pointer. Give it a method.");
  return method->given_operator();
}

/// Completes a sentence whose subject is the method.
std::string describe_shortfall(StopReason reason, const KrylovFacts& facts) {
  switch (reason) {
    case StopReason::iteration_limit:
      return "reached max_iterations. Raise it, or use a stronger preconditioner.";
    case StopReason::diverged:
      return "raised the residual past divergence_factor. Use GMRES, whose residual never rises.";
    case StopReason::stagnated:
      return std::string(facts.stagnation);
    default:
      return "met a NaN or an infinity. Check A, b and the guess, or scale the system nearer to 1.";
  }
}

}  // namespace

template <Precision Real>
void KrylovCycle<Real>::measure(Sequence& steps, const Array<const Real>& r) const {
  steps.reduce("estimate", all(r), norm_into(estimate), EstimateResidual<Real>{}, r, units);
  a.combine(steps, {}, {estimate});
  record(steps);
}

template <Precision Real>
void KrylovCycle<Real>::record(Sequence& steps) const {
  if (history) steps.record(*history, estimate);
}

template <Precision Real>
void KrylovCycle<Real>::add_correction(Sequence& steps, const Array<const Real>& y,
                                       const std::optional<Array<const Real>>& factors) const {
  detail::check_vectors("a correction", a.rows(), y, x, {"y", "x"});
  steps.for_each("correct", all(y), AddCorrection<Real>{}, y, factors.value_or(a.make_vector("factors", false)), units,
                 x);
}

template <Precision Real>
KrylovMethod<Real>::KrylovMethod(const LinearOperator<Real>& a, const Preconditioner<Real>& preconditioner)
    : given_(a), a_(a.projected()), preconditioner_(preconditioner) {
  if (const Index own = preconditioner.options().rows.value_or(a.rows()); own != a.rows()) {
    throw UsageError("the preconditioner was made for " + std::to_string(own) + " rows, and the operator has " +
                     std::to_string(a.rows()) + ". Make it from this operator.");
  }
}

template <Precision Real>
KrylovMethod<Real>::~KrylovMethod() = default;

template <Precision Real>
Array<Real> KrylovMethod<Real>::vector(const char* name, bool needed) const {
  return a_.make_vector(name, needed);
}

template <Precision Real>
Scalar<double> KrylovMethod<Real>::scalar(const char* name) const {
  return {a_.context(), 0, name};
}

template <Precision Real>
void KrylovMethod<Real>::dot(Sequence& steps, const Array<const Real>& x, const Array<const Real>& y,
                             const Scalar<double>& result) const {
  graphloop::dot(steps, x, y, result);
  a_.combine(steps, {result});
}

template <Precision Real>
KrylovSolver<Real>::KrylovSolver(std::shared_ptr<const KrylovMethod<Real>> method, KrylovOptions options)
    : method_(std::move(method)),
      options_(std::move(options)),
      residual_(operator_of(method_).make_vector("residual")),
      best_(method_->a().make_vector("best")),
      relative_residual_(residual_.context(), 0, "relative_residual"),
      scaled_residual_(residual_.context(), NAN, "scaled_residual"),
      null_space_share_(residual_.context(), 0, "null_space_share") {
  check_stopping(options_);
  const LinearOperator<Real>& a = method_->given_operator();
  if (options_.test_scaled_residual && !a.matrix() && !a.options().diagonal)
    throw UsageError("test_scaled_residual needs the scale of each row. Set OperatorOptions::diagonal.");
}

template <Precision Real>
Loop KrylovSolver<Real>::append_to(Sequence& steps, const Array<const Real>& b, const Array<Real>& x) const {
  return append(steps, b, x, std::nullopt);
}

template <Precision Real>
Loop KrylovSolver<Real>::append_to(Sequence& steps, const Array<const Real>& b, const Array<Real>& x,
                                   const Scalar<const double>& relative_tolerance) const {
  return append(steps, b, x, relative_tolerance);
}

template <Precision Real>
Loop KrylovSolver<Real>::append(Sequence& steps, const Array<const Real>& b, const Array<Real>& x,
                                const std::optional<Scalar<const double>>& relative_tolerance) const {
  const KrylovFacts facts = method_->facts();
  const LinearOperator<Real>& a = method_->a();
  detail::check_vectors(facts.name, a.rows(), b, x);
  const std::string name(facts.loop_name);
  const bool is_scaled = options_.test_scaled_residual;
  detail::TrueResidual<Real> truth(method_->given_operator(), b, x, residual_,
                                   {relative_residual_, scaled_residual_, null_space_share_}, is_scaled);
  const StoppingRule rule(name, options_, truth.tested());
  const Scalar<double> estimate(a.context(), 0, "estimate"), aim(a.context(), 0, "aim");
  const Scalar<double> target(a.context(), 0, "target"), least_tested(a.context(), 0, "least_tested");
  const Scalar<bool> stalled(a.context(), false, "stalled");
  const Scalar<Index> deadline(a.context(), 0, "deadline");
  const bool may_stray = a.null_space() || a.options().may_be_singular;

  method_->preconditioner().set_up(steps);
  truth.start(steps, name, rule, relative_tolerance);
  if (options_.history) steps.record(*options_.history, relative_residual_);
  const Loop loop = rule.loop(steps, {}, [&](Sequence& body) {
    body.for_each(
        "plan", range(std::max<Index>(x.size(), 1)), PlanCycle<Real>{may_stray, facts.minimizes_residual, is_scaled},
        group<CycleResult>(truth.tested(), truth.left(), estimate, rule.tolerance, body.iteration()),
        rule.least_residual, x, best_, min_into(rule.least_residual),
        group<CyclePlan>(out(rule.improvement), out(least_tested), out(aim), out(target), out(deadline), out(stalled)));
    if (const auto& zeros = method_->preconditioner().options().zero_divisors)
      body.break_if(*zeros > 0, StopReason::breakdown);
    // Only rounding can raise the residual of a method that minimises it, so that is no divergence.
    if (facts.minimizes_residual) body.break_if(stalled, StopReason::stagnated);
    rule.give_up_if(body, stalled);
    Condition is_over = estimate <= target || estimate >= rule.divergence_limit;
    if (may_stray) is_over = is_over || body.iteration() >= deadline;
    method_->append_cycle(body, {a, x, residual_, rule.units, estimate, is_over, options_.history});
    truth.project_and_measure(body, "true_residual", rule);
  });
  rule.restore_if_worse(steps, loop, best_, x);
  truth.finish(steps, name, rule);
  return loop;
}

template <Precision Real>
Report KrylovSolver<Real>::solve(const Array<const Real>& b, const Array<Real>& x, const Monitor& monitor) const {
  return Program(residual_.context(), [&](Sequence& steps) { append_to(steps, b, x); }).run(monitor);
}

template <Precision Real>
std::string KrylovSolver<Real>::explain_failure(StopReason reason) const {
  if (is_success(reason) || reason == StopReason::cancelled) return {};
  const auto facts = method_->facts();
  const std::string name(facts.name);
  if (const auto& zeros = method_->preconditioner().options().zero_divisors; zeros && zeros->to_host() > 0) {
    return "The preconditioner divides by the diagonal, which has a zero in " +
           std::to_string(static_cast<Index>(zeros->to_host())) + " of its rows. Use GMRES with no preconditioner.";
  }
  const LinearOperator<Real>& a = method_->given_operator();
  const std::optional<MatrixTraits> traits = a.matrix() ? std::optional(analyse_matrix(*a.matrix())) : std::nullopt;
  if (facts.needs_symmetry && traits && traits->asymmetry)
    return name + " needs a symmetric matrix, but " + *traits->asymmetry + ". Use GMRES or BiCGSTAB.";
  std::string text =
      reason == StopReason::breakdown ? std::string(facts.breakdown) : name + " " + describe_shortfall(reason, facts);
  if (facts.needs_symmetry && !traits && reason != StopReason::breakdown)
    text += " Also check that the operator is symmetric, as " + name + " needs.";
  if (a.null_space() || reason == StopReason::non_finite) return text;
  if (traits && traits->rows_sum_to_zero)
    return text + " The rows sum to zero, so the matrix is singular: give it the constant null space.";
  return text + " If the operator is singular, give it its null space.";
}

template struct KrylovCycle<float>;
template struct KrylovCycle<double>;
template class KrylovMethod<float>;
template class KrylovMethod<double>;
template class KrylovSolver<float>;
template class KrylovSolver<double>;

}  // namespace graphloop
