// Algebraic multigrid by smoothed aggregation, as a preconditioner that is set up on the device.
#pragma once

#include <memory>
#include <vector>

#include <graphloop/solvers/preconditioner.hpp>

namespace graphloop {

struct AmgLevelSize {
  Index rows = 0;
  Index entries = 0;

  bool operator==(const AmgLevelSize&) const = default;
};

namespace detail::amg {
template <class Real>
class Cycle;
}

/// A hierarchy of ever smaller matrices, which is the same in every run. It suits matrices like those of diffusion and
/// elasticity, symmetric or not, and singular ones too. A handle, like Array: copies serve one solve at a time.
///
/// Preconditioner::amg is the short way to make one. Keep an Amg to ask about its levels, or to refresh it.
template <Precision Real>
class Amg {
 public:
  /// Builds the hierarchy from the matrix's present values, and waits for that. Throws UsageError if the matrix is not
  /// square, has a value that is not finite or a zero on its diagonal, or does not fit the options.
  explicit Amg(const CsrMatrix<Real>& matrix, const AmgOptions& options = {});

  /// One V-cycle. For a symmetric matrix that is definite, of either sign, it is symmetric and positive definite.
  Preconditioner<Real> preconditioner() const;

  /// Appends steps that make the hierarchy follow new values of the matrix. They keep its aggregates and patterns, and
  /// allocate nothing. Without them a solve is still right, but takes longer the more the values have changed.
  void refresh(Sequence& steps) const;

  /// The sizes of the levels, from that of the matrix down. There is only one if the matrix cannot be coarsened.
  std::vector<AmgLevelSize> levels() const;
  /// The entries of all the levels, over those of the matrix.
  double operator_complexity() const;

 private:
  std::shared_ptr<const detail::amg::Cycle<Real>> cycle_;
  bool refreshes_every_solve_;
};

extern template class Amg<float>;
extern template class Amg<double>;

}  // namespace graphloop
