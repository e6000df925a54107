#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include <graphloop/io/image.hpp>

#include "images/image_codecs.hpp"
#include "images/sample_codec.hpp"

namespace graphloop::io {
namespace {

using Colour = std::array<char, 3>;

constexpr std::size_t level_count = 256;
constexpr Colour not_finite_colour{0, '\xFF', 0};

// Luma rises in a straight line with t, so order survives in grey and for colour-blind readers. Chroma turns nearly
// half a circle in the Cb-Cr plane, from blue through red to yellow, and is strongest midway, where RGB has most room.
Colour colour_at(double t) {
  const double luma = 0.05 + 0.87 * t;
  const double strength = 0.09 + 0.13 * std::sin(std::numbers::pi * t);
  const double hue = 0.95 * std::numbers::pi * t;
  const double red = luma + 1.402 * strength * std::sin(hue);
  const double blue = luma + 1.772 * strength * std::cos(hue);
  const double green = (luma - 0.299 * red - 0.114 * blue) / 0.587;
  const auto to_byte = [](double share) { return static_cast<char>(std::lround(255 * std::clamp(share, 0.0, 1.0))); };
  return {to_byte(red), to_byte(green), to_byte(blue)};
}

template <Precision Real>
ColourRange finite_range(std::span<const Real> field) {
  ColourRange range{.low = HUGE_VAL, .high = -HUGE_VAL};
  for (const double value : field) {
    if (std::isfinite(value)) range = {std::min(range.low, value), std::max(range.high, value)};
  }
  return range;
}

template <Precision Real>
class MappedRows : public RowSource {
 public:
  MappedRows(std::span<const Real> field, ColourRange range) : field_(field), range_(range) {
    for (std::size_t level = 0; level < level_count; ++level) {
      colours_[level] = colour_at(static_cast<double>(level) / (level_count - 1));
    }
  }

  void fill(std::size_t row, std::span<char> bytes) const override {
    const std::size_t width = bytes.size() / sizeof(Colour);
    char* next = bytes.data();
    for (const Real value : field_.subspan(row * width, width)) next = std::copy_n(map(value).data(), 3, next);
  }

 private:
  const Colour& map(double value) const {
    if (!std::isfinite(value)) return not_finite_colour;
    // Halving the values keeps their differences finite. A constant field gives 0/0, and takes the middle colour.
    const double t = (value / 2 - range_.low / 2) / (range_.high / 2 - range_.low / 2);
    const double level = (std::isnan(t) ? 0.5 : std::clamp(t, 0.0, 1.0)) * (level_count - 1);
    return colours_[static_cast<std::size_t>(std::lround(level))];
  }

  std::span<const Real> field_;
  ColourRange range_;
  std::array<Colour, level_count> colours_{};
};

}  // namespace

void write_field_picture(const std::string& path, const ImageFormat& format, const Values& field,
                         std::optional<ColourRange> range) {
  const ImageFormat picture{.height = format.height,
                            .width = format.width,
                            .channels = 3,
                            .sample_type = SampleType::uint8,
                            .orientation = format.orientation,
                            .resolution = format.resolution};
  require_shape(field, {format.height, format.width});
  require_picture_size(path, picture);
  std::visit([&](auto values) { write_png(path, picture, MappedRows(values, range ? *range : finite_range(values))); },
             field);
}

void write_colour_map(const std::string& path, std::int64_t height, std::int64_t width, Values field,
                      std::optional<ColourRange> range) {
  write_field_picture(path, {.height = height, .width = width}, field, range);
}

}  // namespace graphloop::io
