// Launching, waiting, watching, cancelling and destroying a program.
#include <stdexcept>

#include <malloc.h>

#include "framework/fixture.hpp"
#include "framework/steps/small_steps.hpp"
#include "support/cuda_resources.hpp"

namespace graphloop::testing {
namespace {

// Seconds of work on any back end, so that a cancellation that is missed fails its test and does not hang it.
constexpr Index far_too_many = 5'000'000;

Sequence::Body counts_to(const Count& count, const Scalar<int>& counter) {
  return [=](Sequence& steps) { steps.repeat("loop", count, [&](Sequence& body) { increment(body, counter); }); };
}

class Running : public FrameworkTest {};
GRAPHLOOP_TEST_ON_ALL_BACKENDS(Running);

class WholeGpuRunning : public FrameworkTest {};
GRAPHLOOP_TEST_ON_GPU_BACKENDS(WholeGpuRunning);

class InFlight : public FrameworkTest {};
GRAPHLOOP_TEST_ON(InFlight, Backend::graph);

TEST_P(Running, BuildingRunsNothingAndAReportCoversEveryLaunchSinceTheLast) {
  const auto counter = scalar(0);
  const auto count = scalar(0);
  Program program(context(), counts_to(count, counter));
  EXPECT_TRUE(program.done());
  EXPECT_EQ(program.wait().loop("loop").entries, 0);
  for (const int each : {100, 20, 3}) {
    count.set(each);
    program.launch();
  }
  const LoopReport loop = program.wait().loop("loop");
  EXPECT_TRUE(program.done());
  EXPECT_EQ(counter.to_host(), 123);
  EXPECT_EQ(loop.entries, 3);
  EXPECT_EQ(loop.total_iterations, 123);
  EXPECT_EQ(loop.iterations, 3);
  EXPECT_EQ(program.wait().loop("loop").entries, 0);
}

TEST_P(Running, MonitorSeesProgressAndCancelsAfterAWholeIteration) {
  const auto first = scalar(0);
  const auto second = scalar(0);
  Program program(context(), [&](Sequence& steps) {
    steps.loop_until("long", second < 0, {.max_iterations = far_too_many}, [&](Sequence& body) {
      counts_to(scalar(3), first)(body);
      increment(body, second);
    });
  });
  EXPECT_EQ(program.progress().loop, "");
  Progress seen;
  const Report report = program.run([&](const Progress& progress) {
    seen = progress;
    return progress.loop.empty();
  });
  EXPECT_TRUE(ended(report, StopReason::cancelled, second.to_host()));
  EXPECT_FALSE(report.success());
  EXPECT_EQ(first.to_host(), 3 * report.iterations);
  EXPECT_EQ(seen.loop, "long");
  EXPECT_EQ(seen.max_iterations, far_too_many);
  EXPECT_GT(seen.iterations, 0);
  EXPECT_LE(seen.iterations, report.iterations);
  EXPECT_GT(seen.value.value_or(0), 0);
  EXPECT_EQ(program.progress().value, static_cast<double>(report.iterations));
}

TEST_P(Running, CancelHoldsUntilTheNextReportAndLeavesSwapsInOrder) {
  Ints a = counting(9);
  Ints b = counting(9, 100);
  const DoubleBuffer<int> u(array(a), array(b));
  const auto count = scalar(5001);
  Program program(context(), [&](Sequence& steps) {
    steps.repeat("loop", count, [&](Sequence& body) {
      mix(body, u.current(), u.next());
      body.swap(u);
    });
  });
  program.cancel();
  const Report report = program.run();
  EXPECT_EQ(report.stop_reason, StopReason::cancelled);
  EXPECT_LT(report.iterations, 5001);
  count.set(301);
  EXPECT_TRUE(ended(program.run(), StopReason::completed, 301));
  for (Index i = 0; i < report.iterations + 301; ++i) {
    mix(a, b);
    a.swap(b);
  }
  EXPECT_EQ(u.to_host(), a);
}

TEST_P(Running, LoopsCanOptOutOfCancellationAndIntoIt) {
  const auto counter = scalar(0);
  const auto count = [&](Sequence& body) { increment(body, counter); };
  Program program(context(), [&](Sequence& steps) {
    steps.repeat("deaf", 500, {.cancellable = false}, count);
    steps.repeat("outer", 3, [&](Sequence& outer) { outer.repeat("inner", 5000, {.cancellable = true}, count); });
  });
  program.cancel();
  const Report report = program.run();
  EXPECT_TRUE(ended(report.loop("deaf"), StopReason::completed, 500));
  EXPECT_TRUE(ended(report.loop("outer"), StopReason::cancelled, 1));
  EXPECT_TRUE(ended(report.loop("outer/inner"), StopReason::cancelled, counter.to_host() - 500));
}

TEST_P(Running, CancelEndsAShortRepeatOfLongIterations) {
  const auto counter = scalar(0);
  Program program(context(), [&](Sequence& steps) { steps.repeat("outer", 3, counts_to(2000, counter)); });
  program.cancel();
  EXPECT_TRUE(ended(program.run(), StopReason::cancelled, 1));
  EXPECT_EQ(counter.to_host(), 2000);
}

TEST_P(Running, CancelFromAHostStepEndsThatIteration) {
  Program* running = nullptr;
  Program program(context(), [&](Sequence& steps) {
    steps.repeat("loop", 9, [&](Sequence& body) {
      const auto stop_at_third = [&](Index iteration) {
        if (iteration == 2) running->cancel();
      };
      body.host("stop", stop_at_third, body.iteration());
    });
  });
  running = &program;
  EXPECT_TRUE(ended(program.run(), StopReason::cancelled, 3));
}

TEST_P(Running, MonitorThatThrowsEndsTheRunAndTheProgramRunsAgain) {
  const auto counter = scalar(0);
  const auto count = scalar(far_too_many);
  Program program(context(), counts_to(count, counter));
  const Monitor throwing = [](const Progress&) -> bool { throw std::range_error("the window closed"); };
  EXPECT_TRUE(throws<std::range_error>([&] { program.run(throwing); }, {"the window closed"}));
  EXPECT_LT(counter.to_host(), far_too_many);
  count.set(300);
  EXPECT_TRUE(ended(program.run(), StopReason::completed, 300));
}

TEST_P(Running, ProgramKeepsItsDataAndContextAliveAndItsDestructorWaits) {
  const auto result = array(Ints{0});
  context().synchronize();
  std::optional<Program> program;
  {
    const Context inner(GetParam());
    const DoubleBuffer<int> u(inner, 1);
    u.fill(1);
    program.emplace(inner, [&](Sequence& steps) {
      steps.repeat("loop", 2001, [&](Sequence& body) {
        mix(body, u.current(), u.next());
        body.swap(u);
      });
      steps.copy(u.current(), Array<int>::wrap(inner, result.data(), 1));
    });
  }
  program->launch();
  program.reset();
  int current = 1;
  for (int i = 0, next = 1; i < 2001; ++i) next = std::exchange(current, mixed(current, next));
  EXPECT_EQ(result.to_host(), Ints{current});
}

TEST_P(Running, ProgramMovesWhileItRuns) {
  const auto counter = scalar(0);
  Program first(context(), counts_to(1000, counter));
  Program second(context(), counts_to(200, counter));
  first.launch();
  second.launch();
  second = std::move(first);
  EXPECT_TRUE(ended(second.wait(), StopReason::completed, 1000));
  EXPECT_EQ(counter.to_host(), 1200);
  EXPECT_TRUE(throws<UsageError>([&] { first.run(); }, {"moved from"}));  // NOLINT(bugprone-use-after-move)
}

/// How much `used_bytes` grows over many launches of a program that has been warmed up.
Index growth_over_launches(const Context& context, int launches, const std::function<Index()>& used_bytes) {
  const Scalar<int> counter(context);
  Program program(context, counts_to(Scalar<int>(context, 1), counter));
  const auto launch = [&](int count) {
    for (int i = 1; i <= count; ++i) {
      program.launch();
      if (i % 100 == 0) program.wait();
    }
  };
  launch(2000);
  const Index before = used_bytes();
  launch(launches);
  const Index growth = used_bytes() - before;
  EXPECT_EQ(counter.to_host(), launches + 2000);
  return growth;
}

TEST_P(Running, MillionLaunchesDoNotGrowHostMemory) {
  const int launches = GetParam() == Backend::graph ? 1'000'000 : 10'000;
  const auto host_bytes = [] { return static_cast<Index>(mallinfo2().uordblks + mallinfo2().hblkhd); };
  // The smallest allocation takes 32 bytes.
  EXPECT_LT(growth_over_launches(context(), launches, host_bytes), Index{4} * launches);
}

TEST_P(WholeGpuRunning, ManyLaunchesDoNotGrowDeviceMemory) {
  const int launches = GetParam() == Backend::graph ? 1'000'000 : 10'000;
  EXPECT_LE(growth_over_launches(context(), launches, [] { return -free_device_bytes(); }), 0);
}

TEST_P(InFlight, LaunchReturnsAtOnceAndDoneTellsWhenItHasEnded) {
  const auto counter = scalar(0);
  Program program(context(), counts_to(scalar(100), counter));
  program.run();
  Gate gate(context().stream());
  program.launch();
  EXPECT_FALSE(program.done());
  gate.open();
  program.wait();
  EXPECT_TRUE(program.done());
  EXPECT_EQ(counter.to_host(), 200);
}

TEST_P(InFlight, RunDoesNotWaitForOtherStreams) {
  const auto counter = scalar(0);
  Program program(context(), counts_to(scalar(100), counter));
  program.run();
  const auto other = make_user_stream();
  const Gate gate(other.get());
  EXPECT_TRUE(ended(program.run(), StopReason::completed, 100));
  EXPECT_TRUE(gate.is_closed());
}

TEST_P(InFlight, RebindNeitherWaitsForNorDisturbsAQueuedLaunch) {
  const auto memory = array(Ints{0, 0});
  const auto counter = Scalar<int>::wrap(context(), memory.data());
  Program program(context(), counts_to(scalar(100), counter));
  program.run();
  Gate gate(context().stream());
  program.launch();
  program.rebind(counter, memory.data() + 1);
  EXPECT_TRUE(gate.is_closed());
  gate.open();
  program.run();
  EXPECT_EQ(memory.to_host(), (Ints{200, 100}));
}

TEST_P(Running, MonitorCannotReachSwappedDataThroughItsHandle) {
  const DoubleBuffer<int> u(context(), 4);
  u.fill(1);
  Program program(context(), [&](Sequence& steps) {
    steps.repeat("loop", 2'000'000'000, [&](Sequence& body) {
      mix(body, u.current(), u.next());
      body.swap(u);
    });
  });
  const auto peek = [&](const Progress& /*progress*/) { return u.to_host().empty(); };
  EXPECT_TRUE(throws<UsageError>([&] { program.run(peek); }, {"\"monitor\"", "the program swaps it"}));
}

}  // namespace
}  // namespace graphloop::testing
