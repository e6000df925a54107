// The plain pass splits a grid into an interior, which it takes in strips, and the shell around it. The interior's
// stencils meet no boundary, except in x where rows are whole strips and no edge is kept.
//
// The shell's cells are numbered in one list, so that they fill a GPU whatever the grid's shape. First come those whose
// z is outside the interior, then the rest whose y is, and then the rest. A thin grid is all shell.
#pragma once

#include <cstdint>

#include <graphloop/kernels/neighbourhood.hpp>

namespace graphloop::detail {

/// Divides by multiplying, since a GPU takes about a hundred instructions to divide 64 bits.
struct Divisor {
  explicit Divisor(int divisor = 1)
      : value(divisor > 0 ? static_cast<unsigned>(divisor) : 1), reciprocal(UINT64_MAX / value) {}

#ifdef __CUDACC__
  /// Divides `number`, and returns the remainder.
  __device__ __forceinline__ int divide(std::uint64_t& number) const {
    const std::uint64_t estimate = __umul64hi(number, reciprocal);
    const unsigned rest = static_cast<unsigned>(number) - static_cast<unsigned>(estimate) * value;
    number = estimate + (rest >= value);
    return static_cast<int>(rest >= value ? rest - value : rest);
  }
#endif

  unsigned value;
  std::uint64_t reciprocal;
};

/// The interior runs from `begin` up to `end`.
struct ShellAxis {
  ShellAxis() = default;
  ShellAxis(int extent, int first, int last)
      : begin(first), end(last), inner(end - begin), outer(extent - (end - begin)), whole(extent) {}

#ifdef __CUDACC__
  /// Takes this axis's index off a cell's number. It is one of the interior's if `part` is positive, one of the others
  /// if that is zero, and any index if it is negative.
  __device__ __forceinline__ int take(std::uint64_t& number, int part) const {
    const int place = Divisor(part > 0 ? inner : part == 0 ? outer : whole).divide(number);
    return part > 0 ? begin + place : part == 0 && place >= begin ? place + (end - begin) : place;
  }
#endif

  GRAPHLOOP_FUNCTION bool is_inner(int index) const { return index >= begin && index < end; }

  int begin = 0;
  int end = 0;
  Divisor inner;
  Divisor outer;
  Divisor whole;
};

struct Shell {
#ifdef __CUDACC__
  template <int Rank>
  __device__ __forceinline__ GridCell cell(std::uint64_t number) const {
    const int part = number >= first_by_x ? 2 : Rank == 2 || number >= first_by_y ? 1 : 0;
    number -= part == 2 ? first_by_x : part == 1 ? first_by_y : 0;
    const int column = x.take(number, part - 2);
    const int row = y.take(number, part - 1);
    const int plane = Rank == 3 ? z.take(number, part) : 0;
    return {static_cast<int>(number), plane, row, column};
  }
#endif

  ShellAxis z;
  ShellAxis y;
  ShellAxis x;
  /// Where the second and third parts of the list begin, and where it ends.
  std::uint64_t first_by_y = 0;
  std::uint64_t first_by_x = 0;
  std::uint64_t cells = 0;
  unsigned tiles = 0;  ///< How many of a pass's tiles are stretches of the list. They come first.
};

}  // namespace graphloop::detail
