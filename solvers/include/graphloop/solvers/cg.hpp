// Conjugate gradients, for a symmetric positive definite system.
#pragma once

#include <utility>

#include <graphloop/solvers/krylov.hpp>

namespace graphloop {

/// An iteration applies the preconditioner once and A once. The loop is called "cg", and ends as `breakdown` on finding
/// that either is not positive definite. The workspace is three vectors; or seven for a CsrMatrix with Jacobi or no
/// preconditioner, where an iteration is one kernel.
template <Precision Real>
class Cg : public KrylovSolver<Real> {
 public:
  Cg(LinearOperator<Real> a, Preconditioner<Real> preconditioner, KrylovOptions options = {});
  explicit Cg(LinearOperator<Real> a, KrylovOptions options = {})
      : Cg(std::move(a), Preconditioner<Real>::none(), std::move(options)) {}
};

template <Precision Real>
Cg(CsrMatrix<Real>, Preconditioner<Real>, KrylovOptions = {}) -> Cg<Real>;
template <Precision Real>
Cg(CsrMatrix<Real>, KrylovOptions = {}) -> Cg<Real>;

extern template class Cg<float>;
extern template class Cg<double>;

}  // namespace graphloop
