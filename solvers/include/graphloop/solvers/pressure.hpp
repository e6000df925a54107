// Solves -div(k grad u) = f on a grid of cells with walls and obstacles, as the pressure step of a fluid code does.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <graphloop/kernels/precision.hpp>
#include <graphloop/program.hpp>
#include <graphloop/solvers/walls.hpp>

namespace graphloop {

template <Precision Real, int Rank = 2>
struct PressureOptions {
  template <class T>
  using ForEachAxis = std::array<T, static_cast<std::size_t>(Rank)>;

  Walls walls = Wall::dirichlet;
  /// k in each cell, where zero makes the cell solid. If neither this nor the next is set, k is 1.
  std::optional<Array<const Real, Rank>> coefficient = std::nullopt;
  /// k on the faces across each axis, slowest axis first. Each array is one longer than the grid along its own axis,
  /// and element i lies before cell i. A periodic axis ignores the last. A cell whose faces are all zero is solid.
  std::optional<ForEachAxis<Array<const Real, Rank>>> face_coefficients = std::nullopt;
  /// Where this is not zero, a cell that is not solid keeps the value that u has there.
  std::optional<Array<const std::uint8_t, Rank>> held = std::nullopt;
  /// The sides of a cell, slowest axis first. By default the grid is the unit square or cube.
  std::optional<ForEachAxis<double>> spacing = std::nullopt;
  /// Whether every solve reads k and `held` afresh. If not, the constructor reads them, and they must never change.
  bool follows_changes = true;
  /// The solve has converged once |b - Au| <= max(relative_tolerance * |b|, absolute_tolerance), in the 2-norm over the
  /// open cells. b is f with the terms of the walls and the held cells, and less any mean that was removed.
  double relative_tolerance = 1e-8;
  double absolute_tolerance = 0;
  Index max_iterations = 500;
  /// These two are as in KrylovOptions.
  std::optional<History> history = std::nullopt;
  bool cap_is_success = false;
};

/// The equation of an open cell, which is one that is neither solid nor held, is
///
///     the sum over its faces of weight * (u - the value beyond the face) = f
///
/// A face's weight is its k over the square of the spacing. By cell, that k is the harmonic mean of the two cells'. A
/// Dirichlet wall is half a cell away, so its weight is twice that of its face or its cell. A solid cell's u is zero.
///
/// If no open cell touches a Dirichlet wall or a held cell, f's mean over the open cells is removed, and u's is zero.
///
/// The method is CG with a multigrid V-cycle, so the loop is called "cg", and ends as that of a KrylovSolver does. It
/// ends as `non_finite` if k is negative or not finite. Copies of a solver share its workspace, so they do one solve at
/// a time. A program that a solver was appended to does not need it any more.
template <Precision Real, int Rank = 2>
class PressureSolver {
  static_assert(Rank == 2 || Rank == 3, "graphloop: a PressureSolver has 2 or 3 dimensions");

 public:
  /// Throws UsageError if an option is out of range, or an array's shape does not fit the grid.
  PressureSolver(const Context& context, const Shape<Rank>& cells, const PressureOptions<Real, Rank>& options = {});

  /// Appends a solve that starts from the guess in `u`. Each time it runs, it reads `f` afresh.
  Loop append_to(Sequence& steps, const Array<const Real, Rank>& f, const Array<Real, Rank>& u) const;

  /// Builds and runs a program of one solve.
  Report solve(const Array<const Real, Rank>& f, const Array<Real, Rank>& u, const Monitor& monitor = {}) const;

  /// |b - Au| / |b| when the latest solve ended; zero if b is.
  Scalar<const double> relative_residual() const;
  /// The mean that the latest solve removed from f; zero if any value was fixed.
  Scalar<const double> removed_mean() const;

  /// Says why the latest solve ended for this reason, and what to do; empty if it converged or was cancelled.
  std::string explain_failure(StopReason reason) const;
  /// Reads the latest solve's equations back, and names the sealed pocket that does most to keep it from converging. It
  /// is empty if there is none. explain_failure() includes it.
  std::string describe_pocket() const;

 private:
  class Implementation;

  std::shared_ptr<const Implementation> implementation_;
};

extern template class PressureSolver<float, 2>;
extern template class PressureSolver<float, 3>;
extern template class PressureSolver<double, 2>;
extern template class PressureSolver<double, 3>;

}  // namespace graphloop
