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
  /// Calls `work(1)` to `work(8)` on a thread each, while a ninth synchronises the device, and returns their results.
  static Ints on_eight_threads(const std::function<int(int)>& work) {
    const std::jthread disturber([on_gpu = GetParam() != Backend::host](const std::stop_token& stop) {
      while (on_gpu && !stop.stop_requested()) {
        cudaDeviceSynchronize();
        std::this_thread::sleep_for(std::chrono::microseconds(200));
      }
    });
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
  EXPECT_EQ(on_eight_threads([](int number) { return leapfrog_on(Context(GetParam()), number); }), leapfrog_plainly());
}

TEST_P(Threads, EightThatShareAContextGetTheSerialResults) {
  const Context shared = context();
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

TEST_P(CaptureThreads, RecordingThatAnotherThreadSpoilsSucceedsOnARetry) {
  const auto count_with_retries = [](int number) {
    const Context own(GetParam());
    const Scalar<int> counter(own);
    const auto record = [](cudaStream_t stream, int* count) { enqueue(stream, increment_kernel, 1, count); };
    for (int attempt = 0; attempt < 200; ++attempt) {
      try {
        Program(own, [&](Sequence& steps) {
          steps.loop_until("loop", counter == number, {.max_iterations = 99},
                           [&](Sequence& body) { body.capture("own", record, out(counter)); });
        }).run();
        break;
      } catch (const CaptureError& error) {
        EXPECT_TRUE(mentions(error.what(), {"\"loop/own\"", "build the program again"}));
      }
    }
    return counter.to_host();
  };
  EXPECT_EQ(on_eight_threads(count_with_retries), counting(8, 1));
}

}  // namespace
}  // namespace graphloop::testing
