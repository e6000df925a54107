// The partial results of a reduction: how they are encoded, combined and turned into the final value.
#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>

#include <graphloop/detail/control/control.hpp>

namespace graphloop::detail {

/// Every reduction of every type comes down to one of these, so the code that finishes reductions needs no templates.
enum class Combine : std::uint8_t { add_real, add_integer, largest };

GRAPHLOOP_FUNCTION constexpr Combine combine_of(Reduction reduction, ValueType type) {
  if (reduction == Reduction::max || reduction == Reduction::min) return Combine::largest;
  return is_real(type) ? Combine::add_real : Combine::add_integer;
}

GRAPHLOOP_FUNCTION constexpr Word identity_of(Combine how) { return how == Combine::largest ? INT64_MIN : 0; }

GRAPHLOOP_FUNCTION inline Word combine(Combine how, Word a, Word b) {
  if (how == Combine::add_real) return to_word(real_of(a) + real_of(b));
  if (how == Combine::add_integer)
    return static_cast<Word>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
  return a > b ? a : b;
}

/// Turns a double's bits into an integer with the same order, and back.
GRAPHLOOP_FUNCTION constexpr Word flip_if_negative(Word bits) { return bits < 0 ? bits ^ INT64_MAX : bits; }

/// The bits to flip so that integers of this type keep their order as Words.
GRAPHLOOP_FUNCTION constexpr Word sign_flip(ValueType type) { return type == ValueType::uint64 ? INT64_MIN : 0; }

/// The key for Combine::largest. NaN gets the largest key of all, so it survives any maximum or minimum.
GRAPHLOOP_FUNCTION inline Word ordered_key(double value) {
  return value == value ? flip_if_negative(to_word(value)) : INT64_MAX;  // NOLINT(misc-redundant-expression)
}

/// The value of a Scalar of `type`, given the combination of all partial results.
GRAPHLOOP_FUNCTION inline Word finish_reduction(Combine how, Reduction reduction, ValueType type, Word combined) {
  const bool negate = reduction == Reduction::min;
  if (how == Combine::add_integer) {
    if (type == ValueType::int32) return static_cast<std::int32_t>(combined);
    return type == ValueType::uint32 ? static_cast<std::uint32_t>(combined) : combined;
  }
  if (how == Combine::add_real) {
    const double value = reduction == Reduction::norm ? sqrt(real_of(combined)) : real_of(combined);
    return to_word(type == ValueType::float32 ? static_cast<float>(value) : value);
  }
  const Word lowest = to_word(type == ValueType::float32 ? -FLT_MAX : -DBL_MAX);
  const Word real = (combined == INT64_MIN ? lowest : flip_if_negative(combined)) ^ (negate ? INT64_MIN : 0);
  return is_real(type) ? real : combined ^ (negate ? -1 : 0) ^ sign_flip(type);
}

GRAPHLOOP_FUNCTION inline Word finish_reduction(Reduction reduction, ValueType type, Word combined) {
  return finish_reduction(combine_of(reduction, type), reduction, type, combined);
}

}  // namespace graphloop::detail
