#include "problems/host_cells.hpp"

#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>
#include <optional>
#include <utility>

namespace graphloop::cli {
namespace {

double k_of(const HostCells& grid, std::size_t cell) { return grid.k.empty() ? 1 : grid.k[cell]; }

/// Calls `visit(cell, beyond, weight)` for each face of each cell that is not solid. Nothing lies beyond a Dirichlet
/// wall.
template <class Visit>
void for_each_face(const HostCells& grid, const Visit& visit) {
  const std::size_t cells = grid.cells();
  for (std::size_t axis = 0, stride = cells; axis < grid.size.size(); ++axis) {
    const auto extent = static_cast<std::size_t>(grid.size[axis]);
    const double weight = std::pow(static_cast<double>(extent), 2);
    stride /= extent;
    for (std::size_t cell = 0; cell < cells; ++cell) {
      const std::size_t index = cell / stride % extent;
      const double own = k_of(grid, cell);
      for (std::size_t end = 0; end < 2 && own > 0; ++end) {
        const Wall wall = grid.walls[2 * axis + end];
        const std::size_t beyond = cell - index * stride + (index + (end == 0 ? extent - 1 : 1)) % extent * stride;
        if (index != (end == 0 ? 0 : extent - 1) || wall == Wall::periodic) {
          visit(cell, std::optional(beyond), weight * own * (2 * (k_of(grid, beyond) / (own + k_of(grid, beyond)))));
        } else if (wall == Wall::dirichlet) {
          visit(cell, std::optional<std::size_t>(), 2 * weight * own);
        }
      }
    }
  }
}

}  // namespace

std::size_t HostCells::cells() const {
  return static_cast<std::size_t>(std::accumulate(size.begin(), size.end(), Index{1}, std::multiplies{}));
}

std::vector<double> HostCells::built_in(bool gives_source) const {
  std::vector<double> field{1};
  double eigenvalue = 0;
  for (std::size_t axis = 0; axis < size.size(); ++axis) {
    const Wall low = walls[2 * axis], high = walls[2 * axis + 1];
    const double wavenumber = std::numbers::pi * (low == Wall::periodic ? 2 : low == high ? 1 : 0.5);
    eigenvalue += wavenumber * wavenumber;
    for (const double outer : std::exchange(field, {})) {
      for (Index index = 0; index < size[axis]; ++index) {
        const double phase = wavenumber * (static_cast<double>(index) + 0.5) / static_cast<double>(size[axis]);
        field.push_back(outer * (low == Wall::neumann ? std::cos(phase) : std::sin(phase)));
      }
    }
  }
  for (double& value : field) value *= gives_source ? eigenvalue : 1;
  return field;
}

double HostCells::open_mean(std::span<const double> field) const {
  long double sum = 0, count = 0;
  for (std::size_t cell = 0; cell < field.size(); ++cell) {
    if (k_of(*this, cell) == 0) continue;
    sum += field[cell];
    ++count;
  }
  return count > 0 ? static_cast<double>(sum / count) : 0;
}

bool HostCells::is_free() const {
  bool leaks = false;
  for_each_face(*this, [&](std::size_t /*cell*/, std::optional<std::size_t> beyond, double /*weight*/) {
    leaks = leaks || !beyond;
  });
  return !leaks;
}

std::vector<double> HostCells::right_side(std::span<const double> f, bool without_mean) const {
  std::vector<double> b(f.begin(), f.end());
  // The second pass removes the rounding of the first mean.
  for (int pass = 0; pass < 2; ++pass) {
    const double mean = without_mean ? open_mean(b) : 0;
    for (std::size_t cell = 0; cell < b.size(); ++cell) b[cell] = k_of(*this, cell) > 0 ? b[cell] - mean : 0;
  }
  return b;
}

std::vector<double> HostCells::residual(std::vector<double> b, std::span<const double> u) const {
  for_each_face(*this, [&](std::size_t cell, std::optional<std::size_t> beyond, double weight) {
    b[cell] -= weight * (u[cell] - (beyond ? u[*beyond] : 0));
  });
  return b;
}

}  // namespace graphloop::cli
