#include <gmock/gmock.h>

#include <graphloop/io/image.hpp>

#include "command.hpp"

namespace graphloop::testing {
namespace {

using HeatCommandTest = BackendCommandTest;
using HeatUsageTest = CommandTest;
using Temperatures = std::vector<double>;

TEST_P(HeatCommandTest, HonoursEachOption) {
  io::write_npy(path("in.npy"), {1, 3}, Temperatures{8, 16, 40});
  const auto after = [&](Words options) {
    options.insert(options.begin(), {"heat", "in.npy", "--steps", "1", "--rate", "0.125", "-o", "out.npy"});
    result(options);
    return io::read_npy<double>(path("out.npy")).values;
  };
  EXPECT_EQ(after({}), (Temperatures{6, 14, 22}));
  EXPECT_EQ(after({"--boundary", "fixed", "--boundary-value", "-8"}), (Temperatures{3, 12, 19}));
  EXPECT_EQ(after({"--boundary", "periodic"}), (Temperatures{13, 18, 33}));
  EXPECT_EQ(after({"--boundary", "reflect", "--precision", "float", "--history", "h.csv"}), (Temperatures{9, 18, 37}));
  EXPECT_EQ(io::read_npy_header(path("out.npy")).sample_type, io::SampleType::float32);
  EXPECT_EQ(load("h.csv"), "iteration,max_change\n1,3\n");
}

TEST_P(HeatCommandTest, DiffusesAGeneratedBlockInTwoOrThreeDimensions) {
  const nlohmann::json plane = result({"heat", "--boundary", "reflect", "-o", "u.png"});
  EXPECT_EQ(plane["iterations"], 100);
  EXPECT_EQ(plane["stop_reason"], "completed");
  EXPECT_NEAR(plane["mean"].get<double>(), 0.25, 1e-12);
  EXPECT_EQ(io::read_image<float>(path("u.png")).format.channels, 3);
  const nlohmann::json volume = result({"heat", "--size", "4x8x12", "--boundary", "periodic", "-o", "u.npy"});
  EXPECT_NEAR(volume["mean"].get<double>(), 0.125, 1e-12);
  EXPECT_GT(volume["min"].get<double>(), 0);
  EXPECT_LT(volume["max"].get<double>(), 1);
  EXPECT_EQ(io::read_npy_header(path("u.npy")).shape, (io::Shape{4, 8, 12}));
}

TEST_P(HeatCommandTest, SnapshotsEqualShorterRuns) {
  const nlohmann::json json =
      result({"heat", "--size", "9x11", "--steps", "19", "--snapshot-every", "7", "-o", "u.npy", "--history", "h.csv"});
  EXPECT_EQ(json["iterations"], 19);
  EXPECT_EQ(json["snapshots"], 2);
  for (const auto& [steps, name] : {std::pair{"7", "u_07.npy"}, {"14", "u_14.npy"}, {"19", "u.npy"}}) {
    result({"heat", "--size", "9x11", "--steps", steps, "-o", "alone.npy"});
    EXPECT_TRUE(load(name) == load("alone.npy")) << name;
  }
  result({"heat", "--size", "9x11", "--steps", "19", "--history", "alone.csv"});
  EXPECT_EQ(load("h.csv"), load("alone.csv"));
}

TEST_P(HeatCommandTest, CtrlCKeepsTheFieldSoFar) {
  const Finished stopped =
      interrupt_graphloop(on_backend({"heat", "--steps", "1e10", "--rate", "1e-5", "-o", "u.npy", "--json"}));
  EXPECT_EQ(stopped.status, 130);
  const nlohmann::json json = stopped.json();
  EXPECT_EQ(json["stop_reason"], "cancelled");
  result({"heat", "--steps", json["iterations"].dump(), "--rate", "1e-5", "-o", "counted.npy"});
  EXPECT_TRUE(load("u.npy") == load("counted.npy"));
}

TEST_P(HeatCommandTest, SaysWhenAValueOverflowed) {
  io::write_npy(path("in.npy"), {2, 2}, Temperatures(4, 3e38));
  EXPECT_EQ(result({"heat", "in.npy", "--precision", "float"}, 1)["stop_reason"], "non_finite");
}

TEST_P(HeatCommandTest, GivesTheMeanOfValuesWhoseSumOverflows) {
  io::write_npy(path("in.npy"), {2, 2}, Temperatures(4, 1.5e308));
  EXPECT_EQ(result({"heat", "in.npy", "--steps", "0"})["mean"], 1.5e308);
  EXPECT_EQ(graphloop({"inspect", "in.npy", "--json"}).json()["first_channel_mean"], 1.5e308);
}

TEST_P(HeatCommandTest, RefusesAGridPastTheMemoryThereIs) {
  const Finished refused = graphloop(on_backend({"heat", "--size", "1e6x1e6"}));
  EXPECT_EQ(refused.status, 3);
  EXPECT_THAT(refused.err, ::testing::HasSubstr("1000000 x 1000000"));
}

GRAPHLOOP_TEST_ON_ALL_BACKENDS(HeatCommandTest);

TEST_F(HeatUsageTest, RefusesBadOptionsFieldsAndDestinations) {
  io::write_npy(path("u_20.npy"), {2, 5}, Temperatures(10));
  io::write_npy(path("nan.npy"), {1, 2}, Temperatures{0, NAN});
  expect_refusal({"heat", "--rate", "0.3"}, "stability limit, 0.25");
  expect_refusal({"heat", "--size", "4x4x4", "--rate", "0.2"}, "stability limit, 0.1666");
  for (const char* size : {"4", "4x0", "4x4x", "4x4x4x4", "4.5x4"}) expect_refusal({"heat", "--size", size}, "--size");
  expect_refusal({"heat", "u_20.npy", "--size", "5x2"}, "is 2 x 5, but --size is 5 x 2");
  expect_refusal({"heat", "nan.npy"}, "nan.npy");
  expect_refusal({"heat", "--snapshot-every", "5"}, "needs --output");
  expect_refusal({"heat", "--snapshot-every", "0", "-o", "u.npy"}, "--snapshot-every");
  expect_refusal({"heat", "u_20.npy", "--steps", "40", "--snapshot-every", "10", "-o", "u.npy"},
                 "would be overwritten");
  expect_refusal({"heat", "--steps", "1e12", "-o", "nowhere/u.npy"}, "nowhere/u.npy");
  expect_refusal({"heat", "--size", "4x4x4", "-o", "u.png"}, "4 frames");
  expect_refusal({"heat", "--boundary-value", "5"}, "Give --boundary fixed too");

  std::filesystem::create_directory(path("v_30.npy"));
  expect_refusal({"heat", "--steps", "40", "--snapshot-every", "10", "-o", "v.npy"}, "v_30.npy");
  EXPECT_FALSE(exists("v_10.npy"));
}

TEST_F(HeatUsageTest, ASecondCtrlCEndsItWithNoResult) {
  EXPECT_EQ(interrupt_graphloop({"heat", "--steps", "1e12", "-o", "u.npy", "--json"}, true).out, "");
}

}  // namespace
}  // namespace graphloop::testing
