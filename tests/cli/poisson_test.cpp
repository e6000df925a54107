#include <algorithm>
#include <cmath>
#include <limits>

#include <gmock/gmock.h>

#include <graphloop/io/image.hpp>

#include "command.hpp"

namespace graphloop::testing {
namespace {

using PoissonTest = BackendCommandTest;
using PoissonUsageTest = CommandTest;
using Values = std::vector<double>;
using ::testing::HasSubstr;

TEST_P(PoissonTest, SolvesTheBuiltInProblemByDefault) {
  const nlohmann::json json = result({"poisson", "--history", "h.csv", "-o", "u.png"});
  EXPECT_EQ(json["method"], "multigrid");
  EXPECT_EQ(json["size"], nlohmann::json({255, 255}));
  EXPECT_EQ(json["stop_reason"], "converged");
  EXPECT_LE(json["iterations"].get<double>(), 12);
  EXPECT_LE(json["relative_residual"].get<double>(), 1e-8);
  EXPECT_LE(json["max_error"].get<double>(), 1e-4);
  EXPECT_THAT(load("h.csv"), ::testing::StartsWith("iteration,relative_residual\n0,"));
  EXPECT_EQ(std::ranges::count(load("h.csv"), '\n'), json["iterations"].get<int>() + 2);
  EXPECT_EQ(io::read_image<double>(path("u.png")).format.width, 255);
}

TEST_P(PoissonTest, QuartersTheErrorWhenTheSpacingIsHalved) {
  const auto error = [&](const std::string& size) {
    return result({"poisson", "--size", size})["max_error"].get<double>();
  };
  EXPECT_NEAR(error("31x31") / error("63x63"), 4, 0.05);
  EXPECT_NEAR(error("20x52") / error("41x105"), 4, 0.05);
  EXPECT_NEAR(error("15x12x18") / error("31x25x37"), 4, 0.1);
}

TEST_P(PoissonTest, MeasuresTheErrorAgainstTheDocumentedSolution) {
  const nlohmann::json json = result({"poisson", "--size", "3x1", "-o", "u.npy"});
  const Values u = io::read_npy<double>(path("u.npy")).values;
  EXPECT_NEAR(json["max_error"].get<double>(),
              std::max({std::abs(u.at(0) - 0.75 * std::exp(-0.25)), std::abs(u.at(1) - 1),
                        std::abs(u.at(2) - 0.75 * std::exp(0.25))}),
              1e-14);
}

// On 1 x 2 unknowns the matrix is [26 -9; -9 26], and a third axis of one unknown adds 8 to its diagonal.
TEST_P(PoissonTest, SolvesForTheFieldInAFileAndKeepsItsShape) {
  for (const auto& [shape, diagonal] : {std::pair{io::Shape{1, 2}, 26.0}, {{2, 1}, 26.0}, {{1, 2, 1}, 34.0}}) {
    io::write_npy(path("f.npy"), shape, Values{diagonal - 27, 3 * diagonal - 9});
    const nlohmann::json json = result({"poisson", "--rhs", "f.npy", "-o", "u.npy"});
    EXPECT_EQ(json["size"], shape);
    EXPECT_FALSE(json.contains("max_error"));
    const io::NpyArray<double> u = io::read_npy<double>(path("u.npy"));
    EXPECT_EQ(u.header.shape, shape);
    EXPECT_THAT(u.values, ::testing::Pointwise(::testing::DoubleNear(1e-13), Values{1, 3}));
  }
}

TEST_P(PoissonTest, TakesTheFramesOfAnImageAsAThirdAxis) {
  io::write_image(path("f.tif"), {.frames = 2, .height = 1, .width = 3}, Values(6, 0.0));
  const nlohmann::json json = result({"poisson", "--rhs", "f.tif"});
  EXPECT_EQ(json["size"], nlohmann::json({2, 1, 3}));
  EXPECT_EQ(json["iterations"], 0);
  EXPECT_THAT(message(), HasSubstr("right-hand side is zero"));
}

TEST_P(PoissonTest, ReportsStagnationInFloatAndStillWritesTheField) {
  const nlohmann::json json = result({"poisson", "--size", "100x127", "--precision", "float", "-o", "u.npy"}, 1);
  EXPECT_EQ(json["stop_reason"], "stagnated");
  EXPECT_LE(json["iterations"].get<double>(), 12);
  EXPECT_NEAR(json["max_error"].get<double>(), result({"poisson", "--size", "100x127"})["max_error"].get<double>(),
              1e-6);
  EXPECT_EQ(io::read_npy_header(path("u.npy")).sample_type, io::SampleType::float32);
  EXPECT_LE(result({"poisson", "--size", "100x127", "--precision", "float", "--tolerance", "1e-3"})["relative_residual"]
                .get<double>(),
            1e-3);
}

// The solver finds an exact solution, but for the rounded f.
TEST_P(PoissonTest, JudgesByTheRightHandSideAsItWasGiven) {
  io::write_npy(path("f.npy"), {1, 1}, Values{16 * (1 + 0x1p-25)});
  const nlohmann::json json = result({"poisson", "--rhs", "f.npy", "--precision", "float"}, 1);
  EXPECT_EQ(json["stop_reason"], "stagnated");
  EXPECT_NEAR(json["relative_residual"].get<double>(), 0x1p-25, 1e-14);
  EXPECT_THAT(message(), HasSubstr("--precision double"));
}

TEST_P(PoissonTest, StopsAtTheLooserOfTwoTolerances) {
  io::write_npy(path("f.npy"), {128, 128}, Values(16384, 0.5));  // Its norm is 64.
  const nlohmann::json relative = result({"poisson", "--rhs", "f.npy", "--tolerance", "0.001"});
  const nlohmann::json absolute = result({"poisson", "--rhs", "f.npy", "--absolute-tolerance", "0.064"});
  EXPECT_EQ(absolute["relative_residual"], relative["relative_residual"]);
  EXPECT_LT(absolute["iterations"].get<double>(), result({"poisson", "--rhs", "f.npy"})["iterations"].get<double>());
}

TEST_P(PoissonTest, SaysWhenTheCapCameFirst) {
  const nlohmann::json json = result({"poisson", "--size", "80x80", "--max-iterations", "1", "-o", "u.npy"}, 1);
  EXPECT_EQ(json["stop_reason"], "iteration_limit");
  EXPECT_EQ(json["iterations"], 1);
  EXPECT_THAT(message(), HasSubstr("Raise --max-iterations. The last iterate was written to u.npy"));
  EXPECT_TRUE(exists("u.npy"));
}

TEST_P(PoissonTest, JacobiFindsMultigridsSolutionAndRecordsEachTest) {
  for (const char* size : {"15x22", "7x6x9"}) {
    const nlohmann::json json = result({"poisson", "--size", size, "--method", "jacobi"});
    EXPECT_EQ(json["method"], "jacobi");
    EXPECT_EQ(json["stop_reason"], "converged");
    EXPECT_EQ(json["iterations"].get<int>() % 32, 0);
    EXPECT_NEAR(json["max_error"].get<double>(), result({"poisson", "--size", size})["max_error"].get<double>(), 1e-6);
  }
  EXPECT_EQ(
      result({"poisson", "--method", "jacobi", "--check-every", "10", "--max-iterations", "25", "--history", "h.csv"},
             1)["iterations"],
      25);
  EXPECT_THAT(load("h.csv"),
              ::testing::MatchesRegex("iteration,relative_residual\n0,[^,]*\n10,[^,]*\n20,[^,]*\n25,[^,]*"));
  expect_refusal(on_backend({"poisson", "--method", "jacobi", "--check-every", "0"}), "--check-every");
  expect_refusal(on_backend({"poisson", "--check-every", "8"}), "--method jacobi");
}

TEST_P(PoissonTest, WithWallsQuartersTheErrorWhenTheCellsAreHalved) {
  const auto error = [&](const std::string& size, const std::string& walls) {
    return result({"poisson", "--size", size, "--walls", walls})["max_error"].get<double>();
  };
  for (const char* walls : {"dirichlet", "neumann", "periodic", "neumann,dirichlet,dirichlet,neumann"})
    EXPECT_NEAR(error("25x32", walls) / error("50x64", walls), 4, 0.1) << walls;
  const std::string walls = "periodic,periodic,neumann,neumann,dirichlet,neumann";
  EXPECT_NEAR(error("12x12x12", walls) / error("24x24x24", walls), 4, 0.2);
}

// With a spacing of 1/3, the face between k = 1 and k = 3 weighs 13.5, and a Dirichlet wall beside k = 1 weighs 18.
TEST_P(PoissonTest, TakesACoefficientWithSolidsAndRemovesAMeanOnlyIfNothingIsFixed) {
  io::write_npy(path("k.npy"), {1, 3}, Values{1, 3, 0});
  io::write_npy(path("f.npy"), {1, 3}, Values{-9, 45, 1000});
  const auto solution = [&](const std::string& walls, double mean) {
    const nlohmann::json json =
        result({"poisson", "--coefficient", "k.npy", "--rhs", "f.npy", "--walls", walls, "-o", "u.npy"});
    EXPECT_EQ(json["removed_mean"], mean);
    return io::read_npy<double>(path("u.npy")).values;
  };
  EXPECT_THAT(solution("neumann", 18), ::testing::Pointwise(::testing::DoubleNear(1e-7), Values{-1, 1, 0}));
  EXPECT_THAT(solution("neumann,neumann,dirichlet,neumann", 0),
              ::testing::Pointwise(::testing::DoubleNear(1e-7), Values{2, 2 + 45 / 13.5, 0}));
  result({"poisson", "--coefficient", "k.npy", "--rhs", "f.npy", "--precision", "float", "--tolerance", "1e-5"});
}

TEST_P(PoissonTest, NamesASealedPocketAndRefusesCellsThatDoNotFit) {
  io::write_npy(path("k.npy"), {1, 4}, Values{1, 0, 1, 1});
  io::write_npy(path("f.npy"), {1, 4}, Values{1, 1, 1, 2});
  result({"poisson", "--coefficient", "k.npy", "--rhs", "f.npy", "--walls", "neumann,neumann,dirichlet,neumann"}, 1);
  EXPECT_THAT(message(), HasSubstr("sealed pocket: solids cut 2 of the open cells, from (0, 2)"));

  io::write_npy(path("bad.npy"), {2, 2}, Values{1, 1, -1, 1});
  expect_refusal({"poisson", "--coefficient", "bad.npy"}, "the value at [1, 0] is -1");
  expect_refusal({"poisson", "--coefficient", "k.npy", "--rhs", "bad.npy"}, "is 2 x 2, but k.npy is 1 x 4");
  expect_refusal({"poisson", "--coefficient", "k.npy", "-o", "k.npy"}, "would be overwritten");
  expect_refusal({"poisson", "--walls", "open"}, "\"open\" is not dirichlet");
  expect_refusal({"poisson", "--walls", "neumann,neumann"}, "names 2 walls");
  expect_refusal({"poisson", "--walls", "periodic,neumann,neumann,neumann"}, "periodic on one side only");
  expect_refusal({"poisson", "--walls", "neumann", "--method", "jacobi"}, "are for multigrid");
}

TEST_P(PoissonTest, EveryMethodSolvesForATinyF) {
  io::write_npy(path("f.npy"), {15, 15}, std::vector(225, 1e-307));
  for (const char* method : {"jacobi", "multigrid"})
    EXPECT_EQ(result({"poisson", "--rhs", "f.npy", "--method", method})["stop_reason"], "converged");
}

GRAPHLOOP_TEST_ON_ALL_BACKENDS(PoissonTest);

TEST_F(PoissonUsageTest, RefusesBadInputAndWritesNothing) {
  io::write_npy(path("f.npy"), {2, 3}, Values(6, 1e60));
  io::write_npy(path("line.npy"), {6}, Values(6, 1.0));
  io::write_npy(path("nan.npy"), {1, 1}, Values{std::numeric_limits<double>::quiet_NaN()});
  io::write_npy(path("huge.npy"), {2, 3}, Values(6, 1e308));
  io::write_image(path("rgb.tif"), {.height = 1, .width = 2, .channels = 3}, Values(6, 1.0));
  for (const auto& [options, words] : {std::pair{Words{"--size", "0x5"}, "--size"},
                                       {{"--size", "255"}, "--size"},
                                       {{"--size", "1e9x1e9x1e9"}, "2^56 unknowns"},
                                       {{"--tolerance", "-1"}, "--tolerance"},
                                       {{"--check-every", "16385"}, "a whole number from 1 to 16384"},
                                       {{"--method", "newton"}, "--method"},
                                       {{"--rhs", "f.npy", "--size", "3x2"}, "is 2 x 3, but --size is 3 x 2"},
                                       {{"--rhs", "f.npy", "--precision", "float"}, "too large for float32"},
                                       {{"--rhs", "line.npy"}, "2 or 3 axes"},
                                       {{"--rhs", "nan.npy"}, "nan.npy"},
                                       {{"--rhs", "huge.npy"}, "overflows"},
                                       {{"--rhs", "rgb.tif"}, "3 channels"},
                                       {{"--history", "nowhere/h.csv"}, "nowhere/h.csv"}}) {
    Words arguments{"poisson", "-o", "u.npy"};
    arguments.insert(arguments.end(), options.begin(), options.end());
    expect_refusal(arguments, words);
  }
  EXPECT_FALSE(exists("u.npy"));
  expect_refusal({"poisson", "--size", "5x5x5", "-o", "u.png"}, "5 frames");
  expect_refusal({"poisson", "--rhs", "f.npy", "-o", "./f.npy"}, "would be overwritten");
}

TEST_F(PoissonUsageTest, RefusesAGridThatOutgrowsTheMemory) {
  const Finished finished = graphloop({"poisson", "--size", "10000000x10000000", "--backend", "host"});
  EXPECT_EQ(finished.status, 3);
  EXPECT_THAT(finished.err, HasSubstr("needs 6.4 PB of memory"));
}

}  // namespace
}  // namespace graphloop::testing
