// Brings an image to what texture is measured on: one channel, a mask, and a range of grey levels.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iomanip>
#include <optional>
#include <string>
#include <vector>

#include <graphloop/solvers/haralick_texture.hpp>

#include "problems/companion_image.hpp"
#include "support/outcome.hpp"

namespace graphloop::cli {

/// Keeps only the channel that was asked for. With no `choice`, the samples of a pixel must all be equal, and each
/// channel of a stack stays a frame.
template <Precision Real>
void keep_one_channel(const std::string& name, std::optional<Index> choice, io::Image<Real>& image) {
  io::ImageFormat& format = image.format;
  const Index samples = format.channels, pages = format.extent('C'), pixels = format.height * format.width;
  const Index channel = choice.value_or(0);
  const std::string has = "has " + counted(samples * pages, "channel");
  if (channel >= samples * pages)
    throw io::InputError(name, text(has, ", so --channel must be below ", samples * pages));
  auto kept = image.samples.begin();
  for (Index frame = 0; frame < format.frames; ++frame) {
    if (choice && format.position('C', frame) != channel / samples) continue;
    for (Index pixel = frame * pixels; pixel < (frame + 1) * pixels; ++pixel) {
      const auto first = image.samples.begin() + pixel * samples;
      for (Index other = 1; other < samples && !choice; ++other) {
        if (std::islessgreater(first[other], *first) && !format.is_alpha(other))
          throw io::InputError(name, has + ", which differ; choose one with --channel");
      }
      *kept++ = first[channel % samples];
    }
  }
  image.samples.erase(kept, image.samples.end());
  format.frames = std::ssize(image.samples) / pixels;
  if (choice) std::erase(format.axes, io::StackAxis{'C', pages});
}

/// A mask's palette is only for display, so it is the stored values that count.
inline std::vector<std::uint8_t> read_texture_mask(const std::string& path, const Shape<3>& shape, Outcome& outcome) {
  const io::Image<double> image = read_companion_image<double>(path, io::Palette::stored, "the mask", shape);
  const std::vector<std::uint16_t>& palette = image.format.palette;
  const auto is_black = [&](double value) {
    const std::size_t index = static_cast<std::size_t>(value), count = palette.size() / 3;
    return index < count && palette[index] == 0 && palette[count + index] == 0 && palette[2 * count + index] == 0;
  };
  if (!palette.empty() && image.format.description.empty() && !is_black(0) &&
      std::ranges::any_of(image.samples, is_black)) {
    outcome.warnings.emplace_back(
        "the mask's palette shows a value other than 0 as black, and those pixels are kept; "
        "if black is to be left out, save --mask as a grey image");
  }
  std::vector<std::uint8_t> mask;
  mask.reserve(image.samples.size());
  for (const double value : image.samples) mask.push_back(value != 0);
  if (std::ranges::max(mask) == 0) throw io::InputError(path, "is all zero, so it leaves out every pixel");
  return mask;
}

/// What the pixels within the mask are like.
struct PixelSurvey {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  bool are_whole = true;

  IntensityRange range() const { return {low, high > low ? high : low + std::max(std::abs(low), 1.0)}; }
};

/// Throws InputError at one that is not finite. `mask` is empty, or covers one frame or all of them.
template <Precision Real>
PixelSurvey survey_pixels(const std::string& name, const io::Image<Real>& image,
                          const std::vector<std::uint8_t>& mask) {
  PixelSurvey survey;
  for (std::size_t index = 0; index < image.samples.size(); ++index) {
    if (!mask.empty() && mask[index % mask.size()] == 0) continue;
    const double value = image.samples[index];
    if (!std::isfinite(value)) {
      const io::ImageFormat& format = image.format;
      std::vector<Index> size{format.height, format.width};
      if (format.frames > 1) size.insert(size.begin(), format.frames);
      throw io::InputError(name,
                           text("the value at ", place_of(size, static_cast<Index>(index)), " is ",
                                std::isnan(value) ? "NaN" : text("infinite as a ", name_of(io::sample_type_of<Real>)),
                                "; leave it out with --mask"));
    }
    survey = {std::min(survey.low, value), std::max(survey.high, value),
              survey.are_whole && value == std::floor(value)};
  }
  return survey;
}

/// Chooses the range to quantise over, and warns if the choice depended on the pixels.
inline IntensityRange default_range(const PixelSurvey& pixels, const io::ImageFormat& format, Index levels,
                                    Outcome& outcome) {
  const Index depth = format.packed_bits > 0                         ? Index{1} << format.packed_bits
                      : format.sample_type == io::SampleType::uint8  ? 256
                      : format.sample_type == io::SampleType::uint16 ? 65536
                                                                     : 0;
  if (pixels.are_whole && pixels.low >= 0 && pixels.high < static_cast<double>(levels)) {
    if (depth > levels) {
      outcome.warnings.push_back(text("every pixel is below ", levels, ", so each is its own level; give --range 0:",
                                      depth, " to compare with brighter images"));
    }
    return {0, static_cast<double>(levels)};
  }
  if (depth > 0) return {0, static_cast<double>(depth)};
  outcome.warnings.emplace_back("the levels span this file's own values; give --range LOW:HIGH to compare files");
  return pixels.range();
}

inline void warn_of_one_level(const PixelSurvey& pixels, const IntensityRange& range, Index levels, Outcome& outcome) {
  const auto level_of = [&](double value) {
    const auto count = static_cast<double>(levels);
    return std::fmax(0, std::fmin(std::floor((value - range.low) * count / (range.high - range.low)), count - 1));
  };
  if (level_of(pixels.low) != level_of(pixels.high)) return;
  outcome.warnings.push_back(
      text(std::setprecision(10), "every pixel has the same grey level, so there is no texture: ",
           pixels.low == pixels.high ? text("they are all ", pixels.low, "; check --channel and --mask")
           : levels == 1             ? "give more --levels"
                         : text(std::setprecision(10), "their values run from ", pixels.low, " to ", pixels.high,
                                ", but the levels span ", range.low, " to ", range.high,
                                "; give --range LOW:HIGH for the camera's depth, or --range auto")));
}

}  // namespace graphloop::cli
