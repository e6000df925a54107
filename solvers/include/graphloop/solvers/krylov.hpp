// What all Krylov methods have in common: how they are run, and how they end.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include <graphloop/program.hpp>
#include <graphloop/solvers/krylov_method.hpp>

namespace graphloop {

/// Runs a KrylovMethod. Cg, Minres, Bicgstab and Gmres each convert to it and lose nothing, so a program can choose one
/// as it runs.
///
/// A method iterates until its own estimate of the residual meets the tolerance. It then computes b - Ax, and starts
/// again from that if it disagrees. The loop has the method's name, counts the iterations, and ends as:
///
///     converged   b - Ax meets the tolerance
///     iteration_limit, cancelled
///     stagnated   starting again no longer lowers b - Ax
///     breakdown   the method or the preconditioner does not suit the matrix
///     diverged    see KrylovOptions::divergence_factor
///     non_finite  a value is NaN or infinite
///
/// A solve that fails returns the best of the iterates whose true residual it computed, which include the guess; but
/// see KrylovOptions::least_residual_at_cap. With a null space, b stands for what is left of it once that is projected
/// out, and x is orthogonal to the null space.
///
/// If b is zero, so is x, whatever the guess. A solver owns its workspace, which its copies share, so it does one solve
/// at a time. A program that it was appended to does not need it any more. Each constructor throws UsageError if an
/// option is out of range, or the preconditioner was made for another size.
template <Precision Real>
class KrylovSolver {
 public:
  explicit KrylovSolver(std::shared_ptr<const KrylovMethod<Real>> method, KrylovOptions options = {});

  /// Appends a solve that starts from the guess in `x`. Each time it runs, it reads the matrix and `b` afresh.
  Loop append_to(Sequence& steps, const Array<const Real>& b, const Array<Real>& x) const;
  /// This solve reads the relative tolerance afresh too, as an inexact Newton method needs. It takes the option's
  /// place. A value below zero, or NaN, counts as zero.
  Loop append_to(Sequence& steps, const Array<const Real>& b, const Array<Real>& x,
                 const Scalar<const double>& relative_tolerance) const;

  /// Builds and runs a program of one solve.
  Report solve(const Array<const Real>& b, const Array<Real>& x, const Monitor& monitor = {}) const;

  /// |b - Ax| / |b| when the latest solve ended; zero if b is.
  Scalar<const double> relative_residual() const { return relative_residual_; }
  /// The same once each row is divided by its scale. It is NaN unless KrylovOptions::test_scaled_residual is set.
  Scalar<const double> scaled_residual() const { return scaled_residual_; }
  /// The share of |b| that no x could account for, which the null space took. It is zero if there is none.
  Scalar<const double> null_space_share() const { return null_space_share_; }

  /// A sentence or two on why the latest solve ended for this reason, and on what to do about it; empty if it converged
  /// or was cancelled. It reads a CsrMatrix back, to see whether it is symmetric and whether its rows sum to zero.
  std::string explain_failure(StopReason reason) const;

 private:
  Loop append(Sequence& steps, const Array<const Real>& b, const Array<Real>& x,
              const std::optional<Scalar<const double>>& relative_tolerance) const;

  std::shared_ptr<const KrylovMethod<Real>> method_;
  KrylovOptions options_;
  Array<Real> residual_;
  Array<Real> best_;
  Scalar<double> relative_residual_;
  Scalar<double> scaled_residual_;
  Scalar<double> null_space_share_;
};

extern template class KrylovSolver<float>;
extern template class KrylovSolver<double>;

}  // namespace graphloop
