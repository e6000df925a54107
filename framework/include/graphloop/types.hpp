// The vocabulary that every other header uses: indices, shapes and the mark for portable functions.
#pragma once

// Unlike #error, a missing file ends the compilation, so this message is the only one.
#if __cplusplus < 202002L
#include <graphloop needs C++20. Compile this file with -std=c++20, or call graphloop from one that is: docs/embedding.md>
#endif

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>

/// Marks a lambda or a call operator that runs on both the GPU and the CPU.
#ifdef __CUDACC__
#define GRAPHLOOP_FUNCTION __host__ __device__
#else
#define GRAPHLOOP_FUNCTION
#endif

namespace graphloop {

/// Sizes, positions and iteration counts.
using Index = std::int64_t;

/// The most dimensions that an Array can have.
inline constexpr int max_rank = 4;

/// The extents of an array, slowest dimension first: `{rows, columns}`.
template <int Rank>
class Shape {
  static_assert(Rank >= 1 && Rank <= max_rank, "graphloop: a shape has 1 to 4 dimensions");

 public:
  template <std::integral... Extents>
    requires(sizeof...(Extents) == Rank)
  constexpr Shape(Extents... extents) : extents_{static_cast<Index>(extents)...} {}
  constexpr Shape(const std::array<Index, Rank>& extents) : extents_(extents) {}

  constexpr Index operator[](int dimension) const { return extents_[static_cast<std::size_t>(dimension)]; }
  constexpr const std::array<Index, Rank>& extents() const { return extents_; }

  friend constexpr bool operator==(const Shape&, const Shape&) = default;

 private:
  std::array<Index, Rank> extents_;
};

/// The extents as messages give them, such as "2 x 180 x 128".
template <int Rank>
std::string to_string(const Shape<Rank>& shape) {
  std::string text;
  for (const Index extent : shape.extents()) text.append(text.empty() ? "" : " x ").append(std::to_string(extent));
  return text;
}

}  // namespace graphloop
