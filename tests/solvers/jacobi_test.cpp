#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "support/backend_test.hpp"
#include "support/checks.hpp"
#include "systems.hpp"

namespace graphloop::testing {
namespace {

using JacobiTest = BackendTest;

TEST_P(JacobiTest, HoldsAsManyUpdatesAsItCounts) {
  const System system = chain_system(300);
  for (const Index cap : {0, 1, 2, 7, 64, 65, 131}) {
    SCOPED_TRACE(cap);
    const Solved solved = solve(context(), system, {.max_iterations = cap, .weight = 0.75});
    expect_outcome(solved, StopReason::iteration_limit, cap);
    EXPECT_LT(largest_difference(solved.x, system.plain_jacobi(cap, 0.75)), 1e-12);
    EXPECT_NEAR(solved.relative_residual, system.relative_residual(solved.x), 1e-13);
  }
}

TEST_P(JacobiTest, MatchesThePlainLoopForShortAndLongRows) {
  // These reach every width of a row's group of lanes, and more blocks than a GPU holds at once.
  for (const auto& [rows, length] :
       {std::pair{301, 2U}, {301, 10U}, {301, 20U}, {301, 40U}, {301, 80U}, {301, 300U}, {400'001, 1U}}) {
    SCOPED_TRACE(length);
    const System system = random_system(rows, length);
    const Vector expected = system.plain_jacobi(3);
    EXPECT_LT(largest_difference(solve<double>(context(), system, {.max_iterations = 3}).x, expected), 1e-13);
    EXPECT_LT(largest_difference(solve<float>(context(), system, {.max_iterations = 3}).x, expected), 1e-6);
  }
}

TEST_P(JacobiTest, StopsAtTheFirstIterateWithinEitherTolerance) {
  const System system = random_system(200);
  const double b_norm = System::norm(system.b);
  for (const JacobiOptions& options : {JacobiOptions{.relative_tolerance = 1e-6},
                                       {.relative_tolerance = 0, .absolute_tolerance = 1e-6 * b_norm},
                                       {.relative_tolerance = 1e-6, .absolute_tolerance = 1e-9}}) {
    const Solved solved = solve(context(), system, options);
    EXPECT_EQ(solved.stop_reason, StopReason::converged);
    EXPECT_LE(system.relative_residual(solved.x), 1e-6);
    EXPECT_GT(system.relative_residual(system.plain_jacobi(solved.iterations - 1)), 1e-6);
  }
}

TEST_P(JacobiTest, SolvesADiagonalSystemInOneIteration) {
  for (const auto& [system, x] : {std::pair{dense_system({{1, 0}, {0, 1}}, {3, -4}), Vector{3, -4}},
                                  {dense_system({{2, 0, 0}, {0, 8, 0}, {0, 0, 2}}, {1, 1, 3}), {0.5, 0.125, 1.5}},
                                  {dense_system({{-4}}, {2}), {-0.5}}}) {
    const Solved expected{1, StopReason::converged, 0, x};
    EXPECT_EQ(solve<double>(context(), system), expected);
    EXPECT_EQ(solve<float>(context(), system), expected);
  }
}

TEST_P(JacobiTest, TakesNoIterationWhereNothingIsToDo) {
  const System exact = dense_system({{2, 1}, {1, 2}}, {4, 5});
  EXPECT_EQ(solve(context(), exact, {}, {1, 2}), (Solved{0, StopReason::converged, 0, {1, 2}}));
  const System zero_b = dense_system({{2, 1}, {1, 2}}, {0, 0});
  EXPECT_EQ(solve(context(), zero_b, {}, {1, 2}), (Solved{0, StopReason::converged, 0, {0, 0}}));
  EXPECT_EQ(solve(context(), System{}), (Solved{0, StopReason::converged, 0, {}}));
}

TEST_P(JacobiTest, IsIndifferentToTheScaleOfTheSystem) {
  const System system = random_system(100);
  const Solved in_double = solve<double>(context(), system);
  ASSERT_EQ(in_double.stop_reason, StopReason::converged);
  for (const int exponent : {-900, -520, -60, 60, 520, 900}) {
    EXPECT_EQ(solve<double>(context(), system.scaled(exponent)), in_double) << exponent;
  }
  const JacobiOptions loose{.relative_tolerance = 1e-5};
  const Solved in_float = solve<float>(context(), system, loose);
  ASSERT_EQ(in_float.stop_reason, StopReason::converged);
  EXPECT_LE(system.relative_residual(in_float.x), 1e-5);
  for (const int exponent : {-60, 60}) EXPECT_EQ(solve<float>(context(), system.scaled(exponent), loose), in_float);
}

TEST_P(JacobiTest, StagnatesWhereRoundingForbidsTheTolerance) {
  for (const System& system : {random_system(200), chain_system(30)}) {
    const Solved in_float = solve<float>(context(), system, {.relative_tolerance = 1e-10});
    EXPECT_EQ(in_float.stop_reason, StopReason::stagnated);
    EXPECT_NEAR(in_float.relative_residual, system.relative_residual(in_float.x), 1e-13);
    EXPECT_LT(in_float.relative_residual, 1e-4);

    const Solved in_double = solve<double>(context(), system, {.relative_tolerance = 1e-20});
    EXPECT_EQ(in_double.stop_reason, StopReason::stagnated);
    EXPECT_LT(system.relative_residual(in_double.x), 1e-13);
  }
}

TEST_P(JacobiTest, StagnatesWhereNoiseNeverSettles) {
  // Where b is zero and x is near it, a row's noise comes from its neighbours and dwarfs its own terms.
  System system = grid_system(12, 0.375);
  Vector x(system.b.size());
  for (std::size_t row = 0; row < x.size(); ++row) x[row] = row % 3 == 0 ? 0 : std::sin(static_cast<double>(row));
  system.b = system.times(x);
  for (const double weight : {1.0, 0.7}) {
    const Solved solved = solve(context(), system, {.relative_tolerance = 0, .max_iterations = 5000, .weight = weight});
    EXPECT_EQ(solved.stop_reason, StopReason::stagnated);
    EXPECT_LT(system.relative_residual(solved.x), 1e-14);
  }
}

TEST_P(JacobiTest, NamesDivergenceAndKeepsTheGuess) {
  // The residual doubles in every iteration.
  const System system = dense_system({{1, 2}, {2, 1}}, {1, 1});
  const Solved solved = solve(context(), system);
  expect_outcome(solved, StopReason::diverged, 34);
  EXPECT_EQ(solved.x, system.plain_jacobi(0));
  expect_outcome(solve(context(), system, {.divergence_factor = 100}), StopReason::diverged, 7);
}

TEST_P(JacobiTest, DoesNotTakeAPoorGuessForDivergence) {
  EXPECT_EQ(solve(context(), dense_system({{2, 1}, {1, 2}}, {4, 5}), {}, {1e15, 0}).stop_reason, StopReason::converged);
}

TEST_P(JacobiTest, NamesAZeroDiagonal) {
  const System system = dense_system({{1, 0, 0}, {0, 0, 1}, {0, -1, 0}}, {1, 1, 0});
  EXPECT_THAT([&] { solve(context(), system); }, is_refused("zero diagonal in row 1 "));

  const Array<double> x = upload<double>(context(), {7, 8, 9});
  Program program(context(), [&](Sequence& steps) {
    Jacobi(system.matrix<double>(context())).append_to(steps, upload<double>(context(), system.b), x);
  });
  EXPECT_EQ(program.run().stop_reason, StopReason::breakdown);
  EXPECT_EQ(x.to_host(), (Vector{7, 8, 9}));
}

TEST_P(JacobiTest, NeverConvergesOnValuesThatAreNotFinite) {
  for (const double bad : {std::nan(""), std::numeric_limits<double>::infinity()}) {
    SCOPED_TRACE(bad);
    expect_outcome(solve(context(), dense_system({{2, 1}, {1, 2}}, {bad, 0})), StopReason::non_finite, 0);
    expect_outcome(solve(context(), dense_system({{2, bad}, {1, 2}}, {1, 1})), StopReason::non_finite, 0);
    expect_outcome(solve(context(), dense_system({{2, 1}, {1, 2}}, {1, 1}), {}, {bad, 0}), StopReason::non_finite, 0);
  }
  const System overflowing_norm = dense_system({{1, 0}, {0, 1}}, {1.5e308, 1.5e308});
  expect_outcome(solve(context(), overflowing_norm), StopReason::non_finite, 0);
}

TEST_P(JacobiTest, RecordsTheResidualOfEveryIterate) {
  const System system = random_system(50);
  const History history(context(), 1000);
  const Solved solved = solve(context(), system, {.history = history});
  Vector expected;
  for (Index done = 0; done <= solved.iterations; ++done) {
    expected.push_back(system.relative_residual(system.plain_jacobi(done)));
  }
  EXPECT_LT(largest_difference(history.to_host(), expected), 1e-13);
  EXPECT_EQ(solved, solve(context(), system));
}

TEST_P(JacobiTest, InsideATimeLoopEqualsSeparateSolves) {
  const System system = random_system(120);
  const Jacobi jacobi(system.matrix<double>(context()));
  const Array<double> b = upload<double>(context(), system.b);
  const Array<double> x = upload<double>(context(), system.b);

  Index total = 0;
  Index last = 0;
  for (int step = 0; step < 5; ++step) {
    total += last = jacobi.solve(b, x).iterations;
    b.assign(x.to_host());
  }
  const Vector expected = x.to_host();

  const Scalar<Index> iterations(context());
  Program program(context(), [&](Sequence& steps) {
    steps.repeat("time", 5, [&](Sequence& body) {
      const Loop loop = jacobi.append_to(body, b, x);
      body.break_if(!loop.converged(), StopReason::breakdown);
      body.copy(loop.iterations(), iterations);
      body.copy(x, b);
    });
  });
  for (int run = 0; run < 2; ++run) {
    b.assign(system.b);
    x.assign(system.b);
    const Report report = program.run();
    EXPECT_TRUE(report.success());
    EXPECT_EQ(report.loop("time/jacobi").total_iterations, total);
    EXPECT_EQ(iterations.to_host(), last);
    EXPECT_EQ(x.to_host(), expected);
  }
}

TEST_P(JacobiTest, SeesNewValuesOfAWrappedMatrix) {
  const System system = dense_system({{2, 0}, {0, 4}}, {8, 8});
  const CsrMatrix<double> pattern = system.matrix<double>(context());
  const Array<double> values = upload<double>(context(), system.values);
  const Jacobi jacobi(CsrMatrix<double>::wrap({2, 2}, pattern.row_offsets(), pattern.column_indices(), values));
  const Array<double> x = upload<double>(context(), {0, 0});
  Program program(context(), [&](Sequence& steps) { jacobi.append_to(steps, upload<double>(context(), system.b), x); });
  program.run();
  EXPECT_EQ(x.to_host(), (Vector{4, 2}));
  values.assign(Vector{16, 1});
  EXPECT_EQ(program.run().iterations, 1);
  EXPECT_EQ(x.to_host(), (Vector{0.5, 8}));
}

TEST_P(JacobiTest, AMonitorCancelsItAfterAWholeIteration) {
  const System system = chain_system(20'000);
  const JacobiOptions endless{.relative_tolerance = 0, .max_iterations = 100'000'000};
  const Solved cancelled =
      solve(context(), system, endless, {}, [](const Progress& now) { return now.iterations == 0; });
  ASSERT_EQ(cancelled.stop_reason, StopReason::cancelled);
  const Solved capped = solve(context(), system, {.relative_tolerance = 0, .max_iterations = cancelled.iterations});
  EXPECT_EQ(cancelled.x, capped.x);
  EXPECT_EQ(cancelled.relative_residual, capped.relative_residual);
}

TEST_P(JacobiTest, RefusesBadOptionsAndShapes) {
  const System system = chain_system(3);
  const CsrMatrix<double> matrix = system.matrix<double>(context());
  for (const auto& bad : {std::pair{JacobiOptions{.relative_tolerance = -1}, "relative_tolerance is -1"},
                          {{.absolute_tolerance = std::nan("")}, "absolute_tolerance is nan"},
                          {{.max_iterations = -5}, "max_iterations is -5"},
                          {{.weight = 0}, "weight is 0"},
                          {{.weight = 2}, "weight is 2"},
                          {{.divergence_factor = 1}, "divergence_factor is 1"}}) {
    EXPECT_THAT([&] { Jacobi(matrix, bad.first); }, is_refused(bad.second));
  }
  const auto wide = CsrMatrix<double>::wrap({3, 4}, matrix.row_offsets(), matrix.column_indices(), matrix.values());
  EXPECT_THAT([&] { return Jacobi(wide); }, is_refused("3 x 4"));

  const Array<double> three(context(), 3), four(context(), 4);
  EXPECT_THAT([&] { Jacobi(matrix).solve(four, three); }, is_refused("b has 4"));
  EXPECT_THAT([&] { Jacobi(matrix).solve(three, four); }, is_refused("x has 4"));
  EXPECT_THAT([&] { Jacobi(matrix).solve(three, three); }, is_refused("both b and x"));
}

TEST_P(JacobiTest, AFailedSolveReturnsTheIterateWithTheLeastResidual) {
  // The first pair of rows converges, while the second starts far smaller and diverges.
  const System system =
      dense_system({{2, 1, 0, 0}, {1, 2, 0, 0}, {0, 0, 1, 2}, {0, 0, 2, 1}}, {1, 1, 0x1p-10, 0x1p-10});
  const Solved diverged = solve(context(), system);
  EXPECT_EQ(diverged.x, system.plain_jacobi(5));
  EXPECT_NEAR(diverged.relative_residual, system.relative_residual(diverged.x), 1e-15);
  // At the cap it keeps an iterate that is less than 100 times worse.
  EXPECT_EQ(solve(context(), system, {.max_iterations = 12}).x, system.plain_jacobi(12));
  EXPECT_EQ(solve(context(), system, {.max_iterations = 13}).x, diverged.x);
  // Here the first iterate is the first that is worse.
  EXPECT_EQ(solve(context(), dense_system({{1, 200}, {200, 1}}, {1, 1}), {.max_iterations = 1}).x, (Vector{0, 0}));
}

GRAPHLOOP_TEST_ON_ALL_BACKENDS(JacobiTest);

TEST(JacobiOnAGpu, GivesTheSameBitsAsAGraphAndAsAStream) {
  if (!is_available(Backend::graph)) GTEST_SKIP() << "the graph back end is unavailable";
  const Context graph(Backend::graph), stream(Backend::stream);
  for (const System& system : {random_system(300'000, 2), random_system(5'000, 40), chain_system(30)}) {
    EXPECT_EQ(solve<double>(graph, system), solve<double>(stream, system));
    EXPECT_EQ(solve<float>(graph, system), solve<float>(stream, system));
  }
}

}  // namespace
}  // namespace graphloop::testing
