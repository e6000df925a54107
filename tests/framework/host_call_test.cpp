// Calls from the host in a loop's body, which run once and look as if they ran in each iteration.
#include <optional>

#include "framework/fixture.hpp"
#include "framework/steps/small_steps.hpp"

namespace graphloop::testing {
namespace {

using HostCalls = FrameworkTest;

TEST_P(HostCalls, AreRefusedOnDataThatTheLoopChanges) {
  const auto counter = scalar(0, "counter");
  const auto cells = array(Ints(4), "cells");
  Program other(context(), [&](Sequence& steps) { steps.copy(cells, array(Ints(4))); });
  const auto refuses_call = [&](const std::function<void()>& call, Phrases phrases) {
    const auto body = [&](Sequence& steps) {
      steps.when("sometimes", counter > 0, [&](Sequence&) { call(); });
      steps.repeat("inner", 2, [&](Sequence& inner) { increment(inner, counter); });
      steps.fill(cells, 1);
    };
    return refuses([&](Sequence& steps) { steps.repeat("time", 3, body); }, phrases);
  };
  EXPECT_TRUE(refuses_call([&] { counter.set(0); }, {"\"time\"", "\"counter\"", "set()", "happens once"}));
  EXPECT_TRUE(refuses_call([&] { counter.to_host(); }, {"\"counter\"", "to_host()"}));
  EXPECT_TRUE(refuses_call([&] { cells.assign(Ints(4)); }, {"\"cells\"", "assign()"}));
  EXPECT_TRUE(refuses_call([&] { cells.reshape({2, 2}).fill(0); }, {"\"cells\"", "fill()"}));
  EXPECT_TRUE(refuses_call([&] { other.run(); }, {"\"cells\"", "solve() or a Program"}));
}

TEST_P(HostCalls, AreAllowedBeforeTheLoopAndOnItsConstantsAndItsOwnData) {
  const auto total = scalar(Index{0}), amount = scalar(Index{0});
  std::optional<Scalar<int>> own;
  run([&](Sequence& steps) {
    total.set(100);
    steps.repeat("time", 3, [&](Sequence& body) {
      amount.set(2);
      add(body, total, amount);
      own.emplace(context()).set(7);
      increment(body, *own);
    });
  });
  EXPECT_EQ(total.to_host(), 106);
  EXPECT_EQ(own.value_or(scalar(0)).to_host(), 10);
}

GRAPHLOOP_TEST_ON_ALL_BACKENDS(HostCalls);

}  // namespace
}  // namespace graphloop::testing
