// Conversion between the samples of binary files and floats or doubles.
#pragma once

#include <optional>
#include <span>

#include <graphloop/io/npy.hpp>
#include <graphloop/io/samples.hpp>

#include "common/input_file.hpp"

namespace graphloop::io {

/// The kind of number that a sample is. Each enumerator's value is NumPy's letter for that kind.
enum class SampleKind : char { unsigned_integer = 'u', signed_integer = 'i', floating_point = 'f' };

SampleKind kind_of(SampleType type);
std::optional<SampleType> find_sample_type(SampleKind kind, std::size_t size);

/// Fills `values` from samples in this machine's byte order.
template <Precision Real>
void decode_samples(SampleType type, const char* bytes, std::span<Real> values);

/// Fills `bytes` with samples in this machine's byte order, made from every `stride`th value from `first` on. Integers
/// are rounded to nearest and clamped, and NaN becomes 0. The type must not be float16.
void encode_samples(SampleType type, const Values& values, std::size_t first, std::span<char> bytes,
                    std::size_t stride = 1);

/// Fails at the first NaN or infinity, giving its index in an array of this shape whose first axis
/// starts at `first`.
void require_finite(const Values& values, const Shape& shape, const std::string& path, std::int64_t first = 0);

/// Throws std::invalid_argument unless the values fill an array of this shape.
void require_shape(const Values& values, const Shape& shape);

/// Formats a shape as Python prints a tuple: (2, 3), or (2,).
std::string describe_shape(const Shape& shape);

}  // namespace graphloop::io
