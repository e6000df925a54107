// The 64-bit form in which control code holds a Scalar of any testable type.
#pragma once

#include <concepts>
#include <cstdint>
#include <cstring>
#include <type_traits>

// The whole of <cuda/std/bit> fails in a .cpp file that nvcc compiles.
#include <cuda/std/__bit/bit_cast.h>

#include <graphloop/types.hpp>

namespace graphloop::detail {

/// An integer's value, or the bits of a real number widened to double.
using Word = std::int64_t;

enum class ValueType : std::uint8_t { opaque, boolean, int32, uint32, int64, uint64, float32, float64 };

template <class Qualified>
constexpr ValueType value_type_of() {
  using T = std::remove_cv_t<Qualified>;
  if constexpr (std::is_enum_v<T>) {
    return value_type_of<std::underlying_type_t<T>>();
  } else if constexpr (std::same_as<T, bool>) {
    return ValueType::boolean;
  } else if constexpr (std::same_as<T, float>) {
    return ValueType::float32;
  } else if constexpr (std::same_as<T, double>) {
    return ValueType::float64;
  } else if constexpr (std::signed_integral<T> && sizeof(T) >= 4) {
    return sizeof(T) == 4 ? ValueType::int32 : ValueType::int64;
  } else if constexpr (std::unsigned_integral<T> && (sizeof(T) == 4 || sizeof(T) == 8)) {
    return sizeof(T) == 4 ? ValueType::uint32 : ValueType::uint64;
  } else {
    return ValueType::opaque;
  }
}

/// This holds value_type_of() as a constant, so that device code can use it.
template <class T>
inline constexpr ValueType value_type_for = value_type_of<T>();

/// The types that conditions can test and reductions can produce.
template <class T>
concept Testable = value_type_of<T>() != ValueType::opaque;

GRAPHLOOP_FUNCTION constexpr bool is_real(ValueType type) { return type >= ValueType::float32; }

GRAPHLOOP_FUNCTION constexpr int size_of(ValueType type) {
  if (type == ValueType::boolean) return 1;
  return type == ValueType::int32 || type == ValueType::uint32 || type == ValueType::float32 ? 4 : 8;
}

GRAPHLOOP_FUNCTION inline double real_of(Word word) { return cuda::std::bit_cast<double>(word); }

/// Whether a word is an unsigned integer too large for an Index.
GRAPHLOOP_FUNCTION constexpr bool is_huge(Word word, ValueType type) { return type == ValueType::uint64 && word < 0; }

/// Returns an integer as a count or a position. A huge one becomes a number that none ever reaches, and that leaves
/// room to add an offset.
GRAPHLOOP_FUNCTION constexpr Index index_of(Word word, ValueType type) {
  return is_huge(word, type) ? INT64_MAX / 2 : word;
}

GRAPHLOOP_FUNCTION inline double number_of(Word word, ValueType type) {
  if (is_real(type)) return real_of(word);
  return is_huge(word, type) ? static_cast<double>(static_cast<std::uint64_t>(word)) : static_cast<double>(word);
}

template <class T>
GRAPHLOOP_FUNCTION Word to_word(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return cuda::std::bit_cast<Word>(static_cast<double>(value));
  } else {
    return static_cast<Word>(value);
  }
}

template <class T>
GRAPHLOOP_FUNCTION T from_word(Word word) {
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(real_of(word));
  } else {
    return static_cast<T>(word);
  }
}

/// A value's bytes as loaded. Widening is a separate call so that a kernel can start other loads before it waits.
struct RawValue {
  Word eight_bytes = 0;
  std::uint32_t four_bytes = 0;
  std::uint32_t one_byte = 0;
};

template <class T>
GRAPHLOOP_FUNCTION T load_as(const void* address) {
#ifdef __CUDA_ARCH__
  __builtin_assume(__isGlobal(address));
  return *static_cast<const T*>(address);
#else
  T value;
  std::memcpy(&value, address, sizeof(T));
  return value;
#endif
}

template <class T>
GRAPHLOOP_FUNCTION void store_as(void* address, T value) {
#ifdef __CUDA_ARCH__
  __builtin_assume(__isGlobal(address));
  *static_cast<T*>(address) = value;
#else
  std::memcpy(address, &value, sizeof(T));
#endif
}

GRAPHLOOP_FUNCTION inline RawValue load_raw(const void* address, int bytes) {
  RawValue raw;
  if (bytes == 8) raw.eight_bytes = load_as<Word>(address);
  if (bytes == 4) raw.four_bytes = load_as<std::uint32_t>(address);
  if (bytes == 1) raw.one_byte = load_as<std::uint8_t>(address);
  return raw;
}

GRAPHLOOP_FUNCTION inline Word widen(RawValue raw, ValueType type) {
  Word word = raw.eight_bytes | raw.four_bytes | raw.one_byte;
  if (type == ValueType::int32) word = static_cast<std::int32_t>(raw.four_bytes);
  if (type == ValueType::float32) word = to_word(cuda::std::bit_cast<float>(raw.four_bytes));
  return word;
}

GRAPHLOOP_FUNCTION inline Word load_word(const void* address, ValueType type) {
  return widen(load_raw(address, size_of(type)), type);
}

GRAPHLOOP_FUNCTION inline void store_word(void* address, ValueType type, Word word) {
  const int bytes = size_of(type);
  if (type == ValueType::float32) word = cuda::std::bit_cast<std::uint32_t>(from_word<float>(word));
  if (bytes == 8) store_as(address, word);
  if (bytes == 4) store_as(address, static_cast<std::uint32_t>(word));
  if (bytes == 1) store_as(address, static_cast<std::uint8_t>(word));
}

}  // namespace graphloop::detail
