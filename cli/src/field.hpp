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

#include "run.hpp"
#include "text.hpp"

namespace graphloop::cli {

template <Precision Real>
struct GridField {
  std::vector<Index> size;
  std::vector<Real> values;
};

inline std::string text_of_size(const std::vector<Index>& size) {
  std::string words = text(size.front());
  for (std::size_t axis = 1; axis < size.size(); ++axis) words += text(" x ", size[axis]);
  return words;
}

/// The pages of a TIFF are the planes of a 3-D field. `wanted` is what --size gave, if anything.
template <Precision Real>
GridField<Real> read_field(const std::string& path, const std::vector<Index>& wanted) {
  io::Image<Real> image = io::read_image<Real>(path, io::LastAxis::width);
  const io::ImageFormat& format = image.format;
  std::vector<Index> size = format.array_shape;
  if (size.empty()) {
    if (format.channels != 1) throw io::InputError(path, text("has ", format.channels, " channels, but a field has 1"));
    size = {format.height, format.width};
    if (format.frames > 1 || wanted.size() == 3) size.insert(size.begin(), format.frames);
  }
  if (size.size() != 2 && size.size() != 3) {
    throw io::InputError(path, text("has the shape ", text_of_size(size), ", but a field has 2 or 3 axes"));
  }
  if (!wanted.empty() && wanted != size) {
    throw io::InputError(
        path, text("is ", text_of_size(size), ", but --size is ", text_of_size(wanted), "; leave --size out"));
  }
  return {size, std::move(image.samples)};
}

template <int Rank>
Shape<Rank> shape_of(const std::vector<Index>& size) {
  std::array<Index, Rank> extents{};
  std::copy_n(size.begin(), Rank, extents.begin());
  return extents;
}

/// Unrounded values; as a PNG, a colour-mapped picture.
template <Precision Real>
io::ImageFormat format_of_field(const std::vector<Index>& size) {
  return {.frames = size.size() == 3 ? size[0] : 1,
          .height = size.end()[-2],
          .width = size.back(),
          .sample_type = io::sample_type_of<Real>,
          .array_shape = size};
}

struct Statistics {
  double mean;
  double min;
  double max;
  bool finite;

  Record fields() const { return {{"mean", mean}, {"min", min}, {"max", max}}; }
  std::string words() const { return text("mean ", mean, ", from ", min, " to ", max); }
};

template <Precision Real>
Statistics statistics_of(const std::vector<Real>& values) {
  const auto [min, max] = std::ranges::minmax(values);
  return {std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size()), min, max,
          std::ranges::all_of(values, [](Real value) { return std::isfinite(value); })};
}

}  // namespace graphloop::cli
