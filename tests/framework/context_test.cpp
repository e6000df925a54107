// Choosing a back end, a device and a stream, and working with the user's own CUDA memory.
#include <cstdlib>

#include "framework/fixture.hpp"
#include "framework/steps/small_steps.hpp"
#include "framework/steps/thrust_vector.hpp"
#include "support/cuda_resources.hpp"

namespace graphloop::testing {
namespace {

class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value) : name_(name) {
    if (const char* previous = std::getenv(name)) previous_ = previous;
    setenv(name, value.c_str(), 1);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { previous_ ? setenv(name_, previous_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> previous_;
};

class Contexts : public FrameworkTest {};
GRAPHLOOP_TEST_ON_ALL_BACKENDS(Contexts);

class GpuContexts : public FrameworkTest {};
GRAPHLOOP_TEST_ON_GPU_BACKENDS(GpuContexts);

TEST(Backends, NamesParseAndOtherTextIsRefused) {
  EXPECT_EQ(parse_backend("auto"), Backend::automatic);
  EXPECT_EQ(parse_backend("graph"), Backend::graph);
  EXPECT_EQ(parse_backend("stream"), Backend::stream);
  EXPECT_EQ(parse_backend("host"), Backend::host);
  EXPECT_TRUE(throws<UsageError>([] { parse_backend("gpu"); }, {"\"gpu\"", "auto, graph, stream or host"}));
}

TEST(Backends, AutomaticIsTheFastestAndAMissingOneIsAnError) {
  const ScopedVariable unset("GRAPHLOOP_BACKEND", "");
  if (available_backends().empty()) GTEST_SKIP() << "no back end is available";
  EXPECT_EQ(Context().backend(), available_backends().front());
  EXPECT_EQ(devices().empty(), !is_available(Backend::stream));
  for (const Backend backend : {Backend::graph, Backend::stream, Backend::host}) {
    if (is_available(backend)) continue;
    EXPECT_TRUE(throws<DeviceError>([&] { const Context context(backend); }, {to_string(backend), "unavailable"}));
  }
}

TEST_P(Contexts, EnvironmentChoosesOnlyWhereTheCodeDoesNot) {
  const ScopedVariable named("GRAPHLOOP_BACKEND", std::string(to_string(GetParam())));
  EXPECT_EQ(Context().backend(), GetParam());
  const ScopedVariable misspelt("GRAPHLOOP_BACKEND", "grpah");
  EXPECT_EQ(Context(GetParam()).backend(), GetParam());
  EXPECT_TRUE(throws<UsageError>([] { const Context automatic; }, {"grpah"}));
}

TEST_P(Contexts, EnvironmentSwitchesTheCheckedModeOn) {
  const ScopedVariable off("GRAPHLOOP_CHECKED", "0");
  EXPECT_FALSE(Context(GetParam()).checked());
  const ScopedVariable on("GRAPHLOOP_CHECKED", "1");
  EXPECT_TRUE(Context(GetParam()).checked());
  EXPECT_NE(Context(GetParam()).backend(), Backend::graph);
}

TEST_P(Contexts, DataOfAnotherContextIsRefused) {
  const Scalar<int> foreign{Context(GetParam())};
  foreign.set_name("foreign");
  EXPECT_TRUE(refuses([&](Sequence& steps) { increment(steps, foreign); },
                      {"\"increment\"", "\"foreign\"", "another Context", "wrap"}));
  EXPECT_TRUE(refuses([&](Sequence& steps) { steps.repeat("loop", foreign, {}); }, {"\"loop\"", "another Context"}));
}

TEST_P(GpuContexts, MissingDeviceIsAnError) {
  const auto missing = static_cast<int>(devices().size());
  EXPECT_TRUE(throws<DeviceError>([&] { const Context context({.backend = GetParam(), .device = missing}); },
                                  {"GPU " + std::to_string(missing)}));
  EXPECT_EQ(scalar(3).to_host(), 3);
}

TEST_P(GpuContexts, HugeArrayIsOutOfMemoryAndTheContextGoesOn) {
  EXPECT_TRUE(throws<OutOfMemory>([&] { Array<char>(context(), Index{1} << 44); }, {"16777216 MiB"}));
  EXPECT_EQ(scalar(3).to_host(), 3);
}

TEST_P(GpuContexts, RunIsOrderedWithTheUsersWorkOnTheUsersStream) {
  const auto owned = make_user_stream();
  for (cudaStream_t stream : {owned.get(), cudaStream_t{}, cudaStreamPerThread}) {
    const Context on_stream({.backend = GetParam(), .stream = stream});
    EXPECT_EQ(on_stream.stream(), stream);
    const Scalar<int> counter(on_stream);
    const auto pinned = make_pinned(40);
    Program program(on_stream, [&](Sequence& steps) {
      steps.repeat("loop", 200, [&](Sequence& body) { increment(body, counter); });
    });
    require(cudaMemcpyAsync(counter.data(), pinned.get(), sizeof(int), cudaMemcpyDefault, stream));
    program.launch();
    require(cudaMemcpyAsync(pinned.get(), counter.data(), sizeof(int), cudaMemcpyDefault, stream));
    require(cudaStreamSynchronize(stream));
    EXPECT_EQ(*pinned, 240);
  }
}

TEST_P(GpuContexts, DeviceVectorAndPinnedMemoryCanBeWrapped) {
  const auto copy = array(Ints(3));
  const auto pinned = make_pinned(4);
  const Ints result = through_device_vector(context(), {1, 2, 3}, [&](const auto& writable, const auto& read_only) {
    run([&](Sequence& steps) {
      steps.copy(read_only, copy);
      steps.fill(writable, 7);
      increment(steps, Scalar<int>::wrap(context(), pinned.get()));
    });
  });
  EXPECT_EQ(copy.to_host(), (Ints{1, 2, 3}));
  EXPECT_EQ(result, Ints(3, 7));
  EXPECT_EQ(*pinned, 5);
}

TEST_P(GpuContexts, HostBackendRefusesDeviceMemory) {
  if (!is_available(Backend::host)) GTEST_SKIP() << "the host back end is unavailable";
  const auto on_device = scalar(0);
  EXPECT_TRUE(
      throws<UsageError>([&] { Scalar<int>::wrap(Context(Backend::host), on_device.data()); }, {"device memory"}));
}

}  // namespace
}  // namespace graphloop::testing
