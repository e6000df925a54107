// Pointing a built program at other memory.
#include "framework/fixture.hpp"
#include "framework/steps/small_steps.hpp"

namespace graphloop::testing {
namespace {

class Rebind : public FrameworkTest {};
GRAPHLOOP_TEST_ON_ALL_BACKENDS(Rebind);

TEST_P(Rebind, EachFrameGetsItsOwnResultBehindLaunchesInFlight) {
  constexpr int iterations = 201;
  std::vector<DoubleBuffer<int>> frames;
  for (const int first : counting(5)) frames.emplace_back(array(counting(40, first)), array(Ints(40, first)));
  const auto u = DoubleBuffer<int>::wrap(context(), frames[0].current().data(), frames[0].next().data(), 40);
  Program program(context(), [&](Sequence& steps) {
    steps.repeat("loop", iterations, [&](Sequence& body) {
      mix(body, u.current(), u.next());
      body.swap(u);
    });
  });
  for (const auto& frame : frames) {
    program.rebind({{u.current(), frame.current().data()}, {u.next(), frame.next().data()}});
    program.launch();
  }
  EXPECT_EQ(program.wait().loop("loop").entries, 5);
  for (const int first : counting(5)) {
    Ints a = counting(40, first);
    Ints b(40, first);
    for (int i = 0; i < iterations; ++i) {
      mix(a, b);
      a.swap(b);
    }
    EXPECT_EQ(frames[static_cast<std::size_t>(first)].to_host(), a) << first;
  }
}

TEST_P(Rebind, CountsConditionsHandlesAndOtherProgramsFollow) {
  const auto memory = array(Ints{0, 10, 5, 12});
  const auto counter = Scalar<int>::wrap(context(), memory.data());
  const auto cap = Scalar<const int>::wrap(context(), memory.data() + 2);
  Program program(context(), [&](Sequence& steps) {
    steps.loop_until("loop", counter == 19, {.max_iterations = cap}, [&](Sequence& body) { increment(body, counter); });
  });
  Program other(context(), [&](Sequence& steps) { increment(steps, counter); });
  program.rebind({{counter, memory.data() + 1}, {cap, memory.data() + 3}});
  EXPECT_TRUE(ended(program.run(), StopReason::converged, 9));
  other.run();
  EXPECT_EQ(counter.to_host(), 20);
  EXPECT_EQ(memory.to_host(), (Ints{0, 20, 5, 12}));
}

TEST_P(Rebind, InputAndOutputCanChangePlaces) {
  const auto memory = array(Ints{1, 2});
  const auto from = Array<const int>::wrap(context(), memory.data(), 1);
  const auto to = Array<int>::wrap(context(), memory.data() + 1, 1);
  Program program(context(), [&](Sequence& steps) { mix(steps, from, to); });
  program.rebind({{from, memory.data() + 1}, {to, memory.data()}});
  program.run();
  EXPECT_EQ(memory.to_host(), (Ints{mixed(2, 1), 2}));
}

TEST_P(Rebind, RefusalChangesNothing) {
  const auto memory = array(counting(4));
  const auto from = Array<int>::wrap(context(), memory.data(), 1);
  const auto to = Array<int>::wrap(context(), memory.data() + 1, 1);
  const auto owned = array(Ints{0}, "owned");
  const auto unused = Array<int>::wrap(context(), memory.data(), 1);
  Program program(context(), [&](Sequence& steps) {
    mix(steps, from, to);
    steps.copy(to, owned);
  });
  int* spare = memory.data() + 3;
  const auto after_a_good_one = [&](const Rebinding& bad) {
    return [&, bad] { program.rebind({{from, spare}, bad}); };
  };
  EXPECT_TRUE(throws<UsageError>(after_a_good_one({owned, spare}), {"\"owned\"", "wrap()"}));
  EXPECT_TRUE(throws<UsageError>(after_a_good_one({unused, spare}), {"does not use"}));
  EXPECT_TRUE(throws<UsageError>(after_a_good_one({to, nullptr}), {"null"}));
  EXPECT_TRUE(throws<UsageError>(after_a_good_one({to, spare}), {"\"mix\"", "both read-only and writable"}));
  EXPECT_EQ(from.data(), memory.data());
  program.run();
  EXPECT_EQ(memory.to_host(), (Ints{0, mixed(0, 1), 2, 3}));
}

TEST_P(Rebind, IsRefusedWhereAStepHoldsTheOldAddress) {
  const auto memory = array(Ints{1, 2});
  const auto input = Array<int>::wrap(context(), memory.data(), 1);
  Program program(context(), [&](Sequence& steps) {
    steps.fill(input, 3);
    read_address(steps, memory.data(), scalar(0));
  });
  EXPECT_TRUE(throws<UsageError>([&] { program.rebind(input, memory.data() + 1); }, {"\"read_address\"", "rebound"}));
}

TEST_P(Rebind, ByAnotherProgramInMidRunTakesEffectAtTheNextLaunch) {
  const auto memory = array(Ints{0, 100});
  const auto counter = Scalar<int>::wrap(context(), memory.data());
  Program other(context(), [&](Sequence& steps) { increment(steps, counter); });
  Program program(context(), [&](Sequence& steps) {
    increment(steps, counter);
    steps.host("rebind", [&] { other.rebind(counter, memory.data() + 1); });
    increment(steps, counter);
  });
  program.run();
  EXPECT_EQ(memory.to_host(), (Ints{2, 100}));
  program.run();
  EXPECT_EQ(memory.to_host(), (Ints{2, 102}));
}

}  // namespace
}  // namespace graphloop::testing
