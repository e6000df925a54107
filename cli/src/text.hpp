// Builds the command's sentences.
#pragma once

#include <cstdint>
#include <sstream>
#include <string>
#include <string_view>

namespace graphloop::cli {

/// Joins words and numbers, giving reals four significant digits.
template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream stream;
  stream.precision(4);
  (stream << ... << parts);
  return stream.str();
}

/// "1 frame", "2 frames".
inline std::string counted(std::int64_t count, std::string_view noun) {
  return text(count, " ", noun, count == 1 ? "" : "s");
}

}  // namespace graphloop::cli
