// Where device memory comes from, when it goes back, and what making and destroying things may wait for.
#include <chrono>
#include <map>
#include <new>
#include <optional>

#include "framework/fixture.hpp"
#include "framework/steps/small_steps.hpp"
#include "support/cuda_resources.hpp"

namespace graphloop::testing {
namespace {

constexpr Index mebibyte = Index{1} << 20;

/// An application's allocator, which checks what it is given back.
class CountingResource final : public MemoryResource {
 public:
  void* allocate(std::size_t bytes, cudaStream_t stream) override {
    if (bytes > limit) throw std::bad_alloc();
    std::byte* memory = nullptr;
    require(cudaMallocAsync(reinterpret_cast<void**>(&memory), bytes + offset, stream));
    live[memory + offset] = bytes;
    return memory + offset;
  }

  void deallocate(void* memory, std::size_t bytes, cudaStream_t stream) noexcept override {
    EXPECT_EQ(live[memory], bytes);
    live.erase(memory);
    EXPECT_EQ(cudaFreeAsync(static_cast<std::byte*>(memory) - offset, stream), cudaSuccess);
  }

  std::map<void*, std::size_t> live;
  std::size_t limit = SIZE_MAX;
  std::size_t offset = 0;
};

class Memory : public FrameworkTest {
 protected:
  /// Makes data and a program with a loop and a host step, runs it and destroys it all. Returns the count reached.
  static int count_once(const Context& context, int target) {
    const Scalar<int> counter(context);
    const Array<int> cells(context, 1000);
    cells.fill(1);
    Program(context, [&](Sequence& steps) {
      steps.loop_until("loop", counter == target, {1000}, [&](Sequence& body) { increment(body, counter); });
      steps.host("add", [](View<const int> ones, int& count) { count += ones(999); }, cells, out(counter));
    }).run();
    return counter.to_host();
  }
};
GRAPHLOOP_TEST_ON_GPU_BACKENDS(Memory);

TEST_P(Memory, MakingAndDestroyingThingsDoesNotWaitForAnotherContextsProgram) {
  const auto stream = make_user_stream();
  const Context other(Backend::graph);
  const Scalar<int> counter(other);
  Program waiting(other, [&](Sequence& steps) { steps.fill(counter, 5); });
  // CUDA may wait for the GPU when it loads a kernel for the first time.
  count_once(context(), 1);
  Gate gate(other.stream());
  waiting.launch();
  for (const ContextOptions& options :
       {ContextOptions{.backend = GetParam()}, {GetParam(), {}, stream.get()}, {GetParam(), {}, cudaStreamPerThread}}) {
    const Context own(options);
    EXPECT_EQ(count_once(own, 7), 8);
    EXPECT_NE(Array<char>(own, 200 * mebibyte).data(), nullptr);
    EXPECT_TRUE(gate.is_closed());
  }
}

TEST_P(Memory, MakingAndDestroyingThingsDoesNotWaitForTheApplicationsStreams) {
  count_once(context(), 1);
  const auto stream = make_user_stream();
  const Gate gate(stream.get());
  for (const int target : counting(20, 1)) EXPECT_EQ(count_once(context(), target), target + 1);
  Array<char>(context(), 200 * mebibyte).fill(1);
  EXPECT_TRUE(gate.is_closed());
}

TEST_P(Memory, DataAndProgramsMayBeDestroyedAfterTheUsersStream) {
  for (const auto& resource : {std::make_shared<CountingResource>(), std::shared_ptr<CountingResource>()}) {
    const auto result = make_pinned(0);
    {
      auto stream = make_user_stream();
      const Context on_stream({.backend = GetParam(), .stream = stream.get(), .memory_resource = resource});
      const Scalar<int> counter(on_stream);
      const Array<int> exposed(on_stream, 4);
      require(cudaMemsetAsync(exposed.data(), 0, sizeof(int), stream.get()));
      Program program(on_stream, [&](Sequence& steps) {
        steps.repeat("loop", 5000, [&](Sequence& body) { increment(body, counter); });
        steps.copy(counter, Scalar<int>::wrap(on_stream, result.get()));
      });
      program.launch();
      stream.reset();
    }
    EXPECT_EQ(*result, 5000);
    EXPECT_TRUE(!resource || resource->live.empty());
    EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  }
}

TEST_P(Memory, IsNotGivenOutAgainWhileAStreamMayStillWriteIt) {
  const auto stream = make_user_stream();
  const Context on_stream({.backend = GetParam(), .stream = stream.get()});
  const Context on_its_own(GetParam());
  // Exposed memory of the first size is released at once, after a wait. That of the second is kept for later.
  for (const Index size : {100 * mebibyte, Index{1000}}) {
    const auto expect_no_late_write = [&](cudaStream_t held, const std::function<void()>& write_and_destroy) {
      Gate gate(held);
      write_and_destroy();
      const Array<char> fresh(context(), size);
      fresh.fill(7);
      context().synchronize();
      gate.open();
      require(cudaStreamSynchronize(held));
      EXPECT_EQ(fresh.to_host().back(), 7);
    };
    for (const Context& owner : {on_stream, on_its_own})
      expect_no_late_write(owner.stream(), [&] { Array<char>(owner, size).fill(1); });
    expect_no_late_write(stream.get(), [&] {
      const Array<char> exposed(on_its_own, size);
      require(cudaMemsetAsync(exposed.data(), 1, static_cast<std::size_t>(size), stream.get()));
    });
  }
}

// The driver can crash if a pool is destroyed before its frees have finished. The gate holds one up.
TEST_P(Memory, FreesFinishBeforeThePoolOrTheApplicationsAllocatorIsDestroyed) {
  // Until it is released, what an earlier test lent to a graph keeps that test's context, and so the pool, alive.
  Context(GetParam()).release_idle_memory();
  const auto held = make_user_stream();
  const auto given = make_user_stream();
  const auto passed = make_user_event();
  for (const auto& resource : {std::shared_ptr<CountingResource>(), std::make_shared<CountingResource>()}) {
    for (const auto& stream : {std::optional<cudaStream_t>(), std::optional(given.get())}) {
      const ContextOptions options{.backend = GetParam(), .stream = stream, .memory_resource = resource};
      std::optional<Gate> gate;
      {
        const Context only(options);
        const Array<char> cells(only, 1000);
        gate.emplace(held.get(), std::chrono::milliseconds(200));
        require(cudaEventRecord(passed.get(), held.get()));
        require(cudaStreamWaitEvent(only.stream(), passed.get()));
        cells.fill(1);
      }
      EXPECT_EQ(cudaEventQuery(passed.get()), cudaSuccess)
          << "allocator " << resource << ", stream " << stream.has_value();
    }
  }
}

/// These measure the GPU's free memory, so CTest runs nothing beside them.
class WholeGpu : public Memory {};
GRAPHLOOP_TEST_ON(WholeGpu, Backend::graph);

TEST_P(WholeGpu, MemoryGoesBackToTheDriverOnceItIsIdle) {
  count_once(context(), 1);
  const Index before = free_device_bytes();
  for (const bool exposed : {false, true}) {
    std::optional<Array<char>> large(std::in_place, context(), 1000 * mebibyte);
    EXPECT_TRUE(!exposed || large->data());
    EXPECT_LT(free_device_bytes(), before - 900 * mebibyte);
    large.reset();
    EXPECT_GT(free_device_bytes(), before - 100 * mebibyte);
  }
  context().release_idle_memory();
  EXPECT_GT(free_device_bytes(), before);
}

TEST_P(WholeGpu, MemoryThatIsOnItsWayBackServesAnAllocationThatNeedsIt) {
  const auto counter = scalar(0);
  const Index most = free_device_bytes() / 10 * 6;
  for (int round = 0; round < 3; ++round) Array<char>(context(), most).fill(1);
  void* own = nullptr;
  context().synchronize();
  EXPECT_EQ(cudaMalloc(&own, static_cast<std::size_t>(most)), cudaSuccess);
  cudaFree(own);
  EXPECT_EQ(counter.to_host(), 0);
}

TEST_P(WholeGpu, SolvesBesideARunningProgramUseTheSameMemoryAgain) {
  const Context other(Backend::graph);
  Program endless(other, [&](Sequence& steps) {
    steps.repeat("loop", 50'000'000, [&](Sequence& body) { increment(body, Scalar<int>(other)); });
  });
  count_once(context(), 1);
  endless.launch();
  const Index before = free_device_bytes();
  for (const int target : counting(500, 1)) ASSERT_EQ(count_once(context(), target), target + 1);
  EXPECT_GT(free_device_bytes(), before - 40 * mebibyte);
  endless.cancel();
  EXPECT_EQ(endless.wait().stop_reason, StopReason::cancelled);
}

TEST_P(WholeGpu, AFullGpuIsOutOfMemoryWhateverIsAskedOfIt) {
  const auto counter = scalar(0);
  const auto many_loops = [&](Sequence& steps) {
    for (int loop = 0; loop < 300; ++loop)
      steps.loop_until("loop", counter > loop, {100}, [&](Sequence& body) { increment(body, counter); });
  };
  std::vector<Array<char>> hoard;
  for (Index size = Index{1} << 36; size >= mebibyte;) {
    try {
      hoard.emplace_back(context(), size);
    } catch (const OutOfMemory&) {
      size /= 2;
    }
  }
  EXPECT_TRUE(throws<OutOfMemory>([&] { run(many_loops); }, {"memory"}));
  hoard.clear();
  run(many_loops);
  EXPECT_EQ(counter.to_host(), 300);
}

TEST_P(Memory, TheApplicationsAllocatorSuppliesAllOfItAndGetsItAllBack) {
  const auto resource = std::make_shared<CountingResource>();
  const Context own({.backend = GetParam(), .memory_resource = resource});
  {
    const Array<double> values(own, 100);
    EXPECT_EQ(resource->live, (std::map<void*, std::size_t>{{values.data(), 800}}));
    const Program program(own, [&](Sequence& steps) { steps.fill(values, 1); });
    EXPECT_EQ(resource->live.size(), 2);
  }
  EXPECT_EQ(count_once(own, 7), 8);
  EXPECT_TRUE(resource->live.empty());
}

TEST_P(Memory, ExposedMemoryGoesBackToTheApplicationsAllocatorInTheOrderOfItsStream) {
  const auto resource = std::make_shared<CountingResource>();
  const auto stream = make_user_stream();
  const Context own({.backend = GetParam(), .stream = stream.get(), .memory_resource = resource});
  Gate gate(stream.get());
  EXPECT_NE(Array<int>(own, 4).data(), nullptr);
  EXPECT_EQ(resource->live.size(), 1);
  const Array<int> next(own, 100);
  EXPECT_EQ(resource->live, (std::map<void*, std::size_t>{{next.data(), 400}}));
  EXPECT_TRUE(gate.is_closed());
}

TEST_P(Memory, DestroyingDataDoesNotSpoilTheApplicationsCapture) {
  const auto kept = scalar(1);
  std::optional<Array<int>> doomed(std::in_place, context(), 4);
  int* const address = kept.data();
  require(cudaStreamBeginCapture(context().stream(), cudaStreamCaptureModeGlobal));
  require(cudaMemsetAsync(address, 0, sizeof(int), context().stream()));
  doomed.reset();
  cudaGraph_t graph = nullptr;
  require(cudaStreamEndCapture(context().stream(), &graph));
  std::size_t nodes = 0;
  require(cudaGraphGetNodes(graph, nullptr, &nodes));
  require(cudaGraphDestroy(graph));
  EXPECT_EQ(nodes, 1);
}

TEST_P(Memory, AFailureOfTheApplicationsAllocatorIsNamed) {
  const auto resource = std::make_shared<CountingResource>();
  const Context own({.backend = GetParam(), .memory_resource = resource});
  resource->limit = mebibyte;
  EXPECT_TRUE(throws<OutOfMemory>([&] { Array<char>(own, 3 * mebibyte); }, {"memory_resource", "3 MiB"}));
  resource->offset = 16;
  EXPECT_TRUE(throws<UsageError>([&] { Array<char>(own, 8); }, {"memory_resource", "aligned to 256"}));
  EXPECT_TRUE(resource->live.empty());
}

}  // namespace
}  // namespace graphloop::testing
