// What a stencil finds past the edge of its grid.
#pragma once

#include <array>

namespace graphloop {

enum class Boundary {
  zero,      ///< Every cell outside is zero.
  fixed,     ///< Every cell outside has one given value.
  reflect,   ///< The cells outside mirror those inside, the nearest first, so nothing flows across the edge.
  periodic,  ///< The grid wraps round.
  keep,      ///< The outermost cells keep their values, in as many layers as the stencil's radius.
};

/// The boundaries at the two ends of one dimension: `low` at index zero, and `high` at the last index.
struct BoundaryPair {
  constexpr BoundaryPair(Boundary both) : low(both), high(both) {}
  constexpr BoundaryPair(Boundary at_first, Boundary at_last) : low(at_first), high(at_last) {}

  Boundary low;
  Boundary high;
};

/// One Boundary for every edge; or for each dimension, slowest first, one Boundary or a pair of them.
class Boundaries {
 public:
  constexpr Boundaries(Boundary all) : each_{all, all, all} {}
  constexpr Boundaries(BoundaryPair y, BoundaryPair x) : each_{Boundary::zero, y, x}, rank_(2) {}
  constexpr Boundaries(BoundaryPair z, BoundaryPair y, BoundaryPair x) : each_{z, y, x}, rank_(3) {}

  /// Whether these boundaries suit a grid of `rank` dimensions. A single Boundary suits any rank.
  constexpr bool suit(int rank) const { return rank_ == 0 || rank_ == rank; }
  /// The sides of z, y and x. x is the last and fastest dimension, and y is the one before it.
  constexpr const std::array<BoundaryPair, 3>& sides() const { return each_; }
  /// Each returns the boundary at the low side of one dimension.
  constexpr Boundary z() const { return each_[0].low; }
  constexpr Boundary y() const { return each_[1].low; }
  constexpr Boundary x() const { return each_[2].low; }

 private:
  std::array<BoundaryPair, 3> each_;
  int rank_ = 0;
};

}  // namespace graphloop
