// What NaN and infinity do to loops.
#include "framework/fixture.hpp"
#include "framework/steps/range_steps.hpp"
#include "framework/steps/small_steps.hpp"

namespace graphloop::testing {
namespace {

class NonFinite : public FrameworkTest {};
GRAPHLOOP_TEST_ON_ALL_BACKENDS(NonFinite);

TEST_P(NonFinite, OneNanInAFieldStopsTheLoopAtOnceUnderEveryReduction) {
  std::vector<float> values(70'001, 1.0F);
  values[54'321] = std::numeric_limits<float>::quiet_NaN();
  const auto field = array(values);
  const Statistics<float> of(context());
  for (const Scalar<float>& result : {of.sum, of.norm, of.max, of.min}) {
    for (const Condition& stop : {result < 0, !(result > 0)}) {
      const Report report = run([&](Sequence& steps) {
        steps.loop_until("loop", stop, {.max_iterations = 50}, [&](Sequence& body) { summarise(body, field, of); });
      });
      EXPECT_TRUE(ended(report, StopReason::non_finite, 1));
      EXPECT_FALSE(report.success());
    }
  }
}

TEST_P(NonFinite, NanStopsAWhileLoopBeforeItsFirstIteration) {
  const auto value = scalar(not_a_number);
  const Report report =
      run([&](Sequence& steps) { steps.loop_while("loop", value > 1, {.max_iterations = 9}, do_nothing); });
  EXPECT_TRUE(ended(report, StopReason::non_finite, 0));
}

TEST_P(NonFinite, NanIsNotConvergenceEvenIfAnotherComparisonHolds) {
  const auto value = scalar(not_a_number);
  const auto yes = scalar(true);
  const Report report =
      run([&](Sequence& steps) { steps.loop_until("loop", yes || value < 1, {.max_iterations = 9}, do_nothing); });
  EXPECT_TRUE(ended(report, StopReason::non_finite, 1));
}

TEST_P(NonFinite, OverflowInTheBodyStopsTheLoop) {
  const auto value = scalar(1.0);
  const Report report = run([&](Sequence& steps) {
    steps.loop_until("loop", value < 0.5, {.max_iterations = 50}, [&](Sequence& body) { scale(body, value, 1e100); });
  });
  EXPECT_TRUE(ended(report, StopReason::non_finite, 4));
}

TEST_P(NonFinite, InfinityIsAllowedAsALimitAndAsAStartingValue) {
  const auto value = scalar(infinity);
  const auto limit = scalar(infinity);
  const Report report = run([&](Sequence& steps) {
    steps.loop_while("start", value > 1, {.max_iterations = 9}, [&](Sequence& body) { body.fill(value, 0.5); });
    steps.loop_until("limit", value > limit, {.max_iterations = 3}, [&](Sequence& body) { scale(body, value, 2); });
  });
  EXPECT_TRUE(ended(report.loop("start"), StopReason::converged, 1));
  EXPECT_TRUE(ended(report.loop("limit"), StopReason::iteration_limit, 3));
}

TEST_P(NonFinite, EnclosingLoopsFinishTheirIterationAndStopUnlessToldNotTo) {
  for (const bool propagates : {true, false}) {
    const auto value = scalar(not_a_number);
    const auto trace = scalar<Index>(0);
    const Report report = run([&](Sequence& steps) {
      steps.repeat("outer", 2, [&](Sequence& outer) {
        outer.repeat("middle", 2, [&](Sequence& middle) {
          middle.loop_until("inner", value < 1, {.max_iterations = 9, .propagate_non_finite = propagates}, do_nothing);
          mark(middle, trace, 1);
        });
        mark(outer, trace, 2);
      });
      mark(steps, trace, 3);
    });
    EXPECT_EQ(trace.to_host(), propagates ? 123 : 1121123);
    EXPECT_TRUE(propagates ? ended(report, StopReason::non_finite, 1) : ended(report, StopReason::completed, 2));
    EXPECT_FALSE(report.success());
  }
}

TEST_P(NonFinite, NanInABreakEndsTheLoopAndTheNextRunStartsClean) {
  const auto value = scalar(not_a_number);
  Program program(context(), [&](Sequence& steps) {
    steps.repeat("outer", 3, [&](Sequence& outer) {
      outer.repeat("inner", 5, [&](Sequence& body) { body.break_if(value > 1, StopReason::diverged); });
    });
  });
  const Report report = program.run();
  EXPECT_TRUE(ended(report.loop("outer/inner"), StopReason::non_finite, 0));
  EXPECT_TRUE(ended(report, StopReason::non_finite, 1));
  value.set(0);
  EXPECT_TRUE(ended(program.run(), StopReason::completed, 3));
}

TEST_P(NonFinite, NanInABranchConditionDoesNotStopTheLoop) {
  const auto value = scalar(not_a_number);
  const auto counter = scalar(0);
  const Report report = run([&](Sequence& steps) {
    steps.loop_until("loop", counter == 4, {.max_iterations = 9}, [&](Sequence& body) {
      body.when("test", value != 1, [&](Sequence& then) { increment(then, counter); });
    });
  });
  EXPECT_TRUE(ended(report, StopReason::converged, 4));
}

}  // namespace
}  // namespace graphloop::testing
