// The launch step: a user's own __global__ function.
#include "framework/fixture.hpp"
#include "framework/steps/small_steps.hpp"
#include "framework/steps/user_kernels.hpp"

namespace graphloop::testing {
namespace {

class Launch : public FrameworkTest {};
GRAPHLOOP_TEST_ON_GPU_BACKENDS(Launch);

TEST_P(Launch, StopsExactlyWithAndWithoutTheGuard) {
  const auto counter = scalar(0);
  const auto stop = scalar(0);
  const Sequence::Body plain = [&](Sequence& body) { body.launch("own", increment_kernel, {1, 1}, out(counter)); };
  const Sequence::Body guarded = [&](Sequence& body) {
    body.launch("own", guarded_increment_kernel, {1, 1}, guard, out(counter));
  };
  for (const Sequence::Body* body : {&plain, &guarded}) {
    for (const int unroll : {0, 1, 3, 8}) {
      Program program(context(), [&](Sequence& steps) {
        steps.fill(counter, 0);
        steps.loop_while("loop", counter < stop, {.max_iterations = 20, .unroll = unroll}, *body);
      });
      for (const int wanted : {0, 1, 7, 8, 9, 21}) {
        SCOPED_TRACE(::testing::Message() << "guard " << (body == &guarded) << ", unroll " << unroll);
        stop.set(wanted);
        EXPECT_EQ(program.run().iterations, std::min(wanted, 20));
        EXPECT_EQ(counter.to_host(), std::min(wanted, 20));
      }
    }
  }
}

TEST_P(Launch, IsSkippedByABranchAndByABreak) {
  const auto plain = scalar(0);
  const auto guarded = scalar(0);
  const auto both = [&](Sequence& steps) {
    steps.launch("guarded", guarded_increment_kernel, {2, 32}, guard, out(guarded));
    steps.launch("plain", increment_kernel, {2, 32}, out(plain));
  };
  run([&](Sequence& steps) {
    steps.repeat("loop", 30, [&](Sequence& body) {
      body.when("second", body.iteration() == 1, both);
      body.break_if(body.iteration() == 3, StopReason::converged);
      both(body);
    });
  });
  EXPECT_EQ(plain.to_host(), 4 * 64);
  EXPECT_EQ(guarded.to_host(), 4 * 64);
}

TEST_P(Launch, CheckEveryLetsAnUnguardedKernelRunToTheNextTest) {
  const auto counter = scalar(0);
  const Report report = run([&](Sequence& steps) {
    steps.loop_until("loop", counter >= 9, {.max_iterations = 99, .check_every = 4},
                     [&](Sequence& body) { body.launch("own", increment_kernel, {1, 1}, out(counter)); });
  });
  EXPECT_TRUE(ended(report, StopReason::converged, 12));
  EXPECT_EQ(counter.to_host(), 12);
}

TEST_P(Launch, ReadsTheIterationNumberAndScalarsOfEarlierSteps) {
  const auto partial = scalar<Index>(0);
  const auto total = scalar<Index>(0);
  run([&](Sequence& steps) {
    steps.repeat("loop", 50, [&](Sequence& body) {
      body.launch("iteration", add_kernel, {1, 1}, out(partial), body.iteration());
      add(body, partial, body.iteration());
      body.launch("partial", add_kernel, {1, 1}, out(total), partial);
    });
  });
  EXPECT_EQ(partial.to_host(), 49 * 50);
  EXPECT_EQ(total.to_host(), 49 * 50 * 51 / 3);
}

TEST_P(Launch, PointersAndAssembledStructsFollowSwaps) {
  Ints a = counting(100);
  Ints b = counting(100, 500);
  const DoubleBuffer<int> u(array(a), array(b));
  const auto make = [](const int* from, int* to) { return MixArguments{from, to, 100}; };
  run([&](Sequence& steps) {
    steps.repeat("loop", scalar(7), [&](Sequence& body) {
      body.launch("pointers", mix_kernel, {4, 32}, u.current(), u.next(), 100);
      body.swap(u);
      body.launch("struct", mix_struct_kernel, {4, 32}, assemble(make, u.current(), u.next()));
    });
  });
  for (int i = 0; i < 7; ++i) {
    mix(a, b);
    a.swap(b);
    mix(a, b);
  }
  EXPECT_EQ(u.current().to_host(), a);
  EXPECT_EQ(u.next().to_host(), b);
}

TEST_P(Launch, TakesOneArrayTwiceOnlyInPlace) {
  const auto u = array(Ints{1, 2});
  EXPECT_TRUE(refuses([&](Sequence& steps) { steps.launch("own", mix_kernel, {1, 2}, u, u, 2); },
                      {"\"own\"", "in_place(array)"}));
  run([&](Sequence& steps) { steps.launch("own", mix_kernel, {1, 2}, in_place(u), u, 2); });
  EXPECT_EQ(u.to_host(), (Ints{5, 9}));
}

TEST_P(Launch, TakesAPitchedArrayAsAPointerOrAView) {
  const auto memory = array(Ints(12, -1));
  const auto first = Array<int, 2>::wrap(context(), memory.data(), {2, 2}, {3 * sizeof(int)});
  const auto second = Array<int, 2>::wrap(context(), memory.data() + 6, {2, 2}, {4 * sizeof(int)});
  run([&](Sequence& steps) {
    steps.launch("pointer", number_pitched_kernel, {2, 2}, first, pitch_of(first));
    steps.launch("view", number_view_kernel, {2, 2}, second);
  });
  EXPECT_EQ(memory.to_host(), (Ints{0, 1, -1, 10, 11, -1, 0, 1, -1, -1, 10, 11}));
}

TEST_P(Launch, ArgumentThatTheDeviceWouldMisreadIsRefused) {
  EXPECT_TRUE(refuses(
      [&](Sequence& steps) { steps.launch("own", copy_value_kernel, {1, 1}, LargerOnDevice{7}, out(scalar(0))); },
      {"\"own\"", "4 bytes on the host and 8 on the GPU"}));
}

TEST_P(Launch, GetsAllTheSharedMemoryOfTheGpuAndNoMore) {
  int most = 0;
  ASSERT_EQ(cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, context().device()), cudaSuccess);
  const auto result = scalar(0);
  const auto asking = [&](int bytes) {
    return [&result, bytes](Sequence& steps) {
      steps.launch("own", shared_memory_kernel, {1, 1, static_cast<std::size_t>(bytes)}, out(result), bytes / 4);
    };
  };
  run(asking(most));
  EXPECT_EQ(result.to_host(), 7);
  EXPECT_TRUE(refuses(asking(most + 4), {"more than a block can have"}));
}

TEST_P(Launch, ImpossibleShapeIsRefusedAndAnEmptyGridDoesNothing) {
  const auto counter = scalar(0);
  const auto shaped = [&](const LaunchShape& shape) {
    return [&counter, shape](Sequence& steps) {
      steps.repeat("time", 2, [&](Sequence& body) { body.launch("own", increment_kernel, shape, out(counter)); });
    };
  };
  EXPECT_TRUE(refuses(shaped({1, 1025}), {"\"time/own\"", "1025 x 1 x 1 threads", "allows 1 to"}));
  EXPECT_TRUE(refuses(shaped({1, {64, 32}}), {"\"time/own\"", "64 x 32 x 1 threads"}));
  EXPECT_TRUE(refuses(shaped({1, 0}), {"\"time/own\"", "0 x 1 x 1 threads"}));
  EXPECT_TRUE(refuses(shaped({{1, 65536}, 1}), {"\"time/own\"", "1 x 65536 x 1 blocks"}));
  EXPECT_TRUE(refuses(shaped({1, 1, 1 << 20}), {"\"time/own\"", "shared memory", "smaller tiles"}));
  EXPECT_TRUE(
      refuses([&](Sequence& steps) { dot(steps, array(Doubles{1}), array(Doubles{1}), scalar(0.0), 1, 1 << 20); },
              {"\"dot\"", "shared memory"}));
  run(shaped({0, 32}));
  run(shaped({1, 1}));
  EXPECT_EQ(counter.to_host(), 2);
}

}  // namespace
}  // namespace graphloop::testing
