// What graphloop does to a thread's current GPU, and what a reset of the GPU does to graphloop.
#include <cstdlib>
#include <future>
#include <optional>
#include <utility>

#include <cuda.h>

#include "framework/fixture.hpp"
#include "framework/steps/small_steps.hpp"
#include "support/cuda_resources.hpp"

namespace graphloop::testing {
namespace {

class Devices : public FrameworkTest {
 protected:
  /// Runs `work` in a fresh process, and expects it to return true and the process to end normally.
  static void expect_in_a_new_process(const std::function<bool()>& work) {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    EXPECT_EXIT(std::exit(work() ? 0 : 1), ::testing::ExitedWithCode(0), "");
  }

  template <class Function>
  static Function* driver_function(const char* name) {
    void* function = nullptr;
    require(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault));
    return reinterpret_cast<Function*>(function);
  }

  static Sequence::Body count_up_to(int count, const Scalar<int>& counter) {
    return [=](Sequence& steps) {
      steps.loop_until("loop", counter >= count, {1000}, [&](Sequence& body) { increment(body, counter); });
    };
  }
};
GRAPHLOOP_TEST_ON_GPU_BACKENDS(Devices);

// A thread with no current GPU opens GPU 0 at its first CUDA call, and keeps it current. So if the thread still has
// none at the end, graphloop has made every call on the GPU of its context, whichever that is.
TEST_P(Devices, AThreadThatHadNoCurrentGpuIsLeftWithNone) {
  Context last({.backend = GetParam(), .device = static_cast<int>(devices().size()) - 1});
  const Context other = context();
  const auto use_everything = [&] {
    {
      const Context own = std::exchange(last, other);
      const Scalar<int> memory(own);
      const auto counter = Scalar<int>::wrap(own, memory.data());
      Program program(own, count_up_to(100, counter));
      program.rebind(counter, memory.data());
      program.run();
      EXPECT_TRUE(program.done());
      EXPECT_EQ(counter.to_host(), 100);
      program.launch();
    }
    CUcontext current = nullptr;
    EXPECT_EQ(driver_function<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent")(&current), CUDA_SUCCESS);
    return current;
  };
  EXPECT_EQ(std::async(std::launch::async, use_everything).get(), nullptr);
}

TEST_P(Devices, TheHostBackendOpensNoGpu) {
  if (!is_available(Backend::host)) GTEST_SKIP() << "the host back end is unavailable";
  expect_in_a_new_process([] {
    int count = 0;
    const Context host(Backend::host);
    Program(host, count_up_to(3, Scalar<int>::wrap(host, &count))).run();
    unsigned flags = 0;
    int is_open = 1;
    driver_function<decltype(cuDevicePrimaryCtxGetState)>("cuDevicePrimaryCtxGetState")(0, &flags, &is_open);
    return count == 3 && is_open == 0;
  });
}

TEST_P(Devices, EverythingCanBeDestroyedAfterAReset) {
  expect_in_a_new_process([] {
    const Context own(GetParam());
    const Scalar<int> counter(own);
    Program(own, count_up_to(5, counter)).run();
    Program unfinished(own, count_up_to(100, counter));
    unfinished.launch();
    require(cudaDeviceReset());
    return static_cast<bool>(throws<DeviceError>([&] { unfinished.wait(); }, {"was reset"}));
  });
}

TEST_P(Devices, AfterAResetAnOldContextIsRefusedAndANewOneWorks) {
  expect_in_a_new_process([] {
    std::optional<Scalar<int>> old(std::in_place, Context(GetParam()));
    std::optional<Program> program(std::in_place, old->context(), count_up_to(5, *old));
    require(cudaDeviceReset());
    const bool refused = throws<DeviceError>([&] { program->run(); }, {"was reset", "new Context"});
    const Scalar<int> counter{Context(GetParam())};
    const bool still_refused = throws<DeviceError>([&] { old->set(1); }, {"was reset"});
    program.reset();
    old.reset();
    Program(counter.context(), count_up_to(7, counter)).run();
    return refused && still_refused && counter.to_host() == 7;
  });
}

}  // namespace
}  // namespace graphloop::testing
