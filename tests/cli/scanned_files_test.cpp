// Stacks, bands and masks, and the warnings about results that cannot be what was meant.
#include <cmath>

#include <gmock/gmock.h>

#include <graphloop/io/image.hpp>
#include <graphloop/io/vector.hpp>

#include "command.hpp"

namespace graphloop::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Pixels = std::vector<double>;

class ScannedFilesTest : public BackendCommandTest {
 protected:
  /// Each frame is one pixel.
  void save_stack(const std::vector<io::StackAxis>& axes, const Pixels& pixels,
                  const std::string& description = "") const {
    io::write_image(path("in.tif"),
                    {.frames = std::ssize(pixels), .height = 1, .width = 1, .axes = axes, .description = description},
                    pixels);
  }

  /// Takes one step, in which a difference of 20 across a unit of spacing moves each side by 1.
  Pixels diffused(Words options) {
    options.insert(options.begin(), {"denoise", "in.tif", "--iterations", "1", "--kappa", "20", "--lambda", "0.1",
                                     "--conductance", "rational", "-o", "out.tif"});
    result(options);
    return io::read_image<double>(path("out.tif")).samples;
  }
};

TEST_P(ScannedFilesTest, DiffusesAStackOnlyAlongSpace) {
  const Pixels pixels{0, 20, 40, 60};
  save_stack({{'C', 2}, {'Z', 2}}, pixels);
  EXPECT_THAT(diffused({"--volume"}), ElementsAre(1, 19, 41, 59));
  save_stack({{'Z', 2}, {'T', 2}}, {0, 50, 20, 70});
  EXPECT_THAT(diffused({"--volume"}), ElementsAre(1, 51, 19, 69));
  EXPECT_THAT(io::read_image<double>(path("out.tif")).format.axes,
              ElementsAre(io::StackAxis{'Z', 2}, io::StackAxis{'T', 2}));
  expect_refusal({"heat", "in.tif"}, "has 2 slices x 2 time points, but a field has only the axes of space");
  save_stack({{'T', 4}}, pixels);
  EXPECT_EQ(diffused({"--volume"}), pixels);
  EXPECT_THAT(message(), HasSubstr("4 time points and no slices"));
  save_stack({{'Q', 2}, {'Q', 2}}, pixels);
  expect_refusal({"denoise", "in.tif", "--volume"}, "does not say which is depth");
}

TEST_P(ScannedFilesTest, TakesTheFilesSpacingOnlyIfAsked) {
  save_stack({}, {0, 40}, "ImageJ=1.54\nimages=2\nslices=2\nunit=um\nspacing=2\n");
  EXPECT_THAT(diffused({"--volume", "--spacing", "file"}), ElementsAre(0.5, 39.5));
  EXPECT_FLOAT_EQ(static_cast<float>(diffused({"--volume"})[0]), 0.8F);
  result({"heat", "in.tif", "-o", "out.tif"});
  EXPECT_EQ(graphloop({"inspect", "out.tif", "--json"}).json()["spacing"], (Pixels{2, 1, 1}));
  save_stack({}, {0, 40});
  expect_refusal({"denoise", "in.tif", "--spacing", "file"}, "does not say how far apart its pixels are");
}

TEST_P(ScannedFilesTest, DiffusesEveryBandThatIsNotAlpha) {
  io::ImageFormat format{.height = 1, .width = 2, .channels = 2, .bands = {io::Band::colour, io::Band::data}};
  io::write_image(path("in.tif"), format, Pixels{0, 40, 20, 60});
  EXPECT_THAT(diffused({}), ElementsAre(1, 41, 19, 59));
  format.bands[1] = io::Band::alpha;
  io::write_image(path("in.tif"), format, Pixels{0, 40, 20, 60});
  EXPECT_THAT(diffused({}), ElementsAre(1, 40, 19, 60));
  EXPECT_THAT(diffused({"--no-alpha"}), ElementsAre(1, 41, 19, 59));
}

TEST_P(ScannedFilesTest, MeasuresOneChannelOfAStack) {
  io::write_image(path("in.tif"), {.frames = 4, .height = 1, .width = 2, .axes = {{'Z', 2}, {'C', 2}}},
                  Pixels{0, 1, 0, 2, 0, 3, 0, 4});
  const nlohmann::json chosen = result({"texture", "in.tif", "--channel", "1"})["features"];
  ASSERT_EQ(chosen.size(), 2);
  EXPECT_EQ(chosen[1]["contrast"], 16);
  const nlohmann::json third = result({"texture", "in.tif"})["features"][2];
  EXPECT_THAT((Pixels{third["slice"], third["channel"], third["contrast"]}), ElementsAre(1, 0, 9));
  const nlohmann::json file = graphloop({"inspect", "in.tif", "--json"}).json();
  EXPECT_THAT((Pixels{file["frames"], file["channels"], file["first_channel_mean"]}), ElementsAre(2, 2, 1));
}

TEST_P(ScannedFilesTest, AMaskGivesItsStoredValuesAndCanHideNaN) {
  io::write_npy(path("in.npy"), {1, 4}, Pixels{NAN, 1, 4, INFINITY});
  const auto save_mask = [&](const Pixels& kept) {
    io::write_image(path("mask.tif"),
                    {.height = 1, .width = 4, .sample_type = io::SampleType::uint8, .palette = {0, 65535, 0, 0, 0, 0}},
                    kept);
  };
  save_mask({0, 1, 1, 0});
  EXPECT_EQ(result({"texture", "in.npy", "--mask", "mask.tif"})["features"][0]["contrast"], 9);
  EXPECT_EQ(graphloop({"inspect", "mask.tif", "--json"}).json()["max"], 255);
  EXPECT_EQ(graphloop({"inspect", "mask.tif", "--json", "--palette", "stored"}).json()["max"], 1);
  save_mask({0, 1, 1, 1});
  expect_refusal({"texture", "in.npy", "--mask", "mask.tif"}, "the value at [0, 3] is infinite");
}

TEST_P(ScannedFilesTest, WarnsOfOneGreyLevel) {
  io::write_image(path("in.tif"), {.height = 1, .width = 2, .sample_type = io::SampleType::uint16}, Pixels{300, 4095});
  result({"texture", "in.tif", "--levels", "16"});
  EXPECT_THAT(message(), HasSubstr("from 300 to 4095, but the levels span 0 to 65536; give --range"));
  EXPECT_EQ(result({"texture", "in.tif", "--levels", "16", "--range", "0:4096"})["features"][0]["contrast"], 14 * 14);
  EXPECT_EQ(message(), "");
}

TEST_P(ScannedFilesTest, WarnsOfAnglesInRadiansOrTakesThem) {
  Pixels angles;
  for (int step = 0; step < 30; ++step) angles.push_back(step * std::acos(-1) / 30);
  io::write_vector(path("angles.txt"), angles);
  result({"reconstruct", "--angles", "angles.txt", "--iterations", "1"});
  EXPECT_THAT(message(), HasSubstr("all 30 angles lie within 3.037 degrees, so they may be in radians"));
  EXPECT_LT(
      result({"reconstruct", "--angles", "angles.txt", "--angle-unit", "radians"})["relative_error"].get<double>(),
      0.4);
  EXPECT_THAT(message(), ::testing::Not(HasSubstr("angles")));
}

TEST_P(ScannedFilesTest, WarnsOfRowsTakenForCommentsOrReadsThem) {
  save("tags.csv", "source,target\na,b\nb,c\n#x,a\n#x,b\nc,a\n");
  result({"clustering", "tags.csv"});
  EXPECT_THAT(message(), HasSubstr("2 lines shaped like a row, first on line 4; if ids can start with #"));
  EXPECT_DOUBLE_EQ(result({"clustering", "tags.csv", "--no-comments"})["average_clustering"].get<double>(), 5.0 / 6);
}

GRAPHLOOP_TEST_ON_ALL_BACKENDS(ScannedFilesTest);

}  // namespace
}  // namespace graphloop::testing
