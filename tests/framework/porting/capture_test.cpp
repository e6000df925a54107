// The capture step: what it records, and the traps that become errors.
#include <set>
#include <stdexcept>

#include "framework/fixture.hpp"
#include "framework/steps/default_stream.hpp"
#include "framework/steps/mixed.hpp"
#include "framework/steps/user_kernels.hpp"
#include "support/cuda_resources.hpp"

namespace graphloop::testing {
namespace {

class Capture : public FrameworkTest {
 protected:
  using Work = std::function<void(cudaStream_t, int* counter)>;

  static void count_once(cudaStream_t stream, int* counter) { enqueue(stream, increment_kernel, 1, counter); }

  /// Runs `work` twice at depth 1, or four times at depth 2, and returns the counter.
  int run_in_loops(int depth, const Work& work) {
    const auto counter = scalar(0);
    const auto two = scalar(2);
    const auto step = [&](Sequence& body) {
      body.capture("own", [&work](cudaStream_t stream, int* count) { work(stream, count); }, out(counter));
    };
    run([&](Sequence& steps) {
      steps.repeat("time", two, [&](Sequence& time) {
        if (depth == 1) step(time);
        if (depth == 2) time.repeat("solve", two, step);
      });
    });
    return counter.to_host();
  }

  /// `trap` follows a good launch.
  template <class Error = UsageError>
  void expect_named_error_then_a_good_run(const Work& trap, std::string_view remedy) {
    const Work work = [&](cudaStream_t stream, int* counter) {
      count_once(stream, counter);
      trap(stream, counter);
    };
    for (const int depth : {1, 2}) {
      const char* name = depth == 1 ? "step \"time/own\"" : "step \"time/solve/own\"";
      EXPECT_TRUE(throws<Error>([&] { run_in_loops(depth, work); }, {name, remedy}));
      EXPECT_EQ(run_in_loops(depth, count_once), 2 * depth);
    }
  }
};
GRAPHLOOP_TEST_ON_GPU_BACKENDS(Capture);

TEST_P(Capture, CodeWithNoStreamArgumentIsRecordedUnderThePerThreadDefaultStream) {
  const DoubleBuffer<int> u(context(), 1, Ints{3});
  const auto old_code = [](cudaStream_t, const int* from, int* to) { copy_and_double_with_no_stream(from, to); };
  Program program(context(), [&](Sequence& steps) {
    steps.repeat("time", scalar(5), [&](Sequence& body) {
      body.capture("old", old_code, u.current(), u.next());
      body.swap(u);
    });
  });
  EXPECT_EQ(u.to_host(), Ints{3});
  program.run();
  EXPECT_EQ(u.to_host(), Ints{3 * 32});
}

TEST_P(Capture, SynchronisingTheStreamIsAnError) {
  expect_named_error_then_a_good_run<CaptureError>([](cudaStream_t stream, int*) { cudaStreamSynchronize(stream); },
                                                   "must not synchronise");
}

TEST_P(Capture, SynchronisingTheDeviceIsAnError) {
  expect_named_error_then_a_good_run<CaptureError>([](cudaStream_t, int*) { cudaDeviceSynchronize(); },
                                                   "must not synchronise");
}

TEST_P(Capture, AllocatingIsAnError) {
  void* memory = nullptr;
  expect_named_error_then_a_good_run<CaptureError>([&](cudaStream_t, int*) { cudaMalloc(&memory, 64); }, "cudaMalloc");
}

TEST_P(Capture, AllocatingOnTheStreamIsAnError) {
  const auto allocate = [](cudaStream_t stream, int*) {
    void* memory = nullptr;
    cudaMallocAsync(&memory, 64, stream);
    cudaFreeAsync(memory, stream);
  };
  expect_named_error_then_a_good_run(allocate, "Allocate before building");
}

TEST_P(Capture, HostFunctionIsAnError) {
  expect_named_error_then_a_good_run(
      [](cudaStream_t stream, int*) { cudaLaunchHostFunc(stream, [](void*) {}, nullptr); }, "Use a host step");
}

TEST_P(Capture, CopyingPageableMemoryIsAnError) {
  int pageable = 0;
  expect_named_error_then_a_good_run(
      [&](cudaStream_t stream, int* counter) {
        cudaMemcpyAsync(&pageable, counter, 4, cudaMemcpyDeviceToHost, stream);
      },
      "cudaMallocHost");
  expect_named_error_then_a_good_run(
      [&](cudaStream_t stream, int* counter) {
        cudaMemcpyAsync(counter, &pageable, 4, cudaMemcpyHostToDevice, stream);
      },
      "cudaMallocHost");
}

TEST_P(Capture, UnjoinedForkIsAnError) {
  const auto side = make_user_stream();
  const auto forked = make_user_event();
  const auto fork = [&](cudaStream_t stream, int* counter) {
    cudaEventRecord(forked.get(), stream);
    cudaStreamWaitEvent(side.get(), forked.get());
    count_once(side.get(), counter);
  };
  expect_named_error_then_a_good_run(fork, "did not join");
}

TEST_P(Capture, ExternalEventIsAnError) {
  const auto event = make_user_event();
  expect_named_error_then_a_good_run(
      [&](cudaStream_t stream, int*) { cudaEventRecordWithFlags(event.get(), stream, cudaEventRecordExternal); },
      "ordinary events");
}

TEST_P(Capture, ThrowingIsAnError) {
  expect_named_error_then_a_good_run([](cudaStream_t, int*) { throw std::logic_error("no plan"); }, "no plan");
}

TEST_P(Capture, OmittingTheStreamFromOneOfTwoLaunchesIsAnError) {
  expect_named_error_then_a_good_run<CaptureError>([](cudaStream_t, int* counter) { count_once(nullptr, counter); },
                                                   "without the stream argument");
}

TEST_P(Capture, LaunchWithTooManyThreadsIsAnError) {
  expect_named_error_then_a_good_run(
      [](cudaStream_t stream, int* counter) { enqueue(stream, increment_kernel, 2048, counter); }, "launch");
}

TEST_P(Capture, EnqueuingNothingIsAnError) {
  EXPECT_TRUE(throws<UsageError>([&] { run_in_loops(1, [](cudaStream_t, int*) {}); },
                                 {"\"time/own\"", "enqueued nothing", "Pass that stream"}));
}

TEST_P(Capture, ForkThatIsJoinedRunsBothSides) {
  const auto side = make_user_stream();
  const auto forked = make_user_event();
  const auto joined = make_user_event();
  const auto fork_and_join = [&](cudaStream_t stream, int* counter) {
    require(cudaEventRecord(forked.get(), stream));
    require(cudaStreamWaitEvent(side.get(), forked.get()));
    count_once(side.get(), counter);
    count_once(stream, counter);
    require(cudaEventRecord(joined.get(), side.get()));
    require(cudaStreamWaitEvent(stream, joined.get()));
  };
  EXPECT_EQ(run_in_loops(2, fork_and_join), 8);
}

TEST_P(Capture, PinnedCopiesAndMemsetsRunInEveryIteration) {
  const auto pinned = make_pinned(10);
  const auto round_trip = [&](cudaStream_t stream, int* counter) {
    require(cudaMemcpyAsync(counter, pinned.get(), sizeof(int), cudaMemcpyHostToDevice, stream));
    count_once(stream, counter);
    require(cudaMemcpyAsync(pinned.get(), counter, sizeof(int), cudaMemcpyDeviceToHost, stream));
    require(cudaMemsetAsync(counter, 0, sizeof(int), stream));
  };
  EXPECT_EQ(run_in_loops(2, round_trip), 0);
  EXPECT_EQ(*pinned, 14);
}

TEST_P(Capture, IsCalledOnceForEachDistinctBindingAndNeverWhileRunning) {
  Ints a = counting(32);
  Ints b = counting(32, 500);
  const DoubleBuffer<int> u(array(a), array(b));
  std::multiset<const int*> calls;
  const auto record = [&](cudaStream_t stream, const int* from, int* to) {
    calls.insert(from);
    enqueue(stream, mix_kernel, 32, from, to, 32);
  };
  Program program(context(), [&](Sequence& steps) {
    steps.repeat("loop", 101, {.unroll = 8}, [&](Sequence& body) {
      body.capture("own", record, u.current(), u.next());
      body.swap(u);
    });
  });
  const std::multiset<const int*> once_each{u.current().data(), u.next().data()};
  EXPECT_EQ(calls, once_each);
  program.run();
  EXPECT_EQ(calls, once_each);
  for (int i = 0; i < 101; ++i) {
    mix(a, b);
    a.swap(b);
  }
  EXPECT_EQ(u.to_host(), a);
}

TEST_P(Capture, StopsExactlyWithAndWithoutTheGuard) {
  const auto plain = scalar(0);
  const auto guarded = scalar(0);
  const auto count_unless_stopped = [](cudaStream_t stream, Guard given, int* counter) {
    enqueue(stream, guarded_increment_kernel, 1, given, counter);
  };
  run([&](Sequence& steps) {
    const LoopOptions options{.max_iterations = 99, .unroll = 8};
    steps.loop_until("plain", plain >= 11, options,
                     [&](Sequence& body) { body.capture("own", count_once, out(plain)); });
    steps.loop_until("guarded", guarded >= 11, options,
                     [&](Sequence& body) { body.capture("own", count_unless_stopped, guard, out(guarded)); });
  });
  EXPECT_EQ(plain.to_host(), 11);
  EXPECT_EQ(guarded.to_host(), 11);
}

TEST_P(Capture, IsRecordedAgainByRebindAndAFailureThenChangesNothing) {
  const auto memory = array(Ints(3, 0));
  const auto counter = Scalar<int>::wrap(context(), memory.data());
  int launches = 1;
  const auto record = [&](cudaStream_t stream, int* count) {
    for (int i = 0; i < launches; ++i) count_once(stream, count);
  };
  Program program(context(), [&](Sequence& steps) {
    steps.repeat("loop", scalar(5), [&](Sequence& body) { body.capture("own", record, out(counter)); });
  });
  program.run();
  launches = 2;
  program.rebind(counter, memory.data() + 1);
  program.run();
  launches = 0;
  EXPECT_TRUE(throws<UsageError>([&] { program.rebind(counter, memory.data() + 2); }, {"\"loop/own\""}));
  program.run();
  EXPECT_EQ(memory.to_host(), (Ints{5, 20, 0}));
}

TEST_P(Capture, MemsetBehindTheGuardIsRefused) {
  const auto reset = [](cudaStream_t stream, Guard /*given*/, int* counter) {
    cudaMemsetAsync(counter, 0, sizeof(int), stream);
  };
  EXPECT_TRUE(refuses([&](Sequence& steps) { steps.capture("reset", reset, guard, out(scalar(0))); },
                      {"\"reset\"", "after the loop has stopped", "Sequence::fill"}));
}

TEST_P(Capture, BreaksInALongTripDoNotNestItsConditionalNodes) {
  const auto counter = scalar(0);
  const Report report = run([&](Sequence& steps) {
    steps.repeat("loop", 5000, {.unroll = 256}, [&](Sequence& body) {
      body.capture("own", count_once, out(counter));
      body.break_if(counter == 300, StopReason::converged);
    });
  });
  EXPECT_TRUE(ended(report, StopReason::converged, 299));
}

TEST_P(Capture, LaunchingAnotherProgramOrMakingATransferIsAnError) {
  const auto other = scalar(0);
  Program inner(context(), [&](Sequence& steps) { steps.launch("count", increment_kernel, {1, 1}, out(other)); });
  expect_named_error_then_a_good_run([&](cudaStream_t, int*) { inner.launch(); }, "another Program");
  expect_named_error_then_a_good_run([&](cudaStream_t, int*) { other.set(5); }, "set()");
  expect_named_error_then_a_good_run([&](cudaStream_t, int*) { Array<int>(context(), 4); }, "constructor of an Array");
  EXPECT_EQ(other.to_host(), 0);
  inner.run();
  EXPECT_EQ(other.to_host(), 1);
}

TEST_P(Capture, CopyingACudaArrayWorksOutsideLoopsAndIsAnErrorInside) {
  const cudaChannelFormatDesc format{32, 0, 0, 0, cudaChannelFormatKindSigned};
  cudaArray_t texels = nullptr;
  require(cudaMallocArray(&texels, &format, 1, 1));
  const std::shared_ptr<cudaArray> owner(texels, cudaFreeArray);
  const auto store = [=](cudaStream_t stream, const int* value) {
    require(cudaMemcpy2DToArrayAsync(texels, 0, 0, value, sizeof(int), sizeof(int), 1, cudaMemcpyDefault, stream));
  };
  const auto counter = scalar(0);
  run([&](Sequence& steps) {
    steps.loop_until("loop", counter == 9, {99},
                     [&](Sequence& body) { body.capture("own", count_once, out(counter)); });
    steps.capture("store", store, counter);
  });
  int stored = 0;
  require(cudaMemcpy2DFromArray(&stored, sizeof(int), texels, 0, 0, sizeof(int), 1, cudaMemcpyDefault));
  EXPECT_EQ(stored, 9);
  expect_named_error_then_a_good_run(store, "surface object");
}

}  // namespace
}  // namespace graphloop::testing
