// One dimension of a stencil's grid: its boundaries, and how it is cut into overlapping tiles.
#pragma once

#include <cstdint>

#include <graphloop/kernels/boundary.hpp>
#include <graphloop/types.hpp>

namespace graphloop::detail {

/// One end of an axis. The cells past it are called ghosts.
struct AxisEnd {
  Boundary kind = Boundary::reflect;
  double outside = 0;  ///< What lies past a zero or fixed boundary.
  float outside_float = static_cast<float>(outside);

  GRAPHLOOP_FUNCTION bool reflects() const { return kind == Boundary::reflect; }
  GRAPHLOOP_FUNCTION bool keeps() const { return kind == Boundary::keep; }
  GRAPHLOOP_FUNCTION bool is_constant() const { return kind <= Boundary::fixed; }

  /// Returns `value`, or the constant if this end has one and the value `is_ghost`.
  GRAPHLOOP_FUNCTION float ghost(float value, bool is_ghost = true) const {
    return either(value, outside_float, is_ghost);
  }
  GRAPHLOOP_FUNCTION double ghost(double value, bool is_ghost = true) const { return either(value, outside, is_ghost); }

  /// Both values are loaded before the choice, which the compiler would otherwise make with a branch.
  template <class Real>
  GRAPHLOOP_FUNCTION Real either(Real value, Real constant, bool is_ghost) const {
    return is_constant() && is_ghost ? constant : value;
  }
};

struct TileAxis {
  int extent = 1;
  AxisEnd low;
  AxisEnd high;
  /// The cells before `first_free`, and those from `end_free` on, keep their values.
  int first_free = INT32_MIN / 2;
  int end_free = INT32_MAX / 4 * 3;
  int size = 1;
  int halo = 0;
  int margin = 0;  ///< How far before the grid the first tile starts.
  int tiles = 1;
  /// For any n below 2^31, `n * reciprocal >> shift` is `n / tiles`.
  unsigned reciprocal = 1;
  int shift = 0;
  /// An index up to one extent outside stands for `direction * index` plus one of the other two.
  int direction = periodic() ? 1 : -1;
  int from_below = periodic() ? extent : -1;
  int from_above = periodic() ? -extent : extent - 1 + extent;

  GRAPHLOOP_FUNCTION bool periodic() const { return low.kind == Boundary::periodic; }
  GRAPHLOOP_FUNCTION bool holds(int index) const {
    return static_cast<unsigned>(index) < static_cast<unsigned>(extent);
  }
  GRAPHLOOP_FUNCTION bool keeps(int index) const { return index < first_free || index >= end_free; }

  /// Returns the cell that an index stands for: wrapped if the axis is periodic, and otherwise mirrored.
  GRAPHLOOP_FUNCTION int locate(int index) const {
    if (holds(index)) return index;
    const auto count = static_cast<unsigned>(extent);
    const auto distance = static_cast<unsigned>(index < 0 ? -1 - index : index);
    const bool backwards = periodic() ? index < 0 : distance / count % 2 != 0;
    return static_cast<int>(backwards ? count - 1 - distance % count : distance % count);
  }

  /// Does what locate() does, with no branch, for `index + offset`. The index is inside, and the offset at most 4.
  GRAPHLOOP_FUNCTION int near(int index, int offset) const {
    if (offset == 0) return index;
    const int once = offset < 0 ? raised(index + offset) : lowered(index + offset);
    if (offset == -1 || offset == 1) return once;
    // An axis that is shorter than the offset is crossed again. Twice is enough unless it has only one cell.
    const int twice = raised(lowered(once));
    return extent == 1 ? 0 : twice;
  }
  GRAPHLOOP_FUNCTION int raised(int index) const {
    const int inside = static_cast<int>(static_cast<unsigned>(from_below) + static_cast<unsigned>(direction * index));
    return index < 0 ? inside : index;
  }
  GRAPHLOOP_FUNCTION int lowered(int index) const {
    const int inside = static_cast<int>(static_cast<unsigned>(from_above) + static_cast<unsigned>(direction * index));
    return index >= extent ? inside : index;
  }

  /// Returns the value at `index + offset`, which may be a ghost, given the `value` at `near(index, offset)`.
  template <class Real>
  GRAPHLOOP_FUNCTION Real bounded(int index, int offset, Real value) const {
    if (offset == 0) return value;
    const int depth = offset < 0 ? -1 - (index + offset) : index + offset - extent;
    // The mirror image of a ghost can itself lie past the other end.
    if (offset < -1 || offset > 1) value = (offset < 0 ? high : low).ghost(value, depth >= extent);
    return (offset < 0 ? low : high).ghost(value, depth >= 0);
  }
};

/// Where one tile lies along an axis. It starts at `origin`, and owns the cells from `begin` up to `end`.
struct TileSpan {
  GRAPHLOOP_FUNCTION TileSpan(const TileAxis& axis, int tile)
      : origin(tile * (axis.size - 2 * axis.halo) - axis.margin),
        begin(tile == 0 ? 0 : origin + axis.halo),
        end(tile == axis.tiles - 1 ? axis.extent : origin + axis.size - axis.halo) {}

  GRAPHLOOP_FUNCTION bool owns(int index) const { return index >= begin && index < end; }

  int origin;
  int begin;
  int end;
};

}  // namespace graphloop::detail
