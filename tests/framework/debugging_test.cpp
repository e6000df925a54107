// The checked mode, bounds-checked views, times for each step and printed plans.
#include <cmath>
#include <cstdlib>
#include <iostream>

#include <graphloop/detail/toolkit.hpp>

#include "framework/fixture.hpp"
#include "framework/steps/small_steps.hpp"
#include "framework/steps/user_kernels.hpp"

namespace graphloop::testing {
namespace {

class Debugging : public FrameworkTest {
 protected:
  static Context checked_context() { return Context({.backend = GetParam(), .checked = true}); }
};
GRAPHLOOP_TEST_ON_ALL_BACKENDS(Debugging);

class HostBounds : public FrameworkTest {};
GRAPHLOOP_TEST_ON(HostBounds, Backend::host);

/// A fault ends the CUDA context, so each happens in a new process.
class KernelFault : public Debugging {
 protected:
  KernelFault() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  [[noreturn]] static void print_error_and_exit(const Context& context, const Sequence::Body& describe) {
    try {
      Program(context, describe).run();
    } catch (const DeviceError& error) {
      std::cerr << error.what() << '\n';
      std::_Exit(0);
    }
    std::_Exit(1);
  }
};
GRAPHLOOP_TEST_ON_GPU_BACKENDS(KernelFault);

// A 3-D range anchors every view at its cell, even a small table of weights.
TEST(CheckedLayout, MayBeAnchoredOutsideItsExtents) {
  const detail::PitchedLayout<true>::mapping<cuda::std::dextents<Index, 3>> weights(
      cuda::std::dextents<Index, 3>(3, 3, 3));
  EXPECT_EQ(weights.anchored_at(10, 10, 10)(1, 1, 1), 13);
}

TEST_P(Debugging, CheckedModePoisonsFreshMemory) {
  const Context checked = checked_context();
  for (const float value : Array<float>(checked, 5).to_host()) EXPECT_TRUE(std::isnan(value));
  for (const double value : Array<double, 2>(checked, {2, 3}).to_host()) EXPECT_TRUE(std::isnan(value));
}

TEST_P(Debugging, CheckedModeNamesTheStepAndTheArrayThatItOverran) {
  const Context checked = checked_context();
  const Array<int> field(checked, 10);
  field.set_name("field");
  const auto writes_at = [&](Index index) {
    return [&, index] {
      Program(checked, [&](Sequence& steps) {
        steps.repeat("time", 3, [&](Sequence& body) {
          body.fill(field, 0);
          write_at(body, field, index);
        });
      }).run();
    };
  };
  EXPECT_TRUE(throws<StepError>(writes_at(10), {"\"time/write_at\"", "past the end", "\"field\"", "element 10"}));
  EXPECT_TRUE(throws<StepError>(writes_at(-2), {"\"time/write_at\"", "before the start", "element -2"}));
  writes_at(9)();
  EXPECT_EQ(field.to_host().back(), 1);
}

TEST_P(Debugging, TimeStepsCountsTheCallsOfEachStepSinceTheLastReport) {
  const auto counter = scalar(0);
  const Sequence::Body describe = [&](Sequence& steps) {
    steps.fill(counter, 0);
    steps.loop_until("loop", counter == 5, {.max_iterations = 99}, [&](Sequence& body) {
      increment(body, counter);
      body.when("once", counter == 2, [](Sequence& then) { then.host("note", [] {}); });
    });
  };
  EXPECT_TRUE(run(describe).steps.empty());
  Program timed(context(), {.time_steps = true}, describe);
  timed.run();
  std::string calls;
  for (const StepTime& step : timed.run().steps) {
    calls += step.name + " " + std::to_string(step.calls) + ", ";
    EXPECT_GT(step.seconds, 0) << step.name;
  }
  EXPECT_EQ(calls, "fill 1, loop/increment 5, loop/once/note 1, ");
}

TEST_P(Debugging, PlanNamesItsLoopsStepsAndData) {
  const Program program(context(), [&](Sequence& steps) {
    steps.repeat("say \"when\"", scalar(9), [&](Sequence& body) {
      increment(body, scalar(0, "tally"));
      body.host("save", [] {});
    });
  });
  EXPECT_TRUE(
      mentions(program.plan_text(), {"while say \"when\"", "/increment(tally)", "/save", "driven by the host"}));
  const std::string graphviz = program.plan_graphviz();
  EXPECT_TRUE(graphviz.starts_with("digraph"));
  EXPECT_TRUE(mentions(graphviz, {R"(say \"when\"/increment(tally))", "->"}));
  EXPECT_EQ(std::ranges::count(graphviz, '{'), std::ranges::count(graphviz, '}'));
}

TEST_P(Debugging, PlanShowsARepeatedGroupOfLinesOnce) {
  const auto a = array(Ints(1), "a"), b = array(Ints(1), "b");
  const Program program(context(), [&](Sequence& steps) {
    steps.repeat("t", 11, [&](Sequence& body) { mix(body, a, b), body.swap(a, b); });
  });
  EXPECT_TRUE(mentions(program.plan_text(), {"5 times:\n  step t/mix(a, b)\n  step t/mix(b, a)\nstep t/mix(a, b)\n"}));
}

TEST_P(Debugging, CheckedViewAllowsItsLastElement) {
  const auto value = scalar(0);
  run([&](Sequence& steps) { read_at(steps, Array<int, 2>(context(), {2, 3}, counting(6)), 1, 2, value); });
  EXPECT_EQ(value.to_host(), 5);
}

TEST_P(HostBounds, CheckedViewNamesTheStepTheIndexAndTheDimension) {
  const Array<int, 2> table(context(), {2, 3}, counting(6));
  const auto reads = [&](Index y, Index x) {
    return [&, y, x] { run([&](Sequence& steps) { read_at(steps, table, y, x, scalar(0)); }); };
  };
  if constexpr (!detail::bounds_check_can_throw) {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    EXPECT_DEATH(reads(0, 3)(), "index 3 is outside dimension 1 of a view, whose extent is 3");
    return;
  }
  EXPECT_TRUE(throws<StepError>(reads(0, 3), {"\"read_at\"", "index 3", "dimension 1", "extent is 3"}));
  EXPECT_TRUE(throws<StepError>(reads(-1, 0), {"\"read_at\"", "index -1", "dimension 0"}));
}

TEST_P(KernelFault, CheckedModeNamesTheStepWhoseViewWasOutOfBounds) {
  const auto describe = [](Sequence& steps) {
    read_at(steps, Array<int, 2>(steps.context(), {2, 3}), 0, 3, Scalar<int>(steps.context()));
  };
  EXPECT_EXIT(print_error_and_exit(checked_context(), describe), ::testing::ExitedWithCode(0),
              "step \"read_at\" faulted");
}

TEST_P(KernelFault, OrdinaryRunSuggestsTheCheckedMode) {
  const auto describe = [](Sequence& steps) {
    steps.repeat("loop", 100, [](Sequence& body) { body.launch("own", increment_kernel, {1, 1}, nullptr); });
  };
  EXPECT_EXIT(print_error_and_exit(context(), describe), ::testing::ExitedWithCode(0), "GRAPHLOOP_CHECKED=1");
}

}  // namespace
}  // namespace graphloop::testing
