// Tests on Scalars that the device evaluates: `change < tolerance`, `!(a == 0) && b > 1`.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include <graphloop/detail/control/control.hpp>
#include <graphloop/scalar.hpp>

namespace graphloop {
namespace detail {

template <class T>
concept Number = std::is_arithmetic_v<T> || std::is_enum_v<T>;

/// Whether an unsigned constant, such as SIZE_MAX, is too large for an Index.
template <Number T>
constexpr bool exceeds_index(T number) {
  if constexpr (std::is_enum_v<T>) {
    return exceeds_index(static_cast<std::underlying_type_t<T>>(number));
  } else if constexpr (std::is_unsigned_v<T> && sizeof(T) >= sizeof(Index)) {
    return number > T{INT64_MAX};
  } else {
    return false;
  }
}

/// Converts to an Index. A number that is too large becomes INT64_MAX, which no count or position ever reaches.
template <std::integral T>
constexpr Index saturated(T number) {
  return exceeds_index(number) ? INT64_MAX : static_cast<Index>(number);
}

/// A Scalar or a constant.
struct Value {
  template <class T>
  Value(const Scalar<T>& scalar) : buffer(Access::buffer(scalar)), type(value_type_of<T>()) {
    static_assert(Testable<T>,
                  "graphloop: only Scalars of bool, 32- or 64-bit integers, float or double can be tested");
  }
  template <Number T>
  Value(T number)
      : constant(to_word(number)),
        type(std::is_floating_point_v<T> ? ValueType::float64
             : exceeds_index(number)     ? ValueType::uint64
                                         : ValueType::int64) {}

  BufferPointer buffer;
  Word constant = 0;
  ValueType type;
};

/// One entry of a condition in postfix order: a comparison, or the `both` or `either` of the two results before it.
struct Term {
  Opcode code = Opcode::compare;
  Relation relation = 0;
  Value left = 0;
  Value right = 0;
};

template <class T>
inline constexpr bool is_scalar = false;
template <class T>
inline constexpr bool is_scalar<Scalar<T>> = true;

template <class Left, class Right>
concept Comparable = (is_scalar<Left> && (is_scalar<Right> || Number<Right>)) || (Number<Left> && is_scalar<Right>);

}  // namespace detail

/// Up to 8 comparisons joined by `&&`, `||` and `!`, all of which are evaluated. Integers are compared exactly with
/// integers, and everything else as doubles. A Scalar<bool> is a condition by itself.
class Condition {
 public:
  template <class Bool>
    requires std::same_as<const Bool, const bool>
  Condition(const Scalar<Bool>& flag) : Condition(flag, detail::relation::not_equal, 0) {}

  friend Condition operator!(Condition condition);
  friend Condition operator&&(Condition left, const Condition& right);
  friend Condition operator||(Condition left, const Condition& right);

 private:
  friend detail::Access;
  friend class Sequence;

  Condition(detail::Value left, detail::Relation relation, detail::Value right);

  Condition& join(detail::Opcode code, const Condition& right);

  std::vector<detail::Term> terms_;
};

Condition operator!(Condition condition);
Condition operator&&(Condition left, const Condition& right);
Condition operator||(Condition left, const Condition& right);

template <class Left, class Right>
  requires detail::Comparable<Left, Right>
Condition operator<(const Left& left, const Right& right) {
  return detail::Access::make<Condition>(left, detail::relation::less, right);
}

template <class Left, class Right>
  requires detail::Comparable<Left, Right>
Condition operator<=(const Left& left, const Right& right) {
  return detail::Access::make<Condition>(left, detail::relation::less_equal, right);
}

template <class Left, class Right>
  requires detail::Comparable<Left, Right>
Condition operator>(const Left& left, const Right& right) {
  return detail::Access::make<Condition>(left, detail::relation::greater, right);
}

template <class Left, class Right>
  requires detail::Comparable<Left, Right>
Condition operator>=(const Left& left, const Right& right) {
  return detail::Access::make<Condition>(left, detail::relation::greater_equal, right);
}

template <class Left, class Right>
  requires detail::Comparable<Left, Right>
Condition operator==(const Left& left, const Right& right) {
  return detail::Access::make<Condition>(left, detail::relation::equal, right);
}

template <class Left, class Right>
  requires detail::Comparable<Left, Right>
Condition operator!=(const Left& left, const Right& right) {
  return detail::Access::make<Condition>(left, detail::relation::not_equal, right);
}

}  // namespace graphloop
