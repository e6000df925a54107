#include <algorithm>
#include <cmath>
#include <sstream>
#include <tuple>

#include <gmock/gmock.h>

#include <graphloop/io/vector.hpp>

#include "command.hpp"

namespace graphloop::testing {
namespace {

using ::testing::DoubleNear;
using ::testing::HasSubstr;
using ::testing::Pointwise;
using SolveTest = BackendCommandTest;
using SolveUsageTest = CommandTest;

/// [a b; b a]. With b = A times ones, Jacobi's error is (-b / a)^k after k iterations.
std::string two_by_two(const std::string& a, const std::string& b) {
  return "%%MatrixMarket matrix coordinate real symmetric\n2 2 3\n1 1 " + a + "\n2 1 " + b + "\n2 2 " + a + "\n";
}

/// A tridiagonal matrix with -1 beside the diagonal.
std::string chain(int rows, const std::string& diagonal) {
  std::ostringstream file;
  file << "%%MatrixMarket matrix coordinate real symmetric\n" << rows << ' ' << rows << ' ' << 2 * rows - 1 << '\n';
  for (int row = 1; row <= rows; ++row) {
    file << row << ' ' << row << ' ' << diagonal << '\n';
    if (row > 1) file << row << ' ' << row - 1 << " -1\n";
  }
  return file.str();
}

TEST_P(SolveTest, ReportsAndWritesTheSolution) {
  save("a.mtx", two_by_two("2", "1"));
  const nlohmann::json json = result({"solve", "a.mtx", "--method=jacobi", "--output", "x.mtx"});
  EXPECT_EQ(json["backend"], std::string(to_string(GetParam())));
  EXPECT_EQ(json["device"], context().device_name());
  EXPECT_TRUE(json["seconds"].is_number());
  EXPECT_EQ(json["method"], "jacobi");
  EXPECT_EQ(json["stop_reason"], "converged");
  EXPECT_EQ(json["iterations"], 27);
  EXPECT_EQ(json["rows"], 2);
  EXPECT_EQ(json["nonzeros"], 4);
  EXPECT_DOUBLE_EQ(json["relative_residual"].get<double>(), 0x1p-27);
  EXPECT_EQ(io::read_vector<double>(path("x.mtx")), std::vector(2, 1 + 0x1p-27));
  EXPECT_EQ(message(), "");
}

TEST_P(SolveTest, HonoursEachOption) {
  save("a.mtx", two_by_two("2", "1"));
  save("b.txt", "4\n5\n");
  save("guess.txt", "1\n2\n");
  EXPECT_EQ(result({"solve", "a.mtx", "--method=jacobi", "--tolerance", "1e-3"})["iterations"], 10);
  EXPECT_EQ(result({"solve", "a.mtx", "--method=jacobi", "--absolute-tolerance", "1e-3"})["iterations"], 13);
  EXPECT_EQ(result({"solve", "a.mtx", "--method=jacobi", "--weight", "0.5"})["iterations"], 14);
  EXPECT_EQ(result({"solve", "a.mtx", "--method=jacobi", "--rhs", "b.txt", "--guess", "guess.txt"})["iterations"], 0);
}

TEST_P(SolveTest, WritesTheLastIterateAndTheHistoryOfARunThatFails) {
  save("a.mtx", two_by_two("2", "1"));
  const nlohmann::json json =
      result({"solve", "a.mtx", "--method=jacobi", "--max-iterations", "2", "-o", "x.txt", "--history", "h.csv"}, 1);
  EXPECT_EQ(json["stop_reason"], "iteration_limit");
  EXPECT_THAT(message(), HasSubstr("did not converge in 2 iterations"));
  EXPECT_THAT(message(), HasSubstr("written to x.txt"));
  EXPECT_EQ(load("x.txt"), "0.75\n0.75\n");
  EXPECT_EQ(load("h.csv"), "iteration,relative_residual\n0,1\n1,0.5\n2,0.25\n");
}

TEST_P(SolveTest, NamesDivergence) {
  save("a.mtx", two_by_two("1", "2"));
  const nlohmann::json json = result({"solve", "a.mtx", "--method=jacobi", "--quiet"}, 1);
  EXPECT_EQ(json["stop_reason"], "diverged");
  EXPECT_EQ(json["iterations"], 34);
  EXPECT_THAT(message(), HasSubstr("diverged"));
  EXPECT_THAT(message(), HasSubstr("CG suits"));
}

TEST_P(SolveTest, InFloatJudgesTheSystemInTheFiles) {
  // Rounded to floats, this system has an exact solution.
  save("a.mtx", two_by_two("1", "0"));
  save("b.txt", "0.1\n0.1\n");
  const nlohmann::json rounded =
      result({"solve", "a.mtx", "--method=jacobi", "--rhs", "b.txt", "--precision", "float"}, 1);
  EXPECT_EQ(rounded["stop_reason"], "stagnated");
  EXPECT_NEAR(rounded["relative_residual"].get<double>(), (double{0.1F} - 0.1) / 0.1, 1e-15);

  // Depending on which way the diagonal is rounded, the rounded system converges some iterations too early.
  save("ones.txt", "1\n1\n");
  for (const char* diagonal : {"1.0100001", "1.0100002", "1.0100003"}) {
    save("slow.mtx", two_by_two(diagonal, "-1"));
    const nlohmann::json json = result({"solve", "slow.mtx", "--method=jacobi", "--rhs", "ones.txt", "--precision",
                                        "float", "--tolerance", "3e-5", "--history", "h.csv"});
    EXPECT_LE(json["relative_residual"].get<double>(), 3e-5);
    EXPECT_EQ(std::ranges::count(load("h.csv"), '\n'), json["iterations"].get<int>() + 2);
  }
}

TEST_P(SolveTest, PrintsASummaryUnlessQuiet) {
  save("a.mtx", two_by_two("2", "1"));
  const std::string summary = graphloop(on_backend({"solve", "a.mtx", "--method=jacobi"})).out;
  EXPECT_THAT(summary, HasSubstr("converged after 27 iterations"));
  EXPECT_THAT(summary, HasSubstr(std::string(to_string(GetParam())) + " back end (" + context().device_name() + ")"));
  const Finished quiet = graphloop(on_backend({"solve", "a.mtx", "--method=jacobi", "--quiet"}));
  EXPECT_EQ(quiet.status, 0);
  EXPECT_EQ(quiet.out + quiet.err, "");
}

TEST_P(SolveTest, CtrlCKeepsTheIterateSoFar) {
  save("a.mtx", chain(20'000, "2"));
  const Finished stopped = interrupt_graphloop(on_backend(
      {"solve", "a.mtx", "--method=jacobi", "--tolerance", "0", "--max-iterations", "1e8", "-o", "x.npy", "--json"}));
  EXPECT_EQ(stopped.status, 130);
  EXPECT_THAT(stopped.err, HasSubstr("interrupted"));
  const nlohmann::json json = stopped.json();
  EXPECT_EQ(json["stop_reason"], "cancelled");
  result({"solve", "a.mtx", "--method=jacobi", "--tolerance", "0", "--max-iterations", json["iterations"].dump(), "-o",
          "capped.npy"},
         1);
  EXPECT_TRUE(load("x.npy") == load("capped.npy"));
}

TEST_P(SolveTest, ChoosesAMethodFromTheMatrixAndSaysWhich) {
  save("spd.mtx", chain(30, "2"));
  save("unsymmetric.mtx", "%%MatrixMarket matrix array real general\n2 2\n3\n1\n-2\n4\n");
  save("hollow.mtx", two_by_two("0", "1"));
  for (const auto& [file, method, preconditioner] : {std::tuple{"spd.mtx", "cg", "jacobi"},
                                                     {"unsymmetric.mtx", "bicgstab", "jacobi"},
                                                     {"hollow.mtx", "minres", "none"}}) {
    const nlohmann::json json = result({"solve", file, "-o", "x.txt"});
    EXPECT_EQ(json["method"], method);
    EXPECT_EQ(json["preconditioner"], preconditioner);
    for (const double value : io::read_vector<double>(path("x.txt"))) EXPECT_NEAR(value, 1, 1e-7) << file;
  }
  EXPECT_THAT(graphloop(on_backend({"solve", "spd.mtx"})).out,
              HasSubstr("cg with the jacobi preconditioner: converged"));
}

TEST_P(SolveTest, HonoursTheMethodThePreconditionerAndTheRestart) {
  // b is symmetric about the middle, so it has a share of only 20 eigenvectors.
  save("a.mtx", chain(40, "2"));
  for (const char* method : {"cg", "gmres"})
    EXPECT_EQ(result({"solve", "a.mtx", "--method", method})["iterations"], 20);
  EXPECT_EQ(result({"solve", "a.mtx", "--method", "bicgstab"})["preconditioner"], "none");
  save("long.mtx", chain(400, "2"));
  EXPECT_LT(result({"solve", "long.mtx", "--preconditioner", "chebyshev"})["iterations"].get<double>(), 140);
  const nlohmann::json restarted = result({"solve", "a.mtx", "--restart", "5", "--history", "h.csv"});
  EXPECT_EQ(restarted["method"], "gmres");
  EXPECT_GT(restarted["iterations"].get<double>(), 40);
  EXPECT_EQ(std::ranges::count(load("h.csv"), '\n'), restarted["iterations"].get<int>() + 2);
}

TEST_P(SolveTest, NamesABreakdownOrGoesOnWithAnotherMethod) {
  save("indefinite.mtx", two_by_two("1", "2"));
  save("b.txt", "1\n0\n");
  EXPECT_EQ(result({"solve", "indefinite.mtx", "--rhs", "b.txt", "--method", "cg"}, 1)["stop_reason"], "breakdown");
  EXPECT_THAT(message(), HasSubstr("not positive definite. Use GMRES"));
  EXPECT_EQ(result({"solve", "indefinite.mtx", "--rhs", "b.txt"})["method"], "minres");
  EXPECT_THAT(message(), HasSubstr("cg broke down after 1 iteration, so minres took over"));

  save("rotation.mtx", "%%MatrixMarket matrix coordinate real skew-symmetric\n2 2 1\n2 1 -1\n");
  EXPECT_EQ(result({"solve", "rotation.mtx", "--method", "bicgstab"}, 1)["stop_reason"], "breakdown");
  EXPECT_EQ(result({"solve", "rotation.mtx", "--restart", "1"}, 1)["stop_reason"], "stagnated");
  EXPECT_THAT(message(), HasSubstr("a higher --restart than 1"));
}

TEST_P(SolveTest, InFloatStagnatesShortOfATightTolerance) {
  save("a.mtx", chain(50, "2.3"));
  const nlohmann::json json = result({"solve", "a.mtx", "--precision", "float", "--tolerance", "1e-10"}, 1);
  EXPECT_EQ(json["stop_reason"], "stagnated");
  EXPECT_THAT(message(), HasSubstr("--precision double"));
}

TEST_P(SolveTest, AcceptsAnInconsistentBOnlyWithANamedNullSpace) {
  save("a.mtx", two_by_two("1", "-1"));
  save("b.txt", "7\n1\n");
  save("null.txt", "-3\n-3\n");
  const nlohmann::json noticed = result({"solve", "a.mtx", "--rhs", "b.txt"}, 1);
  EXPECT_EQ(noticed["stop_reason"], "stagnated");
  EXPECT_NEAR(noticed["relative_residual"].get<double>(), 0.8, 1e-12);
  EXPECT_THAT(message(), HasSubstr("give --null-space constant"));
  result({"solve", "a.mtx", "--rhs", "b.txt", "--method", "gmres"}, 1);
  EXPECT_THAT(message(), HasSubstr("give --null-space constant"));
  for (const char* null_space : {"constant", "null.txt"}) {
    const nlohmann::json named =
        result({"solve", "a.mtx", "--rhs", "b.txt", "--null-space", null_space, "-o", "x.txt"});
    EXPECT_NEAR(named["null_space_share"].get<double>(), 0.8, 1e-12);
    EXPECT_THAT(message(), HasSubstr("a share of 0.8 of b"));
    EXPECT_THAT(io::read_vector<double>(path("x.txt")), Pointwise(DoubleNear(1e-12), {1.5, -1.5}));
  }
}

TEST_P(SolveTest, FindsTheXThatAPenaltyHidesOrWarns) {
  save("a.mtx", "%%MatrixMarket matrix array real symmetric\n3 3\n1e12\n-1\n0\n2\n-1\n1e12\n");
  save("b.txt", "0\n0\n1e12\n");
  for (const Words& flags : {Words{}, {"--method", "cg", "--scaled-residual"}}) {
    Words words{"solve", "a.mtx", "--rhs", "b.txt", "-o", "x.txt"};
    words.insert(words.end(), flags.begin(), flags.end());
    result(words);
    EXPECT_EQ(message(), "");
    EXPECT_THAT(io::read_vector<double>(path("x.txt")), Pointwise(DoubleNear(1e-7), {0.0, 0.5, 1.0}));
  }
  result({"solve", "a.mtx", "--rhs", "b.txt", "--method", "cg"});
  EXPECT_THAT(message(), HasSubstr("give --scaled-residual"));
}

TEST_P(SolveTest, ReportsTheHierarchyOfAmg) {
  save("a.mtx", chain(3000, "2"));
  io::write_vector(path("ones.txt"), std::vector(3000, 1.0));
  for (const auto& [option, value] :
       {std::pair{"--preconditioner", "amg"}, {"--block-size", "2"}, {"--near-null-space", "ones.txt"}}) {
    const nlohmann::json json = result({"solve", "a.mtx", option, value});
    EXPECT_EQ(json["preconditioner"], "amg");
    EXPECT_LE(json["iterations"].get<int>(), 60);  // Jacobi's preconditioner takes 1500.
    EXPECT_GE(json["levels"].get<int>(), 3);
    EXPECT_GT(json["operator_complexity"].get<double>(), 1);
    EXPECT_LT(json["setup_seconds"].get<double>(), json["seconds"].get<double>());
  }
  EXPECT_FALSE(result({"solve", "a.mtx"}).contains("levels"));
  expect_refusal({"solve", "a.mtx", "--block-size", "7"}, "does not divide the 3000 rows");
  expect_refusal({"solve", "a.mtx", "--block-size", "2", "--preconditioner", "jacobi"}, "is for --preconditioner amg");
}

TEST_P(SolveTest, SolvesForEachColumnAndReportsTheWorst) {
  save("a.mtx", two_by_two("2", "1"));
  save("b.txt", "3 4 0\n3 5 0\n");
  for (const char* output : {"x.mtx", "x.npy", "x.txt", "x.csv"}) {
    const nlohmann::json json = result({"solve", "a.mtx", "--rhs", "b.txt", "-o", output});
    ASSERT_EQ(json["right_hand_sides"].size(), 3);
    EXPECT_EQ(json["right_hand_sides"][0]["iterations"], 1);
    EXPECT_THAT(message(), HasSubstr("column 3 of the right-hand side is zero"));
    const auto x = io::read_vectors<double>(path(output), 2);
    ASSERT_EQ(x.size(), 3);
    EXPECT_THAT(x[0], Pointwise(DoubleNear(1e-12), {1.0, 1.0}));
    EXPECT_THAT(x[1], Pointwise(DoubleNear(1e-12), {1.0, 2.0}));
    EXPECT_EQ(result({"solve", "a.mtx", "--rhs", "b.txt", "--guess", output})["iterations"], 0);
  }
  const nlohmann::json capped = result({"solve", "a.mtx", "--rhs", "b.txt", "--max-iterations", "1"}, 1);
  EXPECT_EQ(capped["stop_reason"], "iteration_limit");
  EXPECT_EQ(capped["relative_residual"], capped["right_hand_sides"][1]["relative_residual"]);
  EXPECT_THAT(message(), HasSubstr("column 2: cg did not converge"));
}

GRAPHLOOP_TEST_ON_ALL_BACKENDS(SolveTest);

TEST_F(SolveUsageTest, RefusesBadOptions) {
  save("a.mtx", two_by_two("2", "1"));
  expect_refusal({"solve"}, "MATRIX");
  for (const auto& [option, value] : {std::pair{"--tolerance", "-1"},
                                      {"--tolerance", "nan"},
                                      {"--tolerance", "0,1"},
                                      {"--tolerance", ""},
                                      {"--weight", "2"},
                                      {"--max-iterations", "1.5"},
                                      {"--method", "newton"},
                                      {"--preconditioner", "ilu"},
                                      {"--restart", "0"},
                                      {"--restart", "2.5"},
                                      {"--restart", "1025"},
                                      {"--precision", "half"},
                                      {"--backend", "cloud"},
                                      {"--colour", "red"}}) {
    expect_refusal({"solve", "a.mtx", option, value}, option);
  }
  expect_refusal({"solve", "a.mtx", "--method", "cg", "--weight", "0.5"}, "--weight is for --method jacobi");
  expect_refusal({"solve", "a.mtx", "--method", "cg", "--restart", "5"}, "--restart is for --method gmres");
  expect_refusal({"solve", "a.mtx", "--method", "jacobi", "--preconditioner", "jacobi"}, "no effect on jacobi");
}

TEST_F(SolveUsageTest, RefusesAMethodThatCannotSuitAndNamesOneThatWould) {
  save("hollow.mtx", two_by_two("0", "1"));
  save("negative.mtx", two_by_two("-2", "1"));
  save("skewed.mtx", "%%MatrixMarket matrix array real general\n2 2\n2\n1\n1.0000000000001\n2\n");
  expect_refusal({"solve", "hollow.mtx", "--method", "jacobi"}, "zero diagonal in 2 rows, first in row 1");
  expect_refusal({"solve", "hollow.mtx", "--preconditioner", "chebyshev"}, "MINRES with no preconditioner suits");
  expect_refusal({"solve", "negative.mtx", "--method", "cg"}, "not positive definite, which CG needs. MINRES");
  expect_refusal({"solve", "skewed.mtx", "--method", "cg"}, "is not symmetric");
}

TEST_F(SolveUsageTest, RefusesBadInputAndWritesNothing) {
  save("a.mtx", two_by_two("2", "1"));
  save("huge.mtx", two_by_two("1e60", "1"));
  save("wide.mtx", "%%MatrixMarket matrix array real general\n1 2\n1\n2\n");
  save("three.txt", "1\n2\n3\n");
  expect_refusal({"solve", "missing.mtx", "-o", "x.txt"}, "missing.mtx");
  expect_refusal({"solve", "huge.mtx", "-o", "x.txt", "--precision", "float"}, "too large for float32");
  expect_refusal({"solve", "wide.mtx", "-o", "x.txt"}, "1 x 2");
  expect_refusal({"solve", "a.mtx", "-o", "x.txt", "--rhs", "three.txt"}, "three.txt: has 3 values");
  expect_refusal({"solve", "a.mtx", "-o", "x.txt", "--guess", "three.txt"}, "three.txt: has 3 values");
  save("pairs.txt", "1 2\n3 4\n");
  expect_refusal({"solve", "a.mtx", "-o", "x.txt", "--guess", "pairs.txt"}, "has 2 columns, but b has 1");
  expect_refusal({"solve", "a.mtx", "-o", "x.txt", "--null-space", "three.txt"}, "three.txt: has 3 values");
  expect_refusal({"solve", "a.mtx", "-o", "x.txt", "--null-space", "constant"}, "is not taken to zero");
  expect_refusal({"solve", "a.mtx", "--method", "jacobi", "--null-space", "constant"}, "not for jacobi");
  EXPECT_FALSE(exists("x.txt"));
}

TEST_F(SolveUsageTest, RefusesBadDestinationsBeforeReadingTheMatrix) {
  expect_refusal({"solve", "missing.mtx", "-o", "nowhere/x.npy"}, "nowhere/x.npy");
  expect_refusal({"solve", "missing.mtx", "-o", "x.jpg"}, "x.jpg");
  expect_refusal({"solve", "missing.mtx", "--history", "nowhere/h.csv"}, "nowhere/h.csv");
  expect_refusal({"solve", "missing.mtx", "-o", "x.csv", "--history", "./x.csv"}, "both --output and --history");
  expect_refusal({"solve", "missing.mtx", "-o", "./missing.mtx"}, "would be overwritten");
  expect_refusal({"solve", "missing.mtx", "--guess", "g.csv", "--history", "g.csv"}, "would be overwritten");
}

}  // namespace
}  // namespace graphloop::testing
