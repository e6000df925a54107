// Loops of unmodified kernels, which the graph back end unrolls by switching kernels off from the device.
#include "framework/fixture.hpp"
#include "framework/steps/user_kernels.hpp"
#include "support/cuda_resources.hpp"

namespace graphloop::testing {
namespace {

class Switching : public FrameworkTest {
 protected:
  using Enqueue = std::function<void(cudaStream_t, int* counter)>;

  /// Runs a capture step that adds `per_iteration` until it has run every number of times that matters, and returns
  /// whether the plan switches it.
  bool stops_exactly(const Enqueue& work, int per_iteration, const ProgramOptions& options = {}) {
    const auto counter = scalar(0);
    const auto stop = scalar(0);
    Program program(context(), options, [&](Sequence& steps) {
      steps.fill(counter, 0);
      steps.loop_while("loop", counter < stop, {.max_iterations = 999}, [&](Sequence& body) {
        body.capture("own", [&work](cudaStream_t stream, int* count) { work(stream, count); }, out(counter));
      });
    });
    for (int turn = 0; turn < 211; ++turn) {
      const int wanted = turn * 17 % 211;
      stop.set(wanted * per_iteration);
      EXPECT_TRUE(ended(program.run(), StopReason::converged, wanted));
      EXPECT_EQ(counter.to_host(), wanted * per_iteration);
    }
    return mentions(program.plan_text(), {"steering"});
  }

  static Enqueue kernels(int count) {
    return [count](cudaStream_t stream, int* counter) {
      for (int kernel = 0; kernel < count; ++kernel) enqueue(stream, increment_kernel, 1, counter);
    };
  }
};
GRAPHLOOP_TEST_ON(Switching, Backend::graph);

TEST_P(Switching, CapturedKernelsAreSwitchedUnlessThereAreManyOrThatIsTurnedOff) {
  EXPECT_TRUE(stops_exactly(kernels(1), 1));
  EXPECT_TRUE(stops_exactly(kernels(16), 16));
  EXPECT_FALSE(stops_exactly(kernels(17), 17));
  EXPECT_FALSE(stops_exactly(kernels(1), 1, {.steer_kernels = false}));
}

TEST_P(Switching, KernelsOnForkedStreamsAreSwitchedToo) {
  const auto side = make_user_stream();
  const auto event = make_user_event();
  const Enqueue forked = [&](cudaStream_t stream, int* counter) {
    require(cudaEventRecord(event.get(), stream));
    require(cudaStreamWaitEvent(side.get(), event.get()));
    for (cudaStream_t each : {stream, side.get()}) enqueue(each, increment_kernel, 1, counter);
    require(cudaEventRecord(event.get(), side.get()));
    require(cudaStreamWaitEvent(stream, event.get()));
  };
  EXPECT_TRUE(stops_exactly(forked, 2));
}

TEST_P(Switching, AMemsetOrACooperativeKernelGetsAConditionalNode) {
  const auto spare = array(Ints{0});
  const Enqueue with_memset = [&](cudaStream_t stream, int* counter) {
    require(cudaMemsetAsync(spare.data(), 0, sizeof(int), stream));
    enqueue(stream, increment_kernel, 1, counter);
  };
  const Enqueue cooperative = [](cudaStream_t stream, int* counter) {
    void* arguments[] = {static_cast<void*>(&counter)};
    require(cudaLaunchCooperativeKernel(reinterpret_cast<const void*>(increment_kernel), 1, 1, arguments, 0, stream));
  };
  EXPECT_FALSE(stops_exactly(with_memset, 1));
  EXPECT_FALSE(stops_exactly(cooperative, 1));
}

TEST_P(Switching, MoreKernelsInARowThanOneControlKernelSteersAreAllSkipped) {
  const auto counter = scalar(0);
  run([&](Sequence& steps) {
    steps.repeat("loop", 9, [&](Sequence& body) {
      body.break_if(body.iteration() == 3, StopReason::converged);
      for (int step = 0; step < 600; ++step) body.launch("own", increment_kernel, {1, 1}, out(counter));
    });
  });
  EXPECT_EQ(counter.to_host(), 3 * 600);
}

TEST_P(Switching, AFillStaysBehindEveryKernelThatCanSeeItsScalar) {
  const auto own = scalar(0);
  const auto exposed = scalar(0);
  int* const address = exposed.data();
  const auto count_unseen = [&](cudaStream_t stream) { enqueue(stream, increment_kernel, 1, address); };
  run([&](Sequence& steps) {
    steps.capture("unseen", count_unseen);
    steps.fill(exposed, 10);
    steps.launch("seen", increment_kernel, {1, 1}, out(own));
    steps.capture("unseen", count_unseen);
    steps.fill(own, 20);
  });
  EXPECT_EQ(exposed.to_host(), 11);
  EXPECT_EQ(own.to_host(), 20);
}

TEST_P(Switching, AFillStaysBehindAStepThatTakesItsScalarsAddressWhileItIsRecorded) {
  const auto count = scalar(0);
  run([&](Sequence& steps) {
    steps.capture("unseen", [&](cudaStream_t stream) { enqueue(stream, increment_kernel, 1, count.data()); });
    steps.fill(count, 10);
  });
  EXPECT_EQ(count.to_host(), 10);
}

TEST_P(Switching, AFillStaysBehindAKernelThatIsGivenItsScalarsAddressAfterTheProgramIsBuilt) {
  const auto count = scalar(0);
  const auto other = scalar(0);
  const Scalar<int*> target(context(), other.data());
  Program program(context(), [&](Sequence& steps) {
    steps.launch("unseen", indirect_increment_kernel, {1, 1}, target);
    steps.fill(count, 10);
  });
  program.run();
  target.set(count.data());
  program.run();
  EXPECT_EQ(other.to_host(), 1);
  EXPECT_EQ(count.to_host(), 10);
}

TEST_P(Switching, RebindNeitherWaitsForNorDisturbsAQueuedLaunch) {
  const auto memory = array(Ints{0, 15, 5});
  const auto counter = Scalar<int>::wrap(context(), memory.data());
  Program program(context(), [&](Sequence& steps) {
    steps.loop_until("loop", counter >= 20, {.max_iterations = 99},
                     [&](Sequence& body) { body.launch("own", increment_kernel, {1, 1}, out(counter)); });
  });
  Gate gate(context().stream());
  for (int frame = 0; frame < 3; ++frame) {
    program.rebind(counter, memory.data() + frame);
    program.launch();
  }
  EXPECT_TRUE(gate.is_closed());
  gate.open();
  EXPECT_EQ(program.wait().loop("loop").total_iterations, 20 + 5 + 15);
  EXPECT_EQ(memory.to_host(), (Ints{20, 20, 20}));
}

TEST_P(Switching, ARebindThatRecordsAMemsetGetsANewPlan) {
  const auto memory = array(Ints{0, 0, 0});
  const auto counter = Scalar<int>::wrap(context(), memory.data());
  const auto work = [&](cudaStream_t stream, int* count) {
    if (count != memory.data()) require(cudaMemsetAsync(memory.data() + 2, 0, sizeof(int), stream));
    enqueue(stream, increment_kernel, 1, count);
  };
  Program program(context(), [&](Sequence& steps) {
    steps.loop_until("loop", counter >= 9, {.max_iterations = 99},
                     [&](Sequence& body) { body.capture("own", work, out(counter)); });
  });
  program.run();
  program.rebind(counter, memory.data() + 1);
  program.run();
  EXPECT_EQ(memory.to_host(), (Ints{9, 9, 0}));
  EXPECT_FALSE(mentions(program.plan_text(), {"steering"}));
}

TEST_P(Switching, CancelEndsTheLoopAfterAWholeIterationEvenBeforeItsFirstTrip) {
  const auto counter = scalar(0);
  Program program(context(), [&](Sequence& steps) {
    steps.loop_until("loop", counter < 0, {.max_iterations = 5'000'000},
                     [&](Sequence& body) { body.launch("own", increment_kernel, {1, 1}, out(counter)); });
  });
  for (int run = 1; run <= 2; ++run) {
    program.cancel();
    EXPECT_TRUE(ended(program.run(), StopReason::cancelled, 1));
    EXPECT_EQ(counter.to_host(), run);
  }
  const Report report = program.run([](const Progress& progress) { return progress.iterations < 1000; });
  EXPECT_TRUE(ended(report, StopReason::cancelled, counter.to_host() - 2));
}

}  // namespace
}  // namespace graphloop::testing
