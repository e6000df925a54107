// The equations of a grid of cells as a dense matrix, and their solution by Gaussian elimination.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

#include <graphloop/solvers/walls.hpp>

namespace graphloop::testing {

struct PlainCells {
  using Field = std::vector<double>;

  std::vector<std::size_t> size;
  std::vector<WallSide> walls;
  Field spacing;
  Field k;
  std::vector<Field> faces = {};  ///< If there are any, they take the place of k.
  std::vector<std::uint8_t> held = {};

  std::size_t cells() const { return stride(0) * size[0]; }
  std::size_t stride(std::size_t axis) const {
    return std::accumulate(size.begin() + static_cast<std::ptrdiff_t>(axis) + 1, size.end(), std::size_t{1},
                           std::multiplies{});
  }

  /// The open cells must all be joined. `u` gives the held values. Returns the solution and the mean that f lost.
  std::pair<Field, double> solve(const Field& f, const Field& u) const {
    const std::size_t n = cells();
    std::vector<Field> rows(n, Field(n + 1));
    std::vector<std::size_t> open;
    bool is_fixed = false;
    for (std::size_t cell = 0; cell < n; ++cell) {
      Field& row = rows[cell];
      row[n] = f[cell];
      bool leaks = false;
      for (std::size_t side = 0; side < walls.size(); ++side) leaks = add_face(cell, side, row) || leaks;
      if (const bool is_solid = row[cell] == 0; is_solid || is_held(cell)) {
        row.assign(n + 1, 0);
        row[cell] = 1;
        row[n] = is_solid ? 0 : u[cell];
      } else {
        open.push_back(cell);
        is_fixed = is_fixed || leaks;
      }
    }
    // With nothing fixed, adding the sum of u to each equation picks the solution whose mean is zero.
    double mean = 0;
    for (const std::size_t cell : open) mean += is_fixed ? 0 : f[cell] / static_cast<double>(open.size());
    for (const std::size_t cell : open) {
      rows[cell][n] -= mean;
      for (const std::size_t other : open) rows[cell][other] += is_fixed ? 0 : 1;
    }
    return {eliminate(rows), mean};
  }

 private:
  bool is_held(std::size_t cell) const { return !held.empty() && held[cell] != 0; }

  /// Returns whether the face leads to a fixed value.
  bool add_face(std::size_t cell, std::size_t side, Field& row) const {
    const std::size_t axis = side / 2, end = side % 2, extent = size[axis], step = stride(axis),
                      index = cell / step % extent;
    const bool is_periodic = walls[side].kind == Wall::periodic, is_wall = index == end * (extent - 1) && !is_periodic;
    const std::size_t other = cell - index * step + (index + (end == 0 ? extent - 1 : 1)) % extent * step;
    double weight = 0;
    if (!faces.empty()) {
      const std::size_t face = is_periodic ? (index + end) % extent : index + end;
      weight = faces[axis][(cell / step / extent * (extent + 1) + face) * step + cell % step];
    } else if (k[cell] > 0) {
      weight = is_wall ? k[cell] : 2 * k[cell] * k[other] / (k[cell] + k[other]);
    }
    weight *= (!is_wall ? 1 : walls[side].kind == Wall::dirichlet ? 2 : 0) / (spacing[axis] * spacing[axis]);
    row[cell] += weight;
    if (is_wall) row.back() += weight * walls[side].value;
    if (!is_wall) row[other] -= weight;
    return weight > 0 && (is_wall || is_held(other));
  }

  static Field eliminate(std::vector<Field>& rows) {
    const std::size_t n = rows.size();
    for (std::size_t pivot = 0; pivot < n; ++pivot) {
      for (std::size_t row = 0; row < n; ++row) {
        const double factor = row == pivot ? 0 : rows[row][pivot] / rows[pivot][pivot];
        for (std::size_t column = pivot; factor != 0 && column <= n; ++column)
          rows[row][column] -= factor * rows[pivot][column];
      }
    }
    Field solution;
    for (std::size_t row = 0; row < n; ++row) solution.push_back(rows[row][n] / rows[row][row]);
    return solution;
  }
};

}  // namespace graphloop::testing
