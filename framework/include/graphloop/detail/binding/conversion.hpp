// The checked conversion of a Scalar's value to the parameter that takes it, or to a number of blocks.
#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include <cuda/std/limits>

#include <graphloop/detail/control/word.hpp>

namespace graphloop::detail {

/// An integer converts to any type of number, and a real to float or double.
template <class From, class To>
concept ConvertsWithCheck = Testable<From> && std::is_arithmetic_v<From> && std::is_arithmetic_v<To> &&
                            sizeof(To) <= sizeof(Word) && (std::is_integral_v<From> || std::is_floating_point_v<To>);

struct Conversion {
  GRAPHLOOP_FUNCTION bool is_for_grid() const { return items_per_block != 0; }

  /// Replaces a Scalar's word with the result, whose bytes are then the word's first. Returns false if an integer does
  /// not fit, or if a finite real would become infinite.
  GRAPHLOOP_FUNCTION bool apply(Word& word) const {
    if (is_real(to)) {
      const double number = number_of(word, from);
      const auto rounded = static_cast<float>(number);
      word = to == ValueType::float32 ? cuda::std::bit_cast<std::uint32_t>(rounded) : to_word(number);
      return to == ValueType::float64 || fabsf(rounded) <= FLT_MAX || !(fabs(number) <= DBL_MAX);
    }
    if (is_for_grid()) {
      const Index items = index_of(word, from);
      const Index blocks = items <= 0 ? 0 : (items - 1) / items_per_block + 1;
      word = blocks < most_blocks ? blocks : most_blocks;
    }
    return is_huge(word, from) ? to == ValueType::uint64 : word >= lowest && word <= highest;
  }

  ValueType from = ValueType::opaque;  ///< If this is `opaque`, the bytes are copied as they are.
  ValueType to = ValueType::opaque;
  std::uint32_t bytes = 0;
  Word lowest = 0;
  Word highest = 0;
  Index items_per_block = 0;
  Index most_blocks = 0;
};

template <class From, class To>
GRAPHLOOP_FUNCTION constexpr Conversion conversion_between() {
  Conversion conversion{value_type_for<From>, value_type_for<To>, sizeof(To), INT64_MIN, INT64_MAX};
  if constexpr (std::is_integral_v<To> && sizeof(To) <= sizeof(Word)) {
    conversion.lowest = static_cast<Word>(cuda::std::numeric_limits<To>::lowest());
    if (sizeof(To) < sizeof(Word)) conversion.highest = static_cast<Word>(cuda::std::numeric_limits<To>::max());
  }
  return conversion;
}

}  // namespace graphloop::detail
