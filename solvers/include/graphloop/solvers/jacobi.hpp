// Weighted Jacobi iteration for a sparse linear system.
#pragma once

#include <optional>

#include <graphloop/kernels/csr_matrix.hpp>
#include <graphloop/program.hpp>

namespace graphloop {

struct JacobiOptions {
  /// The solve has converged once |b - Ax| <= max(relative_tolerance * |b|, absolute_tolerance), in the 2-norm.
  double relative_tolerance = 1e-8;
  double absolute_tolerance = 0;
  Index max_iterations = 100'000;
  /// The share of each correction that is applied: above 0 and below 2.
  double weight = 1;
  /// The solve has diverged once |b - Ax| is this many times the larger of |b| and its first value.
  double divergence_factor = 1e10;
  /// Receives the relative residual of the guess, and then that after each iteration.
  std::optional<History> history = std::nullopt;
  /// Whether reaching max_iterations ends the solve as `completed`, which is no failure.
  bool cap_is_success = false;
};

/// Solves Ax = b by repeating x += weight * (b - Ax) / diagonal(A), one kernel an iteration. It converges for a
/// strictly diagonally dominant matrix and for some others.
///
/// The residual that is tested is that of the x returned, computed in double in either precision. The loop is called
/// "jacobi", counts the iterations, and ends as:
///
///     converged, iteration_limit, cancelled
///     diverged    see JacobiOptions::divergence_factor
///     stagnated   rounding keeps x from improving
///     non_finite  the residual is NaN or infinite
///     breakdown   the diagonal has a zero; x is untouched
///
/// A solve that fails returns the iterate with the least residual, except that at the cap it keeps the last unless that
/// is 100 times worse. If b is zero, so is x, whatever the guess. A solver owns four vectors of workspace, which its
/// copies share, so it does one solve at a time. A program that it was appended to does not need it any more.
template <Precision Real>
class Jacobi {
 public:
  /// Throws UsageError if the matrix is not square or an option is out of range.
  explicit Jacobi(CsrMatrix<Real> matrix, JacobiOptions options = {});

  /// Appends a solve that starts from the guess in `x`. Each time it runs, it reads the matrix and `b` afresh.
  Loop append_to(Sequence& steps, const Array<const Real>& b, const Array<Real>& x) const;

  /// Builds and runs a program of one solve. In place of a breakdown it throws UsageError, naming the row.
  Report solve(const Array<const Real>& b, const Array<Real>& x, const Monitor& monitor = {}) const;

  /// |b - Ax| / |b| when the latest solve ended; zero if b is. It is also the value that a Monitor sees.
  Scalar<const double> relative_residual() const { return relative_residual_; }

 private:
  CsrMatrix<Real> matrix_;
  JacobiOptions options_;
  Array<Real> diagonal_;
  Array<Real> last_;
  Array<Real> next_;
  Array<Real> best_;
  Scalar<double> relative_residual_;
  Scalar<Index> first_zero_row_;
};

extern template class Jacobi<float>;
extern template class Jacobi<double>;

}  // namespace graphloop
