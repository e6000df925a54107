// The equations of `graphloop poisson` on a grid of cells, on the host and in double.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <graphloop/solvers/walls.hpp>
#include <graphloop/types.hpp>

namespace graphloop::cli {

/// The unit square or cube. Every wall's value is zero.
struct HostCells {
  std::vector<Index> size;
  std::vector<Wall> walls;  ///< One for each side, slowest axis first.
  std::vector<double> k;    ///< It is 1 everywhere if this is empty.

  std::size_t cells() const;

  /// Returns the built-in problem's solution where k is 1, or if `gives_source` its f. The solution is the product over
  /// the axes of the longest wave that suits their walls.
  std::vector<double> built_in(bool gives_source) const;

  /// Returns b, which is zero in the solid cells. In the others it is f, or f `without_mean`.
  std::vector<double> right_side(std::span<const double> f, bool without_mean) const;
  /// Returns b - Au.
  std::vector<double> residual(std::vector<double> b, std::span<const double> u) const;
  /// Returns the mean of a field over the cells that are not solid.
  double open_mean(std::span<const double> field) const;
  /// Whether no cell that is not solid touches a Dirichlet wall.
  bool is_free() const;
};

}  // namespace graphloop::cli
