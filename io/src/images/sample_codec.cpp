#include "images/sample_codec.hpp"

#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <stdexcept>

#include <graphloop/io/errors.hpp>

#include "common/text.hpp"

namespace graphloop::io {
namespace {

// An IEEE binary16 number. This library reads them, but cannot write them.
struct Half {
  std::uint16_t bits;

  explicit operator float() const {
    const int exponent = (bits >> 10) & 0x1F;
    const int fraction = bits & 0x3FF;
    float magnitude = std::ldexp(static_cast<float>(exponent == 0 ? 2 * fraction : 0x400 + fraction), exponent - 25);
    if (exponent == 0x1F) magnitude = fraction == 0 ? HUGE_VALF : NAN;
    return (bits & 0x8000) != 0 ? -magnitude : magnitude;
  }
  explicit operator double() const { return static_cast<float>(*this); }
};

// Calls `function` with a value of the C++ type that matches `type`.
template <class Function>
auto with_stored_type(SampleType type, Function function) {
  // clang-format off
  switch (type) {
    case SampleType::uint8: return function(std::uint8_t{});
    case SampleType::uint16: return function(std::uint16_t{});
    case SampleType::uint32: return function(std::uint32_t{});
    case SampleType::uint64: return function(std::uint64_t{});
    case SampleType::int8: return function(std::int8_t{});
    case SampleType::int16: return function(std::int16_t{});
    case SampleType::int32: return function(std::int32_t{});
    case SampleType::int64: return function(std::int64_t{});
    case SampleType::float16: return function(Half{});
    case SampleType::float32: return function(float{});
    case SampleType::float64: return function(double{});
  }
  // clang-format on
  throw std::invalid_argument("not a SampleType");
}

// NumPy's names for the types, in the order of SampleType.
constexpr std::array type_names{"uint8", "uint16", "uint32",  "uint64",  "int8",   "int16",
                                "int32", "int64",  "float16", "float32", "float64"};

template <class Stored>
Stored quantise(double value) {
  using Limits = std::numeric_limits<Stored>;
  if constexpr (std::is_integral_v<Stored>) {
    if (std::isnan(value)) return 0;
    if (value <= static_cast<double>(Limits::min())) return Limits::min();
    if (value >= static_cast<double>(Limits::max())) return Limits::max();
    return static_cast<Stored>(std::rint(value));
  } else if constexpr (std::is_floating_point_v<Stored>) {
    return static_cast<Stored>(value);
  } else {
    throw std::invalid_argument("float16 cannot be written");
  }
}

// The position of an element of a C-ordered array, as NumPy would index it: [1, 2].
std::string describe_index(std::size_t flat_index, const Shape& shape, std::size_t first) {
  std::string text = "]";
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    const auto extent = static_cast<std::size_t>(shape[axis]);
    text = concat(axis > 0 ? ", " : "", flat_index % extent + (axis > 0 ? 0 : first), text);
    flat_index /= extent;
  }
  return "[" + text;
}

}  // namespace

std::string_view name_of(SampleType type) { return type_names.at(static_cast<std::size_t>(type)); }

std::size_t size_of(SampleType type) {
  return with_stored_type(type, [](auto sample) { return sizeof sample; });
}

SampleKind kind_of(SampleType type) { return static_cast<SampleKind>(name_of(type).front()); }

std::optional<SampleType> find_sample_type(SampleKind kind, std::size_t size) {
  for (std::size_t index = 0; index < type_names.size(); ++index) {
    const auto type = static_cast<SampleType>(index);
    if (kind_of(type) == kind && size_of(type) == size) return type;
  }
  return {};
}

template <Precision Real>
void decode_samples(SampleType type, const char* bytes, std::span<Real> values) {
  with_stored_type(type, [&](auto sample) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      std::memcpy(&sample, bytes + i * sizeof sample, sizeof sample);
      values[i] = static_cast<Real>(sample);
    }
  });
}

template void decode_samples(SampleType, const char*, std::span<float>);
template void decode_samples(SampleType, const char*, std::span<double>);

void encode_samples(SampleType type, const Values& values, std::size_t first, std::span<char> bytes,
                    std::size_t stride) {
  const auto encode = [&](auto source) {
    with_stored_type(type, [&]<class Stored>(Stored sample) {
      for (std::size_t i = 0; i < bytes.size() / sizeof sample; ++i) {
        sample = quantise<Stored>(source[first + i * stride]);
        std::memcpy(&bytes[i * sizeof sample], &sample, sizeof sample);
      }
    });
  };
  std::visit(encode, values);
}

void require_finite(const Values& values, const Shape& shape, const std::string& path, std::int64_t first) {
  const auto check = [&]<class Real>(std::span<const Real> source) {
    for (std::size_t i = 0; i < source.size(); ++i) {
      if (std::isfinite(source[i])) continue;
      const std::string fault = std::isnan(source[i]) ? "NaN" : concat("infinite as a ", name_of(sample_type_of<Real>));
      throw InputError(
          path, concat("the value at ", describe_index(i, shape, static_cast<std::size_t>(first)), " is ", fault));
    }
  };
  std::visit(check, values);
}

void require_shape(const Values& values, const Shape& shape) {
  const std::size_t count = std::visit([](auto source) { return source.size(); }, values);
  double expected = 1;
  for (const std::int64_t extent : shape) expected *= extent < 0 ? NAN : static_cast<double>(extent);
  if (static_cast<double>(count) != expected) {
    throw std::invalid_argument(concat(count, " values do not fit the shape ", describe_shape(shape)));
  }
}

std::string describe_shape(const Shape& shape) {
  std::string text;
  for (const std::int64_t extent : shape) text += concat(text.empty() ? "" : ", ", extent);
  return concat("(", text, shape.size() == 1 ? ",)" : ")");
}

}  // namespace graphloop::io
