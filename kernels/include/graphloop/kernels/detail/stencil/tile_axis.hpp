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

  /// Returns the value of a ghost, given that of the cell inside that it mirrors or wraps round to.
  GRAPHLOOP_FUNCTION float ghost(float inside) const { return is_constant() ? outside_float : inside; }
  GRAPHLOOP_FUNCTION double ghost(double inside) const { return is_constant() ? outside : inside; }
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
    const auto from_below = [&](int at) { return at >= 0 ? at : periodic() ? at + extent : -1 - at; };
    const auto from_above = [&](int at) {
      return at < extent ? at : periodic() ? at - extent : extent - 1 - (at - extent);
    };
    const int once = offset < 0 ? from_below(index + offset) : from_above(index + offset);
    if (offset == -1 || offset == 1) return once;
    // An axis that is shorter than the offset is crossed again. Twice is enough unless it has only one cell.
    return extent == 1 ? 0 : from_below(from_above(once));
  }

  /// Returns the value at `index + offset`, which may be a ghost, given the `value` at `near(index, offset)`.
  template <class Real>
  GRAPHLOOP_FUNCTION Real bounded(int index, int offset, Real value) const {
    if (offset == 0) return value;
    const int depth = offset < 0 ? -1 - (index + offset) : index + offset - extent;
    // The mirror image of a ghost can itself lie past the other end.
    if ((offset < -1 || offset > 1) && depth >= extent) value = (offset < 0 ? high : low).ghost(value);
    const Real past = (offset < 0 ? low : high).ghost(value);
    return depth < 0 ? value : past;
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
