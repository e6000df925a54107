// A built program that runs one method on a sparse system, and then measures the result in several ways.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <graphloop/solvers/bicgstab.hpp>
#include <graphloop/solvers/cg.hpp>
#include <graphloop/solvers/fused_products.cuh>
#include <graphloop/solvers/gmres.hpp>
#include <graphloop/solvers/jacobi.hpp>
#include <graphloop/solvers/linear_method.hpp>
#include <graphloop/solvers/minres.hpp>

#include "common/system.cuh"

namespace graphloop::detail {

/// Norms as shares of |b|. D holds the rows' scales.
template <class T>
struct Assessment {
  T residual;         ///< b - Ax
  T terms;            ///< Dx, which is about as large as the terms of Ax
  T scaled_residual;  ///< D^-1 (b - Ax)
  T scaled_b;         ///< D^-1 b
  T x;
};

template <class Real>
struct AssessRow {
  static constexpr bool compensated = true;

  GRAPHLOOP_FUNCTION void operator()(Index row, double product, View<const std::int32_t> offsets,
                                     View<const Real> values, View<const Real> b, View<const Real> x, double b_norm,
                                     Assessment<Norm<double>&> norms) const {
    const double scale = row_scale(row, offsets, values), residual = ratio_or_zero(b(row) - product, b_norm);
    norms.residual.add(residual);
    norms.terms.add(ratio_or_zero(x(row) * scale, b_norm));
    norms.scaled_residual.add(residual / scale);
    norms.scaled_b.add(ratio_or_zero(b(row), b_norm) / scale);
    norms.x.add(ratio_or_zero(x(row), b_norm));
  }
};

template <class Real>
KrylovSolver<Real> make_krylov(LinearMethod method, int restart, const LinearOperator<Real>& a,
                               const Preconditioner<Real>& inverse, const KrylovOptions& options) {
  if (method == LinearMethod::cg) return Cg(a, inverse, options);
  if (method == LinearMethod::minres) return Minres(a, inverse, options);
  if (method == LinearMethod::bicgstab) return Bicgstab(a, inverse, options);
  return Gmres(a, inverse, with_stopping(GmresOptions{.restart = restart}, options));
}

template <class Real>
class Attempt {
 public:
  Attempt(LinearMethod method, const MethodChoice& choice, const CsrMatrix<Real>& matrix, const LinearOperator<Real>& a,
          const Preconditioner<Real>& inverse, const KrylovOptions& options, const Array<const Real>& b,
          const Array<Real>& x)
      : b_(b), x_(x), program_(matrix.context(), [&](Sequence& steps) {
          if (method == LinearMethod::jacobi) {
            const Jacobi jacobi(matrix, with_stopping(JacobiOptions{.weight = choice.weight}, options));
            jacobi.append_to(steps, b, x);
            reached_ = jacobi.relative_residual();
          } else {
            krylov_.emplace(make_krylov(method, choice.restart, a, inverse, options)).append_to(steps, b, x);
            reached_ = krylov_->relative_residual();
          }
          norm(steps, b, b_norm_);
          const auto& [residual, terms, scaled_residual, scaled_b, size] = norms_;
          for_each_row_product(
              steps, "assess", matrix, x, AssessRow<Real>{}, matrix.row_offsets(), matrix.values(), b, x, b_norm_,
              group<Assessment<Norm<double>&>>(norm_into(residual), norm_into(terms), norm_into(scaled_residual),
                                               norm_into(scaled_b), norm_into(size)));
        }) {}

  bool is_bound_to(const Array<const Real>& b, const Array<Real>& x) const {
    return b.data() == b_.data() && x.data() == x_.data() && b.size() == b_.size() && x.size() == x_.size();
  }

  Report run(const Monitor& monitor) { return program_.run(monitor); }

  // The rest concern the latest run.

  /// The method's own relative residual.
  double reached() const { return reached_.to_host(); }
  double b_norm() const { return b_norm_.to_host(); }
  Assessment<double> assessment() const {
    return {norms_.residual.to_host(), norms_.terms.to_host(), norms_.scaled_residual.to_host(),
            norms_.scaled_b.to_host(), norms_.x.to_host()};
  }
  /// There is none for Jacobi's method.
  const std::optional<KrylovSolver<Real>>& krylov() const { return krylov_; }

 private:
  Scalar<double> scalar() const { return Scalar<double>(b_.context()); }

  Array<const Real> b_;
  Array<Real> x_;
  std::optional<KrylovSolver<Real>> krylov_;
  Scalar<double> b_norm_ = scalar();
  Scalar<const double> reached_ = b_norm_;
  Assessment<Scalar<double>> norms_{scalar(), scalar(), scalar(), scalar(), scalar()};
  Program program_;
};

}  // namespace graphloop::detail
