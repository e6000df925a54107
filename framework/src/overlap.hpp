// Whether two buffers share any memory.
#pragma once

#include <cstdint>
#include <functional>

#include <graphloop/detail/buffer.hpp>

namespace graphloop::detail {

inline bool contains(const std::byte* first, const Layout& layout, std::uintptr_t address) {
  return address - reinterpret_cast<std::uintptr_t>(first) < layout.span_bytes();
}

/// Exact for two windows side by side in one pitched block; otherwise it goes by the span of each.
inline bool overlap(const Buffer& first, const Buffer& second) {
  const bool in_order = std::less<>()(first.address(), second.address());
  const Buffer& low = in_order ? first : second;
  const Buffer& high = in_order ? second : first;
  const auto start = reinterpret_cast<std::uintptr_t>(high.address());
  if (!low.address() || high.layout().size() == 0 || !contains(low.address(), low.layout(), start)) return false;
  const std::size_t pitch = low.layout().pitch_bytes();
  if (high.layout().pitch_bytes() != pitch) return true;
  const std::size_t column = (start - reinterpret_cast<std::uintptr_t>(low.address())) % pitch;
  return column < low.layout().row_bytes() || column + high.layout().row_bytes() > pitch;
}

}  // namespace graphloop::detail
