// BiCGSTAB, for a system that need not be symmetric.
#pragma once

#include <utility>

#include <graphloop/solvers/krylov.hpp>

namespace graphloop {

/// An iteration applies the preconditioner twice, on the right, and A twice. The loop is called "bicgstab". Where the
/// recurrence breaks down it starts again, and ends as `breakdown` only if that cannot take a step.
template <Precision Real>
class Bicgstab : public KrylovSolver<Real> {
 public:
  Bicgstab(LinearOperator<Real> a, Preconditioner<Real> preconditioner, KrylovOptions options = {});
  explicit Bicgstab(LinearOperator<Real> a, KrylovOptions options = {})
      : Bicgstab(std::move(a), Preconditioner<Real>::none(), std::move(options)) {}
};

template <Precision Real>
Bicgstab(CsrMatrix<Real>, Preconditioner<Real>, KrylovOptions = {}) -> Bicgstab<Real>;
template <Precision Real>
Bicgstab(CsrMatrix<Real>, KrylovOptions = {}) -> Bicgstab<Real>;

extern template class Bicgstab<float>;
extern template class Bicgstab<double>;

}  // namespace graphloop
