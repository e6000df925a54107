#include "problems.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <random>

#include <graphloop/io/matrix.hpp>

namespace graphloop::bench::krylov {
namespace {

constexpr int uneven_rows = 1 << 21;

/// `write_row(row, add)` calls `add(column, value)` for each entry.
template <class WriteRow>
HostMatrix generate(int rows, const WriteRow& write_row) {
  HostMatrix matrix;
  for (int row = 0; row < rows; ++row) {
    write_row(row, [&](int column, double value) {
      if (column < 0 || column >= rows) return;
      matrix.columns.push_back(column);
      matrix.values.push_back(value);
    });
    matrix.offsets.push_back(static_cast<std::int32_t>(matrix.values.size()));
  }
  return matrix;
}

/// A point's place along each axis of a square or a cube, fastest first, and the weight of its link to one side.
using Place = std::array<int, 3>;
using Link = std::function<double(const Place&, std::size_t axis, int side)>;

/// Each row is the sum of its links' weights times its differences from its neighbours, which are zero past the edge.
HostMatrix linked_grid(int extent, std::size_t rank, const Link& link) {
  const Place strides{1, extent, extent * extent};
  return generate(strides[rank - 1] * extent, [&](int row, const auto& add) {
    const Place place{row % extent, row / extent % extent, row / extent / extent};
    double diagonal = 0;
    for (std::size_t axis = 0; axis < rank; ++axis) diagonal += link(place, axis, -1) + link(place, axis, 1);
    for (std::size_t axis = rank; axis-- > 0;) {
      if (place[axis] > 0) add(row - strides[axis], -link(place, axis, -1));
    }
    add(row, diagonal);
    for (std::size_t axis = 0; axis < rank; ++axis) {
      if (place[axis] + 1 < extent) add(row + strides[axis], -link(place, axis, 1));
    }
  });
}

HostMatrix jumps(int extent) {
  const auto k = [=](const Place& at) {
    return (8 * at[0] / extent + 8 * at[1] / extent + 8 * at[2] / extent) % 2 != 0 ? 1e6 : 1;
  };
  return linked_grid(extent, 3, [=](const Place& place, std::size_t axis, int side) {
    Place other = place;
    other[axis] = std::clamp(place[axis] + side, 0, extent - 1);
    return 2 * k(place) * k(other) / (k(place) + k(other));
  });
}

/// `velocity(x, y)` is in cell Peclet numbers, on the square from -1 to 1.
HostMatrix upwind(int extent, const std::function<std::array<double, 2>(double, double)>& velocity) {
  return linked_grid(extent, 2, [=](const Place& place, std::size_t axis, int side) {
    const double h = 2.0 / (extent + 1);
    return 1 + std::max(-side * velocity(h * (place[0] + 1) - 1, h * (place[1] + 1) - 1)[axis], 0.0);
  });
}

/// Bilinear elements in plane strain with Poisson's ratio 0.3, clamped all round. A node's two rows are together.
HostMatrix elasticity(int side) {
  const auto stiffness = [](int offset) { return offset == 0 ? 2.0 : -1.0; };
  const auto mass = [](int offset) { return offset == 0 ? 4.0 / 6 : 1.0 / 6; };
  return generate(2 * side * side, [=](int row, const auto& add) {
    const int node = row / 2;
    for (int other = 0; other < 18; ++other) {
      const int dy = other / 6 - 1, dx = other / 2 % 3 - 1, component = other % 2;
      const double own =
          (component == 0 ? 3.5 : 1) * mass(dy) * stiffness(dx) + (component == 0 ? 1 : 3.5) * stiffness(dy) * mass(dx);
      const double value = component == row % 2 ? own : -2.5 * dy * dx / 4;
      if (value != 0 && node % side + dx >= 0 && node % side + dx < side)
        add(2 * (node + dy * side + dx) + component, value);
    }
  });
}

HostMatrix power_law() {
  std::mt19937 random(1);
  return generate(uneven_rows, [&](int /*row*/, const auto& add) {
    const double chance = std::generate_canonical<double, 32>(random) + 1e-9;
    const auto length = static_cast<int>(std::min(2 * std::pow(chance, -1 / 1.2), 2e5));
    // One column from each of `length` bands keeps them sorted and distinct.
    const int band = uneven_rows / length;
    for (int entry = 0; entry < length; ++entry) {
      add(entry * band + static_cast<int>(random() % static_cast<unsigned>(band)), 1.0 / (entry + 1));
    }
  });
}

HostMatrix arrow() {
  return generate(uneven_rows, [](int row, const auto& add) {
    const bool is_full = row < 8;
    for (int column = is_full ? 0 : row - 1; column < (is_full ? uneven_rows : row + 2); ++column) {
      add(column, 1.0 / (1 + std::abs(column - row)));
    }
  });
}

}  // namespace

std::vector<double> HostMatrix::times(const std::vector<double>& x) const {
  std::vector<double> product(offsets.size() - 1);
  for (std::size_t row = 0, entry = 0; row < product.size(); ++row) {
    for (; entry < static_cast<std::size_t>(offsets[row + 1]); ++entry) {
      product[row] += values[entry] * x[static_cast<std::size_t>(columns[entry])];
    }
  }
  return product;
}

HostMatrix make_matrix(const std::string& name, const std::string& data_folder) {
  const std::string kind = name.substr(0, name.find('_'));
  const auto side = [&] { return std::stoi(name.substr(kind.size() + 1)); };
  const auto even = [](const Place& /*place*/, std::size_t /*axis*/, int /*side*/) { return 1.0; };
  if (kind == "poisson" || kind == "poisson3d") return linked_grid(side(), kind == "poisson" ? 2 : 3, even);
  if (kind == "helmholtz") {
    HostMatrix matrix = linked_grid(side(), 2, even);
    std::ranges::replace(matrix.values, 4.0, 4 - 400 / std::pow(side() + 1, 2));
    return matrix;
  }
  if (kind == "anisotropic")
    return linked_grid(side(), 2,
                       [](const Place& /*place*/, std::size_t axis, int /*side*/) { return axis == 0 ? 1e-3 : 1; });
  if (kind == "jumps") return jumps(side());
  if (kind == "elasticity") return elasticity(side());
  if (kind == "wind") return upwind(side(), [](double /*x*/, double /*y*/) { return std::array{1.0, 0.5}; });
  if (kind == "recirculation") {
    return upwind(side(), [scale = 800.0 / (side() + 1)](double x, double y) {
      return std::array{scale * y * (1 - x * x), -scale * x * (1 - y * y)};
    });
  }
  if (name == "power_law") return power_law();
  if (name == "arrow") return arrow();
  const io::CsrMatrix matrix = io::read_matrix(data_folder + "/matrices/" + name + ".mtx");
  return {{matrix.row_offsets.begin(), matrix.row_offsets.end()}, matrix.column_indices, matrix.values};
}

std::vector<double> rigid_motions(int rows) {
  const auto count = static_cast<std::size_t>(rows), side = static_cast<std::size_t>(std::lround(std::sqrt(rows / 2)));
  std::vector<double> motions(3 * count);
  for (std::size_t row = 0; row < count; ++row) {
    const std::size_t y = row / 2 / side, x = row / 2 % side;
    motions[row % 2 * count + row] = 1;
    motions[2 * count + row] = row % 2 == 0 ? -static_cast<double>(y) : static_cast<double>(x);
  }
  return motions;
}

double relative_difference(const std::vector<double>& actual, const std::vector<double>& expected) {
  double difference = 0;
  double size = 0;
  for (std::size_t index = 0; index < expected.size(); ++index) {
    difference += (actual[index] - expected[index]) * (actual[index] - expected[index]);
    size += expected[index] * expected[index];
  }
  return std::sqrt(difference / size);
}

}  // namespace graphloop::bench::krylov
