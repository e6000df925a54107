#include <algorithm>
#include <cmath>

#include <gmock/gmock.h>

#include <graphloop/io/image.hpp>

#include "command.hpp"

namespace graphloop::testing {
namespace {

using DenoiseTest = BackendCommandTest;
using DenoiseUsageTest = CommandTest;
using Samples = std::vector<double>;

TEST_P(DenoiseTest, HonoursEachOption) {
  io::write_npy(path("in.npy"), {1, 2}, Samples{10, 30});
  const auto first_pixel = [&](Words options) {
    options.insert(options.begin(), {"denoise", "in.npy", "--iterations", "1", "--kappa", "20", "-o", "out.npy"});
    result(options);
    return io::read_npy<double>(path("out.npy")).values.at(0);
  };
  EXPECT_DOUBLE_EQ(first_pixel({}), 10 + 0.2 * 20 * std::exp(-1));
  EXPECT_DOUBLE_EQ(first_pixel({"--conductance", "rational"}), 10 + 0.2 * 20 / 2);
  EXPECT_DOUBLE_EQ(first_pixel({"--conductance", "rational", "--lambda", "0.1"}), 10 + 0.1 * 20 / 2);
  EXPECT_DOUBLE_EQ(first_pixel({"--conductance", "rational", "--boundary", "zero"}), 10 + 0.2 * (10 - 3 * 10 / 1.25));
  EXPECT_EQ(first_pixel({"--conductance", "rational", "--precision", "float", "--history", "h.csv"}), 12);
  EXPECT_EQ(io::read_npy_header(path("out.npy")).sample_type, io::SampleType::float32);
  EXPECT_EQ(load("h.csv"), "iteration,max_change\n1,2\n");
}

TEST_P(DenoiseTest, DiffusesEachFrameAndColourByItselfAndLeavesAlphaAlone) {
  const io::ImageFormat format{
      .frames = 2, .height = 1, .width = 2, .channels = 4, .sample_type = io::SampleType::uint16};
  io::write_image(path("in.tif"), format, Samples{10, 30, 50, 100, 30, 10, 50, 120, 1000, 5, 70, 0, 1020, 5, 90, 20});
  const nlohmann::json json =
      result({"denoise", "in.tif", "--iterations", "1", "--kappa", "20", "--conductance", "rational", "-o", "out.tif"});
  const io::Image<double> written = io::read_image<double>(path("out.tif"));
  EXPECT_EQ(written.format, format);
  EXPECT_EQ(written.samples, (Samples{12, 28, 50, 100, 28, 12, 50, 120, 1002, 5, 72, 0, 1018, 5, 88, 20}));
  EXPECT_EQ(json["iterations"], 1);
  EXPECT_EQ(json["stop_reason"], "completed");
  EXPECT_EQ(json["mean"], 197.5);
  EXPECT_EQ(json["min"], 5);
  EXPECT_EQ(json["max"], 1018);
}

TEST_P(DenoiseTest, DiffusesEachColourOfAVolumeAcrossItsPages) {
  const io::ImageFormat format{.frames = 2, .height = 1, .width = 1, .channels = 3};
  io::write_image(path("in.tif"), format, Samples{10, 50, 7, 50, 10, 7});
  const auto denoised = [&](Words options) {
    options.insert(options.begin(), {"denoise", "in.tif", "--iterations", "1", "--conductance", "rational", "--lambda",
                                     "0.125", "-o", "out.tif"});
    result(options);
    return io::read_image<double>(path("out.tif")).samples;
  };
  EXPECT_EQ(denoised({"--kappa", "40"}), (Samples{10, 50, 7, 50, 10, 7}));
  EXPECT_EQ(denoised({"--kappa", "40", "--volume"}), (Samples{12.5, 47.5, 7, 47.5, 12.5, 7}));
  EXPECT_EQ(denoised({"--kappa", "20", "--spacing", "2,1,1"}), (Samples{10.625, 49.375, 7, 49.375, 10.625, 7}));
}

TEST_P(DenoiseTest, RunsKappaBetweenTwoValuesOrEstimatesIt) {
  io::write_npy(path("in.npy"), {1, 2}, Samples{10, 30});
  const auto run = [&](Words options) {
    options.insert(options.begin(), {"denoise", "in.npy", "--conductance", "rational", "--iterations"});
    return result(options);
  };
  const nlohmann::json linear = run({"2", "--kappa", "20:16"});
  EXPECT_EQ(linear["kappa"], 16);
  EXPECT_DOUBLE_EQ(linear["min"], 12 + 0.2 * 16 / 2);
  EXPECT_DOUBLE_EQ(run({"1", "--kappa", "auto", "--kappa-range", "1:100"})["kappa"], 2.06 * 20);
  EXPECT_DOUBLE_EQ(run({"1", "--kappa", "auto", "--kappa-range", "1:20"})["min"], 12);
  EXPECT_DOUBLE_EQ(run({"1", "--kappa", "auto"})["kappa"], 100.0 / 255 * 20);
}

TEST_P(DenoiseTest, ScalesItsDefaultKappaToTheImage) {
  io::write_npy(path("wide.npy"), {1, 2}, Samples{1000, 1000 + 255 * 3});
  io::write_npy(path("flat.npy"), {1, 2}, Samples{7, 7});
  EXPECT_EQ(result({"denoise", "wide.npy"})["kappa"], 60);
  EXPECT_EQ(result({"denoise", "flat.npy"})["mean"], 7);
}

TEST_P(DenoiseTest, SmoothsAGeneratedImage) {
  const nlohmann::json before = result({"denoise", "--iterations", "0"});
  const nlohmann::json after = result({"denoise", "-o", "out.png"});
  EXPECT_EQ(after["iterations"], 25);
  EXPECT_NEAR(after["mean"].get<double>(), before["mean"].get<double>(), 1e-9);
  EXPECT_GT(after["min"].get<double>(), before["min"].get<double>());
  EXPECT_LT(after["max"].get<double>(), before["max"].get<double>());
  EXPECT_EQ(io::read_image<float>(path("out.png")).format.width, after["width"]);
}

TEST_P(DenoiseTest, SaysWhenAValueOverflowed) {
  io::write_npy(path("in.npy"), {1, 2}, Samples{-3e38, 3e38});
  const nlohmann::json json = result({"denoise", "in.npy", "--kappa", "1", "--precision", "float"}, 1);
  EXPECT_EQ(json["stop_reason"], "non_finite");
  EXPECT_TRUE(json["mean"].is_null());
}

TEST_P(DenoiseTest, CtrlCKeepsTheImageSoFar) {
  const Finished stopped = interrupt_graphloop(on_backend({"denoise", "--iterations", "1e8", "-o", "u.npy", "--json"}));
  EXPECT_EQ(stopped.status, 130);
  const nlohmann::json json = stopped.json();
  EXPECT_EQ(json["stop_reason"], "cancelled");
  result({"denoise", "--iterations", json["iterations"].dump(), "-o", "counted.npy"});
  EXPECT_TRUE(load("u.npy") == load("counted.npy"));
}

GRAPHLOOP_TEST_ON_ALL_BACKENDS(DenoiseTest);

TEST_F(DenoiseUsageTest, RefusesBadOptionsAndDestinations) {
  io::write_npy(path("stack.npy"), {2, 1, 5}, Samples(10));
  expect_refusal({"denoise", "--lambda", "0.3"}, "stability limit, 0.25");
  expect_refusal({"denoise", "--kappa", "0"}, "--kappa");
  for (const char* kappa : {"1:", ":1", "1:2:3", "1:0", "automatic"})
    expect_refusal({"denoise", "--kappa", kappa}, "FROM:TO");
  expect_refusal({"denoise", "--kappa-range", "1:2"}, "--kappa auto");
  expect_refusal({"denoise", "--kappa", "auto", "--kappa-range", "2:1"}, "no less than the least");
  expect_refusal({"denoise", "--volume", "--lambda", "0.2"}, "stability limit, 0.1666");
  expect_refusal({"denoise", "--volume", "--spacing", "1,1"}, "the number of spacings is 2");
  expect_refusal({"denoise", "--boundary-value", "3"}, "Give --boundary fixed too");
  expect_refusal({"denoise", "--iterations", "-1"}, "--iterations");
  expect_refusal({"denoise", "missing.png"}, "missing.png");
  expect_refusal({"denoise", "--iterations", "1e12", "-o", "nowhere/out.png"}, "nowhere/out.png");
  expect_refusal({"denoise", "stack.npy", "--iterations", "1e12", "-o", "out.png"}, "2 frames");
}

TEST_F(DenoiseUsageTest, AsksWhatAShortLastAxisIs) {
  io::write_npy(path("in.npy"), {5, 6, 3}, Samples(90));
  expect_refusal({"denoise", "in.npy"}, "last axis");
  EXPECT_EQ(graphloop({"denoise", "in.npy", "--last-axis", "channels", "--json"}).json()["channels"], 3);
  EXPECT_EQ(graphloop({"denoise", "in.npy", "--last-axis", "width", "--json"}).json()["frames"], 5);
}

}  // namespace
}  // namespace graphloop::testing
