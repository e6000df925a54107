// Finds a region of open cells whose equations have no solution. It runs on the host, after a solve has failed.
#pragma once

#include <cmath>
#include <cstddef>
#include <optional>
#include <vector>

#include "pressure/cell_grid.hpp"

namespace graphloop::detail::pressure {

/// Cells that their faces join to one another, and to no fixed value.
struct Pocket {
  Cell first;
  Index cells = 0;
  double sum = 0;  ///< That of b.

  /// The norm of the residual that no u can remove.
  double least_residual() const { return std::abs(sum) / std::sqrt(static_cast<double>(cells)); }
};

/// Returns the pocket that leaves the largest residual, if any does.
template <class Real>
std::optional<Pocket> worst_pocket(const CellGrid& grid, const std::vector<Real>& weights, const std::vector<Real>& b) {
  std::optional<Pocket> worst;
  std::vector<char> seen(b.size());
  std::vector<Cell> pending;
  const auto reach = [&](const Cell& cell) {
    if (seen.data()[cell.index] == 0) pending.push_back(cell);
    seen.data()[cell.index] = 1;
  };
  const Index width = grid.axes[0].extent, height = grid.axes[1].extent;
  for (Index index = 0; index < grid.cells; ++index) {
    Pocket pocket{grid.cell(static_cast<int>(index / width / height), static_cast<int>(index / width % height),
                            static_cast<int>(index % width))};
    bool leaks = false;
    for (reach(pocket.first); !pending.empty(); ++pocket.cells) {
      const Cell cell = pending.back();
      pending.pop_back();
      pocket.sum += b.data()[cell.index];
      leaks = leaks || weights.data()[cell.index] > 0;
      for (int axis = 0; axis < grid.rank; ++axis) {
        const Real* const faces = weights.data() + (axis + 1) * grid.cells;
        if (faces[cell.index] > 0) reach(grid.neighbour(cell, axis, -1));
        if (const Cell after = grid.neighbour(cell, axis, 1); faces[after.index] > 0) reach(after);
      }
    }
    if (!leaks && pocket.sum != 0 && (!worst || pocket.least_residual() > worst->least_residual())) worst = pocket;
  }
  return worst;
}

}  // namespace graphloop::detail::pressure
