// The steps of the V-cycle, a cell at a time. They suit any level, and work in float whatever the solver's precision.
#pragma once

#include <graphloop/kernels/teams.cuh>

#include "pressure/cell_grid.hpp"

namespace graphloop::detail::pressure {

/// Smoothing is red-black over-relaxation, with this many half sweeps on the way down and as many on the way up. The
/// colours come in the opposite order there, which makes the cycle symmetric. Factors of 1.15 and more took more
/// cycles.
inline constexpr int half_sweeps = 4;
inline constexpr float over_relaxation = 1.05F;

/// Joins cells into those of the next level. Summing the faces between two coarse cells would make the level twice as
/// stiff as the problem, so each weight is also scaled by how much further apart the two centres are.
struct Coarsen {
  CellGrid fine;
  CellGrid coarse;

  GRAPHLOOP_FUNCTION void operator()(int z, int y, int x, View<const float> fine_leaks, float* weights,
                                     View<float> leaks) const {
    const Cell cell = coarse.cell(z, y, x);
    float faces[most_axes]{}, leak[most_axes]{}, all_leaks = 0;
    fine.for_each_child(z, y, x, [&](const Cell& child) {
      for (int axis = 0; axis < most_axes; ++axis) {
        if (axis == fine.rank) break;
        const CellAxis& along = fine.axes[axis];
        const float width = along.width(child.at[axis]), coarse_width = along.coarse_width(cell.at[axis]);
        leak[axis] += fine_leaks(axis * fine.cells + child.index) * width / coarse_width;
        if (child.at[axis] != cell.at[axis] << along.halves || along.coarse_extent() == 1) continue;
        faces[axis] += weights[fine.first_weight + (axis + 1) * fine.cells + child.index] *
                       (width + along.width(fine.neighbour(child, axis, -1).at[axis])) /
                       (coarse_width + along.coarse_width(coarse.neighbour(cell, axis, -1).at[axis]));
      }
    });
    for (int axis = 0; axis < most_axes; ++axis) {
      if (axis == fine.rank) break;
      weights[coarse.first_weight + (axis + 1) * coarse.cells + cell.index] = faces[axis];
      all_leaks += leaks(axis * coarse.cells + cell.index) = leak[axis];
    }
    weights[coarse.first_weight + cell.index] = all_leaks;
  }
};

/// Half sweep number `sweep` of a cycle's leg. The first one down starts from zero, and the first one up adds the
/// coarse correction. It reads one field and writes another, because a periodic axis of odd extent joins cells of one
/// colour.
struct HalfSweep {
  int sweep;
  bool is_up;

  template <class Floats>
  GRAPHLOOP_FUNCTION float operator()(const CellGrid& grid, View<const float> weights, const Cell& cell, float f,
                                      const Floats& from, const Floats& coarse) const {
    const auto u = [&](const Cell& at) {
      return sweep > 0 ? from[at.index] : is_up ? from[at.index] + coarse[grid.parent(at)] : 0;
    };
    const RowProduct<float> row = grid.product<float>(weights, cell, u);
    if (row.diagonal == 0) return 0;
    const bool is_due = (cell.at[0] + cell.at[1] + cell.at[2] + sweep + static_cast<int>(is_up)) % 2 == 0;
    return is_due ? u(cell) + over_relaxation * (f - row.value) / row.diagonal : u(cell);
  }
};

/// Returns the sum of the residuals in cell (z, y, x) of the next level.
template <class Sources, class Floats>
GRAPHLOOP_FUNCTION float restricted(const CellGrid& grid, View<const float> weights, int z, int y, int x,
                                    const Sources& f, const Floats& u) {
  float sum = 0;
  grid.for_each_child(z, y, x, [&](const Cell& child) {
    const RowProduct<float> row = grid.product<float>(weights, child, [&](const Cell& at) { return u[at.index]; });
    if (row.diagonal > 0) sum += static_cast<float>(f[child.index]) - row.value;
  });
  return sum;
}

/// `Dot` is nothing, or an accumulator for the dot product of f and the result.
template <class Source, class Result, class... Dot>
struct RelaxCells {
  CellGrid grid;
  HalfSweep half_sweep;

  GRAPHLOOP_FUNCTION void operator()(int z, int y, int x, View<const float> weights, View<const Source> f,
                                     View<const float> from, View<const float> coarse, View<Result> to,
                                     Dot&... dot) const {
    const Cell cell = grid.cell(z, y, x);
    const float u = half_sweep(grid, weights, cell, static_cast<float>(f(cell.index)), from, coarse);
    to(cell.index) = u;
    (dot.add(static_cast<double>(u) * f(cell.index)), ...);
  }
};

template <class Source>
struct RestrictCells {
  CellGrid grid;
  CellGrid coarse;

  GRAPHLOOP_FUNCTION void operator()(int z, int y, int x, View<const float> weights, View<const Source> f,
                                     View<const float> u, View<float> coarse_f) const {
    coarse_f(coarse.cell(z, y, x).index) = restricted(grid, weights, z, y, x, f, u);
  }
};

/// The levels of at most this many cells would each cost two launches and do almost nothing. So their part of the cycle
/// is worked out beforehand, as a dense matrix.
inline constexpr int most_bottom_cells = 512;

/// Writes a row of that matrix, which is symmetric, by running their part of the cycle on a unit vector.
struct TabulateBottom {
  using Block = Team<team_block_threads>;
  /// Each level has its f, and two fields that the half sweeps write in turn.
  static constexpr int fields = 3;

  GRAPHLOOP_FUNCTION void operator()(Index unit, Block team, View<const CellGrid> levels, View<const float> weights,
                                     View<float, 2> matrix) const {
    auto* f = reinterpret_cast<float*>(team.scratch());
    const auto for_each_cell = [&](const CellGrid& grid, const auto& visit) {
      const int width = grid.axes[0].extent, height = grid.axes[1].extent;
      for (int index = team.lane(); index < grid.cells; index += team.size())
        visit(grid.cell(index / width / height, index / width % height, index % width));
      team.sync();
    };
    // An even number of half sweeps leaves the result in the first of the two fields.
    const auto smooth = [&](const CellGrid& grid, bool is_up, const float* coarse) {
      for (int sweep = 0; sweep < half_sweeps; ++sweep) {
        const float* const from = f + (1 + sweep % 2) * grid.cells;
        float* const to = f + (2 - sweep % 2) * grid.cells;
        for_each_cell(grid, [&](const Cell& cell) {
          to[cell.index] = HalfSweep{sweep, is_up}(grid, weights, cell, f[cell.index], from, coarse);
        });
      }
    };

    for_each_cell(levels(0), [&](const Cell& cell) { f[cell.index] = cell.index == unit ? 1 : 0; });
    const Index last = levels.extent(0) - 1;
    for (Index level = 0; level < last; ++level) {
      const CellGrid grid = levels(level);
      smooth(grid, false, nullptr);
      float* const coarse_f = f + fields * grid.cells;
      for_each_cell(levels(level + 1), [&](const Cell& cell) {
        coarse_f[cell.index] = restricted(grid, weights, cell.at[2], cell.at[1], cell.at[0], f, f + grid.cells);
      });
      f = coarse_f;
    }
    // The last level is one cell.
    const float leak = weights(levels(last).first_weight);
    if (team.lane() == 0) f[1] = leak > 0 ? f[0] / leak : 0;
    team.sync();
    for (Index level = last - 1; level >= 0; --level) {
      const CellGrid grid = levels(level);
      const float* const coarse = f + levels(level + 1).cells;
      f -= fields * grid.cells;
      smooth(grid, true, coarse);
    }
    for_each_cell(levels(0), [&](const Cell& cell) { matrix(unit, cell.index) = f[levels(0).cells + cell.index]; });
  }
};

struct MultiplyByBottom {
  GRAPHLOOP_FUNCTION void operator()(Index row, Team<32> team, View<const float, 2> matrix, View<const float> f,
                                     View<float> u) const {
    double sum = 0;
    for (Index column = team.lane(); column < f.extent(0); column += team.size())
      sum += static_cast<double>(matrix(row, column)) * f(column);
    sum = team.sum(sum);
    if (team.lane() == 0) u(row) = static_cast<float>(sum);
  }
};

}  // namespace graphloop::detail::pressure
