// What every test of the framework starts from: a back end, and short ways to make data and to run or refuse a program.
#pragma once

#include <cstddef>
#include <limits>
#include <numeric>
#include <string>
#include <vector>

#include <graphloop/graphloop.hpp>

#include "support/backend_test.hpp"
#include "support/throws.hpp"

namespace graphloop::testing {

using Ints = std::vector<int>;
using Doubles = std::vector<double>;

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// first, first + 1, and so on.
template <class T = int>
std::vector<T> counting(Index count, T first = 0) {
  std::vector<T> values(static_cast<std::size_t>(count));
  std::iota(values.begin(), values.end(), first);
  return values;
}

inline void do_nothing(Sequence& /*steps*/) {}

class FrameworkTest : public BackendTest {
 protected:
  template <class T>
  Scalar<T> scalar(T value, const std::string& name = {}) {
    Scalar<T> result(context(), value);
    result.set_name(name);
    return result;
  }

  template <class T>
  Array<T> array(const std::vector<T>& values, const std::string& name = {}) {
    Array<T> result(context(), values.size(), values);
    result.set_name(name);
    return result;
  }

  Report run(const Sequence::Body& describe) { return Program(context(), describe).run(); }

  /// Whether building the program throws a UsageError with these phrases.
  ::testing::AssertionResult refuses(const Sequence::Body& describe, Phrases phrases) {
    return throws<UsageError>([&] { const Program program(context(), describe); }, phrases);
  }
};

}  // namespace graphloop::testing
