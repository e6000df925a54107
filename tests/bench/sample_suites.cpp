// Suites whose contenders behave in known ways, for the tests of the harness and of bench/compare.py.
#include <cstdlib>
#include <stdexcept>

#include <unistd.h>

#include "support/harness.hpp"

namespace graphloop::bench {
namespace {

/// Adds `amount` to a total that starts at zero, where the right answer is the problem's number.
Contender adding(int amount, int expected) {
  const auto total = std::make_shared<int>();
  const auto check = [=] {
    expect(*total == expected, "the total is " + std::to_string(*total));
    return Counters{{"steps", 4}};
  };
  // Google Benchmark repeats a run until it has filled its time, which takes long if a run is too quick.
  const auto add = [=] {
    *total += amount;
    usleep(1000);
  };
  return {{add}, check, [=] { *total = 0; }};
}

void describe_sound(const Suite& suite) {
  suite.add_case("sum", [] { return 2; }).add("right", [](int problem) { return adding(problem, problem); });
  suite.public_data("The large sum");
}

void describe_faulty(const Suite& suite) {
  const Case sum = suite.add_case("sum", [] { return 2; });
  sum.add("wrong", [](int problem) { return adding(3, problem); });
  sum.add("throwing", [](int) { return Contender{{[] { throw std::runtime_error("out of order"); }}}; });
  sum.add("right", [](int problem) { return adding(problem, problem); });
  suite.add_case("unmade", []() -> int { throw std::runtime_error("no such file"); }).add("right", [](int problem) {
    return adding(problem, problem);
  });
}

void describe_dying(const Suite& suite) {
  suite.add_case("sum", [] { return 2; }).add("exiting", [](int) -> Contender { std::_Exit(9); });
}

const Suite sound("sound", describe_sound, Suite::Needs::nothing);
const Suite faulty("faulty", describe_faulty, Suite::Needs::nothing);
const Suite dying("dying", describe_dying, Suite::Needs::nothing);
const Suite on_gpu("on_gpu", describe_sound);

}  // namespace
}  // namespace graphloop::bench
