// The shape of the plans for common loops, on which their speed depends.
#include <algorithm>
#include <functional>
#include <memory>

#include "describe/description.hpp"
#include "plan/plan.hpp"
#include "support/backend_test.hpp"
#include "translation.hpp"

namespace graphloop::model {
namespace {

using detail::plan::Action;
using detail::plan::Conditional;

class Schedules : public testing::BackendTest {
 protected:
  void SetUp() override {
    BackendTest::SetUp();
    if (IsSkipped()) return;
    cells_ = std::make_unique<DoubleBuffer<Cell>>(context(), 65'536);
    sum_ = std::make_unique<Scalar<int>>(context());
  }

  const Scalar<int>& sum() const { return *sum_; }

  /// One kernel that reduces into sum(), and a swap.
  Sequence::Body sweep() const {
    return [this](Sequence& body) {
      append_summary(body, cells_->current(), sum(), nullptr);
      body.swap(*cells_);
    };
  }

  detail::plan::Block plan_of(const Sequence::Body& describe) {
    return make_plan(detail::Description(context(), describe).tree(), {}).root;
  }

 private:
  std::unique_ptr<DoubleBuffer<Cell>> cells_;
  std::unique_ptr<Scalar<int>> sum_;
};
GRAPHLOOP_TEST_ON(Schedules, Backend::host);

Index count_actions(const detail::plan::Block& block, const std::function<bool(const Action&)>& matches) {
  Index count = 0;
  detail::plan::for_each_action(block, [&](const Action& action) { count += matches(action); });
  return count;
}

bool is_step(const Action& action) { return action.step.has_value(); }
bool is_control_kernel(const Action& action) { return !action.step; }
bool is_guarded_step(const Action& action) { return action.step && !action.code.slots.empty(); }
bool is_conditional(const detail::plan::Node& node) { return std::holds_alternative<Conditional>(node.what); }

detail::plan::Block first_body(const detail::plan::Block& block) {
  const auto node = std::ranges::find_if(block, is_conditional);
  return node == block.end() ? detail::plan::Block{} : std::get<Conditional>(node->what).bodies.at(0);
}

TEST_P(Schedules, AConvergenceLoopHasManyIterationsAndOneControlKernelATrip) {
  const auto trip =
      first_body(plan_of([&](Sequence& steps) { steps.loop_until("loop", sum() < 1, {100'000}, sweep()); }));
  EXPECT_GE(count_actions(trip, is_step), 16);
  EXPECT_EQ(count_actions(trip, is_control_kernel), 1);
  EXPECT_EQ(std::ranges::count_if(trip, is_conditional), 0);
}

TEST_P(Schedules, AKnownCountNeedsNoGuards) {
  const DoubleBuffer<Cell> cells(context(), 65'536);
  const auto plan = plan_of([&](Sequence& steps) {
    steps.repeat("loop", 1002, [&](Sequence& body) {
      append_mix<int>(body, Statement::Kind::mix, cells.next(), cells.current(), sum());
      body.swap(cells);
    });
  });
  EXPECT_GE(count_actions(first_body(plan), is_step), 16);
  EXPECT_EQ(count_actions(first_body(plan), is_guarded_step), 0);
}

TEST_P(Schedules, TheUnrollOptionIsRoundedUpUntilTheSwapsCancel) {
  const auto plan = plan_of(
      [&](Sequence& steps) { steps.loop_until("loop", sum() < 1, {.max_iterations = 100, .unroll = 3}, sweep()); });
  EXPECT_EQ(count_actions(first_body(plan), is_step), 4);
}

TEST_P(Schedules, ALoopsExitHasOneExchangeForADoubleBuffer) {
  const auto plan = plan_of([&](Sequence& steps) { steps.loop_until("loop", sum() < 1, {100'000}, sweep()); });
  EXPECT_EQ(count_actions(plan, [](const Action& action) { return action.code.run_if != 0; }), 1);
}

TEST_P(Schedules, AnInnerLoopRunsItsFirstIterationsBeforeAnyTrip) {
  const auto outer_trip = first_body(plan_of([&](Sequence& steps) {
    steps.repeat("outer", 100, [&](Sequence& body) { body.loop_until("inner", sum() < 1, {100'000}, sweep()); });
  }));
  const detail::plan::Block before(outer_trip.begin(), std::ranges::find_if(outer_trip, is_conditional));
  EXPECT_GE(count_actions(before, is_step), 3);
  EXPECT_LE(count_actions(before, is_step), 8);
  EXPECT_EQ(std::ranges::count_if(outer_trip, is_conditional), 1);
}

TEST_P(Schedules, ThePeelOptionPutsThatManyIterationsBeforeAnyTrip) {
  const auto plan = plan_of([&](Sequence& steps) {
    steps.loop_until("loop", sum() < 1, {.max_iterations = 100, .unroll = 2, .peel = 5}, sweep());
  });
  EXPECT_EQ(count_actions({plan.begin(), std::ranges::find_if(plan, is_conditional)}, is_step), 5);
  EXPECT_EQ(count_actions(first_body(plan), is_step), 2);
}

TEST_P(Schedules, AFlagThatIsClearLeavesTheShortcutOpen) {
  const Scalar<bool> done(context(), false);
  const auto trip = first_body(plan_of([&](Sequence& steps) { steps.loop_until("loop", done, {100'000}, sweep()); }));
  const detail::plan::Code& code = std::get<Action>(trip.at(1).what).code;
  EXPECT_EQ(code.shortcut, detail::Shortcut::always);
  // Of the comparisons of two zeros, only that of the count with the cap may hold.
  const auto holds = [](const detail::plan::SlotPlan& slot) {
    return (slot.lane.holds_if & detail::relation::equal) != 0;
  };
  EXPECT_EQ(std::ranges::count_if(code.slots, holds), 1);
}

TEST_P(Schedules, AScalarsFillIsNoLaunchAndLeavesTheShortcutOpen) {
  const auto trip = first_body(plan_of([&](Sequence& steps) {
    steps.loop_until("loop", sum() < 1, {.max_iterations = 100, .unroll = 2}, [&](Sequence& body) {
      body.fill(Scalar<float>(context()), INFINITY);
      sweep()(body);
    });
  }));
  EXPECT_EQ(trip.size(), 3U);
  EXPECT_EQ(count_actions(trip, [](const Action& action) { return action.code.shortcut == detail::Shortcut::always; }),
            3);
}

// The host back end has no launch steps, so two portable ones pose as such. Only the first takes the time.
TEST_P(Schedules, OneControlKernelPassesTheTimeToSixteenIterations) {
  const Scalar<Index> time(context());
  const Array<Cell> to(context(), 8), from(context(), 8);
  detail::Tree tree = detail::Description(context(), [&](Sequence& steps) {
                        steps.repeat("loop", 32, [&](Sequence& body) {
                          append_mix<Index>(body, Statement::Kind::mix, to, from, time);
                          body.copy(to, from);
                          body.increment(time);
                        });
                      }).tree();
  tree.steps[0].kind = tree.steps[1].kind = detail::StepKind::launch;
  tree.steps[0].feeds = 1;
  const detail::plan::Block plan = make_plan(tree, {}).root;

  EXPECT_EQ(count_actions(plan, is_control_kernel), 3);  // The last one reports.
  int iteration = 0;
  detail::plan::for_each_action(plan, [&](const Action& action) {
    if (!action.is_steered) return;
    EXPECT_EQ(action.arguments.back().lead, iteration++ % 16);
  });
  EXPECT_EQ(iteration, 32);
}

TEST_P(Schedules, ASmallPortableBranchGetsNoConditionalNode) {
  const auto plan = plan_of([&](Sequence& steps) { steps.when("when", sum() < 1, sweep(), sweep()); });
  EXPECT_EQ(std::ranges::count_if(plan, is_conditional), 0);
}

TEST_P(Schedules, ADeepNestOfSwappingLoopsStaysSmall) {
  const std::function<void(Sequence&, int)> nest = [&](Sequence& steps, int depth) {
    sweep()(steps);
    if (depth > 0) steps.loop_until("loop", sum() < 1, {100}, [&](Sequence& body) { nest(body, depth - 1); });
  };
  EXPECT_LT(count_actions(plan_of([&](Sequence& steps) { nest(steps, 30); }), is_step), 10'000);
}

TEST_P(Schedules, PeelAndUnrollDoNotMultiplyThroughADeepNest) {
  for (const LoopOptions& options :
       {LoopOptions{.max_iterations = 100, .peel = 1}, {.max_iterations = 100, .unroll = 2}}) {
    const std::function<void(Sequence&, int)> nest = [&](Sequence& steps, int depth) {
      append_step<int>(steps, Scalar<int>(context()), sum());
      if (depth > 0) steps.loop_until("loop", sum() < 1, options, [&](Sequence& body) { nest(body, depth - 1); });
    };
    EXPECT_LT(count_actions(plan_of([&](Sequence& steps) { nest(steps, 18); }), is_step), 2000);
  }
}

TEST_P(Schedules, AProgramOfThousandsOfLoopsHasShorterTrips) {
  const auto plan = plan_of([&](Sequence& steps) {
    for (int loop = 0; loop < 3000; ++loop) steps.loop_until("loop", sum() < 1, {100'000}, sweep());
  });
  EXPECT_GE(count_actions(first_body(plan), is_step), 8);
  EXPECT_LT(count_actions(plan, is_step), 40'000);
}

}  // namespace
}  // namespace graphloop::model
