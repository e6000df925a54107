// Where each buffer's contents are, after swaps that moved no data.
#pragma once

#include <compare>
#include <utility>
#include <vector>

#include "plan/tree.hpp"

namespace graphloop::detail {

/// Maps the buffer that a step names to the buffer whose memory holds its contents. Starts as the identity.
class Permutation {
 public:
  BufferId operator[](BufferId buffer) const;

  void swap(BufferId first, BufferId second);
  /// Returns the result of making this permutation's swaps, and then those of `later`.
  Permutation then(const Permutation& later) const& { return Permutation(*this).then(later); }
  Permutation then(const Permutation& later) &&;
  Permutation repeated(Index times) const;
  /// Returns how many repetitions give the identity, or limit + 1 if that is more than `limit`.
  int order(int limit) const;
  /// The pairs of memory whose contents must be exchanged, in order, to get from this arrangement to `target`.
  std::vector<std::pair<BufferId, BufferId>> exchanges_to(const Permutation& target) const;

  /// Returns the rings of buffers that have moved. Each buffer's contents are in the memory of the next in its ring.
  std::vector<std::vector<BufferId>> rings() const;

  friend bool operator==(const Permutation&, const Permutation&) = default;

 private:
  void set(BufferId buffer, BufferId memory);
  BufferId held_in(BufferId memory) const;

  struct Move {
    BufferId buffer;
    BufferId memory;

    friend auto operator<=>(const Move&, const Move&) = default;
  };

  // The buffers that have moved, sorted by id. A vector is cheap to copy, which the planner does at every loop.
  std::vector<Move> moved_;
};

}  // namespace graphloop::detail
