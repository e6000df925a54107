// Checks that the tests of the kernels, the solvers and MPI share.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include <graphloop/error.hpp>

namespace graphloop::testing {

/// Infinite if the sizes differ or a difference is NaN.
inline double largest_difference(const std::vector<double>& first, const std::vector<double>& second) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (first.size() != second.size()) return infinity;
  double largest = 0;
  for (std::size_t index = 0; index < first.size(); ++index) {
    const double difference = std::abs(first[index] - second[index]);
    largest = std::isnan(difference) ? infinity : std::max(largest, difference);
  }
  return largest;
}

/// Matches a callable that throws UsageError with these words in its message.
inline auto is_refused(const std::string& words) {
  return ::testing::ThrowsMessage<UsageError>(::testing::HasSubstr(words));
}

}  // namespace graphloop::testing
