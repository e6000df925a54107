// Fields of one value for each cell of a 2-D or 3-D grid, as the subcommands read, describe and write them.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include <graphloop/io/errors.hpp>
#include <graphloop/io/image.hpp>
#include <graphloop/kernels/precision.hpp>

#include "support/processes.hpp"
#include "support/run.hpp"
#include "support/text.hpp"

namespace graphloop::cli {

template <Precision Real>
struct GridField {
  std::vector<Index> size;
  std::vector<Real> values;
  io::ImageFormat source{};  ///< That of the file which it came from, if any.
};

inline std::string text_of_size(const std::vector<Index>& size) {
  std::string words = text(size.front());
  for (std::size_t axis = 1; axis < size.size(); ++axis) words += text(" x ", size[axis]);
  return words;
}

/// Throws InputError unless `size` is that of a 2-D or 3-D field, and equals `wanted` if --size gave one.
inline void check_size(const std::string& path, const std::vector<Index>& size, const std::vector<Index>& wanted) {
  if ((size.size() != 2 && size.size() != 3) || std::ranges::min(size) == 0) {
    throw io::InputError(path, text("has the shape ", size.empty() ? "()" : text_of_size(size),
                                    ", but a field has 2 or 3 axes, and at least one cell"));
  }
  if (!wanted.empty() && wanted != size) {
    throw io::InputError(
        path, text("is ", text_of_size(size), ", but --size is ", text_of_size(wanted), "; leave --size out"));
  }
}

/// Returns the default for --halo. It covers several whole stencil passes, beside which an exchange's latency is small.
constexpr int default_halo(int rank) { return rank == 2 ? 32 : 8; }

template <int Rank>
double cells_in(const Shape<Rank>& shape) {
  return std::accumulate(shape.extents().begin(), shape.extents().end(), 1.0, std::multiplies{});
}

template <int Rank>
Shape<Rank> shape_of(const std::vector<Index>& size) {
  std::array<Index, Rank> extents{};
  std::copy_n(size.begin(), Rank, extents.begin());
  return extents;
}

/// Returns the format for writing a field, which lies in space as its `source` does. It keeps the values unrounded,
/// except that a PNG is colour-mapped.
template <Precision Real>
io::ImageFormat format_of_field(const std::vector<Index>& size, const io::ImageFormat& source) {
  return {.frames = size.size() == 3 ? size[0] : 1,
          .height = size.end()[-2],
          .width = size.back(),
          .sample_type = io::sample_type_of<Real>,
          .array_shape = size,
          .axes = source.axes,
          .orientation = source.orientation,
          .resolution = source.resolution,
          .description = source.description};
}

struct Statistics {
  double mean;
  double min;
  double max;
  bool finite;

  Record fields() const { return {{"mean", mean}, {"min", min}, {"max", max}}; }
  std::string words() const { return text("mean ", mean, ", from ", min, " to ", max); }
};

/// Returns the statistics of the values of all the processes together.
template <Precision Real>
Statistics statistics_of(std::span<const Real> values, const Processes& processes = {}) {
  // The wider type holds the sum of any doubles.
  long double sum = 0;
  double min = INFINITY, max = -min, non_finite = 0;
  for (const double value : values) {
    sum += value;
    min = std::min(min, value);
    max = std::max(max, value);
    non_finite += std::isfinite(value) ? 0 : 1;
  }
  const double count = processes.combine(Combination::sum, static_cast<double>(values.size()));
  return {processes.combine(Combination::sum, static_cast<double>(sum / count)),
          processes.combine(Combination::min, min), processes.combine(Combination::max, max),
          processes.combine(Combination::sum, non_finite) == 0};
}

}  // namespace graphloop::cli
