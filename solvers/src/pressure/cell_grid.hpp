// One level of a grid of cells, and the equations on it.
//
// A level's equations are rows of `cells` numbers. The first row holds each cell's leak, which is the weight of its
// faces towards fixed values. Then comes a row for each axis, with the weight of the face before each cell. The first
// cell's face leads round to the last cell, and has no weight unless the axis is periodic.
#pragma once

#include <graphloop/types.hpp>

namespace graphloop::detail::pressure {

/// Here the axes are in the order x, y, z.
inline constexpr int most_axes = 3;

struct Cell {
  int at[most_axes];
  Index index;
};

struct CellAxis {
  int extent = 1;
  bool is_periodic = false;
  int halves = 0;        ///< This is 1 if the next level joins the cells along this axis in pairs, and otherwise 0.
  float last_width = 1;  ///< The others are 1 wide. An odd extent leaves the last cell of the next level narrower.

  GRAPHLOOP_FUNCTION int coarse_extent() const { return (extent + halves) >> halves; }
  GRAPHLOOP_FUNCTION float width(int index) const { return index == extent - 1 ? last_width : 1; }
  /// The width of a cell of the next level, in the cells of this one.
  GRAPHLOOP_FUNCTION float coarse_width(int index) const {
    return width(index << halves) + (halves != 0 && 2 * index + 1 < extent ? width(2 * index + 1) : 0);
  }
};

/// The left side of one cell's equation, and the coefficient of its own value there.
template <class Number>
struct RowProduct {
  Number value;
  Number diagonal;
};

struct CellGrid {
  CellAxis axes[most_axes];
  int rank = 2;
  Index cells = 0;
  /// Where this level's equations begin, in the array that holds those of every level.
  Index first_weight = 0;

  GRAPHLOOP_FUNCTION Cell cell(int z, int y, int x) const {
    return {{x, y, z}, (Index{z} * axes[1].extent + y) * axes[0].extent + x};
  }

  /// Returns the cell before (`side` is -1) or after (1) this one, going round at the ends.
  GRAPHLOOP_FUNCTION Cell neighbour(Cell from, int axis, int side) const {
    const int extent = axes[axis].extent, beyond = from.at[axis] + side;
    const int move = side + (beyond < 0 ? extent : beyond == extent ? -extent : 0);
    from.at[axis] += move;
    from.index += move * (axis == 0 ? 1 : Index{axes[0].extent} * (axis == 1 ? 1 : axes[1].extent));
    return from;
  }

  /// The place, in the next level, of the cell that holds this one.
  GRAPHLOOP_FUNCTION Index parent(const Cell& of) const {
    return (Index{of.at[2] >> axes[2].halves} * axes[1].coarse_extent() + (of.at[1] >> axes[1].halves)) *
               axes[0].coarse_extent() +
           (of.at[0] >> axes[0].halves);
  }

  /// Calls `visit` on each cell of this level that lies in cell (z, y, x) of the next.
  template <class Visit>
  GRAPHLOOP_FUNCTION void for_each_child(int z, int y, int x, const Visit& visit) const {
    const auto end = [&](int axis, int index) {
      const int full = (index + 1) << axes[axis].halves;
      return full < axes[axis].extent ? full : axes[axis].extent;
    };
    for (int k = z << axes[2].halves; k < end(2, z); ++k) {
      for (int j = y << axes[1].halves; j < end(1, y); ++j) {
        for (int i = x << axes[0].halves; i < end(0, x); ++i) visit(cell(k, j, i));
      }
    }
  }

  /// `u(cell)` gives the field. Summing differences keeps the product of a constant at zero, whatever the rounding.
  template <class Number, class Weights, class Field>
  GRAPHLOOP_FUNCTION RowProduct<Number> product(const Weights& weights, const Cell& of, const Field& u) const {
    const Number own = u(of), leak = weights[first_weight + of.index];
    RowProduct<Number> row{leak * own, leak};
    for (int axis = 0; axis < most_axes; ++axis) {
      if (axis == rank) break;
      const Cell before = neighbour(of, axis, -1), after = neighbour(of, axis, 1);
      const Index faces = first_weight + (axis + 1) * cells;
      const Number low = weights[faces + of.index], high = weights[faces + after.index];
      row.value += low * (own - u(before)) + high * (own - u(after));
      row.diagonal += low + high;
    }
    return row;
  }
};

}  // namespace graphloop::detail::pressure
