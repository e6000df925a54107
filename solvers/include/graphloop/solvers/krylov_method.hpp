// How to write a Krylov method. KrylovSolver judges the true residuals, and the method runs the cycles between them.
#pragma once

#include <optional>
#include <string_view>

#include <graphloop/solvers/preconditioner.hpp>
#include <graphloop/solvers/stopping.hpp>

namespace graphloop {

/// What a method is given for one cycle, in which it looks for the correction y with A y = residual.
template <Precision Real>
struct KrylovCycle {
  LinearOperator<Real> a;
  Array<Real> x;
  /// This is b - Ax in the solver's units. The method may overwrite it.
  Array<Real> residual;
  Scalar<const SolverUnits> units;
  /// Every iteration leaves its relative residual here: through measure(), or by itself before it calls record().
  Scalar<double> estimate;
  /// The condition for the method's cycle_until. It holds once the estimate calls for the true residual.
  Condition is_over;
  std::optional<History> history;

  /// Appends the steps that set the estimate from the method's own residual `r`, and record it.
  void measure(Sequence& steps, const Array<const Real>& r) const;
  /// Appends the estimate to the history, if there is one.
  void record(Sequence& steps) const;
  /// Appends x += y, or x += factors * y, from the solver's units. Gathering a cycle's updates in y rounds x only once.
  void add_correction(Sequence& steps, const Array<const Real>& y,
                      const std::optional<Array<const Real>>& factors = std::nullopt) const;
};

/// What KrylovSolver needs to know of a method.
struct KrylovFacts {
  std::string_view name;       ///< The method's name in messages, such as "CG".
  std::string_view loop_name;  ///< The name of its loop in a Report, such as "cg".
  /// What explain_failure says of a breakdown.
  std::string_view breakdown = "The method does not suit this matrix or preconditioner. Use GMRES.";
  /// Whether the residual never rises, so that a cycle that gains nothing would only be repeated.
  bool minimizes_residual = false;
  bool needs_symmetry = false;
  /// What explain_failure says of stagnation, after the method's name.
  std::string_view stagnation = "no longer lowers the residual, most likely because of rounding. Raise the tolerance.";
};

/// Derive from this class, keep the workspace in members, and give an object to KrylovSolver.
template <Precision Real>
class KrylovMethod {
 public:
  /// Throws UsageError if the preconditioner was made for another size.
  KrylovMethod(const LinearOperator<Real>& a, const Preconditioner<Real>& preconditioner);
  KrylovMethod(const KrylovMethod&) = delete;
  KrylovMethod& operator=(const KrylovMethod&) = delete;
  virtual ~KrylovMethod();

  virtual KrylovFacts facts() const = 0;

  /// Appends one `cycle_until`, and whatever must come before it or after it for x to hold all its updates.
  virtual void append_cycle(Sequence& steps, const KrylovCycle<Real>& cycle) const = 0;

  /// What the method iterates on. If the operator has a null space, this projects its products.
  const LinearOperator<Real>& a() const { return a_; }
  /// The operator as it was given.
  const LinearOperator<Real>& given_operator() const { return given_; }
  const Preconditioner<Real>& preconditioner() const { return preconditioner_; }

 protected:
  /// These allocate workspace. A vector that is not `needed` is empty.
  Array<Real> vector(const char* name, bool needed = true) const;
  Scalar<double> scalar(const char* name) const;

  /// Appends `result = x . y`, over all the processes that share the operator.
  void dot(Sequence& steps, const Array<const Real>& x, const Array<const Real>& y, const Scalar<double>& result) const;

 private:
  LinearOperator<Real> given_;
  LinearOperator<Real> a_;
  Preconditioner<Real> preconditioner_;
};

/// One kernel can compute a vector, precondition it and multiply by it if `a` is a matrix and the preconditioner is
/// diagonal. This then returns the preconditioner's factors, which for the identity are an empty array.
template <Precision Real>
std::optional<Array<const Real>> fusible_factors(const LinearOperator<Real>& a, const Preconditioner<Real>& inverse) {
  if (!a.projected().matrix()) return std::nullopt;
  return inverse.is_identity() ? a.make_vector("factors", false) : inverse.options().factors;
}

extern template struct KrylovCycle<float>;
extern template struct KrylovCycle<double>;
extern template class KrylovMethod<float>;
extern template class KrylovMethod<double>;

}  // namespace graphloop
