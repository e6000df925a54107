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

/// These names end in an underscore and the points along a side:
///
///     poisson, poisson3d    the Laplacian of five or seven points
///     helmholtz             the first of those, with a wavenumber of 20 on the unit square
///     anisotropic           the same with no wave, and a thousandth of the diffusion along x
///     jumps                 a cube of 8 x 8 x 8 blocks that conduct in turn 1 and a million
///     elasticity            a clamped plate
///     wind, recirculation   convection and diffusion by upwind differences, in a steady wind and in a vortex
///
/// "power_law" has rows of 2 to 200,000 entries, and "arrow" is tridiagonal but for 8 full rows. Any other name is that
/// of a file in the public data.
HostMatrix make_matrix(const std::string& name, const std::string& data_folder);

/// The two translations and the rotation of an "elasticity" of this many rows, one after another.
std::vector<double> rigid_motions(int rows);

/// |actual - expected| / |expected|.
double relative_difference(const std::vector<double>& actual, const std::vector<double>& expected);

}  // namespace graphloop::bench::krylov
