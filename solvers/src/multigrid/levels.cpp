#include "levels.hpp"

#include <algorithm>

namespace graphloop::detail::multigrid {
namespace {

// Relaxation smooths only along the axes that are coupled most strongly, so only those can be coarsened. Coarsening
// divides a weight by 4, which makes 2 the least ratio that can be kept to.
constexpr double most_anisotropy = 2;

/// Chooses the axes of `fine` to coarsen, and returns the next level.
template <int Rank>
Level<Rank> coarsen(Level<Rank>& fine) {
  Level<Rank> coarse = fine;
  if (fine.size() <= most_inverted) return coarse;
  double strongest = 0;
  for (const Axis& axis : fine.axes) {
    if (axis.extent > 1) strongest = std::max(strongest, axis.weight);
  }
  for (std::size_t index = 0; index < fine.axes.size(); ++index) {
    Axis& axis = fine.axes[index];
    axis.coarsened = axis.extent > 1 && axis.weight * most_anisotropy >= strongest;
    if (axis.coarsened) coarse.axes[index] = {axis.extent / 2, axis.weight / 4, (axis.extent % 2 + axis.gap) / 2};
  }
  return coarse;
}

}  // namespace

template <int Rank>
Index Level<Rank>::size() const {
  Index product = 1;
  for (const Axis& axis : axes) product *= axis.extent;
  return product;
}

template <int Rank>
std::vector<Level<Rank>> levels_of(const PoissonGrid<Rank>& grid) {
  std::vector<Level<Rank>> levels(1);
  for (int axis = 0; axis < Rank; ++axis) {
    levels[0].axes[static_cast<std::size_t>(axis)] = {static_cast<int>(grid.shape()[axis]), grid.weight(axis)};
  }
  do {
    levels.push_back(coarsen(levels.back()));
  } while (levels.back().size() > most_inverted);
  return levels;
}

// Gaussian elimination within the band. The matrix is diagonally dominant, so it needs no pivoting.
template <int Rank>
std::vector<double> inverse_of(const Level<Rank>& level) {
  const auto size = static_cast<std::size_t>(level.size());
  std::vector<double> matrix(size * size);
  std::vector<double> inverse(size * size);
  std::size_t stride = size;
  for (const Axis& axis : level.axes) {
    const auto extent = static_cast<std::size_t>(axis.extent);
    stride /= extent;
    for (std::size_t row = 0; row < size; ++row) {
      const bool last = row / stride % extent == extent - 1;
      matrix[row * size + row] += 2 * axis.weight + (last ? axis.excess() : 0);
      if (!last) matrix[row * size + row + stride] = matrix[(row + stride) * size + row] = -axis.weight;
    }
  }
  for (std::size_t row = 0; row < size; ++row) inverse[row * size + row] = 1;

  const auto subtract_row = [size](std::vector<double>& table, std::size_t row, double factor, std::size_t pivot) {
    if (factor == 0) return;
    for (std::size_t column = 0; column < size; ++column) {
      table[row * size + column] -= factor * table[pivot * size + column];
    }
  };
  for (std::size_t pivot = 0; pivot < size; ++pivot) {
    for (std::size_t row = pivot + 1; row < size; ++row) {
      const double factor = matrix[row * size + pivot] / matrix[pivot * size + pivot];
      subtract_row(matrix, row, factor, pivot);
      subtract_row(inverse, row, factor, pivot);
    }
  }
  for (std::size_t pivot = size; pivot-- > 0;) {
    for (std::size_t column = 0; column < size; ++column)
      inverse[pivot * size + column] /= matrix[pivot * size + pivot];
    for (std::size_t row = 0; row < pivot; ++row) subtract_row(inverse, row, matrix[row * size + pivot], pivot);
  }
  return inverse;
}

template struct Level<2>;
template struct Level<3>;
template std::vector<Level<2>> levels_of(const PoissonGrid<2>&);
template std::vector<Level<3>> levels_of(const PoissonGrid<3>&);
template std::vector<double> inverse_of(const Level<2>&);
template std::vector<double> inverse_of(const Level<3>&);

}  // namespace graphloop::detail::multigrid
