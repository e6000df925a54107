#include <algorithm>

#include "framework/fixture.hpp"
#include "framework/steps/small_steps.hpp"

namespace graphloop::testing {
namespace {

using Cycles = FrameworkTest;

/// Iterates in cycles of three until `goal` iterations are done, or until a break after `breaking` of them.
struct Restarted {
  const Context& context;
  int goal;
  int breaking = -1;
  Scalar<int> done{context};
  Scalar<int> cycles{context};
  Scalar<Index> sum_of_numbers{context};

  Loop append_to(Sequence& steps, const Count& cap, int unroll = 0) const {
    const Scalar<int> length(context);
    steps.fill(done, 0);
    return steps.loop_while("solve", done < goal, {.max_iterations = cap}, [&](Sequence& body) {
      body.fill(length, 0);
      body.cycle_until("cycle", length == 3 || done == goal, {.unroll = unroll}, [&](Sequence& inner) {
        inner.break_if(done == breaking, StopReason::diverged);
        add(inner, sum_of_numbers, inner.iteration());
        increment(inner, length);
        increment(inner, done);
      });
      increment(body, cycles);
    });
  }
};

TEST_P(Cycles, TheirLoopCountsAndCapsTheirIterations) {
  for (const int unroll : {0, 1, 2, 8}) {
    for (const int most : {0, 1, 3, 7, 10, 500}) {
      for (const Count& cap : {Count(most), Count(scalar(most))}) {
        SCOPED_TRACE(::testing::Message() << "unroll " << unroll << ", cap " << most);
        const Restarted method{context(), 10};
        const Report report = run([&](Sequence& steps) { method.append_to(steps, cap, unroll); });
        const int count = std::min(most, 10);
        EXPECT_TRUE(ended(report, most < 10 ? StopReason::iteration_limit : StopReason::converged, count));
        EXPECT_EQ(report.loops.size(), 1);
        EXPECT_EQ(method.done.to_host(), count);
        EXPECT_EQ(method.cycles.to_host(), (count + 2) / 3);
        EXPECT_EQ(method.sum_of_numbers.to_host(), count * (count - 1) / 2);
      }
    }
  }
}

TEST_P(Cycles, ABreakEndsTheirLoopAfterTheRestOfItsBodyAndNoOtherLoop) {
  for (const int breaking : {0, 3, 4}) {
    const Restarted method{context(), 10, breaking};
    const Report report =
        run([&](Sequence& steps) { steps.repeat("time", 5, [&](Sequence& body) { method.append_to(body, 500); }); });
    EXPECT_TRUE(ended(report.loop("time"), StopReason::completed, 5));
    EXPECT_TRUE(ended(report.loop("time/solve"), StopReason::diverged, breaking));
    EXPECT_EQ(report.loop("time/solve").total_iterations, 5 * breaking);
    EXPECT_EQ(method.cycles.to_host(), 5 * (breaking / 3 + 1));
  }
}

TEST_P(Cycles, PublishProgressAndNoticeCancellationForTheirLoop) {
  const auto done = scalar(0);
  Program program(context(), [&](Sequence& steps) {
    steps.repeat("solve", 1'000'000'000, [&](Sequence& body) {
      body.cycle_until("cycle", done < 0, {}, [&](Sequence& inner) { increment(inner, done); });
    });
  });
  const Report report = program.run([](const Progress& now) { return now.loop != "solve" || now.iterations == 0; });
  EXPECT_TRUE(ended(report, StopReason::cancelled, done.to_host()));
}

TEST_P(Cycles, AreRefusedWhereTheirLoopMightNeverEnd) {
  const auto flag = scalar(false);
  const auto cycle_of = [&](const Sequence::Body& body, const LoopOptions& options = {}) -> Sequence::Body {
    return [=](Sequence& steps) { steps.cycle_until("cycle", flag, options, body); };
  };
  const auto in_a_loop = [](const Sequence::Body& body) -> Sequence::Body {
    return [=](Sequence& steps) { steps.repeat("loop", 3, body); };
  };
  const Sequence::Body cycle = cycle_of(do_nothing);
  const Phrases misplaced{"the only one directly in the body"};
  EXPECT_TRUE(refuses(cycle, misplaced));
  EXPECT_TRUE(refuses(in_a_loop([&](Sequence& body) { body.when("branch", flag, cycle); }), misplaced));
  EXPECT_TRUE(refuses(in_a_loop(cycle_of(cycle)), misplaced));
  EXPECT_TRUE(refuses(in_a_loop([&](Sequence& body) { cycle(body), cycle(body); }), misplaced));
  EXPECT_TRUE(refuses(in_a_loop(cycle_of(do_nothing, {.max_iterations = 2})), {"Leave max_iterations unset"}));
  EXPECT_TRUE(refuses(in_a_loop(cycle_of(do_nothing, {.check_every = 2})), {"Leave check_every unset"}));
  EXPECT_TRUE(refuses(in_a_loop(cycle_of([&](Sequence& body) { body.break_if(flag, StopReason::completed); })),
                      {"as `completed`"}));
  const auto cap = scalar(3);
  const auto moving_cap = [&](Sequence& body) { body.fill(cap, 0), cycle(body), body.fill(cap, 3); };
  EXPECT_TRUE(refuses([&](Sequence& steps) { steps.repeat("loop", cap, moving_cap); }, {"changes its own cap"}));
}

GRAPHLOOP_TEST_ON_ALL_BACKENDS(Cycles);

}  // namespace
}  // namespace graphloop::testing
