// An approximate inverse of A, which makes a Krylov method converge in fewer iterations.
#pragma once

#include <optional>

#include <graphloop/solvers/operator.hpp>

namespace graphloop {

template <Precision Real>
struct PreconditionerOptions {
  /// Steps that run once at the start of every solve, to follow a matrix whose values have changed.
  Sequence::Body set_up = nullptr;
  /// Saves CG a pass over two vectors in every iteration.
  ApplyAndDotSteps<Real> apply_and_dot = nullptr;
  /// The size of the vectors that it was made for, so that others are refused.
  std::optional<Index> rows = std::nullopt;
  /// Set this if applying it is multiplying by these, which a solver can then do inside its own kernels.
  std::optional<Array<const Real>> factors = std::nullopt;
  /// How many zeros it would divide by, once it is set up. If there are any, the solve ends as `breakdown`.
  std::optional<Scalar<const double>> zero_divisors = std::nullopt;
};

struct ChebyshevOptions {
  /// The polynomial's degree, from 1 to 64: the products with A in each application.
  int degree = 4;
  /// How many Lanczos steps, from 1 to 64, estimate the bounds of the spectrum at the start of every solve.
  int estimation_steps = 12;
};

struct AmgOptions {
  /// How many rows in a row belong to one node, such as the components of a displacement. It is from 1 to 32.
  int block_size = 1;
  /// Up to 32 vectors that the matrix nearly takes to zero, one in each row, such as the motions of a rigid body. By
  /// default each is constant in one component of the nodes.
  std::optional<Array<const double, 2>> near_null_space = std::nullopt;
  /// Whether a cycle for a matrix of doubles works in float, which is quicker. It suits CG and MINRES. The other
  /// methods need a cycle that is linear to within their tolerance.
  bool in_float = false;
  /// Whether every solve begins with Amg::refresh.
  bool refresh_every_solve = false;
};

/// A preconditioner must be linear and the same throughout a solve; for CG, also symmetric and positive definite. A
/// handle, like Array: copies share any workspace, so they serve one solve at a time.
template <Precision Real>
class Preconditioner {
 public:
  /// The identity, which the solvers leave out altogether.
  static Preconditioner none() { return Preconditioner(); }

  /// Divides by the diagonal. Throws UsageError if the operator has neither a matrix nor a diagonal.
  static Preconditioner jacobi(const LinearOperator<Real>& a);

  /// A polynomial in A, which is first scaled by its diagonal if it has one. It suits a matrix whose eigenvalues are
  /// then real and positive, and takes no reduction, so it pays most where reductions are dear. Throws
  /// UsageError if an option is out of range.
  static Preconditioner chebyshev(const LinearOperator<Real>& a, const ChebyshevOptions& options = {});

  /// One V-cycle of algebraic multigrid, which is set up now. See Amg.
  static Preconditioner amg(const CsrMatrix<Real>& matrix, const AmgOptions& options = {});

  /// Steps of your own, which write an approximate solution of `A * output = input`.
  explicit Preconditioner(ApplySteps<Real> apply, PreconditionerOptions<Real> options = {});

  /// Whether this is none().
  bool is_identity() const { return !apply_; }

  /// Appends the steps that must run before those of apply().
  void set_up(Sequence& steps) const;
  /// Appends the steps that write `output` from `input`. Throws UsageError if they are one array, or of the wrong size.
  void apply(Sequence& steps, const Array<const Real>& input, const Array<Real>& output) const;
  /// Appends those steps, and this process's share of `dot = input . output`.
  void apply_and_dot(Sequence& steps, const Array<const Real>& input, const Array<Real>& output,
                     const Scalar<double>& dot) const;

  const PreconditionerOptions<Real>& options() const { return options_; }

 private:
  Preconditioner() = default;

  ApplySteps<Real> apply_;
  PreconditionerOptions<Real> options_;
};

extern template class Preconditioner<float>;
extern template class Preconditioner<double>;

}  // namespace graphloop
