// Scalars that a user's kernel takes by value, or that size its grid.
#include <array>
#include <cstdint>
#include <utility>

#include "framework/fixture.hpp"
#include "framework/steps/small_steps.hpp"
#include "framework/steps/user_kernels.hpp"
#include "support/cuda_resources.hpp"

namespace graphloop::testing {
namespace {

using ByValue = FrameworkTest;
GRAPHLOOP_TEST_ON_GPU_BACKENDS(ByValue);

TEST_P(ByValue, EachLaunchGetsThePresentScalarAndIteration) {
  const auto factor = scalar(1.0);
  const auto total = scalar(0.0);
  Program program(context(), [&](Sequence& steps) {
    steps.loop_until("loop", factor > 1e6, {.max_iterations = 99}, [&](Sequence& body) {
      body.launch("add", add_product_kernel, {1, 1}, factor, out(total), body.iteration());
      scale(body, factor, 2);
    });
  });
  EXPECT_TRUE(ended(program.run(), StopReason::converged, 20));
  // The sum of k 2^k for k below n is (n - 2) 2^n + 2.
  EXPECT_EQ(total.to_host(), 18 * 0x1p20 + 2);
  total.set(0);
  factor.set(0x1p17);
  program.run();
  EXPECT_EQ(total.to_host(), 10 * 0x1p17);
}

TEST_P(ByValue, AKernelSeesWhatTheOneBeforeItWrote) {
  const auto memory = array(Ints{0});
  const auto own = scalar(0);
  const auto hidden = Scalar<int>::wrap(context(), memory.data());
  const auto total = scalar(0.0);
  const auto add = [&](Sequence& body, const Scalar<int>& number) {
    body.launch("add", add_product_kernel, {1, 1}, 1.0f, out(total), number);
  };
  // This one reaches the Scalar without saying so, as a kernel does with a __device__ variable.
  const auto count_unseen = [&](cudaStream_t stream) { enqueue(stream, increment_kernel, 1, memory.data()); };
  run([&](Sequence& steps) {
    steps.loop_until("loop", own == 10, {.max_iterations = 99}, [&](Sequence& body) {
      body.launch("count", increment_kernel, {1, 1}, out(own));
      add(body, own);
      body.capture("unseen", count_unseen);
      add(body, hidden);
    });
  });
  EXPECT_EQ(total.to_host(), 2 * 55);
}

TEST_P(ByValue, AnIncrementedScalarCountsAcrossNestedLoopsAndRuns) {
  const auto time = scalar(Index{7});
  const auto times = scalar(0.0), iterations = scalar(0.0);
  const auto launches = scalar(0);
  Program program(context(), [&](Sequence& steps) {
    steps.loop_until("outer", launches == 1503, {.max_iterations = 99}, [&](Sequence& outer) {
      outer.repeat("inner", 501, [&](Sequence& body) {
        body.launch("time", add_product_kernel, {1, 1}, 1.0f, out(times), time);
        body.launch("count", increment_kernel, {1, 1}, out(launches));
        body.increment(time);
        body.launch("iteration", add_product_kernel, {1, 1}, 1.0f, out(iterations), body.iteration());
      });
    });
  });
  for (const int last : {1509, 3012}) {
    launches.set(0);
    iterations.set(0);
    EXPECT_TRUE(ended(program.run(), StopReason::converged, 3));
    EXPECT_EQ(time.to_host(), last + 1);
    EXPECT_EQ(times.to_host(), last * (last + 1) / 2 - 21);  // This is the sum from 7 to `last`.
    EXPECT_EQ(iterations.to_host(), 3 * (500 * 501 / 2));
  }
}

TEST_P(ByValue, AnIncrementIsSeenByAddressAndUnannounced) {
  const auto memory = array(std::vector<Index>{0});
  const auto own = scalar(Index{0}), seen = scalar(Index{0});
  const auto exposed = Scalar<Index>::wrap(context(), memory.data());
  const auto total = scalar(0.0);
  const auto copy = [](cudaStream_t stream, const Index* from, Index* to) {
    require(cudaMemcpyAsync(to, from, sizeof(Index), cudaMemcpyDeviceToDevice, stream));
  };
  const auto copy_unseen = [&](cudaStream_t stream, Index* to) { copy(stream, memory.data(), to); };
  run([&](Sequence& steps) {
    steps.repeat("loop", 20, [&](Sequence& body) {
      body.increment(own);
      body.capture("by address", copy, own, out(seen));
      body.launch("add", add_product_kernel, {1, 1}, 1.0f, out(total), seen);
      body.increment(exposed);
      body.capture("unseen", copy_unseen, out(seen));
      body.launch("add", add_product_kernel, {1, 1}, 1000.0f, out(total), seen);
    });
  });
  EXPECT_EQ(total.to_host(), 1001 * 210);
}

TEST_P(ByValue, ParametersOfEverySizeGetTheirOwnBytes) {
  const auto seen = array(Doubles(7));
  run([&](Sequence& steps) {
    steps.launch("echo", echo_kernel, {1, 1}, scalar(true), scalar(-300), scalar(float2{1.5f, -2}),
                 scalar(std::uint64_t{3} << 62), scalar(Index{255}), scalar(0.1f), seen);
  });
  EXPECT_EQ(seen.to_host(), (Doubles{1, -300, 1.5, -2, 0x3p62, 255, 0.1f}));
}

TEST_P(ByValue, AValueThatDoesNotFitSkipsTheKernelAndIsAnError) {
  const auto factor = scalar(1.0);
  const auto number = scalar(Index{1});
  const auto total = scalar(0.0);
  Program program(
      context(), [&](Sequence& steps) { steps.launch("add", add_product_kernel, {1, 1}, factor, out(total), number); });
  for (const auto& [real, whole] : {std::pair{1e39, Index{1}}, {1.0, Index{1} << 31}, {1.0, Index{INT32_MIN} - 1}}) {
    factor.set(real);
    number.set(whole);
    EXPECT_TRUE(throws<StepError>([&] { program.run(); }, {"\"add\" was skipped", "did not fit"}));
    EXPECT_EQ(total.to_host(), 0);
  }
  number.set(INT32_MIN);
  program.run();
  EXPECT_EQ(total.to_host(), -0x1p31);
}

TEST_P(ByValue, AValueThatDoesNotFitIsHarmlessToASkippedKernel) {
  const auto total = scalar(0.0);
  run([&](Sequence& steps) {
    steps.when("never", scalar(false), [&](Sequence& then) {
      then.launch("add", add_product_kernel, {scalar(Index{1} << 40), 1}, 1.0f, out(total), scalar(Index{1} << 40));
    });
  });
  EXPECT_EQ(total.to_host(), 0);
}

TEST_P(ByValue, AGridFollowsItsScalarAndZeroBlocksIsNoLaunch) {
  const auto live = scalar(0);
  const auto census = scalar(Census{});
  Program program(context(), [&](Sequence& steps) {
    steps.launch("census", census_kernel, {blocks_for(live, 64), 64}, out(census));
  });
  for (const auto& [items, blocks] :
       {std::pair{1, 1}, {0, 0}, {64, 1}, {65, 2}, {-7, 0}, {6'400'001, 100'001}, {3, 1}}) {
    live.set(items);
    census.set({});
    program.run();
    EXPECT_EQ(census.to_host().launches, blocks > 0) << items;
    EXPECT_EQ(census.to_host().threads, 64 * blocks) << items;
  }
}

TEST_P(ByValue, EachAxisOfAGridIsFixedLiveOrCapped) {
  const auto census = scalar(Census{});
  const auto depth = scalar(std::uint64_t{5});
  Program program(context(), [&](Sequence& steps) {
    steps.launch("census", census_kernel, {{blocks_for(scalar(1000U), 10, 7), 3, depth}, 2}, out(census));
  });
  program.run();
  const uint3 grid = census.to_host().grid;
  EXPECT_EQ((std::array{grid.x, grid.y, grid.z}), (std::array{7U, 3U, 5U}));
  EXPECT_EQ(census.to_host().threads, 7 * 3 * 5 * 2);
  for (const std::uint64_t too_many : {std::uint64_t{65536}, UINT64_MAX}) {
    depth.set(too_many);
    EXPECT_TRUE(throws<StepError>([&] { program.run(); }, {"\"census\" was skipped", "more blocks"}));
  }
}

TEST_P(ByValue, AGridCanGrowWithTheIteration) {
  const auto census = scalar(Census{});
  run([&](Sequence& steps) {
    steps.repeat("loop", 500,
                 [&](Sequence& body) { body.launch("census", census_kernel, {body.iteration(), 1}, out(census)); });
  });
  EXPECT_EQ(census.to_host().launches, 499);
  EXPECT_EQ(census.to_host().threads, 499 * 500 / 2);
}

TEST_P(ByValue, AGridThatMakesNoSenseIsRefused) {
  const auto census = scalar(Census{});
  const auto with = [&](const LiveGrid& grid) {
    return [&census, grid](Sequence& steps) { steps.launch("census", census_kernel, {grid, 1}, out(census)); };
  };
  EXPECT_TRUE(refuses(with(blocks_for(scalar(1), 0)), {"\"census\"", "fewer than one item"}));
  EXPECT_TRUE(refuses(with({scalar(1), -1}), {"\"census\"", "negative size"}));
  EXPECT_TRUE(refuses(with({scalar(1), 65536}), {"\"census\"", "1 x 65536 x 1 blocks"}));
}

}  // namespace
}  // namespace graphloop::testing
