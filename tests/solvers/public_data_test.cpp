// Public matrices and images, against what NumPy computes from them.
#include "public_data.hpp"

#include <cmath>
#include <map>
#include <numeric>
#include <string>
#include <vector>

#include <graphloop/io/image.hpp>
#include <graphloop/io/matrix.hpp>

#include "krylov_solvers.hpp"
#include "pictures.hpp"
#include "support/checks.hpp"
#include "systems.hpp"

namespace graphloop::testing {
namespace {

/// The system whose solution is all ones.
System system_of(const io::CsrMatrix& matrix) {
  System system{{matrix.row_offsets.begin(), matrix.row_offsets.end()}, matrix.column_indices, matrix.values};
  for (std::size_t row = 0; row + 1 < system.offsets.size(); ++row) {
    const auto values = system.values.begin();
    system.b.push_back(std::accumulate(values + system.offsets[row], values + system.offsets[row + 1], 0.0));
  }
  return system;
}

TEST_P(PublicDataTest, JacobiTakesTheIterationsOfTheReference) {
  const std::map<std::string, StopReason> reasons{{"converges", StopReason::converged},
                                                  {"diverges", StopReason::diverged},
                                                  {"not_reached", StopReason::iteration_limit}};
  for (const Row& row : table("matrices.tsv")) {
    SCOPED_TRACE(row.at("file"));
    const System system = system_of(io::read_matrix(path("matrices/" + row.at("file"))));
    if (row.at("jacobi") == "zero_diagonal") {
      EXPECT_THAT([&] { solve(context(), system); }, is_refused("zero diagonal"));
      continue;
    }
    const Solved solved = solve(context(), system);
    EXPECT_EQ(solved.stop_reason, reasons.at(row.at("jacobi")));
    EXPECT_EQ(solved.iterations, std::stoll(row.at("jacobi_iterations")));
    if (solved.stop_reason == StopReason::diverged) {
      EXPECT_LE(system.relative_residual(solved.x), 1);
    } else {
      EXPECT_NEAR(system.relative_residual(solved.x) / std::stod(row.at("jacobi_relres")), 1, 1e-3);
    }
  }
}

TEST_P(PublicDataTest, KrylovMethodsSolveWhatTheReferenceSolves) {
  const std::map<std::string, Recipe> recipes{{"cg", {Method::cg}},
                                              {"pcg_jacobi", {Method::cg, Inverse::jacobi}},
                                              {"bicgstab", {Method::bicgstab}},
                                              {"bicgstab_jacobi", {Method::bicgstab, Inverse::jacobi}}};
  for (const Row& row : table("matrices.tsv")) {
    const System system = system_of(io::read_matrix(path("matrices/" + row.at("file"))));
    // Rounding stops nos7 near 5e-8.
    const double tolerance = row.at("file") == "nos7.mtx" ? 1e-7 : 1e-8;
    for (const auto& [column, recipe] : recipes) {
      if (row.at(column) == "no") continue;
      SCOPED_TRACE(row.at("file") + " " + column);
      const Solved solved = solve(context(), system, recipe, {.relative_tolerance = tolerance});
      EXPECT_EQ(solved.stop_reason, StopReason::converged);
      EXPECT_LE(system.relative_residual(solved.x), 1.01 * tolerance);
      if (recipe.method == Method::cg && row.at("spd") == "yes") {
        EXPECT_NEAR(static_cast<double>(solved.iterations) / std::stod(row.at(column)), 1, 0.15);
      }
    }
  }
}

TEST_P(PublicDataTest, CgNeverClaimsMoreThanItReachesOnNos7) {
  const System system = system_of(io::read_matrix(path("matrices/nos7.mtx")));
  for (const Inverse inverse : {Inverse::none, Inverse::jacobi}) {
    const Solved solved = solve(context(), system, {Method::cg, inverse});
    const double residual = system.relative_residual(solved.x);
    EXPECT_EQ(solved.stop_reason, residual <= 1e-8 ? StopReason::converged : StopReason::stagnated);
    EXPECT_NEAR(solved.relative_residual / residual, 1, 0.01);
    EXPECT_LT(residual, 1e-7);
  }
}

TEST_P(PublicDataTest, UnsymmetricMatricesAreSolvedEvenWhereTheReferenceBreaksDown) {
  for (const char* const name : {"add32", "jpwh_991", "orsirr_1"}) {
    const System system = system_of(io::read_matrix(path("matrices/") + name + ".mtx"));
    for (const Method method : {Method::bicgstab, Method::gmres}) {
      const Solved solved = solve(context(), system, {method, Inverse::jacobi});
      EXPECT_EQ(solved.stop_reason, StopReason::converged) << name;
      EXPECT_LE(system.relative_residual(solved.x), 1e-8) << name;
    }
  }
}

TEST_P(PublicDataTest, GmresSolvesWest0479OnlyWithALongCycle) {
  const System system = system_of(io::read_matrix(path("matrices/west0479.mtx")));
  EXPECT_EQ(solve(context(), system, {Method::gmres}).stop_reason, StopReason::stagnated);
  const Solved solved = solve(context(), system, {Method::gmres}, {.restart = 479});
  EXPECT_EQ(solved.stop_reason, StopReason::converged);
  EXPECT_LE(system.relative_residual(solved.x), 1e-8);
}

TEST_P(PublicDataTest, DiffusionGivesTheImageOfTheReference) {
  for (const Row& row : table("denoise.tsv")) {
    SCOPED_TRACE(row.at("conductance") + " " + row.at("boundary"));
    const auto [format, before] = io::read_image<double>(path("images/" + row.at("file")));
    const std::vector<double> after =
        diffuse(context(), {format.height, format.width, before},
                {.conductance = row.at("conductance") == "rational" ? Conductance::rational : Conductance::exponential,
                 .boundary = row.at("boundary") == "zero" ? Boundary::zero : Boundary::reflect});
    const auto count = static_cast<double>(after.size());
    double squares = 0;
    for (std::size_t index = 0; index < after.size(); ++index) squares += std::pow(after[index] - before[index], 2);
    EXPECT_NEAR(std::reduce(after.begin(), after.end()) / count, std::stod(row.at("mean")), 1e-6);
    EXPECT_NEAR(std::sqrt(squares / count), std::stod(row.at("rms_change")), 1e-6);
    EXPECT_NEAR(after.front(), std::stod(row.at("corner")), 1e-6);
  }
}

GRAPHLOOP_TEST_ON_ALL_BACKENDS(PublicDataTest);

}  // namespace
}  // namespace graphloop::testing
