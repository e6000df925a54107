// The scramble as a plain loop over two arrays.
#pragma once

#include <algorithm>
#include <array>
#include <cstdlib>
#include <random>
#include <vector>

#include "kernels/stencil/scramble.hpp"

namespace graphloop::testing {

/// Frames, z, y and x.
using Extents = std::array<int, 4>;

inline std::vector<int> random_cells(const Extents& extents, unsigned seed) {
  std::minstd_rand random(seed);
  std::vector<int> cells(static_cast<std::size_t>(extents[0] * extents[1] * extents[2] * extents[3]));
  for (int& cell : cells) cell = static_cast<int>(random() % scramble_modulus);
  return cells;
}

/// A grid of whole numbers with its boundaries, read one cell at a time.
struct PlainGrid {
  Extents extents;
  int rank;
  StencilOptions options;

  Extents place_of(std::size_t cell) const {
    Extents place{};
    for (std::size_t axis = 4; axis-- > 0; cell /= static_cast<std::size_t>(extents[axis]))
      place[axis] = static_cast<int>(cell % static_cast<std::size_t>(extents[axis]));
    return place;
  }

  bool keeps(std::size_t cell, int radius) const {
    const Extents place = place_of(cell);
    for (std::size_t axis = rank == 3 ? 1 : 2; axis < 4; ++axis) {
      const BoundaryPair sides = options.boundary.sides()[axis - 1];
      if (sides.low == Boundary::keep && place[axis] < radius) return true;
      if (sides.high == Boundary::keep && place[axis] >= extents[axis] - radius) return true;
    }
    return false;
  }

  /// A side field is mirrored where a field has a constant.
  int weighted_sum(const std::vector<int>& cells, std::size_t cell, StencilShape shape, int radius,
                   bool is_side = false) const {
    const auto [frame, z, y, x] = place_of(cell);
    const int depth = rank == 3 ? radius : 0;
    int sum = 0;
    for (int dz = -depth; dz <= depth; ++dz) {
      for (int dy = -radius; dy <= radius; ++dy) {
        for (int dx = -radius; dx <= radius; ++dx) {
          if (shape == StencilShape::star && (dz != 0) + (dy != 0) + (dx != 0) > 1) continue;
          int constant = -1;
          const int column = fold(x + dx, 3, constant), row = fold(y + dy, 2, constant),
                    plane = fold(z + dz, 1, constant);
          const auto place =
              static_cast<std::size_t>(((Index{frame} * extents[1] + plane) * extents[2] + row) * extents[3] + column);
          sum += scramble_weight(dz, dy, dx) * (constant < 0 || is_side ? cells[place] : constant);
        }
      }
    }
    return sum;
  }

  /// Brings an index inside, and sets `constant` by the first zero or fixed boundary that it crosses.
  int fold(int index, std::size_t axis, int& constant) const {
    const int extent = extents[axis];
    const BoundaryPair sides = options.boundary.sides()[axis - 1];
    for (bool is_set = false; index < 0 || index >= extent;) {
      const Boundary boundary = index < 0 ? sides.low : sides.high;
      if (!is_set && (boundary == Boundary::zero || boundary == Boundary::fixed)) {
        constant = boundary == Boundary::zero ? 0 : static_cast<int>(options.boundary_value);
        is_set = true;
      }
      if (boundary == Boundary::periodic) {
        index += index < 0 ? extent : -extent;
      } else {
        index = index < 0 ? -1 - index : 2 * extent - 1 - index;
      }
    }
    return index;
  }
};

struct ScrambleReference : PlainGrid {
  StencilShape shape;
  int radius;
  bool with_inputs;

  std::vector<int> u = random_cells(extents, 1);
  std::vector<int> coefficient = random_cells(extents, 2);
  std::vector<int> source = random_cells({1, extents[1], extents[2], extents[3]}, 3);
  std::vector<int> of_frames = random_cells({extents[0], 1, 1, 1}, 4);
  int offset = 17;
  double measure = -1;

  /// Returns the measure of each step.
  std::vector<double> take_steps(int count) {
    std::vector<double> measures;
    for (int step = 0; step < count; ++step) {
      std::vector<int> next = u;
      measure = 0;
      for (std::size_t cell = 0; cell < u.size(); ++cell) {
        if (keeps(cell, radius)) continue;
        const int shared = source[cell % source.size()];
        const int inputs = with_inputs ? inputs_at(cell) + 2 * shared + offset + step : 0;
        next[cell] = (weighted_sum(u, cell, shape, radius) + inputs) % scramble_modulus;
        measure += with_inputs ? shared + next[cell] - u[cell] : std::abs(next[cell] - u[cell]);
      }
      u = next;
      measures.push_back(measure);
    }
    return measures;
  }

  int inputs_at(std::size_t cell) const {
    const auto [frame, z, y, x] = place_of(cell);
    return weighted_sum(coefficient, cell, shape, radius, true) + of_frames[static_cast<std::size_t>(frame)] +
           3 * frame + (rank == 3 ? 4 * z + 5 * y + 6 * x : 4 * y + 5 * x);
  }
};

inline StencilOptions bounded_by(Boundaries boundary) {
  const auto is_fixed = [](BoundaryPair sides) {
    return sides.low == Boundary::fixed || sides.high == Boundary::fixed;
  };
  return {boundary, std::ranges::any_of(boundary.sides(), is_fixed) ? 99.0 : 0.0};
}

/// Every kind of boundary is on each side of each axis in one of these, and meets every other at a corner.
inline std::vector<Boundaries> boundaries_of_rank(int rank) {
  using enum Boundary;
  if (rank == 2) {
    return {zero,
            fixed,
            reflect,
            periodic,
            keep,
            {periodic, {fixed, keep}},
            {zero, fixed},
            {{reflect, keep}, periodic},
            {{keep, reflect}, {reflect, fixed}},
            {{fixed, reflect}, {keep, reflect}},
            {{reflect, zero}, {zero, keep}}};
  }
  return {zero,
          fixed,
          reflect,
          periodic,
          keep,
          {{fixed, keep}, periodic, {reflect, zero}},
          {periodic, {zero, reflect}, {keep, fixed}},
          {{reflect, fixed}, {keep, fixed}, {fixed, reflect}}};
}

}  // namespace graphloop::testing
