#include "images/stack_description.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "common/numbers.hpp"
#include "common/text.hpp"

namespace graphloop::io {
namespace {

/// Returns what lies between `before` and the next `after`, or the end. It is empty if `before` does not occur.
std::string_view text_between(std::string_view text, std::string_view before, char after) {
  const std::size_t start = text.find(before);
  if (start == std::string_view::npos) return {};
  text.remove_prefix(start + before.size());
  return text.substr(0, text.find(after));
}

/// Returns zero unless the text is a whole number that could be an extent.
std::int64_t extent_in(std::string_view text) {
  std::int32_t extent = 0;
  text = trim(text);
  if (is_digits(text)) std::from_chars(text.data(), text.data() + text.size(), extent);
  return extent;
}

// ImageJ's description has a line of key=value for each fact. Its channels vary fastest, and its time points slowest.
std::optional<DescribedStack> read_imagej(std::string_view description, const ImageFormat& format) {
  const auto value = [&](std::string_view key, std::string_view otherwise) {
    std::string_view found = text_between(description, concat("\n", key, "="), '\n');
    if (found.ends_with('\r')) found.remove_suffix(1);
    return found.empty() ? otherwise : found;
  };
  DescribedStack stack{.axes = {{'T', extent_in(value("frames", "1"))},
                                {'Z', extent_in(value("slices", "1"))},
                                {'C', extent_in(value("channels", "1"))}},
                       .description = std::string(description)};
  const auto frames = static_cast<double>(format.frames);
  // The channels that it counts can be the samples of a pixel. A stack with no axes at all is one of slices.
  if (frames_of(stack.axes) != frames && stack.axes[2].extent == format.channels) stack.axes[2].extent = 1;
  if (frames_of(stack.axes) == 1) stack.axes[1].extent = extent_in(value("images", "1"));
  if (frames_of(stack.axes) != frames) return std::nullopt;

  stack.spacing = format.spacing;
  const std::string_view unit = value("unit", format.spacing.unit);
  if (!unit.empty() || !value("spacing", "").empty()) {
    // ImageJ leaves out whatever is 1.
    const Resolution resolution = format.resolution.value_or(Resolution{});
    const double depth = std::abs(to_real<double>(value("spacing", "1")).value_or(0));
    stack.spacing = {1 / resolution.x, convert_length(1 / resolution.y, value("yunit", unit), unit),
                     convert_length(depth, value("zunit", unit), unit), unit == "\\u00B5m" ? "um" : std::string(unit)};
  }
  return stack;
}

// tifffile's description is JSON with the shape of the whole array, and perhaps a letter for each axis.
std::optional<DescribedStack> read_tifffile(std::string_view description, const ImageFormat& format) {
  std::string_view extents = text_between(description, "\"shape\": [", ']');
  const std::string_view letters = text_between(description, "\"axes\": \"", '"');
  DescribedStack stack{.spacing = format.spacing};
  for (std::size_t axis = 0; !extents.empty() && frames_of(stack.axes) < static_cast<double>(format.frames); ++axis) {
    const std::string_view extent = extents.substr(0, extents.find(','));
    extents.remove_prefix(std::min(extent.size() + 1, extents.size()));
    const bool is_named = axis < letters.size() && is_letter(letters[axis]) && letters[axis] != 'I';
    stack.axes.push_back({is_named ? letters[axis] : 'Q', extent_in(extent)});
  }
  // Arrays that were appended one after another each describe only themselves.
  const bool fits = frames_of(stack.axes) == static_cast<double>(format.frames) && extents.find(',') != extents.npos;
  std::erase_if(stack.axes, [](const StackAxis& axis) { return axis.extent == 1; });
  if (!fits || stack.axes == std::vector<StackAxis>{{'Q', format.frames}}) stack.axes.clear();
  return stack;
}

}  // namespace

Describer describer_of(std::string_view description) {
  if (description.starts_with("ImageJ=") || description.starts_with("SCIFIO=")) return Describer::imagej;
  if (description.starts_with('{') && description.find("\"shape\": [") != description.npos) return Describer::tifffile;
  const bool is_ome = description.find("<OME") != description.npos || description.find(":OME ") != description.npos;
  return is_ome ? Describer::ome : Describer::other;
}

std::optional<DescribedStack> read_description(std::string_view description, const ImageFormat& format,
                                               const std::string& path) {
  const Describer describer = describer_of(description);
  std::optional<DescribedStack> stack = describer == Describer::imagej     ? read_imagej(description, format)
                                        : describer == Describer::ome      ? read_ome(description, format, path)
                                        : describer == Describer::tifffile ? read_tifffile(description, format)
                                                                           : DescribedStack{.spacing = format.spacing};
  if (stack) std::erase_if(stack->axes, [](const StackAxis& axis) { return axis.extent == 1; });
  return stack;
}

std::string description_for(const ImageFormat& format, SampleType type) {
  if (describer_of(format.description) == Describer::ome) return ome_for(format, type);
  if (!format.description.empty() || format.axes.empty()) return format.description;
  std::vector<StackAxis> axes = format.axes;
  axes.insert(axes.end(), {{'Y', format.height}, {'X', format.width}});
  if (format.channels > 1) axes.insert(axes.end() - (format.is_planar ? 2 : 0), {'S', format.channels});
  std::string extents, letters;
  for (const StackAxis& axis : axes) {
    extents += concat(extents.empty() ? "" : ", ", axis.extent);
    letters += axis.letter;
  }
  return concat(R"({"shape": [)", extents, R"(], "axes": ")", letters, R"("})");
}

bool describes_several_frames(std::string_view description) {
  if (describer_of(description) == Describer::imagej)
    return extent_in(text_between(description, "\nimages=", '\n')) > 1;
  return description.find("\"truncated\": true") != description.npos;
}

double frames_of(const std::vector<StackAxis>& axes) {
  double frames = 1;
  for (const StackAxis& axis : axes) frames *= static_cast<double>(axis.extent);
  return frames;
}

Spacing spacing_of(const Resolution& resolution) {
  // With no unit, equal numbers say only that the pixels are square.
  if (resolution.unit == Resolution::Unit::none && resolution.x == resolution.y) return {};
  constexpr std::array names{"", "inch", "cm"};
  return {1 / resolution.x, 1 / resolution.y, 0, names.at(static_cast<std::size_t>(resolution.unit))};
}

double convert_length(double length, std::string_view from, std::string_view to) {
  constexpr std::array<std::pair<std::string_view, double>, 8> metres{{{"m meter", 1},
                                                                       {"cm", 1e-2},
                                                                       {"mm", 1e-3},
                                                                       {"um µm μm \\u00B5m micron microns", 1e-6},
                                                                       {"nm", 1e-9},
                                                                       {"Å \\u00C5", 1e-10},
                                                                       {"pm", 1e-12},
                                                                       {"in inch", 0.0254}}};
  const auto size = [&](std::string_view unit) {
    const auto* const found = std::ranges::find_if(metres, [&](const auto& row) { return is_one_of(unit, row.first); });
    return found == metres.end() ? NAN : found->second;
  };
  const double converted = from == to ? length : length * size(from) / size(to);
  return std::isfinite(converted) && converted > 0 ? converted : 0;
}

}  // namespace graphloop::io
