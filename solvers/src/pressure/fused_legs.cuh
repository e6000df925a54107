// A whole leg of the V-cycle on one 2-D level as one step, which does what those of cycle_steps.cuh do in several.
//
// A team takes a tile of cells with a halo around it. Each half sweep leaves one more ring of the halo wrong, so teams
// never wait for one another. A lane keeps a quad of 2 x 2 cells and their weights in registers.
#pragma once

#include <cstddef>

#include "pressure/cycle_steps.cuh"

namespace graphloop::detail::pressure {

class QuadTile {
 public:
  using Block = Team<team_block_threads>;
  static constexpr int quads_a_side = 16;
  static constexpr int owned_side = 2 * quads_a_side - 2 * half_sweeps;
  /// The tile's values lie in the team's scratch, with a ring of zeros around them.
  static constexpr int pitch = 2 * quads_a_side + 2;
  static constexpr std::size_t scratch_doubles = pitch * pitch / 2;

  /// A tile's colours must be the grid's, even where its halo wraps round.
  static bool suits(const CellGrid& grid) {
    const auto wraps_oddly = [&](int axis) { return grid.axes[axis].is_periodic && grid.axes[axis].extent % 2 != 0; };
    return grid.rank == 2 && !wraps_oddly(0) && !wraps_oddly(1);
  }
  GRAPHLOOP_FUNCTION static int tiles_along(const CellAxis& axis) {
    return (axis.extent + owned_side - 1) / owned_side;
  }

  /// `start(cell)` gives a cell's first value.
  template <class Source, class Start>
  GRAPHLOOP_FUNCTION QuadTile(const CellGrid& grid, Index tile, Block team, View<const float> weights,
                              View<const Source> f, const Start& start)
      : grid_(grid), team_(team), values_(reinterpret_cast<float*>(team.scratch())) {
    const int across = tiles_along(grid.axes[0]), number = static_cast<int>(tile);
    for (int place = team.lane(); place < pitch; place += team.size())
      values_[place] = values_[(pitch - 1) * pitch + place] = values_[Index{place} * pitch] =
          values_[place * pitch + pitch - 1] = 0;
    for (int held = 0; held < quads_held; ++held) {
      const int own = held * team.size() + team.lane(), top = own / quads_a_side * 2, left = own % quads_a_side * 2;
      Quad& quad = quads_[held];
      const int y = number / across * owned_side + top - half_sweeps,
                x = number % across * owned_side + left - half_sweeps;
      quad.place = (top + 1) * pitch + left + 1;
      quad.y = y;
      quad.x = x;
      quad.is_owned = is_owned(top) && is_owned(left);
      load(quad, weights, f, start);
    }
    team.sync();
  }

  GRAPHLOOP_FUNCTION void smooth(bool is_up) {
    for (int sweep = 0; sweep < half_sweeps; ++sweep) {
      for (Quad& quad : quads_) {
        for (int i = 0; i < 2; ++i) {
          const int j = (i + sweep + static_cast<int>(is_up)) % 2;
          values_[quad.place + i * pitch + j] = quad.u[i][j] += quad.gain[i][j] * residual(quad, i, j);
        }
      }
      team_.sync();
    }
  }

  /// Calls `visit(cell, u)` for each cell that the tile owns.
  template <class Visit>
  GRAPHLOOP_FUNCTION void for_each_owned(const Visit& visit) const {
    for (const Quad& quad : quads_) {
      for (int i = 0; i < 2; ++i) {
        for (int j = 0; j < 2; ++j) {
          if (owns(quad, i, j)) visit(grid_.cell(0, quad.y + i, quad.x + j), quad.u[i][j]);
        }
      }
    }
  }

  GRAPHLOOP_FUNCTION void restrict_into(View<float> coarse_f) const {
    const bool joins_rows = grid_.axes[1].halves != 0, joins_columns = grid_.axes[0].halves != 0;
    for (const Quad& quad : quads_) {
      float sums[2][2];
      for (int i = 1; i >= 0; --i) {
        for (int j = 1; j >= 0; --j) sums[i][j] = quad.gain[i][j] > 0 ? residual(quad, i, j) : 0;
        if (joins_columns) sums[i][0] += sums[i][1];
      }
      for (int j = 0; j < 2; ++j) {
        if (joins_rows) sums[0][j] += sums[1][j];
        for (int i = 0; i < 2; ++i) {
          if (owns(quad, i, j) && !(i == 1 && joins_rows) && !(j == 1 && joins_columns))
            coarse_f(grid_.parent({{quad.x + j, quad.y + i, 0}, 0})) = sums[i][j];
        }
      }
    }
  }

 private:
  static constexpr int quads_held = quads_a_side * quads_a_side / Block::size();

  struct Quad {
    float u[2][2], f[2][2], leak[2][2];
    float gain[2][2];  ///< The over-relaxation divided by the diagonal, or zero for a cell that has no equation.
    float across[2][3], down[3][2];  ///< The weights of the faces across x and across y.
    int place, y, x;
    bool is_owned;
  };

  GRAPHLOOP_FUNCTION static bool is_owned(int offset) {
    return offset >= half_sweeps && offset < half_sweeps + owned_side;
  }
  GRAPHLOOP_FUNCTION bool owns(const Quad& quad, int i, int j) const {
    return quad.is_owned && quad.y + i < grid_.axes[1].extent && quad.x + j < grid_.axes[0].extent;
  }

  /// Returns the cell that an index stands for, or -1 if it lies beyond a wall.
  GRAPHLOOP_FUNCTION static int locate(const CellAxis& axis, int index) {
    if (index >= 0 && index < axis.extent) return index;
    return axis.is_periodic ? (index + half_sweeps * axis.extent) % axis.extent : -1;
  }

  template <class Source, class Start>
  GRAPHLOOP_FUNCTION void load(Quad& quad, View<const float> weights, View<const Source> f, const Start& start) const {
    int rows[3], columns[3];
    for (int k = 0; k < 3; ++k) {
      rows[k] = locate(grid_.axes[1], quad.y + k);
      columns[k] = locate(grid_.axes[0], quad.x + k);
    }
    // A cell beyond a wall reads the first cell and ignores it, so that no load waits for a branch.
    const auto is_inside = [&](int i, int j) { return rows[i] >= 0 && columns[j] >= 0; };
    const auto cell = [&](int i, int j) {
      return grid_.cell(0, rows[i] < 0 ? 0 : rows[i], columns[j] < 0 ? 0 : columns[j]);
    };
    const auto weight = [&](int row, int i, int j) {
      const float value = weights(grid_.first_weight + row * grid_.cells + cell(i, j).index);
      return is_inside(i, j) ? value : 0;
    };
    for (int k = 0; k < 2; ++k) {
      for (int face = 0; face < 3; ++face) {
        quad.across[k][face] = weight(1, k, face);
        quad.down[face][k] = weight(2, face, k);
      }
    }
    for (int i = 0; i < 2; ++i) {
      for (int j = 0; j < 2; ++j) {
        quad.leak[i][j] = weight(0, i, j);
        quad.f[i][j] = static_cast<float>(f(cell(i, j).index));
        quad.u[i][j] = start(cell(i, j));
      }
    }
    for (int i = 0; i < 2; ++i) {
      for (int j = 0; j < 2; ++j) {
        const float diagonal =
            quad.leak[i][j] + (quad.across[i][j] + quad.across[i][j + 1]) + (quad.down[i][j] + quad.down[i + 1][j]);
        const float gain = over_relaxation / (diagonal > 0 ? diagonal : 1);
        quad.gain[i][j] = diagonal > 0 ? gain : 0;
        values_[quad.place + i * pitch + j] = quad.u[i][j] = diagonal > 0 ? quad.u[i][j] : 0;
      }
    }
  }

  GRAPHLOOP_FUNCTION float residual(const Quad& quad, int i, int j) const {
    const float own = quad.u[i][j], *const stored = values_ + quad.place + std::ptrdiff_t{i} * pitch + j;
    const float west = j == 0 ? stored[-1] : quad.u[i][0], east = j == 0 ? quad.u[i][1] : stored[1];
    const float north = i == 0 ? stored[-pitch] : quad.u[0][j], south = i == 0 ? quad.u[1][j] : stored[pitch];
    return quad.f[i][j] -
           (quad.leak[i][j] * own + (quad.across[i][j] * (own - west) + quad.across[i][j + 1] * (own - east)) +
            (quad.down[i][j] * (own - north) + quad.down[i + 1][j] * (own - south)));
  }

  const CellGrid& grid_;
  Block team_;
  float* values_;
  Quad quads_[quads_held];
};

template <class Real>
struct LegDown {
  static constexpr int min_blocks = 4;

  CellGrid grid;

  GRAPHLOOP_FUNCTION void operator()(Index number, QuadTile::Block team, View<const float> weights, View<const Real> f,
                                     View<float> smoothed, View<float> coarse_f) const {
    QuadTile tile(grid, number, team, weights, f, [](const Cell& /*cell*/) { return 0.0F; });
    tile.smooth(false);
    tile.for_each_owned([&](const Cell& cell, float u) { smoothed(cell.index) = u; });
    tile.restrict_into(coarse_f);
  }
};

/// `Dot` is nothing, or an accumulator for the dot product of f and the result.
template <class Real, class... Dot>
struct LegUp {
  static constexpr int min_blocks = 4;

  CellGrid grid;

  GRAPHLOOP_FUNCTION void operator()(Index number, QuadTile::Block team, View<const float> weights, View<const Real> f,
                                     View<const float> smoothed, View<const float> coarse, View<Real> result,
                                     Dot&... dot) const {
    QuadTile tile(grid, number, team, weights, f,
                  [&](const Cell& cell) { return smoothed(cell.index) + coarse(grid.parent(cell)); });
    tile.smooth(true);
    tile.for_each_owned([&](const Cell& cell, float u) {
      result(cell.index) = u;
      (dot.add(static_cast<double>(u) * f(cell.index)), ...);
    });
  }
};

}  // namespace graphloop::detail::pressure
