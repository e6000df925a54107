// Builds the command's sentences.
#pragma once

#include <cstdint>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace graphloop::cli {

/// Joins words and numbers, giving reals four significant digits.
template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream stream;
  stream.precision(4);
  (stream << ... << parts);
  return stream.str();
}

/// Returns a count with its noun, such as "1 frame" or "2 frames".
inline std::string counted(std::int64_t count, std::string_view noun) {
  return text(count, " ", noun, count == 1 ? "" : "s");
}

/// Returns where a cell lies in an array of this size, such as "[2, 5]".
inline std::string place_of(const std::vector<std::int64_t>& size, std::int64_t cell) {
  std::string place;
  for (auto extent = size.rbegin(); extent != size.rend(); cell /= *extent++)
    place = text(cell % *extent, place.empty() ? "" : ", ", place);
  return "[" + place + "]";
}

/// Describes a stack of images, such as "2 frames of 480 x 640".
inline std::string stack_text(std::int64_t count, std::string_view noun, std::int64_t height, std::int64_t width) {
  return text(counted(count, noun), " of ", height, " x ", width);
}

}  // namespace graphloop::cli
