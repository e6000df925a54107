// The command with no subcommand, and what it says about the machine.
#include <cstdlib>

#include <cuda_runtime_api.h>
#include <gmock/gmock.h>

#include "command.hpp"

namespace graphloop::testing {
namespace {

using ::testing::HasSubstr;
using TopLevelTest = CommandTest;

TEST_F(TopLevelTest, SolvesAGeneratedProblemWithNoArguments) {
  const Finished finished = graphloop({});
  EXPECT_EQ(finished.status, 0) << finished.err;
  const Context context;
  const std::string converged = " back end (" + context.device_name() + "): converged";
  EXPECT_THAT(finished.out, HasSubstr(std::string(to_string(context.backend())) + converged));
  if (context.backend() == Backend::graph) {
    EXPECT_THAT(finished.out, HasSubstr("stream" + converged));
  }
}

TEST_F(TopLevelTest, PrintsHelpAndVersion) {
  for (const auto& [arguments, words] : {std::pair{Words{"--help"}, "denoise"},
                                         {{"solve", "--help"}, "[100000]"},
                                         {{"--version"}, "graphloop " GRAPHLOOP_VERSION "\n"}}) {
    const Finished finished = graphloop(arguments);
    EXPECT_EQ(finished.status, 0);
    EXPECT_THAT(finished.out, HasSubstr(words));
  }
}

TEST_F(TopLevelTest, RefusesAnUnknownSubcommand) { expect_refusal({"frobnicate"}, "frobnicate"); }

TEST_F(TopLevelTest, ListsTheDevicesAndBackEnds) {
  const nlohmann::json json = graphloop({"devices", "--json"}).json();
  Words backends;
  Words names;
  int count = 0;
  if (cudaGetDeviceCount(&count) == cudaSuccess && count > 0) backends = {"graph", "stream"};
  if (GRAPHLOOP_HAS_HOST_BACKEND) backends.emplace_back("host");
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    cudaDeviceProp gpu{};
    ASSERT_EQ(cudaGetDeviceProperties(&gpu, ordinal), cudaSuccess);
    const nlohmann::json& listed = json["gpus"].at(names.size());
    EXPECT_EQ(listed["memory_bytes"], gpu.totalGlobalMem);
    EXPECT_EQ(listed["name"], names.emplace_back(gpu.name));
  }
  EXPECT_EQ(json["backends"].get<Words>(), backends);
  EXPECT_EQ(json["gpus"].size(), names.size());
  EXPECT_EQ(json["device"], names.empty() ? "CPU" : names.front());
  EXPECT_EQ(json["gpu_problems"].get<Words>(), Words{});
  EXPECT_EQ(json["host_threads"], host_threads());
}

TEST_F(TopLevelTest, NamesADriverThatIsTooOldAndTheRemedy) {
  if (!GRAPHLOOP_HAS_HOST_BACKEND) GTEST_SKIP() << "there is no host back end to fall back to";
  const char* libraries = std::getenv("LD_LIBRARY_PATH");
  const std::string mock = std::filesystem::read_symlink("/proc/self/exe").replace_filename("old_driver");
  const Words old_driver{"/usr/bin/env", "LD_LIBRARY_PATH=" + mock + ":" + (libraries ? libraries : "")};
  const auto names_both = ::testing::AllOf(HasSubstr("driver is for CUDA 11.4"), HasSubstr("Update the driver"));
  EXPECT_THAT(graphloop({"devices"}, old_driver).out, names_both);

  const Finished fallen_back = graphloop({"denoise", "--iterations", "1"}, old_driver);
  EXPECT_EQ(fallen_back.status, 0);
  EXPECT_THAT(fallen_back.err, ::testing::AllOf(HasSubstr("warning: running on the CPU"), names_both));
  EXPECT_THAT(graphloop({"denoise", "--backend", "graph"}, old_driver).err, names_both);
  EXPECT_THAT(graphloop({"denoise", "--iterations", "1", "--backend", "host"}, old_driver).err,
              ::testing::Not(HasSubstr("driver")));
}

TEST_F(TopLevelTest, NeverFallsBackFromABackEndThatWasNamed) {
  const Finished finished = graphloop({"denoise", "--backend", "graph", "--iterations", "1"});
  EXPECT_EQ(finished.status, is_available(Backend::graph) ? 0 : 3);
  EXPECT_THAT(finished.out + finished.err, HasSubstr("graph back end"));
}

}  // namespace
}  // namespace graphloop::testing
