#include <cmath>

#include <gmock/gmock.h>

#include <graphloop/io/image.hpp>

#include "command.hpp"

namespace graphloop::testing {
namespace {

/// A slice of 3 x 3 is a cross of five pixels. At 0 degrees the detectors sum its columns, and at 90 its rows, upwards.
class ReconstructTest : public BackendCommandTest {
 protected:
  using Values = std::vector<double>;

  Values image_from(Words options, int status = 0) {
    options.insert(options.begin(), {"reconstruct", "in.npy", "-o", "out.npy"});
    json_ = result(options, status);
    return io::read_npy<double>(path("out.npy")).values;
  }

  static auto is_cross(double top, double left, double middle, double right, double bottom) {
    return ::testing::Pointwise(::testing::DoubleNear(1e-6), Values{0, top, 0, left, middle, right, 0, bottom, 0});
  }

  const nlohmann::json& json() const { return json_; }

 private:
  nlohmann::json json_;
};

using ReconstructUsageTest = CommandTest;

TEST_P(ReconstructTest, HonoursTheGeometryBackgroundAndGuess) {
  io::write_npy(path("in.npy"), {1, 3}, Values{2, 9, 4});
  io::write_npy(path("ones.npy"), {3, 3}, Values(9, 1));
  io::write_npy(path("background.npy"), {1, 3}, Values{1, 0, 3});
  save("ninety.txt", "90\n");
  EXPECT_THAT(image_from({"--history", "h.csv", "--iterations", "1"}), is_cross(3, 2, 3, 4, 3));
  EXPECT_NEAR(json()["log_likelihood"].get<double>(), 2 * std::log(2) + 9 * std::log(9) + 4 * std::log(4) - 15, 1e-12);
  EXPECT_THAT(load("h.csv"), ::testing::MatchesRegex("iteration,log_likelihood\n0,.*\n1,.*\n"));
  EXPECT_THAT(image_from({"--angles", "ninety.txt", "--precision", "float"}), is_cross(4, 3, 3, 3, 2));
  EXPECT_EQ(io::read_npy_header(path("out.npy")).sample_type, io::SampleType::float32);
  EXPECT_THAT(image_from({"--centre", "0"}), is_cross(2.0 / 3, 0, 2.0 / 3, 9, 2.0 / 3));
  EXPECT_THAT(message(), ::testing::HasSubstr("1 measurement above zero"));
  EXPECT_THAT(image_from({"--iterations", "1", "--guess", "ones.npy", "--background", "1"}),
              is_cross(2.25, 1, 2.25, 2, 2.25));
  EXPECT_THAT(image_from({"--iterations", "1", "--guess", "ones.npy", "--background", "background.npy"}),
              is_cross(3, 1, 3, 1, 3));
}

TEST_P(ReconstructTest, VisitsTheSubsetsInTheOrderGiven) {
  io::write_npy(path("in.npy"), {2, 3}, Values{1, 6, 1, 3, 8, 5});
  save("reversed.txt", "1\n0\n");
  EXPECT_THAT(image_from({"--iterations", "1"}), is_cross(5, 2, 4, 2, 3));
  const auto rows_first = is_cross(45.0 / 16, 1, 1.5, 1, 27.0 / 16);
  EXPECT_THAT(image_from({"--iterations", "1", "--subset-order", "1,0"}), rows_first);
  EXPECT_THAT(image_from({"--iterations", "1", "--subset-of-angle", "reversed.txt"}), rows_first);
}

TEST_P(ReconstructTest, TakesAStackAndClipsOnlyIfAsked) {
  io::write_npy(path("in.npy"), {2, 1, 3}, Values{2, 9, 4, -1, 3, 5});
  io::write_npy(path("guess.npy"), {3, 3}, Values{0, 0, 0, 1, 1, 1, 0, 2, 0});
  expect_refusal({"reconstruct", "in.npy"}, "--clip-negative");
  const Values images = image_from({"--clip-negative", "--guess", "guess.npy"});
  EXPECT_THAT(Values(images.begin() + 9, images.end()), is_cross(0, 0, 1, 5, 2));
  EXPECT_EQ(io::read_npy_header(path("out.npy")).shape, (io::Shape{2, 3, 3}));
  EXPECT_EQ(json()["slices"], 2);
}

TEST_P(ReconstructTest, RecoversTheGeneratedPhantomAndKeepsAnUnconvergedImage) {
  const nlohmann::json converged = result({"reconstruct", "--tolerance", "0.05"});
  EXPECT_EQ(converged["stop_reason"], "converged");
  EXPECT_LT(converged["relative_error"].get<double>(), 0.08);
  EXPECT_EQ(result({"reconstruct", "--tolerance", "0.05", "--iterations", "1", "-o", "x.tif"}, 1)["stop_reason"],
            "iteration_limit");
  EXPECT_EQ(io::read_image<float>(path("x.tif")).format.width, 128);
}

TEST_P(ReconstructTest, CtrlCKeepsTheImageSoFar) {
  io::write_npy(path("in.npy"), {2, 3}, Values{1, 6, 1, 3, 8, 5});
  const Finished stopped =
      interrupt_graphloop(on_backend({"reconstruct", "in.npy", "--iterations", "1e9", "-o", "x.npy", "--json"}));
  EXPECT_EQ(stopped.status, 130);
  EXPECT_EQ(stopped.json()["stop_reason"], "cancelled");
  const Values image = io::read_npy<double>(path("x.npy")).values;
  EXPECT_NEAR(image.at(3) + image.at(4) + image.at(5), 8, 1e-12);
}

GRAPHLOOP_TEST_ON_ALL_BACKENDS(ReconstructTest);

TEST_F(ReconstructUsageTest, RefusesArraysThatOnlyTogetherOutgrowTheMemory) {
  // The image takes 32 MB, and the sensitivities 128.
  io::write_npy(path("in.npy"), {4, 2000}, std::vector<double>(8000, 1));
  const Finished refused = graphloop(
      {"reconstruct", "in.npy", "--subsets", "4", "--precision", "double", "--backend", "host", "-o", "x.npy"},
      {"prlimit", "--rss=150000000"});
  EXPECT_EQ(refused.status, 3);
  EXPECT_THAT(refused.err, ::testing::ContainsRegex("not enough host memory for [0-9]+ MiB more"));
  EXPECT_FALSE(exists("x.npy"));
}

TEST_F(ReconstructUsageTest, RefusesBadOptionsFilesAndDestinations) {
  io::write_npy(path("in.npy"), {2, 3}, std::vector<double>(6, 1));
  io::write_npy(path("zero.npy"), {3, 3}, std::vector<double>(9));
  io::write_npy(path("nan.npy"), {1, 2}, std::vector<double>{1, NAN});
  save("three.txt", "0\n1\n2\n");
  save("halves.txt", "0\n0.5\n");
  expect_refusal({"reconstruct", "nan.npy"}, "nan.npy");
  expect_refusal({"reconstruct", "in.npy", "--subsets", "3"}, "number of angles, 2");
  expect_refusal({"reconstruct", "in.npy", "--subset-order", "0,0"}, "leaves out subset 1");
  expect_refusal({"reconstruct", "in.npy", "--subset-of-angle", "halves.txt"}, "halves.txt: has 0.5");
  expect_refusal({"reconstruct", "in.npy", "--angles", "three.txt"}, "three.txt");
  expect_refusal({"reconstruct", "in.npy", "--centre", "2.5"}, "from 0 to 2");
  expect_refusal({"reconstruct", "in.npy", "--background", "-1"}, "--background");
  expect_refusal({"reconstruct", "in.npy", "--background", "zero.npy"}, "needs 1 frame of 2 x 3");
  expect_refusal({"reconstruct", "in.npy", "--guess", "zero.npy"}, "all zero");
  expect_refusal({"reconstruct", "in.npy", "-o", "in.npy"}, "would be overwritten");
  expect_refusal({"reconstruct", "--guess", "g.csv", "--history", "g.csv"}, "would be overwritten");
  expect_refusal({"reconstruct", "--iterations", "1e12", "-o", "nowhere/x.npy"}, "nowhere/x.npy");
}

}  // namespace
}  // namespace graphloop::testing
