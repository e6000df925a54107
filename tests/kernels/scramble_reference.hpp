// The scramble as a plain loop over two arrays.
#pragma once

#include <algorithm>
#include <array>
#include <cstdlib>
#include <random>
#include <vector>

#include "kernels/scramble.hpp"

namespace graphloop::testing {

/// Frames, z, y and x.
using Extents = std::array<int, 4>;

inline std::vector<int> random_cells(const Extents& extents, unsigned seed) {
  std::minstd_rand random(seed);
  std::vector<int> cells(static_cast<std::size_t>(extents[0] * extents[1] * extents[2] * extents[3]));
  for (int& cell : cells) cell = static_cast<int>(random() % scramble_modulus);
  return cells;
}

struct ScrambleReference {
  Extents extents;
  int rank;
  StencilShape shape;
  int radius;
  bool with_inputs;
  StencilOptions options;

  std::vector<int> u = random_cells(extents, 1);
  std::vector<int> coefficient = random_cells(extents, 2);
  std::vector<int> source = random_cells({1, extents[1], extents[2], extents[3]}, 3);
  std::vector<int> of_frames = random_cells({extents[0], 1, 1, 1}, 4);
  int offset = 17;
  double measure = -1;

  void take_steps(int count) {
    for (int step = 0; step < count; ++step) {
      std::vector<int> next(u.size());
      measure = 0;
      for (std::size_t cell = 0; cell < u.size(); ++cell) {
        const int shared = source[cell % source.size()];
        next[cell] =
            (sum_at(static_cast<int>(cell)) + (with_inputs ? 2 * shared + offset + step : 0)) % scramble_modulus;
        measure += with_inputs ? shared + next[cell] - u[cell] : std::abs(next[cell] - u[cell]);
      }
      u = next;
    }
  }

  int sum_at(int cell) const {
    const int x = cell % extents[3], y = cell / extents[3] % extents[2];
    const int z = cell / extents[3] / extents[2] % extents[1], frame = cell / extents[3] / extents[2] / extents[1];
    int sum = with_inputs ? of_frames[static_cast<std::size_t>(frame)] + 3 * frame +
                                (rank == 3 ? 4 * z + 5 * y + 6 * x : 4 * y + 5 * x)
                          : 0;
    const int depth = rank == 3 ? radius : 0;
    for (int dz = -depth; dz <= depth; ++dz) {
      for (int dy = -radius; dy <= radius; ++dy) {
        for (int dx = -radius; dx <= radius; ++dx) {
          if (shape == StencilShape::star && (dz != 0) + (dy != 0) + (dx != 0) > 1) continue;
          int constant = -1;
          const int column = fold(x + dx, extents[3], options.boundary.x(), constant);
          const int row = fold(y + dy, extents[2], options.boundary.y(), constant);
          const int plane = fold(z + dz, extents[1], options.boundary.z(), constant);
          const auto place =
              static_cast<std::size_t>(((Index{frame} * extents[1] + plane) * extents[2] + row) * extents[3] + column);
          sum += scramble_weight(dz, dy, dx) *
                 ((constant < 0 ? u[place] : constant) + (with_inputs ? coefficient[place] : 0));
        }
      }
    }
    return sum;
  }

  /// Brings an index inside, and sets `constant` if it lay past a zero or fixed boundary.
  int fold(int index, int extent, Boundary boundary, int& constant) const {
    while (index < 0 || index >= extent) {
      if (boundary == Boundary::zero) constant = 0;
      if (boundary == Boundary::fixed) constant = static_cast<int>(options.boundary_value);
      if (boundary == Boundary::periodic) {
        index += index < 0 ? extent : -extent;
      } else {
        index = index < 0 ? -1 - index : 2 * extent - 1 - index;
      }
    }
    return index;
  }
};

}  // namespace graphloop::testing
