// A Program as one part of a graph that the application owns.
#include <array>
#include <memory>
#include <optional>
#include <thread>

#include "framework/fixture.hpp"
#include "framework/steps/small_steps.hpp"
#include "framework/steps/user_kernels.hpp"
#include "support/cuda_resources.hpp"

namespace graphloop::testing {
namespace {

class Joining : public FrameworkTest {
 protected:
  cudaStream_t stream() { return context().stream(); }

  /// Raises the counter to the next multiple of `stride`, with an unmodified kernel.
  Program rounding_up(const Scalar<int>& counter, const Scalar<int>& stride) {
    return {context(), [&](Sequence& steps) {
              const auto rest = scalar(0);
              const auto count = [](cudaStream_t on, int* value) { enqueue(on, increment_kernel, 1, value); };
              steps.loop_until("loop", rest == 0, {.max_iterations = 99'999}, [&](Sequence& body) {
                body.capture("count", count, out(counter));
                remainder(body, counter, stride, rest);
              });
            }};
  }
};
GRAPHLOOP_TEST_ON_GPU_BACKENDS(Joining);

TEST_P(Joining, LaunchJoinsACaptureInOrderAndEachReplayReadsTheScalars) {
  const auto counter = scalar(0);
  const auto stride = scalar(10);
  Program program = rounding_up(counter, stride);
  UserGraph graph(stream(), [&] {
    enqueue(stream(), increment_kernel, 2, counter.data());
    program.launch();
    enqueue(stream(), increment_kernel, 1, counter.data());
    program.launch();
  });
  EXPECT_EQ(counter.to_host(), 0);
  graph.launch(stream());
  stride.set(100);
  graph.launch(stream());
  const LoopReport loop = program.wait().loop("loop");
  EXPECT_EQ(counter.to_host(), 200);
  EXPECT_EQ(loop.entries, 4);
  EXPECT_EQ(loop.total_iterations, 8 + 9 + 78 + 99);
  EXPECT_TRUE(ended(program.run(), StopReason::converged, 100));
}

TEST_P(Joining, AppendsToAGraphAndToTheCaptureOfAnotherStream) {
  const auto counter = scalar(0);
  Program sevens = rounding_up(counter, scalar(7));
  Program fives = rounding_up(counter, scalar(5));
  Program nothing(context(), do_nothing);
  UserGraph built;
  const std::array first{sevens.append_to(built.get())};
  const std::array second{nothing.append_to(built.get(), first)};
  fives.append_to(built.get(), second);
  built.launch(stream());
  EXPECT_EQ(counter.to_host(), 10);

  const auto side = make_user_stream();
  EXPECT_TRUE(throws<UsageError>([&] { sevens.append_to(side.get()); }, {"not being captured"}));
  for (cudaStream_t other : {side.get(), cudaStreamPerThread}) {
    UserGraph captured(other, [&] { sevens.append_to(other); });
    captured.launch(other);
    require(cudaStreamSynchronize(other));
  }
  EXPECT_EQ(counter.to_host(), 21);
}

TEST_P(Joining, TheApplicationCanUpdateItsGraphFromANewCapture) {
  const auto memory = array(Ints{0, 3});
  const auto counter = Scalar<int>::wrap(context(), memory.data());
  Program program = rounding_up(counter, scalar(50));
  UserGraph first(stream(), [&] { program.launch(); });
  program.rebind(counter, memory.data() + 1);
  first.launch(stream());
  EXPECT_EQ(memory.to_host(), (Ints{50, 3}));
  const UserGraph second(stream(), [&] { program.launch(); });
  cudaGraphExecUpdateResultInfo outcome{};
  require(cudaGraphExecUpdate(first.instance(stream()), second.get(), &outcome));
  first.launch(stream());
  EXPECT_EQ(memory.to_host(), (Ints{50, 50}));
}

TEST_P(Joining, ScalarsByValueAndLiveGridsWorkThere) {
  const auto total = scalar(0.0);
  Program program(context(), [&](Sequence& steps) {
    steps.repeat("loop", scalar(40), [&](Sequence& body) {
      body.launch("add", add_product_kernel, {body.iteration(), 1}, 1.0f, out(total), body.iteration());
    });
  });
  UserGraph graph(stream(), [&] { program.launch(); });
  graph.launch(stream());
  program.launch();
  graph.launch(stream());
  EXPECT_EQ(total.to_host(), 3 * (39 * 40 * 79 / 6.0));
}

TEST_P(Joining, CancelAndFaultsReachTheReport) {
  const auto counter = scalar(0);
  const auto row_index = scalar(0);
  Program program(context(), [&](Sequence& steps) {
    steps.copy(array(Ints(1)), row(Array<int, 2>(context(), {1, 1}), row_index));
    steps.repeat("loop", 5000, [&](Sequence& body) { increment(body, counter); });
  });
  UserGraph graph(stream(), [&] { program.launch(); });
  program.cancel();
  graph.launch(stream());
  const Report cancelled = program.wait();
  EXPECT_TRUE(ended(cancelled, StopReason::cancelled, counter.to_host()));
  row_index.set(1);
  graph.launch(stream());
  EXPECT_TRUE(throws<StepError>([&] { program.wait(); }, {"\"copy\" was skipped"}));
  row_index.set(0);
  graph.launch(stream());
  EXPECT_TRUE(ended(program.wait(), StopReason::completed, 5000));
}

TEST_P(Joining, TheGraphKeepsTheProgramsDataAliveUntilItIsDestroyed) {
  const auto result = scalar(0);
  auto token = std::make_shared<int>();
  const std::weak_ptr<int> watch = token;
  std::optional<UserGraph> graph;
  {
    const auto hidden = scalar(41);
    Program program(context(), [&, token = std::move(token)](Sequence& steps) {
      steps.capture(
          "count", [token](cudaStream_t on, int* value) { enqueue(on, increment_kernel, 1, value); }, out(hidden));
      steps.copy(hidden, result);
    });
    graph.emplace(stream(), [&] { program.launch(); });
  }
  graph->instance(stream());
  graph->drop_source();
  context().release_idle_memory();
  const std::vector<Scalar<int>> others{scalar(0), scalar(0), scalar(0)};
  graph->launch(stream());
  EXPECT_EQ(result.to_host(), 42);
  EXPECT_FALSE(watch.expired());
  graph.reset();
  // CUDA gives the data back on a thread of its own.
  for (int attempt = 0; attempt < 3000 && !watch.expired(); ++attempt) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    context().release_idle_memory();
  }
  EXPECT_TRUE(watch.expired());
}

TEST_P(Joining, WhatCannotBePartOfAGraphIsRefusedAndLeavesTheCaptureValid) {
  const auto counter = scalar(0);
  const DoubleBuffer<int> u(context(), 4);
  u.set_name("u");
  Program good = rounding_up(counter, scalar(6));
  Program with_host(context(),
                    [](Sequence& steps) { steps.repeat("time", 2, [](Sequence& body) { body.host("save", [] {}); }); });
  Program lasting(context(), {.lasting_swaps = true}, [&](Sequence& steps) { steps.swap(u); });
  UserGraph graph(stream(), [&] {
    EXPECT_TRUE(throws<UsageError>([&] { with_host.launch(); }, {"\"time/save\" is a host step"}));
    EXPECT_TRUE(throws<UsageError>([&] { lasting.launch(); }, {"\"u", "lasting_swaps"}));
    const std::vector<std::function<void()>> calls{
        [&] { good.run(); },      [&] { good.wait(); },    [&] { good.done(); },
        [&] { good.rebind({}); }, [&] { counter.set(1); }, [&] { counter.to_host(); },
        [&] { u.fill(1); },       [&] { scalar(1); },      [&] { context().synchronize(); },
        [&] { run(do_nothing); }};
    for (const auto& call : calls) EXPECT_TRUE(throws<UsageError>(call, {"is being captured"}));
    good.launch();
  });
  graph.launch(stream());
  EXPECT_EQ(counter.to_host(), 6);
}

TEST_P(Joining, DataInAGraphKeepsItsAddressThroughLaterLastingSwaps) {
  const DoubleBuffer<int> u(array(Ints{1}), array(Ints{2}));
  const auto seen = array(Ints{0});
  Program look(context(), [&](Sequence& steps) { steps.copy(u.current(), seen); });
  UserGraph graph(stream(), [&] { look.launch(); });
  Program(context(), {.lasting_swaps = true}, [&](Sequence& steps) { steps.swap(u); }).run();
  graph.launch(stream());
  EXPECT_EQ(seen.to_host(), Ints{2});
}

using JoiningOnTheCpu = FrameworkTest;
GRAPHLOOP_TEST_ON(JoiningOnTheCpu, Backend::host);

TEST_P(JoiningOnTheCpu, IsRefused) {
  EXPECT_TRUE(
      throws<UsageError>([&] { Program(context(), do_nothing).append_to(cudaStreamPerThread); }, {"host back end"}));
}

}  // namespace
}  // namespace graphloop::testing
