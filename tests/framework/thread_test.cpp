// Programs that are built, run and cancelled from several host threads.
#include <future>
#include <thread>

#include "framework/fixture.hpp"
#include "framework/steps/small_steps.hpp"
#include "framework/steps/user_kernels.hpp"

namespace graphloop::testing {
namespace {

class Threads : public FrameworkTest {
 protected:
  /// Keeps synchronising the device until it is destroyed.
  static std::jthread disturber() {
    return std::jthread([on_gpu = GetParam() != Backend::host](const std::stop_token& stop) {
      while (on_gpu && !stop.stop_requested()) {
        cudaDeviceSynchronize();
        std::this_thread::sleep_for(std::chrono::microseconds(200));
      }
    });
  }

  /// Calls `work(1)` to `work(8)` on a thread each, and returns their results.
  static Ints on_eight_threads(const std::function<int(int)>& work) {
    std::vector<std::future<int>> futures;
    for (const int number : counting(8, 1)) futures.push_back(std::async(std::launch::async, work, number));
    Ints results;
    for (auto& future : futures) results.push_back(future.get());
    return results;
  }
};
GRAPHLOOP_TEST_ON_ALL_BACKENDS(Threads);

class CaptureThreads : public Threads {};
GRAPHLOOP_TEST_ON_GPU_BACKENDS(CaptureThreads);

int leapfrog_on(const Context& context, int number) {
  const DoubleBuffer<int> u(context, 1000);
  u.fill(number);
  const Scalar<int> counter(context);
  Program(context, [&](Sequence& steps) {
    steps.loop_until("loop", counter == 11 * number, {.max_iterations = 99}, [&](Sequence& body) {
      mix(body, u.current(), u.next());
      body.swap(u);
      increment(body, counter);
    });
  }).run();
  return u.to_host().back();
}

Ints leapfrog_plainly() {
  Ints results;
  for (const int number : counting(8, 1)) {
    int current = number;
    for (int i = 0, next = number; i < 11 * number; ++i) next = std::exchange(current, mixed(current, next));
    results.push_back(current);
  }
  return results;
}

TEST_P(Threads, EightWithAContextEachGetTheSerialResults) {
  const std::jthread ninth = disturber();
  EXPECT_EQ(on_eight_threads([](int number) { return leapfrog_on(Context(GetParam()), number); }), leapfrog_plainly());
}

TEST_P(Threads, EightThatShareAContextGetTheSerialResults) {
  const Context shared = context();
  const std::jthread ninth = disturber();
  EXPECT_EQ(on_eight_threads([&](int number) { return leapfrog_on(shared, number); }), leapfrog_plainly());
}

TEST_P(Threads, AnotherThreadWatchesProgressAndCancels) {
  const auto counter = scalar(0);
  Program program(context(), [&](Sequence& steps) {
    steps.repeat("loop", 5'000'000, [&](Sequence& body) { increment(body, counter); });
  });
  const std::jthread watcher([&](const std::stop_token& stop) {
    while (!stop.stop_requested() && program.progress().iterations < 100) std::this_thread::yield();
    program.cancel();
  });
  const Report report = program.run();
  EXPECT_TRUE(ended(report, StopReason::cancelled, counter.to_host()));
  EXPECT_GE(report.iterations, 100);
}

/// Counts to `number` with a capture step, which calls `meanwhile` while it is being recorded.
int count_by_capture(Backend backend, int number, const std::function<void()>& meanwhile) {
  const Context own(backend);
  const Scalar<int> counter(own);
  const auto record = [&](cudaStream_t stream, int* count) {
    enqueue(stream, increment_kernel, 1, count);
    meanwhile();
  };
  Program(own, [&](Sequence& steps) {
    steps.loop_until("loop", counter == number, {.max_iterations = 99},
                     [&](Sequence& body) { body.capture("own", record, out(counter)); });
  }).run();
  return counter.to_host();
}

TEST_P(CaptureThreads, EightRecordAtOnceAndGetTheSerialResults) {
  EXPECT_EQ(on_eight_threads([](int number) { return count_by_capture(GetParam(), number, [] {}); }), counting(8, 1));
}

// The other thread synchronises in mid-recording. One that does so just as a recording begins or ends can crash CUDA's
// driver, with or without graphloop.
TEST_P(CaptureThreads, RecordingThatAnotherThreadSpoilsSucceedsOnARetry) {
  try {
    count_by_capture(GetParam(), 5, [] { std::jthread([] { cudaDeviceSynchronize(); }).join(); });
    ADD_FAILURE() << "the spoiled recording was accepted";
  } catch (const CaptureError& error) {
    EXPECT_TRUE(mentions(error.what(), {"\"loop/own\"", "build the program again"}));
  }
  EXPECT_EQ(count_by_capture(GetParam(), 5, [] {}), 5);
}

}  // namespace
}  // namespace graphloop::testing
