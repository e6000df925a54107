// repeat, loop_until and loop_while: how often they run, why they stop, and what the report says.
#include <sstream>

#include "framework/fixture.hpp"
#include "framework/steps/range_steps.hpp"
#include "framework/steps/small_steps.hpp"

namespace graphloop::testing {
namespace {

class Loops : public FrameworkTest {};
GRAPHLOOP_TEST_ON_ALL_BACKENDS(Loops);

TEST_P(Loops, CountEqualsTheStepsOwnAndNeverPassesTheCap) {
  const auto counter = scalar(0);
  const auto target = scalar(0);
  const auto variable_cap = scalar(0);
  for (const int unroll : {1, 2, 3, 8}) {
    for (const int cap : {0, 1, 7, 8, 9}) {
      variable_cap.set(cap);
      for (const Count& count : {Count(cap), Count(variable_cap)}) {
        SCOPED_TRACE(::testing::Message() << "unroll " << unroll << ", cap " << cap);
        const auto body = [&](Sequence& steps) { increment(steps, counter); };
        counter.set(0);
        const Report repeated = run([&](Sequence& steps) { steps.repeat("loop", count, {.unroll = unroll}, body); });
        EXPECT_TRUE(ended(repeated, StopReason::completed, cap));
        EXPECT_EQ(counter.to_host(), cap);

        Program until(context(), [&](Sequence& steps) {
          steps.loop_until("loop", counter >= target, {.max_iterations = count, .unroll = unroll}, body);
        });
        for (const int stop : {1, 7, 8, 100}) {
          counter.set(0);
          target.set(stop);
          const StopReason reason = stop <= cap ? StopReason::converged : StopReason::iteration_limit;
          EXPECT_TRUE(ended(until.run(), reason, std::min(stop, cap))) << stop;
          EXPECT_EQ(counter.to_host(), std::min(stop, cap)) << stop;
        }
      }
    }
  }
}

TEST_P(Loops, BatchCountsSeveralIterationsForEachRunOfTheBody) {
  for (const int batch : {5, max_batch}) {
    for (const Index count : {Index{0}, Index{1}, Index{batch}, Index{3} * batch + 2, Index{700} * batch - 1}) {
      for (const Count& cap : {Count(count), Count(scalar(count))}) {
        SCOPED_TRACE(::testing::Message() << "batch " << batch << ", count " << count);
        const auto runs = scalar(0);
        const Report report = run([&](Sequence& steps) {
          steps.repeat("loop", cap, {.batch = batch}, [&](Sequence& body) { increment(body, runs); });
        });
        EXPECT_TRUE(ended(report, StopReason::completed, count));
        EXPECT_EQ(runs.to_host(), (count + batch - 1) / batch);
      }
    }
  }
}

TEST_P(Loops, BatchTakenCountsWhatEachRunOfTheBodySaysItDid) {
  const auto taken = scalar(-2);
  const History seen(context(), 20);
  const Report report = run([&](Sequence& steps) {
    steps.repeat("loop", 18, {.batch = 4, .batch_taken = taken}, [&](Sequence& body) {
      body.record(seen, body.iteration());
      increment(body, taken);
    });
  });
  EXPECT_TRUE(ended(report, StopReason::completed, 18));
  EXPECT_EQ(seen.to_host(), (Doubles{0, 1, 2, 3, 5, 8, 12, 16}));
}

TEST_P(Loops, AStepRecordsIntoAHistoryInOrderAndAfreshInEachLaunch) {
  const History alone(context(), 5), shared(context(), 20);
  Program program(context(), [&](Sequence& steps) {
    steps.repeat("loop", 3, [&](Sequence& body) {
      record_multiples(body, alone, body.iteration());
      body.record(shared, body.iteration());
      record_multiples(body, shared, body.iteration());
    });
  });
  for (int launch = 0; launch < 2; ++launch) {
    program.run();
    EXPECT_EQ(alone.to_host(), (Doubles{0, 0, 0, 1, 2}));
    EXPECT_EQ(alone.recorded(), 9);
    EXPECT_EQ(shared.to_host(), (Doubles{0, 0, 0, 0, 1, 1, 2, 3, 2, 2, 4, 6}));
  }
}

TEST_P(Loops, LongRepeatRunsItsExactCount) {
  for (const int unroll : {0, 7, 1024}) {
    const auto counter = scalar(0);
    const Report report = run([&](Sequence& steps) {
      steps.repeat("loop", 2503, {.unroll = unroll}, [&](Sequence& body) { increment(body, counter); });
    });
    EXPECT_TRUE(ended(report, StopReason::completed, 2503)) << unroll;
    EXPECT_EQ(counter.to_host(), 2503) << unroll;
  }
}

TEST_P(Loops, WhileTestsBeforeTheBodyAndUntilAfterIt) {
  const auto first = scalar(5);
  const auto second = scalar(5);
  const Report report = run([&](Sequence& steps) {
    steps.loop_while("while", first < 3, {.max_iterations = 9}, [&](Sequence& body) { increment(body, first); });
    steps.loop_until("until", second >= 3, {.max_iterations = 9}, [&](Sequence& body) { increment(body, second); });
  });
  EXPECT_TRUE(ended(report.loop("while"), StopReason::converged, 0));
  EXPECT_TRUE(ended(report.loop("until"), StopReason::converged, 1));
  EXPECT_EQ(first.to_host(), 5);
  EXPECT_EQ(second.to_host(), 6);
}

TEST_P(Loops, FourInsideThreeIsTwelveOnEveryRun) {
  const auto total = scalar(0);
  const auto inner = scalar(0);
  Program program(context(), [&](Sequence& steps) {
    steps.fill(total, 0);
    steps.repeat("outer", 3, [&](Sequence& outer) {
      outer.fill(inner, 0);
      outer.loop_until("inner", inner == 4, {.max_iterations = 50}, [&](Sequence& body) {
        increment(body, inner);
        increment(body, total);
      });
    });
  });
  for (int round = 0; round < 2; ++round) {
    const Report report = program.run();
    EXPECT_EQ(total.to_host(), 12);
    EXPECT_EQ(report.loop("outer/inner").entries, 3);
    EXPECT_EQ(report.loop("outer/inner").total_iterations, 12);
    EXPECT_TRUE(ended(report, StopReason::completed, 3));
  }
}

TEST_P(Loops, NestEightDeep) {
  const auto total = scalar(0);
  const auto two = scalar(2);
  const std::function<void(Sequence&, int)> nest = [&](Sequence& steps, int depth) {
    if (depth == 0) return increment(steps, total);
    steps.repeat("loop", two, [&](Sequence& body) { nest(body, depth - 1); });
  };
  run([&](Sequence& steps) { nest(steps, 8); });
  EXPECT_EQ(total.to_host(), 256);
}

TEST_P(Loops, EmptyProgramsAndBodiesFinish) {
  EXPECT_TRUE(ended(run(do_nothing), StopReason::completed, 0));
  const auto never = scalar(false);
  const auto count = scalar(40);
  const Report report = run([&](Sequence& steps) {
    steps.repeat("fixed", 1000, do_nothing);
    steps.repeat("variable", count, {});
    steps.loop_until("until", never, {.max_iterations = 70}, do_nothing);
  });
  EXPECT_TRUE(ended(report.loop("fixed"), StopReason::completed, 1000));
  EXPECT_TRUE(ended(report.loop("variable"), StopReason::completed, 40));
  EXPECT_TRUE(ended(report.loop("until"), StopReason::iteration_limit, 70));
}

TEST_P(Loops, ScalarCountChangesBetweenRunsAndIsZeroIfNegative) {
  const auto count = scalar<Index>(0);
  const auto counter = scalar(0);
  Program program(context(), [&](Sequence& steps) {
    steps.fill(counter, 0);
    steps.repeat("loop", count, [&](Sequence& body) { increment(body, counter); });
  });
  for (const int wanted : {3, 0, 101, -4, 1}) {
    count.set(wanted);
    EXPECT_TRUE(ended(program.run(), StopReason::completed, std::max(wanted, 0)));
    EXPECT_EQ(counter.to_host(), std::max(wanted, 0));
  }
}

TEST_P(Loops, ScalarCountIsReadAgainAtEveryTest) {
  const auto count = scalar<Index>(21);
  const auto minus_two = scalar<Index>(-2);
  const Report report = run([&](Sequence& steps) {
    steps.repeat("loop", count, {.unroll = 4}, [&](Sequence& body) { add(body, count, minus_two); });
  });
  EXPECT_TRUE(ended(report, StopReason::completed, 7));
}

TEST_P(Loops, IterationCountsFromZeroInEachLoop) {
  for (const int unroll : {0, 1, 3}) {
    const auto total = scalar<Index>(0);
    const History seen(context(), 20);
    run([&](Sequence& steps) {
      steps.repeat("outer", 5, {.unroll = unroll}, [&](Sequence& outer) {
        outer.repeat("inner", outer.iteration(), {.unroll = unroll}, [&](Sequence& inner) {
          inner.record(seen, inner.iteration());
          add(inner, total, outer.iteration());
        });
      });
    });
    EXPECT_EQ(seen.to_host(), (Doubles{0, 0, 1, 0, 1, 2, 0, 1, 2, 3}));
    EXPECT_EQ(total.to_host(), 1 + 4 + 9 + 16);
  }
}

TEST_P(Loops, AnIncrementAddsToWhatAFillOrAReductionLeft) {
  const auto values = array(std::vector<Index>{10, 20, 30});
  const Statistics<Index> of_values(context());
  const auto filled = scalar<Index>(0), total = scalar<Index>(0);
  run([&](Sequence& steps) {
    steps.repeat("loop", 3, [&](Sequence& body) {
      summarise(body, values, of_values);
      body.increment(of_values.sum);
      add(body, total, of_values.sum);
      body.fill(filled, 1000);
      body.increment(filled);
      add(body, total, filled);
    });
  });
  EXPECT_EQ(total.to_host(), 3 * (61 + 1001));
}

TEST_P(Loops, LaterStepsReadTheOutcome) {
  const auto counter = scalar(0);
  const auto cap = scalar(0);
  const auto trace = scalar<Index>(0);
  const auto reason = scalar(StopReason::completed);
  Program program(context(), [&](Sequence& steps) {
    steps.fill(counter, 0);
    const Loop loop = steps.loop_until("loop", counter == 6, {.max_iterations = cap},
                                       [&](Sequence& body) { increment(body, counter); });
    steps.copy(loop.iterations(), trace);
    steps.copy(loop.stop_reason(), reason);
    steps.when(
        "converged", loop.converged(), [&](Sequence& then) { mark(then, trace, 1); },
        [&](Sequence& otherwise) { mark(otherwise, trace, 2); });
  });
  for (const auto& [limit, expected] : {std::pair(9, 61), std::pair(4, 42)}) {
    cap.set(limit);
    const Report report = program.run();
    EXPECT_EQ(trace.to_host(), expected);
    EXPECT_EQ(reason.to_host(), report.stop_reason);
  }
}

TEST_P(Loops, CheckEveryMovesTheStopToAMultipleOrTheCap) {
  const auto counter = scalar(0);
  const auto target = scalar(0);
  for (const int unroll : {0, 1, 3, 8}) {
    Program program(context(), [&](Sequence& steps) {
      steps.fill(counter, 0);
      steps.loop_until("loop", counter >= target, {.max_iterations = 23, .check_every = 5, .unroll = unroll},
                       [&](Sequence& body) { increment(body, counter); });
    });
    for (const auto& [stop, expected] : {std::pair(1, 5), {5, 5}, {6, 10}, {21, 23}, {24, 23}}) {
      target.set(stop);
      EXPECT_TRUE(ended(program.run(), stop <= 23 ? StopReason::converged : StopReason::iteration_limit, expected));
      EXPECT_EQ(counter.to_host(), expected) << "unroll " << unroll << ", stop " << stop;
    }
  }
}

TEST_P(Loops, InnerFailuresAreCountedAndSpoilSuccess) {
  const auto counter = scalar(0);
  const Report report = run([&](Sequence& steps) {
    steps.repeat("time", 4, [&](Sequence& time) {
      time.loop_until("solve", counter >= 8, {.max_iterations = 3}, [&](Sequence& body) { increment(body, counter); });
    });
  });
  EXPECT_TRUE(ended(report, StopReason::completed, 4));
  EXPECT_FALSE(report.success());
  EXPECT_TRUE(report.loop("time").outermost);
  const LoopReport& solve = report.loop("time/solve");
  EXPECT_FALSE(solve.outermost);
  EXPECT_TRUE(ended(solve, StopReason::converged, 1));
  EXPECT_EQ(solve.entries, 4);
  EXPECT_EQ(solve.total_iterations, 3 + 3 + 2 + 1);
  EXPECT_EQ(solve.failures, 2);
  std::ostringstream text;
  text << report;
  EXPECT_TRUE(mentions(text.str(), {"time: completed after 4", "time/solve: 9 iterations in 4 entries", "2 failed"}));
}

TEST_P(Loops, ReportLeadsWithTheFirstFailureOrElseTheLastLoopThatRan) {
  const auto good = scalar(false);
  Program program(context(), [&](Sequence& steps) {
    steps.loop_until("first", good, {.max_iterations = 2}, do_nothing);
    steps.repeat("second", 3, do_nothing);
    steps.when("never", good && !good, [](Sequence& then) { then.repeat("third", 4, do_nothing); });
  });
  EXPECT_TRUE(ended(program.run(), StopReason::iteration_limit, 2));
  good.set(true);
  const Report report = program.run();
  EXPECT_TRUE(ended(report, StopReason::completed, 3));
  EXPECT_TRUE(report.success());
  EXPECT_EQ(report.loop("never/third").entries, 0);
  EXPECT_TRUE(throws<UsageError>([&] { report.loop("third"); }, {"no loop called \"third\"", "\"never/third\""}));
}

TEST_P(Loops, RepeatedNamesAreToldApart) {
  const Report report = run([](Sequence& steps) {
    steps.repeat("loop", 1, do_nothing);
    steps.repeat("loop", 2, do_nothing);
  });
  EXPECT_EQ(report.loop("loop").iterations, 1);
  EXPECT_EQ(report.loop("loop#2").iterations, 2);
}

TEST_P(Loops, BodyIsDescribedOnce) {
  int calls = 0;
  run([&](Sequence& steps) { steps.repeat("loop", 100, {.unroll = 8}, [&](Sequence&) { ++calls; }); });
  EXPECT_EQ(calls, 1);
}

TEST_P(Loops, BadOptionsAreRefused) {
  const auto flag = scalar(false);
  const auto until = [&](const LoopOptions& options) {
    return [&flag, options](Sequence& steps) { steps.loop_until("loop", flag, options, do_nothing); };
  };
  EXPECT_TRUE(refuses(until({}), {"\"loop\"", "no cap", "Set max_iterations"}));
  EXPECT_TRUE(refuses(until({.max_iterations = -1}), {"\"loop\"", "negative"}));
  EXPECT_TRUE(refuses(until({.max_iterations = 1, .check_every = 0}), {"\"loop\"", "check_every", "at least 1"}));
  EXPECT_TRUE(refuses(until({.max_iterations = 1, .unroll = -1}), {"\"loop\"", "unroll", "1 to 1024"}));
  EXPECT_TRUE(refuses(until({.max_iterations = 1, .unroll = 1025}), {"\"loop\"", "unroll", "1 to 1024"}));
  EXPECT_TRUE(refuses(until({.max_iterations = 1, .peel = -1}), {"\"loop\"", "peel = -1", "1 to 1024"}));
  EXPECT_TRUE(refuses([](Sequence& steps) { steps.repeat("loop", 2, {.max_iterations = 3}, do_nothing); },
                      {"\"loop\"", "Leave them unset"}));
  EXPECT_TRUE(refuses([](Sequence& steps) { steps.iteration(); }, {"outside any loop"}));
}

TEST_P(Loops, OutcomeOfALoopThatThisLaunchDidNotEnterIsZeroAndCompleted) {
  const auto enters = scalar(false);
  const auto counter = scalar(0);
  const auto iterations = scalar(Index{-1});
  const auto reason = scalar(StopReason::diverged);
  Program program(context(), [&](Sequence& steps) {
    std::optional<Loop> inner;
    steps.fill(counter, 0);
    steps.when("when", enters, [&](Sequence& then) {
      inner = then.loop_until("loop", counter == 6, {10}, [&](Sequence& body) { increment(body, counter); });
    });
    if (!inner) return;
    steps.copy(inner->iterations(), iterations);
    steps.copy(inner->stop_reason(), reason);
  });
  for (const bool entered : {false, true, false}) {
    enters.set(entered);
    program.run();
    EXPECT_EQ(iterations.to_host(), entered ? 6 : 0);
    EXPECT_EQ(reason.to_host(), entered ? StopReason::converged : StopReason::completed);
  }
}

}  // namespace
}  // namespace graphloop::testing
