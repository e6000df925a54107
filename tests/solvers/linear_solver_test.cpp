// The solver that chooses its method, and goes on with another.
#include <cmath>

#include <graphloop/solvers/linear_solver.hpp>

#include "support/backend_test.hpp"
#include "support/checks.hpp"
#include "systems.hpp"

namespace graphloop::testing {
namespace {

using ::testing::HasSubstr;

class LinearSolverTest : public BackendTest {
 protected:
  template <class Real = double>
  LinearResult solved(const System& system, const LinearSolverOptions& options = {}) {
    const Array<Real> x = upload<Real>(context(), Vector(system.b.size()));
    LinearResult result = solve_linear(system.matrix<Real>(context()), upload<Real>(context(), system.b), x, options);
    const std::vector<Real> values = x.to_host();
    x_.assign(values.begin(), values.end());
    return result;
  }

  /// The solution of the latest solve.
  const Vector& x() const { return x_; }

 private:
  Vector x_;
};

std::vector<LinearMethod> methods_of(const LinearResult& result) {
  std::vector<LinearMethod> methods;
  methods.reserve(result.attempts.size());
  for (const LinearAttempt& attempt : result.attempts) methods.push_back(attempt.method);
  return methods;
}

/// Upwind differences with a strong wind, on which BiCGSTAB's residual grows without bound.
System convection_system() {
  System system;
  for (int row = 0; row < 100; ++row) {
    if (row > 0) system.add(row - 1, -11);
    system.add(row, 12);
    if (row < 99) system.add(row + 1, -1);
    system.end_row(1);
  }
  return system;
}

TEST_P(LinearSolverTest, GoesOnAfterDivergenceWithinTheOneCap) {
  const System system = convection_system();
  const LinearResult result = solved(system, {.history_capacity = 10'000});
  ASSERT_EQ(methods_of(result), (std::vector{LinearMethod::bicgstab, LinearMethod::gmres}));
  EXPECT_TRUE(result.success());
  EXPECT_LE(system.relative_residual(x()), 1e-8);
  EXPECT_EQ(result.attempts[0].stop_reason, StopReason::diverged);
  EXPECT_EQ(result.iterations, result.attempts[0].iterations + result.attempts[1].iterations);
  EXPECT_EQ(std::ssize(result.history), result.iterations + 1);

  const LinearResult capped = solved(system, {.max_iterations = result.iterations - 5});
  EXPECT_EQ(capped.stop_reason, StopReason::iteration_limit);
  EXPECT_EQ(capped.iterations, result.iterations - 5);
  EXPECT_EQ(solved(system, {.request = {LinearMethod::bicgstab}}).stop_reason, StopReason::diverged);
  EXPECT_LE(system.relative_residual(x()), 1);
}

TEST_P(LinearSolverTest, TurnsToMinresWhenCgFindsTheMatrixIndefinite) {
  const System system = grid_system(9).shifted(-2.5);
  EXPECT_EQ(methods_of(solved(system)), (std::vector{LinearMethod::cg, LinearMethod::minres}));
  EXPECT_LE(system.relative_residual(x()), 1e-8);
}

TEST_P(LinearSolverTest, TriesNoOtherMethodWhereRoundingIsTheCause) {
  const LinearResult result = solved<float>(grid_system(12));
  EXPECT_EQ(result.stop_reason, StopReason::stagnated);
  EXPECT_EQ(methods_of(result), std::vector{LinearMethod::cg});
}

TEST_P(LinearSolverTest, AnInconsistentBConvergesOnlyIfTheNullSpaceIsNamed) {
  const System system = closed_system({1, 0, 0, 0, 0});
  const Vector least_squares{1.2, 0.4, -0.2, -0.6, -0.8};
  const LinearResult noticed = solved(system);
  EXPECT_EQ(noticed.stop_reason, StopReason::stagnated);
  EXPECT_TRUE(noticed.is_inconsistent);
  EXPECT_NEAR(noticed.relative_residual, 1 / std::sqrt(5), 1e-12);
  EXPECT_THAT(noticed.explanation, HasSubstr("a share of 0.447 of b"));
  EXPECT_LT(largest_difference(x(), least_squares), 1e-9);

  const LinearResult named = solved(system, {.null_space = NullSpace{}});
  EXPECT_TRUE(named.success());
  EXPECT_NEAR(named.null_space_share.value_or(0), 1 / std::sqrt(5), 1e-12);
  EXPECT_LT(largest_difference(x(), least_squares), 1e-9);

  // The share that is lost here is 0.9 of the tolerance.
  System nearly = closed_system({1, 2, -4, 3, -2});
  for (double& value : nearly.b) value += 0.9e-3 * std::sqrt(34.0 / 5);
  EXPECT_TRUE(solved(nearly, {.relative_tolerance = 1e-3}).success());
  EXPECT_LE(nearly.relative_residual(x()), 1e-3);
}

TEST_P(LinearSolverTest, ResolvesAPenaltyOrWarnsOfIt) {
  const System system = penalty_system(11, 1e9);
  const LinearResult chosen = solved(system);
  EXPECT_TRUE(chosen.success() && !chosen.is_hidden_by_scale);
  EXPECT_LT(largest_difference(x(), straight_line(11)), 1e-7);
  EXPECT_TRUE(solved<float>(system, {.relative_tolerance = 1e-6}).success());
  EXPECT_LT(largest_difference(x(), straight_line(11)), 1e-4);

  for (const LinearMethod method : {LinearMethod::cg, LinearMethod::jacobi}) {
    const LinearResult named = solved(system, {.request = {method}});
    EXPECT_TRUE(named.success() && named.is_hidden_by_scale);
    EXPECT_THAT(named.explanation, HasSubstr("x may be wrong"));
  }
  EXPECT_EQ(solved(system, {.max_iterations = 2}).stop_reason, StopReason::iteration_limit);
}

TEST_P(LinearSolverTest, SolvesAgainOnTheSameArraysOrOnOthers) {
  const System system = dense_system({{2, 1}, {1, 2}}, {4, 5});
  LinearSolver solver(system.matrix<double>(context()));
  const Array<double> b = upload<double>(context(), system.b);
  const Array<double> first = upload<double>(context(), {0, 0}), second = upload<double>(context(), {0, 0});
  solver.solve(b, first);
  b.assign(Vector{3, 0});
  solver.solve(b, second);
  EXPECT_LT(largest_difference(first.to_host(), Vector{1, 2}), 1e-12);
  EXPECT_LT(largest_difference(second.to_host(), Vector{2, -1}), 1e-12);
  b.assign(Vector{3, 3});
  solver.solve(b, second);
  EXPECT_LT(largest_difference(second.to_host(), Vector{1, 1}), 1e-12);
}

TEST_P(LinearSolverTest, RefusesANullSpaceThatIsNoneOrThatJacobiCannotTake) {
  EXPECT_THAT([&] { solved(chain_system(9), {.null_space = NullSpace{}}); }, is_refused("is not taken to zero"));
  EXPECT_THAT([&] { solved(closed_system({1, -1}), {.request = {LinearMethod::jacobi}, .null_space = NullSpace{}}); },
              is_refused("takes no null space"));
}

GRAPHLOOP_TEST_ON_ALL_BACKENDS(LinearSolverTest);

}  // namespace
}  // namespace graphloop::testing
