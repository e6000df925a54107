#include "problems.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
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

HostMatrix poisson(int side, double shift = 0) {
  return generate(side * side, [=](int row, const auto& add) {
    add(row - side, -1);
    if (row % side > 0) add(row - 1, -1);
    add(row, 4 - shift);
    if (row % side < side - 1) add(row + 1, -1);
    add(row + side, -1);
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
  if (name.starts_with("poisson_")) return poisson(std::stoi(name.substr(name.find('_') + 1)));
  if (name.starts_with("helmholtz_")) {
    const int side = std::stoi(name.substr(name.find('_') + 1));
    return poisson(side, 400.0 / ((side + 1) * (side + 1)));
  }
  if (name == "power_law") return power_law();
  if (name == "arrow") return arrow();
  const io::CsrMatrix matrix = io::read_matrix(data_folder + "/matrices/" + name + ".mtx");
  return {{matrix.row_offsets.begin(), matrix.row_offsets.end()}, matrix.column_indices, matrix.values};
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
