// The grids that a stencil can advance, other than a lone DoubleBuffer: several fields, or two time levels of one.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <tuple>

#include <graphloop/double_buffer.hpp>

namespace graphloop {

template <class T, int Rank, int Count>
struct Fields {
  std::array<DoubleBuffer<T, Rank>, static_cast<std::size_t>(Count)> buffers;
};

/// Two to four fields of one shape, which advance together. The update takes a parameter for each, and returns a
/// `cuda::std::array` of their new values.
template <class T, int Rank, std::same_as<DoubleBuffer<T, Rank>>... Others>
Fields<T, Rank, 1 + sizeof...(Others)> fields(const DoubleBuffer<T, Rank>& first, const Others&... others) {
  static_assert(sizeof...(Others) >= 1 && sizeof...(Others) <= 3, "graphloop: fields() takes 2 to 4 DoubleBuffers");
  return {{first, others...}};
}

template <class T, int Rank>
struct TimeLevels {
  Array<T, Rank> now;
  Array<T, Rank> before;
};

/// A field and its values one step earlier, in two Arrays of one shape and pitch. The update takes a stencil of `now`
/// and the cell's value in `before`, and returns its next value. Afterwards the Arrays hold the last two levels.
template <class T, int Rank>
TimeLevels<T, Rank> time_levels(const Array<T, Rank>& now, const Array<T, Rank>& before) {
  return {now, before};
}

namespace detail {

/// Each overload returns the arrays that hold a grid's fields between passes.
template <class T, int Rank>
std::array<Array<T, Rank>, 1> arrays_of(const DoubleBuffer<T, Rank>& u) {
  return {u.current()};
}

template <class T, int Rank, int Count>
auto arrays_of(const Fields<T, Rank, Count>& system) {
  return std::apply([](const auto&... u) { return std::array{u.current()...}; }, system.buffers);
}

template <class T, int Rank>
std::array<Array<T, Rank>, 2> arrays_of(const TimeLevels<T, Rank>& levels) {
  return {levels.now, levels.before};
}

/// Each overload returns the arrays that a pass writes. Time levels need new ones, unless they are updated `in_place`.
template <class T, int Rank>
std::array<Array<T, Rank>, 1> targets_of(const DoubleBuffer<T, Rank>& u, bool /*in_place*/) {
  return {u.next()};
}

template <class T, int Rank, int Count>
auto targets_of(const Fields<T, Rank, Count>& system, bool /*in_place*/) {
  return std::apply([](const auto&... u) { return std::array{u.next()...}; }, system.buffers);
}

template <class T, int Rank>
std::array<Array<T, Rank>, 2> targets_of(const TimeLevels<T, Rank>& levels, bool in_place) {
  if (in_place) return {levels.before, levels.before};
  return {Array<T, Rank>::like(levels.now), Array<T, Rank>::like(levels.before)};
}

template <class Grid>
inline constexpr bool is_time_levels = false;
template <class T, int Rank>
inline constexpr bool is_time_levels<TimeLevels<T, Rank>> = true;

}  // namespace detail

/// A DoubleBuffer, or what fields() or time_levels() returns.
template <class Grid>
concept StencilGrid = requires(const Grid& grid) { detail::arrays_of(grid); };

}  // namespace graphloop
