// The A of Ax = b: a sparse matrix, or steps of your own that multiply by one.
#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <string>

#include <graphloop/kernels/csr_matrix.hpp>
#include <graphloop/sequence.hpp>

namespace graphloop {

/// Appends steps that write every element of `output` from `input`, and that read nothing from `output` first. A solver
/// calls it a few times while a program is built, with different arrays, and never while the program runs.
template <Precision Real>
using ApplySteps = std::function<void(Sequence& steps, const Array<const Real>& input, const Array<Real>& output)>;

/// Appends the steps of an ApplySteps, and also reduces the sum of `input(i) * output(i)` over this process's rows into
/// `dot`.
template <Precision Real>
using ApplyAndDotSteps = std::function<void(Sequence& steps, const Array<const Real>& input, const Array<Real>& output,
                                            const Scalar<double>& dot)>;

/// Appends steps that replace each element of `sums` by its total over all processes, with the same bits in each. With
/// MPI that is a `host` step that calls MPI_Allreduce in place.
using CombineSteps = std::function<void(Sequence& steps, const Array<double>& sums)>;

template <Precision Real>
struct OperatorOptions {
  /// Saves CG a pass over two vectors in every iteration.
  ApplyAndDotSteps<Real> apply_and_dot = nullptr;
  /// The Jacobi and Chebyshev preconditioners need the diagonal. Each solve reads it afresh.
  std::optional<Array<const Real>> diagonal = std::nullopt;
  /// Set this if several processes share the rows. Every reduction goes through it, so all of them take the same
  /// decisions, unless only some are cancelled. A process may have no rows.
  CombineSteps combine = nullptr;
  /// Set this if the operator may have a null space that you cannot name, and b has no part in it. A Krylov method then
  /// looks at the true residual before rounding can lead it astray.
  bool may_be_singular = false;
};

/// Vectors that a singular operator takes to zero. By default that is the constant vector.
struct NullSpace {
  /// A vector in each row. They must be independent, but need not be orthogonal or of any one length.
  std::optional<Array<const double, 2>> vectors = std::nullopt;
  /// Set this only if the operator is symmetric, works in double, and takes the vectors to zero to within rounding. Its
  /// products then need no projection, so a solver stays fused.
  bool is_exact = false;
};

/// A square linear operator on 1-D Arrays. A handle, like Array.
template <Precision Real>
class LinearOperator {
 public:
  /// Throws UsageError unless the matrix is square.
  LinearOperator(CsrMatrix<Real> matrix);

  /// An operator with no matrix. `rows` counts those of this process. The true residual is only as accurate as `apply`.
  LinearOperator(Context context, Index rows, ApplySteps<Real> apply, OperatorOptions<Real> options = {});

  Index rows() const { return rows_; }
  const Context& context() const { return context_; }
  /// There is no matrix in an operator that was made from steps.
  const std::optional<CsrMatrix<Real>>& matrix() const { return matrix_; }
  const OperatorOptions<Real>& options() const { return options_; }

  /// Appends `output = A * input`. Throws UsageError unless both have rows() elements.
  void apply(Sequence& steps, const Array<const Real>& input, const Array<Real>& output) const;
  /// Appends that product, and this process's share of `dot = input . output`.
  void apply_and_dot(Sequence& steps, const Array<const Real>& input, const Array<Real>& output,
                     const Scalar<double>& dot) const;

  /// Appends whatever turns this process's `sums` and `norms` into those of all. With one process that is nothing.
  void combine(Sequence& steps, std::initializer_list<Scalar<double>> sums,
               std::initializer_list<Scalar<double>> norms = {}) const;

  /// Returns this operator with a null space, which Krylov solvers project out of b, the residual and x. It makes an
  /// orthonormal basis now, so all the processes that share the operator must call it. Throws UsageError if the vectors
  /// have the wrong length, are not finite or are not independent.
  LinearOperator with_null_space(const NullSpace& null_space) const;
  /// The null space, if there is one. Its `vectors` are then set, and orthonormal.
  const std::optional<NullSpace>& null_space() const { return null_space_; }
  /// Appends steps that remove the null space from `vector`. Returns its former dots with the orthonormal vectors.
  Array<const double> project(Sequence& steps, const Array<Real>& vector) const;
  /// Returns the operator that multiplies by this one and then projects; or this one, if that would change nothing.
  LinearOperator projected() const;

  /// Allocates a named vector of rows() elements; or of none, if it is not `needed`.
  Array<Real> make_vector(const std::string& name, bool needed = true) const;

 private:
  Context context_;
  Index rows_;
  std::optional<CsrMatrix<Real>> matrix_;
  ApplySteps<Real> apply_;
  OperatorOptions<Real> options_;
  std::optional<NullSpace> null_space_;
};

extern template class LinearOperator<float>;
extern template class LinearOperator<double>;

}  // namespace graphloop
