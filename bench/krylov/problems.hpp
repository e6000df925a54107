// The matrices that the benchmark uses, on the host.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace graphloop::bench::krylov {

struct HostMatrix {
  std::vector<std::int32_t> offsets{0};
  std::vector<std::int32_t> columns;
  std::vector<double> values;

  int rows() const { return static_cast<int>(offsets.size() - 1); }
  std::vector<double> times(const std::vector<double>& x) const;
};

/// "poisson_SIDE" is the five-point Laplacian, and "helmholtz_SIDE" that with a wavenumber of 20 on the unit square.
/// "power_law" has rows of 2 to 200,000 entries, and "arrow" is tridiagonal but for 8 full rows. Any other name is that
/// of a file in the public data.
HostMatrix make_matrix(const std::string& name, const std::string& data_folder);

/// |actual - expected| / |expected|.
double relative_difference(const std::vector<double>& actual, const std::vector<double>& expected);

}  // namespace graphloop::bench::krylov
