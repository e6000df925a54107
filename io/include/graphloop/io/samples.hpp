// The number types that files store, and the two types, float and double, that hold their values in memory.
#pragma once

// Unlike #error, a missing file ends the compilation, so this message is the only one.
#if __cplusplus < 202002L
#include <graphloop needs C++20. Compile this file with -std=c++20, or call graphloop from one that is: docs/embedding.md>
#endif

#include <concepts>
#include <cstddef>
#include <span>
#include <string_view>
#include <variant>

namespace graphloop::io {

/// What a reader can convert to. A value that is not finite in this type is refused.
template <class T>
concept Precision = std::same_as<T, float> || std::same_as<T, double>;

/// What a writer takes: a view of floats or of doubles. A std::vector or std::span of either converts to it.
using Values = std::variant<std::span<const float>, std::span<const double>>;

/// How a binary file stores one number.
enum class SampleType { uint8, uint16, uint32, uint64, int8, int16, int32, int64, float16, float32, float64 };

template <Precision Real>
inline constexpr SampleType sample_type_of = std::same_as<Real, float> ? SampleType::float32 : SampleType::float64;

/// NumPy's name for the type, such as "uint16".
std::string_view name_of(SampleType type);

/// Bytes per sample.
std::size_t size_of(SampleType type);

}  // namespace graphloop::io
