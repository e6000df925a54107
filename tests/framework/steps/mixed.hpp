// An update that reads both its arrays, so that its result shows if either held the wrong contents.
#pragma once

#include <cstddef>
#include <vector>

#include <graphloop/types.hpp>

namespace graphloop::testing {

GRAPHLOOP_FUNCTION inline int mixed(int from, int to) { return (3 * from + to + 1) % 1009; }

/// The reference for every step and kernel that mixes.
inline void mix(const std::vector<int>& from, std::vector<int>& to) {
  for (std::size_t i = 0; i < to.size(); ++i) to[i] = mixed(from[i], to[i]);
}

}  // namespace graphloop::testing
