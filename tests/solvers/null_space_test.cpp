// Krylov methods on singular systems whose null space they are given.
#include <cmath>
#include <numeric>

#include "krylov_solvers.hpp"
#include "support/backend_test.hpp"
#include "support/checks.hpp"

namespace graphloop::testing {
namespace {

using NullSpaceTest = BackendTest;

double mean_of(const Vector& values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

Vector wave_of_zero_mean(int rows) {
  Vector wave;
  for (int row = 0; row < rows; ++row) wave.push_back(std::sin(row * row));
  const double mean = mean_of(wave);
  for (double& value : wave) value -= mean;
  return wave;
}

TEST_P(NullSpaceTest, TheConstantLeavesBAndXAndItsShareIsReported) {
  const Vector x = wave_of_zero_mean(25);
  Vector b = closed_system(x).times(x);
  for (double& value : b) value += 0.5;
  const double share = 0.5 * 5 / System::norm(b);
  const System system = closed_system(b);
  for (const Method method : all_methods) {
    for (const bool is_exact : {false, true}) {
      const auto a = LinearOperator(system.matrix<double>(context())).with_null_space({.is_exact = is_exact});
      const auto solver = make_solver(method, a, Preconditioner<double>::jacobi(a), {.relative_tolerance = 1e-10});
      const Solved solved = solve_with(solver, b, Vector(25, 7));
      EXPECT_EQ(solved.stop_reason, StopReason::converged) << Recipe{method};
      EXPECT_LT(largest_difference(solved.x, x), 1e-7) << Recipe{method};
      EXPECT_NEAR(solver.null_space_share().to_host(), share, 1e-12);
    }
    const auto a = LinearOperator(system.matrix<float>(context())).with_null_space({});
    const Solved in_float = solve_with(make_solver(method, a, Preconditioner<float>::jacobi(a)), b);
    EXPECT_EQ(in_float.stop_reason, StopReason::stagnated);
    EXPECT_LT(largest_difference(in_float.x, x), 1e-4) << Recipe{method};
  }
}

TEST_P(NullSpaceTest, AnUnsymmetricMatrixLosesNothingOfAConsistentB) {
  const Vector x = wave_of_zero_mean(20);
  const System system = closed_system(closed_system(x, 0.25).times(x), 0.25);
  ASSERT_GT(std::abs(mean_of(system.b)), 1e-3);
  const auto a = LinearOperator(system.matrix<double>(context())).with_null_space({});
  for (const Method method : {Method::bicgstab, Method::gmres}) {
    const auto solver = make_solver(method, a, Preconditioner<double>::jacobi(a), {.relative_tolerance = 1e-11});
    EXPECT_LT(largest_difference(solve_with(solver, system.b).x, x), 1e-8);
    EXPECT_LT(solver.null_space_share().to_host(), 1e-9);
  }
}

TEST_P(NullSpaceTest, TakesSeveralVectorsOfAnyLengthsAndAngles) {
  const System system = dense_system({{1, -1, 0, 0}, {-1, 1, 0, 0}, {0, 0, 2, -2}, {0, 0, -2, 2}}, {3, 1, 0, -8});
  const Array<double, 2> vectors(context(), {2, 4}, Vector{1e200, 1e200, 0, 0, 1, 1, 1e-5, 1e-5});
  const auto a = LinearOperator(system.matrix<double>(context())).with_null_space({vectors});
  for (const Method method : all_methods) {
    const auto solver = make_solver(method, a, Preconditioner<double>::none());
    EXPECT_LT(largest_difference(solve_with(solver, system.b).x, Vector{0.5, -0.5, 1, -1}), 1e-9);
    EXPECT_NEAR(solver.null_space_share().to_host(), std::sqrt(40.0 / 74), 1e-12);
    // All of this b is lost.
    const Solved nothing = solve_with(solver, {2, 2, 0, 0});
    EXPECT_EQ(nothing.stop_reason, StopReason::converged);
    EXPECT_LT(System::norm(nothing.x), 1e-14);
  }
}

TEST_P(NullSpaceTest, RefusesVectorsThatMakeNoBasis) {
  const LinearOperator a(closed_system({1, -1}).matrix<double>(context()));
  const auto with = [&](Index count, const Vector& values) {
    return [=, this] { a.with_null_space({Array<double, 2>(context(), {count, std::ssize(values) / count}, values)}); };
  };
  EXPECT_THAT(with(1, {1, 1, 1}), is_refused("vectors is 3"));
  EXPECT_THAT(with(1, {0, 0}), is_refused("vector 1 of the null space, counting from 1, is zero"));
  EXPECT_THAT(with(1, {1, NAN}), is_refused("is not finite"));
  EXPECT_THAT(with(2, {1, 1, -3, -3}), is_refused("vector 2 of the null space, counting from 1, is a combination"));
}

GRAPHLOOP_TEST_ON_ALL_BACKENDS(NullSpaceTest);

}  // namespace
}  // namespace graphloop::testing
