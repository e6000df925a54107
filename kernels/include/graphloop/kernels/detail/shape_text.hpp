// Shapes and positions, as messages give them.
#pragma once

#include <string>

#include <graphloop/types.hpp>

namespace graphloop::detail {

template <int Rank>
std::string joined(const Shape<Rank>& numbers, const char* separator) {
  std::string text;
  for (const Index number : numbers.extents())
    text.append(text.empty() ? "" : separator).append(std::to_string(number));
  return text;
}

/// Such as "2 x 180 x 128".
template <int Rank>
std::string shape_text(const Shape<Rank>& shape) {
  return joined(shape, " x ");
}

/// The indices of the element that is number `position` in row-major order, such as "(0, 17, 3)".
inline std::string position_text(const Shape<3>& shape, Index position) {
  const Index row = position / shape[2];
  return std::string("(").append(joined<3>({row / shape[1], row % shape[1], position % shape[2]}, ", ")).append(")");
}

}  // namespace graphloop::detail
