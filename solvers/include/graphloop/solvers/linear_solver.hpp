// Solves a sparse system by whichever method suits it, and goes on with another if that one fails.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <graphloop/solvers/amg.hpp>
#include <graphloop/solvers/krylov.hpp>
#include <graphloop/solvers/linear_method.hpp>

namespace graphloop {

struct LinearSolverOptions {
  /// These four are as in KrylovOptions. All the methods that are tried share the one cap.
  double relative_tolerance = KrylovOptions{}.relative_tolerance;
  double absolute_tolerance = KrylovOptions{}.absolute_tolerance;
  Index max_iterations = KrylovOptions{}.max_iterations;
  double divergence_factor = KrylovOptions{}.divergence_factor;
  /// With a method named here, only that one runs, and the next two options take effect only if they are set.
  MethodRequest request = {};
  /// If this is empty and the rows sum to zero, the constant is projected out too, but all of b must be accounted for.
  std::optional<NullSpace> null_space = std::nullopt;
  /// If this is empty, the scaled residual is tested where the rows' scales differ by more than 1000 times.
  std::optional<bool> test_scaled_residual = std::nullopt;
  /// These are for AMG, if it is used. By default its block size is that of the matrix's traits.
  std::optional<AmgOptions> amg = std::nullopt;
  /// How many values LinearResult::history may hold.
  Index history_capacity = 0;
};

/// The part of a solve that one method ran.
struct LinearAttempt {
  LinearMethod method;
  PreconditionerKind preconditioner;
  Index iterations = 0;
  StopReason stop_reason = StopReason::completed;
  double relative_residual = 0;
};

struct LinearResult {
  bool success() const { return is_success(stop_reason); }

  StopReason stop_reason = StopReason::completed;
  Index iterations = 0;
  /// |b - Ax| / |b| for the x that is returned. A null space from the options is first projected out of both.
  double relative_residual = 0;
  /// What relative_residual had to meet: the looser of the two tolerances.
  double tolerance = 0;
  /// The relative residual once each row is divided by its largest entry.
  double scaled_residual = 0;
  /// Whether that is so far above the tolerance that x may be wrong, even if the solve has converged.
  bool is_hidden_by_scale = false;
  /// The share of |b| that no x can account for, if a null space was projected out.
  std::optional<double> null_space_share = std::nullopt;
  /// Whether the options named no null space, and that share is more than the tolerance and rounding allow. The solve
  /// has then failed.
  bool is_inconsistent = false;
  /// There is at least one, and the last gave x.
  std::vector<LinearAttempt> attempts = {};
  /// The relative residual of the guess, and then the methods' estimates of it after each iteration.
  std::vector<double> history = {};
  /// Why the solve failed or x may be wrong, and what to do about it. Otherwise it is empty.
  std::string explanation = {};
};

/// Chooses a method as choose_method does. After a breakdown, divergence, overflow, or stagnation that rounding does
/// not explain, it goes on from the best iterate with the next. The host decides that, so a solve cannot be a step.
/// Copies share a workspace, so they do one solve at a time. The matrix's values must not change.
template <Precision Real>
class LinearSolver {
 public:
  /// Returns the relative residual of the current x, in a more accurate system that A and b are rounded from.
  using Check = std::function<double()>;

  /// Reads the matrix back to analyse it, unless you give its `traits`. Throws UsageError if an option is out of range
  /// or cannot suit the matrix.
  explicit LinearSolver(const CsrMatrix<Real>& matrix, const LinearSolverOptions& options = {});
  LinearSolver(const CsrMatrix<Real>& matrix, const MatrixTraits& traits, const LinearSolverOptions& options);

  /// Solves from the guess in `x`. Solves on the same two arrays use one built program. A `check` has the last word on
  /// convergence: where it disagrees, the solve goes on with a tighter tolerance for as long as that helps.
  LinearResult solve(const Array<const Real>& b, const Array<Real>& x, const Monitor& monitor = {},
                     const Check& check = {});

  /// The matrix, with the null space that is projected out.
  const LinearOperator<Real>& a() const;
  /// The hierarchy, once a solve has needed one, and how long it took to set up.
  const std::optional<Amg<Real>>& amg() const;
  double amg_seconds() const;

 private:
  class Implementation;

  std::shared_ptr<Implementation> implementation_;
};

/// Makes a LinearSolver, and solves once.
template <Precision Real>
LinearResult solve_linear(const CsrMatrix<Real>& matrix, const std::type_identity_t<Array<const Real>>& b,
                          const Array<Real>& x, const LinearSolverOptions& options = {}, const Monitor& monitor = {}) {
  return LinearSolver<Real>(matrix, options).solve(b, x, monitor);
}

extern template class LinearSolver<float>;
extern template class LinearSolver<double>;

}  // namespace graphloop
