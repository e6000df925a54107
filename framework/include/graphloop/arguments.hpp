// Marks for a step's arguments, for when passing an Array or a Scalar as it is does not say enough.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include <graphloop/array.hpp>
#include <graphloop/count.hpp>
#include <graphloop/detail/binding/signature.hpp>
#include <graphloop/scalar.hpp>

namespace graphloop {
namespace detail {

template <class T>
struct Out {
  Scalar<T> scalar;
};

template <class T, int Rank>
struct InPlace {
  Array<T, Rank> array;
};

template <class T, int Rank>
struct WriteOnly {
  Array<T, Rank> array;
};

template <class T, int Rank>
struct Row {
  Array<T, Rank> array;
  Position index;
};

template <class T, int Rank>
struct RowRange {
  Array<T, Rank> array;
  Position first;
  Index count;
};

struct Pitch {
  std::size_t bytes;
  std::size_t unit;
};

template <class Function, class... Arguments>
struct Assembled {
  Function function;
  Pack<Arguments...> parts;
};

template <class Struct, class... Arguments>
struct Group {
  Pack<Arguments...> parts;
};

struct GuardRequest {};

}  // namespace detail

/// Marks a Scalar that the step writes. A portable or host step takes it as `T&`, a `launch` or `capture` as `T*`.
template <class T>
detail::Out<T> out(const Scalar<T>& scalar) {
  static_assert(!std::is_const_v<T>, "graphloop: out() needs a Scalar that can be written");
  return {scalar};
}

/// Lets a step that writes an array also take it as `const T*`, for kernels such as `add(a, b, result)` that are safe
/// in place.
template <class T, int Rank>
detail::InPlace<T, Rank> in_place(const Array<T, Rank>& array) {
  static_assert(!std::is_const_v<T>, "graphloop: in_place() needs an Array that can be written");
  return {array};
}

/// Promises that a host step writes every element of an array and reads none, so the array is not copied to the host.
/// In the checked mode the step finds every bit of it set, which is NaN in a real number.
template <class T, int Rank>
  requires(!std::is_const_v<T>)
detail::WriteOnly<T, Rank> write_only(const Array<T, Rank>& array) {
  return {array};
}

/// One index of the first dimension, chosen when the step runs. A portable or host step takes it as a View of one rank
/// less. An index out of range makes the run throw StepError. Two rows of one array count as the same array, so take
/// both as writable views if either is.
template <class T, int Rank>
  requires(Rank > 1)
detail::Row<T, Rank> row(const Array<T, Rank>& array, Position index) {
  return {array, std::move(index)};
}

/// For Sequence::copy: `count` indices of the first dimension, from `first` on. If they are not all in the array when
/// the step runs, the run throws StepError.
template <class T, int Rank>
detail::RowRange<T, Rank> row_range(const Array<T, Rank>& array, Position first, Index count) {
  return {array, std::move(first), count};
}

/// An array's pitch in elements, or in bytes. A step that takes a pitched array as a bare pointer must also take one.
template <class T, int Rank>
detail::Pitch pitch_of(const Array<T, Rank>& array) {
  return {detail::Access::buffer(array)->layout().pitch_bytes(), sizeof(T)};
}

template <class T, int Rank>
detail::Pitch pitch_bytes_of(const Array<T, Rank>& array) {
  return {detail::Access::buffer(array)->layout().pitch_bytes(), 1};
}

/// An argument made by calling `function` on the host, with `arguments` bound as for a `capture` step. This is how a
/// struct of pointers follows swaps. The function must depend on its arguments alone: it is called for each binding.
template <class Function, class... Arguments>
detail::Assembled<Function, Arguments...> assemble(Function function, Arguments... arguments) {
  return {std::move(function), {{std::move(arguments)}...}};
}

/// Passes up to 8 arguments to a portable or host step as one struct, which has a member for each in the same order.
/// Each member follows the rules for a parameter, so it may be a View, a Scalar's value, a `Sum<T>&` or another group.
template <class Struct, class... Arguments>
detail::Group<Struct, Arguments...> group(const Arguments&... arguments) {
  return {{{arguments}...}};
}

/// Lets your own kernel be unrolled with an exact stop. Pass `graphloop::guard` to `launch` or `capture`, and begin
/// every kernel of that step with `if (guard.skip()) return;`.
class Guard {
 public:
  /// Makes a guard that never skips, for launching the same kernel yourself.
  Guard() = default;

  /// Whether the kernel must do nothing. Every thread of a launch gets the same answer.
  GRAPHLOOP_FUNCTION bool skip() const { return halt_ != nullptr && *halt_ != 0; }

 private:
  friend detail::Access;

  explicit Guard(const detail::Word* halt) : halt_(halt) {}

  const detail::Word* halt_ = nullptr;
};

/// The argument that a Guard parameter takes.
inline constexpr detail::GuardRequest guard;

}  // namespace graphloop
