// MINRES, for a symmetric system that need not be positive definite.
#pragma once

#include <utility>

#include <graphloop/solvers/krylov.hpp>

namespace graphloop {

/// An iteration applies the preconditioner once and A once, and never raises the residual in the preconditioner's norm.
/// The loop is called "minres", and ends as `breakdown` on finding that the preconditioner is not positive definite. Of
/// a diagonal one, such as Jacobi's, it takes the magnitudes. For a CsrMatrix with that or none, an iteration is one
/// kernel.
template <Precision Real>
class Minres : public KrylovSolver<Real> {
 public:
  Minres(LinearOperator<Real> a, Preconditioner<Real> preconditioner, KrylovOptions options = {});
  explicit Minres(LinearOperator<Real> a, KrylovOptions options = {})
      : Minres(std::move(a), Preconditioner<Real>::none(), std::move(options)) {}
};

template <Precision Real>
Minres(CsrMatrix<Real>, Preconditioner<Real>, KrylovOptions = {}) -> Minres<Real>;
template <Precision Real>
Minres(CsrMatrix<Real>, KrylovOptions = {}) -> Minres<Real>;

extern template class Minres<float>;
extern template class Minres<double>;

}  // namespace graphloop
