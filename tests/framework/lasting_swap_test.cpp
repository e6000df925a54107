// Swaps that last from one run to the next, so that no kernel exchanges the contents.
#include <array>

#include "framework/fixture.hpp"
#include "framework/steps/small_steps.hpp"

namespace graphloop::testing {
namespace {

class LastingSwaps : public FrameworkTest {
 protected:
  Program lasting(const Sequence::Body& describe) { return {context(), {.lasting_swaps = true}, describe}; }

  Program one_step_on(const DoubleBuffer<int>& u) {
    return lasting([&](Sequence& steps) {
      mix(steps, u.current(), u.next());
      steps.swap(u);
    });
  }
};
GRAPHLOOP_TEST_ON_ALL_BACKENDS(LastingSwaps);

TEST_P(LastingSwaps, TheHandlesChangePlacesAndOtherProgramsFollow) {
  Ints a = counting(50);
  Ints b = counting(50, 100);
  const DoubleBuffer<int> u(array(a), array(b));
  const auto shown = array(Ints(50));
  const std::array memory{u.current().data(), u.next().data()};
  Program step = one_step_on(u);
  Program show(context(), [&](Sequence& steps) { steps.copy(u.current(), shown); });
  EXPECT_FALSE(mentions(step.plan_text(), {"step swap"}));
  for (std::size_t frame = 1; frame <= 5; ++frame) {
    step.launch();
    show.launch();
    mix(a, b);
    a.swap(b);
    EXPECT_EQ(u.current().data(), memory.at(frame % 2));
    EXPECT_EQ(shown.to_host(), a);
    EXPECT_EQ(u.next().to_host(), b);
  }
}

TEST_P(LastingSwaps, ARingOfAnyLengthComesRound) {
  for (const int length : {3, 11}) {
    std::vector<Scalar<int>> ring;
    for (const int value : counting(length)) ring.push_back(scalar(value));
    const auto first = scalar(0);
    Program program = lasting([&](Sequence& steps) {
      for (std::size_t index = 1; index < ring.size(); ++index) steps.swap(ring[index - 1], ring[index]);
      steps.copy(ring.front(), first);
    });
    for (int turn = 1; turn <= 2 * length; ++turn) {
      program.run();
      EXPECT_EQ(first.to_host(), turn % length);
      EXPECT_EQ(ring.back().to_host(), (turn - 1) % length);
    }
  }
}

TEST_P(LastingSwaps, WrappedMemoryChangesPlacesAndCanBeRebound) {
  const auto memory = array(Ints{1, 2, 3});
  const auto u = DoubleBuffer<int>::wrap(context(), memory.data(), memory.data() + 1, 1);
  Program step = one_step_on(u);
  step.run();
  EXPECT_EQ(u.current().data(), memory.data() + 1);
  step.rebind(u.next(), memory.data() + 2);
  step.run();
  EXPECT_EQ(memory.to_host(), (Ints{1, mixed(1, 2), mixed(mixed(1, 2), 3)}));
  EXPECT_EQ(u.current().data(), memory.data() + 2);
}

TEST_P(LastingSwaps, WrappedMemoryNeverTradesWithOwnedMemory) {
  const auto memory = array(Ints{1});
  const DoubleBuffer<int> u(Array<int>::wrap(context(), memory.data(), 1), array(Ints{2}));
  one_step_on(u).run();
  EXPECT_EQ(u.current().data(), memory.data());
  EXPECT_EQ(memory.to_host(), Ints{mixed(1, 2)});
}

TEST_P(LastingSwaps, AnotherProgramsFrozenAddressIsRefusedOnceTheDataHasMoved) {
  const DoubleBuffer<int> u(array(Ints{1}), array(Ints{2}));
  const auto value = scalar(0);
  Program frozen(context(), [&](Sequence& steps) {
    steps.fill(u.current(), 5);
    read_address(steps, u.current().data(), value);
  });
  one_step_on(u).run();
  EXPECT_TRUE(throws<UsageError>([&] { frozen.run(); }, {"\"read_address\"", "lasting swap"}));
}

}  // namespace
}  // namespace graphloop::testing
