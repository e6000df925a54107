// The command with no subcommand, and what it says about the machine.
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
  for (const Backend backend : available_backends()) backends.emplace_back(to_string(backend));
  EXPECT_EQ(json["backends"].get<Words>(), backends);
  EXPECT_EQ(json["gpus"].size(), devices().size());
  EXPECT_EQ(json["device"], Context().device_name());
}

TEST_F(TopLevelTest, NeverFallsBackFromABackEndThatWasNamed) {
  const Finished finished = graphloop({"denoise", "--backend", "graph", "--iterations", "1"});
  EXPECT_EQ(finished.status, is_available(Backend::graph) ? 0 : 3);
  EXPECT_THAT(finished.out + finished.err, HasSubstr("graph back end"));
}

}  // namespace
}  // namespace graphloop::testing
