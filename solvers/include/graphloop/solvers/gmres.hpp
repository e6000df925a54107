// Restarted GMRES, for any system that has a solution.
#pragma once

#include <utility>

#include <graphloop/solvers/krylov.hpp>

namespace graphloop {

/// The members of KrylovOptions, and `restart`.
struct GmresOptions {
  static constexpr int max_restart = 1024;

  double relative_tolerance = KrylovOptions{}.relative_tolerance;
  double absolute_tolerance = KrylovOptions{}.absolute_tolerance;
  Index max_iterations = KrylovOptions{}.max_iterations;
  /// The iterations in a cycle, from 1 to max_restart. More take more memory and time, and stagnate less often.
  int restart = 30;
  double divergence_factor = KrylovOptions{}.divergence_factor;
  std::optional<History> history = std::nullopt;
  bool cap_is_success = false;
  bool test_scaled_residual = false;
  bool least_residual_at_cap = true;
};

/// An iteration applies the preconditioner once, on the right, and A once, and never raises the residual. The loop is
/// called "gmres", and ends as `stagnated` once a whole cycle gains nothing. The workspace is about `restart` vectors.
template <Precision Real>
class Gmres : public KrylovSolver<Real> {
 public:
  Gmres(LinearOperator<Real> a, Preconditioner<Real> preconditioner, GmresOptions options = {});
  explicit Gmres(LinearOperator<Real> a, GmresOptions options = {})
      : Gmres(std::move(a), Preconditioner<Real>::none(), std::move(options)) {}
};

template <Precision Real>
Gmres(CsrMatrix<Real>, Preconditioner<Real>, GmresOptions = {}) -> Gmres<Real>;
template <Precision Real>
Gmres(CsrMatrix<Real>, GmresOptions = {}) -> Gmres<Real>;

extern template class Gmres<float>;
extern template class Gmres<double>;

}  // namespace graphloop
