#include <gmock/gmock.h>

#include <graphloop/io/image.hpp>

#include "command.hpp"

namespace graphloop::testing {
namespace {

using TextureTest = BackendCommandTest;
using TextureUsageTest = CommandTest;

TEST_P(TextureTest, GivesAnObjectForEachOffset) {
  io::write_image(path("in.png"), {.height = 4, .width = 4, .sample_type = io::SampleType::uint8},
                  std::vector<double>{0, 0, 1, 1, 0, 0, 1, 1, 0, 2, 2, 2, 2, 2, 3, 3});
  const nlohmann::json features =
      result({"texture", "--offset", "-1,1", "--offset", "-1,-1", "in.png", "--levels", "4"})["features"];
  ASSERT_EQ(features.size(), 2U);
  EXPECT_EQ(features[0]["contrast"], 8.0 / 18);
  EXPECT_EQ(features[1]["contrast"], 32.0 / 18);
  EXPECT_EQ(features[1]["column_offset"], -1);
  EXPECT_THAT(message(), ::testing::HasSubstr("each is its own level"));
}

TEST_P(TextureTest, QuantisesOverTheRangeThatItStates) {
  io::write_image(path("deep.tif"), {.height = 1, .width = 2, .sample_type = io::SampleType::uint16},
                  std::vector<double>{1000, 3000});
  io::write_npy(path("real.npy"), {1, 2}, std::vector<double>{-0.5, 0.25});
  const auto contrast = [&](const Words& words) { return result(words)["features"][0]["contrast"]; };
  EXPECT_EQ(contrast({"texture", "deep.tif"}), (11 - 3) * (11 - 3));
  EXPECT_EQ(contrast({"texture", "deep.tif", "--levels", "65536"}), 2000 * 2000);
  EXPECT_EQ(contrast({"texture", "deep.tif", "--range", "0:4096", "--levels", "8"}), (5 - 1) * (5 - 1));
  EXPECT_EQ(contrast({"texture", "deep.tif", "--range", "auto", "--precision", "float"}), 255 * 255);
  const nlohmann::json real = result({"texture", "real.npy"});
  EXPECT_EQ(real["precision"], "double");
  EXPECT_EQ(real["range_low"], -0.5);
  EXPECT_EQ(real["range_high"], 0.25);
}

TEST_P(TextureTest, WritesARowForEachFrameOfAMaskedStack) {
  io::write_npy(path("in.npy"), {2, 1, 3}, std::vector<double>{5, 5, 9, 1, 2, 3});
  io::write_npy(path("mask.npy"), {2, 1, 3}, std::vector<double>{1, 0.1, 0, 1, 0, 1});
  result({"texture", "in.npy", "--last-axis", "width", "--mask", "mask.npy", "-o", "out.csv"});
  EXPECT_EQ(load("out.csv"),
            "frame,row_offset,column_offset,pairs,angular_second_moment,energy,contrast,homogeneity,variance,"
            "correlation,cluster_shade,cluster_prominence,max_probability,entropy,mean\n"
            "0,0,1,1,1,1,0,1,0,1,0,0,1,0,5\n1,0,1,0,0,0,0,0,0,0,0,0,0,0,0\n");
  EXPECT_THAT(message(), ::testing::HasSubstr("no pairs in 1 of 2"));
}

TEST_P(TextureTest, FindsTheGeneratedStripesSmootherAlongThanAcross) {
  const nlohmann::json features = result({"texture", "--offset", "-1,3", "--offset", "3,1"})["features"];
  EXPECT_LT(features[0]["contrast"].get<double>() * 5, features[1]["contrast"].get<double>());
}

GRAPHLOOP_TEST_ON_ALL_BACKENDS(TextureTest);

TEST_F(TextureUsageTest, AsksWhichChannelOnlyIfTheyDiffer) {
  const io::ImageFormat format{.height = 1, .width = 2, .channels = 4, .sample_type = io::SampleType::uint8};
  io::write_image(path("grey.png"), format, std::vector<double>{1, 1, 1, 255, 4, 4, 4, 0});
  io::write_image(path("colour.png"), format, std::vector<double>{1, 1, 1, 255, 4, 4, 6, 255});
  EXPECT_EQ(graphloop({"texture", "grey.png", "--json"}).json()["features"][0]["contrast"], 9);
  EXPECT_EQ(graphloop({"texture", "colour.png", "--channel", "2", "--json"}).json()["features"][0]["contrast"], 25);
  expect_refusal({"texture", "colour.png"}, "--channel");
  expect_refusal({"texture", "colour.png", "--channel", "4"}, "below 4");
}

TEST_F(TextureUsageTest, RefusesBadOptionsMasksAndDestinations) {
  io::write_npy(path("zero.npy"), {2, 2}, std::vector<double>(4));
  expect_refusal({"texture", "--levels", "0"}, "levels is 0");
  expect_refusal({"texture", "--offset", "1"}, "--offset");
  expect_refusal({"texture", "--offset", "0,256"}, "has no pairs");
  expect_refusal({"texture", "--range", "5:1"}, "range");
  expect_refusal({"texture", "--mask", "zero.npy"}, "needs 1 frame of 256 x 256");
  expect_refusal({"texture", "zero.npy", "--mask", "zero.npy"}, "all zero");
  expect_refusal({"texture", "-o", "out.png"}, ".csv");
}

}  // namespace
}  // namespace graphloop::testing
