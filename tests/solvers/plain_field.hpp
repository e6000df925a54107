// A 2-D or 3-D field on the host, and explicit diffusion as a plain loop over two arrays.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <random>
#include <vector>

#include <graphloop/double_buffer.hpp>
#include <graphloop/kernels/boundary.hpp>
#include <graphloop/kernels/precision.hpp>

namespace graphloop::testing {

struct PlainField {
  std::vector<Index> extents;
  std::vector<double> cells;

  static PlainField noise(const std::vector<Index>& extents) {
    std::mt19937 random(1);
    PlainField field{extents, std::vector<double>(static_cast<std::size_t>(
                                  std::reduce(extents.begin(), extents.end(), Index{1}, std::multiplies{})))};
    for (double& cell : field.cells) cell = static_cast<double>(10 + random() % 50);
    return field;
  }

  Index stride(std::size_t axis) const { return axis + 1 == extents.size() ? 1 : extents[axis + 1] * stride(axis + 1); }
  Index index_of(std::size_t cell, std::size_t axis) const {
    return static_cast<Index>(cell) / stride(axis) % extents[axis];
  }

  double neighbour(std::size_t cell, std::size_t axis, Index offset, Boundary boundary, double outside) const {
    const Index index = index_of(cell, axis) + offset;
    if (index < 0 || index == extents[axis]) {
      if (boundary == Boundary::zero || boundary == Boundary::fixed) return outside;
      offset = boundary == Boundary::reflect ? 0 : offset * (1 - extents[axis]);
    }
    return cells[static_cast<std::size_t>(static_cast<Index>(cell) + offset * stride(axis))];
  }

  /// One step, which adds `gain(axis, neighbour - centre)` for each neighbour.
  template <class Gain>
  void diffuse(Boundary boundary, double outside, const Gain& gain) {
    std::vector<double> next = cells;
    for (std::size_t cell = 0; cell < cells.size(); ++cell) {
      for (std::size_t axis = 0; axis < extents.size(); ++axis) {
        for (const Index offset : {-1, 1})
          next[cell] += gain(axis, neighbour(cell, axis, offset, boundary, outside) - cells[cell]);
      }
    }
    cells = next;
  }

  template <class Real, int Rank>
  DoubleBuffer<Real, Rank> on_device(const Context& context) const {
    std::array<Index, Rank> shape{};
    std::ranges::copy(extents, shape.begin());
    const DoubleBuffer<Real, Rank> u(context, shape);
    u.current().assign(std::vector<Real>(cells.begin(), cells.end()));
    return u;
  }

  /// What a solver makes of the field.
  template <template <Precision, int> class Solver, class Real, int Rank>
  std::vector<double> after(const Context& context, const Solver<Real, Rank>& solver) const {
    const DoubleBuffer<Real, Rank> u = on_device<Real, Rank>(context);
    solver.solve(u);
    const std::vector<Real> result = u.to_host();
    return {result.begin(), result.end()};
  }
};

}  // namespace graphloop::testing
