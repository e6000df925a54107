// The levels of the pressure solver's multigrid, and the symmetric V-cycle through them.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <string>
#include <vector>

#include "pressure/fused_legs.cuh"

namespace graphloop::detail::pressure {

inline Range<3> cells_of(const CellGrid& grid) {
  return range(grid.axes[2].extent, grid.axes[1].extent, grid.axes[0].extent);
}

/// Returns the levels, down to one cell. Smoothing a cell at a time cannot reach an error that is rough only along weak
/// faces, so a level halves just the axes whose spacing is within √2 of the least. There are at least two levels.
inline std::vector<CellGrid> levels_below(CellGrid grid, std::array<double, most_axes> spacing) {
  std::vector<CellGrid> levels;
  do {
    double least = HUGE_VAL;
    for (std::size_t axis = 0; axis < most_axes; ++axis)
      least = grid.axes[axis].extent > 1 ? std::min(least, spacing[axis]) : least;
    CellGrid coarse{.rank = grid.rank, .cells = 1, .first_weight = grid.first_weight + (grid.rank + 1) * grid.cells};
    for (std::size_t axis = 0; axis < most_axes; ++axis) {
      CellAxis& along = grid.axes[axis];
      along.halves = along.extent > 1 && spacing[axis] <= std::numbers::sqrt2 * least ? 1 : 0;
      const int extent = along.coarse_extent();
      coarse.axes[axis] = {extent, along.is_periodic, 0,
                           along.coarse_width(extent - 1) / static_cast<float>(1 + along.halves)};
      coarse.cells *= extent;
      spacing[axis] *= 1 + along.halves;
    }
    levels.push_back(grid);
    grid = coarse;
  } while (grid.cells > 1);
  levels.push_back(grid);
  return levels;
}

class VCycle {
 public:
  VCycle(const Context& context, const CellGrid& finest, const std::array<double, most_axes>& spacing)
      : levels_(levels_below(finest, spacing)),
        bottom_(std::find_if(levels_.begin() + 1, levels_.end(),
                             [](const CellGrid& grid) { return grid.cells <= most_bottom_cells; }),
                levels_.end()),
        weights_(context, levels_.back().first_weight + finest.rank + 1),
        bottom_levels_(context, bottom_.size(), bottom_),
        bottom_matrix_(context, {bottom_[0].cells, bottom_[0].cells}) {
    weights_.set_name("level_weights");
    for (const CellGrid& grid : levels_) {
      const auto field = [&](bool is_needed) { return Array<float>(context, is_needed ? grid.cells : 0); };
      const bool is_finest = fields_.empty();
      fields_.push_back({Array<float>(context, grid.rank * grid.cells), field(!is_finest), field(!is_finest),
                         field(true), field(!QuadTile::suits(grid))});
    }
  }

  /// The caller writes the finest level's equations and leaks into these, before coarsen().
  const Array<float>& weights() const { return weights_; }
  const Array<float>& finest_leaks() const { return fields_[0].leaks; }

  void coarsen(Sequence& steps) const {
    for (std::size_t level = 1; level < levels_.size(); ++level) {
      steps.for_each("coarsen" + std::to_string(level), cells_of(levels_[level]),
                     Coarsen{levels_[level - 1], levels_[level]}, fields_[level - 1].leaks, weights_,
                     fields_[level].leaks);
    }
    std::size_t floats = 0;
    for (const CellGrid& grid : bottom_) floats += static_cast<std::size_t>(TabulateBottom::fields * grid.cells);
    for_each_team(steps, "tabulate_bottom", {bottom_[0].cells, floats / 2 + 1}, TabulateBottom{}, bottom_levels_,
                  weights_, bottom_matrix_);
  }

  /// Appends the cycle from `level` down, which solves for `u` from zero. On the finest level, also give it the Scalar
  /// for the dot product of `f` and `u`.
  template <class Real, class... Dot>
  void append_to(Sequence& steps, std::size_t level, const Array<const Real>& f, const Array<Real>& u,
                 const Dot&... dot) const {
    const CellGrid& grid = levels_[level];
    const Fields &own = fields_[level], &coarse = fields_[level + 1];
    const std::string down = "down" + std::to_string(level), up = "up" + std::to_string(level);
    const auto solve_coarse = [&] {
      if (level + 1 + bottom_.size() < levels_.size()) return append_to<float>(steps, level + 1, coarse.f, coarse.u);
      for_each_team(steps, "bottom", bottom_[0].cells, MultiplyByBottom{}, bottom_matrix_, coarse.f, coarse.u);
    };

    if (QuadTile::suits(grid)) {
      const TeamTasks tiles(Index{QuadTile::tiles_along(grid.axes[0])} * QuadTile::tiles_along(grid.axes[1]),
                            QuadTile::scratch_doubles);
      for_each_team(steps, down, tiles, LegDown<Real>{grid}, weights_, f, own.smoothed, coarse.f);
      solve_coarse();
      for_each_team(steps, up, tiles, LegUp<Real, Sum<typename Dot::value_type>...>{grid}, weights_, f, own.smoothed,
                    coarse.u, u, sum_into(dot)...);
      return;
    }
    const auto relax = [&](const std::string& name, HalfSweep half_sweep) {
      const bool is_even = half_sweep.sweep % 2 == 0;
      steps.for_each(name, cells_of(grid), RelaxCells<Real, float>{grid, half_sweep}, weights_, f,
                     is_even ? own.smoothed : own.spare, coarse.u, is_even ? own.spare : own.smoothed);
    };
    for (int sweep = 0; sweep < half_sweeps; ++sweep) relax(down, {sweep, false});
    steps.for_each("restrict" + std::to_string(level), cells_of(levels_[level + 1]),
                   RestrictCells<Real>{grid, levels_[level + 1]}, weights_, f, own.smoothed, coarse.f);
    solve_coarse();
    for (int sweep = 0; sweep + 1 < half_sweeps; ++sweep) relax(up, {sweep, true});
    steps.for_each(up, cells_of(grid),
                   RelaxCells<Real, Real, Sum<typename Dot::value_type>...>{grid, {half_sweeps - 1, true}}, weights_, f,
                   own.spare, coarse.u, u, sum_into(dot)...);
  }

 private:
  /// The finest level's f and u are the caller's. Only a level that is not fused needs `spare`.
  struct Fields {
    Array<float> leaks, f, u, smoothed, spare;
  };

  std::vector<CellGrid> levels_;
  std::vector<CellGrid> bottom_;
  Array<float> weights_;
  Array<CellGrid> bottom_levels_;
  Array<float, 2> bottom_matrix_;
  std::vector<Fields> fields_;
};

}  // namespace graphloop::detail::pressure
