// Reductions: where a result goes (`sum_into(total)`), and the accumulator that a step adds to (`Sum<float>&`).
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#include <cuda/std/limits>
#include <cuda/std/utility>

#include <graphloop/array.hpp>
#include <graphloop/detail/control/partials.hpp>
#include <graphloop/scalar.hpp>

namespace graphloop {
namespace detail {

template <class T>
concept Reducible = Testable<T> && std::is_arithmetic_v<T> && !std::is_const_v<T>;

/// Whether converting a `From` to the integer type T can change its value.
template <class From, class T>
concept NarrowsTo =
    std::is_arithmetic_v<From> && std::integral<T> && !std::same_as<T, bool> && !requires(From value) { T{value}; };

/// Whether the integer type T holds this value exactly.
template <std::integral T, class From>
GRAPHLOOP_FUNCTION bool holds_exactly(From value) {
  if constexpr (std::is_floating_point_v<From>) {
    using Limits = cuda::std::numeric_limits<T>;
    // T's maximum plus one is a power of two, which any real type holds exactly. Half of it also fits in T.
    constexpr T half_of_end = Limits::max() / 2 + 1;
    const bool in_range = value >= static_cast<From>(Limits::lowest()) && value < 2 * static_cast<From>(half_of_end);
    return in_range && static_cast<From>(static_cast<T>(value)) == value;
  } else {
    return cuda::std::in_range<T>(+value);
  }
}

/// One thread's share of a sum, or of a sum of squares. Reals add up in double, where a float's square always fits.
template <Reducible T, Reduction Kind>
class Total {
  static_assert(!std::same_as<T, bool>,
                "graphloop: count into a Scalar<int>; for 'any' use max_into, for 'all' min_into");
  using Wide = std::conditional_t<std::is_floating_point_v<T>, double, std::common_type_t<T, std::int64_t>>;

 public:
  using value_type = T;
  static constexpr Reduction reduction = Kind;

  GRAPHLOOP_FUNCTION void add(Wide value) { total_ += Kind == Reduction::norm ? value * value : value; }
  /// Adds a real to an integer sum. A value that is not a whole number in range is noted as lost instead.
  template <std::floating_point Real>
    requires std::integral<T>
  GRAPHLOOP_FUNCTION void add(Real value) {
    if (holds_exactly<Wide>(value)) return add(static_cast<Wide>(value));
    lost_value_ = true;
  }

  GRAPHLOOP_FUNCTION Word partial() const { return to_word(total_); }
  GRAPHLOOP_FUNCTION bool lost_value() const { return std::integral<T> && lost_value_; }

 private:
  Wide total_ = 0;
  bool lost_value_ = false;
};

/// One thread's share of a maximum or a minimum.
template <Reducible T, Reduction Kind>
class Extreme {
  using Limits = std::numeric_limits<T>;
  static constexpr bool is_max = Kind == Reduction::max;
  static constexpr T highest = Limits::has_infinity ? Limits::infinity() : Limits::max();
  static constexpr T lowest = Limits::has_infinity ? static_cast<T>(-1.0 * highest) : Limits::lowest();

 public:
  using value_type = T;
  static constexpr Reduction reduction = Kind;

  GRAPHLOOP_FUNCTION void add(T value) {
    empty_ = false;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    if constexpr (std::same_as<T, float>) {
      if constexpr (is_max) asm("max.NaN.f32 %0, %0, %1;" : "+f"(best_) : "f"(value));
      if constexpr (!is_max) asm("min.NaN.f32 %0, %0, %1;" : "+f"(best_) : "f"(value));
      return;
    }
#endif
    if ((is_max ? value > best_ : value < best_) || value != value) best_ = value;  // NOLINT(misc-redundant-expression)
  }

  /// Adds a value of a wider type to an integer result. A value that T cannot hold is noted as lost instead, unless it
  /// is the infinity that changes nothing.
  template <NarrowsTo<T> From>
  GRAPHLOOP_FUNCTION void add(From value) {
    if (holds_exactly<T>(value)) return add(static_cast<T>(value));
    lost_value_ |= static_cast<double>(value) != (is_max ? -HUGE_VAL : HUGE_VAL);
  }

  GRAPHLOOP_FUNCTION bool lost_value() const { return std::integral<T> && lost_value_; }

  GRAPHLOOP_FUNCTION Word partial() const {
    if constexpr (std::is_floating_point_v<T>) {
      return empty_ ? identity_of(Combine::largest) : ordered_key(is_max ? best_ : -best_);
    } else {
      return (is_max ? to_word(best_) : ~to_word(best_)) ^ sign_flip(value_type_for<T>);
    }
  }

 private:
  T best_ = is_max ? lowest : highest;
  bool empty_ = true;
  bool lost_value_ = false;
};

template <class Accumulator>
inline constexpr Combine combine_for =
    combine_of(Accumulator::reduction, value_type_of<typename Accumulator::value_type>());

/// An accumulator's destination: a Scalar, or an Array with one result for each row of the range.
template <class Accumulator, class Target>
struct Into {
  using accumulator_type = Accumulator;
  Target target;
};

template <class Target>
concept ReductionTarget =
    Reducible<typename Target::value_type> && (std::same_as<Target, Scalar<typename Target::value_type>> ||
                                               std::same_as<Target, Array<typename Target::value_type>>);

}  // namespace detail

/// What a step receives, by reference, for a `sum_into` argument and its kin. Call `add(value)` any number of times.
/// Results are the same from run to run, and one NaN makes any of them NaN. With nothing added, a sum or a norm is
/// zero, a maximum is the type's lowest finite value and a minimum its highest. The run throws StepError if
/// an integer result is given a fraction or a NaN, or an integer maximum or minimum a value outside its type.
template <class T>
using Sum = detail::Total<T, detail::Reduction::sum>;
template <std::floating_point T>
using Norm = detail::Total<T, detail::Reduction::norm>;
template <class T>
using Max = detail::Extreme<T, detail::Reduction::max>;
template <class T>
using Min = detail::Extreme<T, detail::Reduction::min>;

template <detail::ReductionTarget Target>
detail::Into<Sum<typename Target::value_type>, Target> sum_into(const Target& target) {
  return {target};
}

/// Reduces into the Euclidean norm: the square root of the sum of the values' squares.
template <detail::ReductionTarget Target>
detail::Into<Norm<typename Target::value_type>, Target> norm_into(const Target& target) {
  return {target};
}

template <detail::ReductionTarget Target>
detail::Into<Max<typename Target::value_type>, Target> max_into(const Target& target) {
  return {target};
}

template <detail::ReductionTarget Target>
detail::Into<Min<typename Target::value_type>, Target> min_into(const Target& target) {
  return {target};
}

}  // namespace graphloop
