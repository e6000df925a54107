// Why CG, MINRES, BiCGSTAB and GMRES stop, and what they refuse.
#include <cmath>
#include <limits>
#include <utility>

#include "krylov_solvers.hpp"
#include "support/backend_test.hpp"
#include "support/checks.hpp"

namespace graphloop::testing {
namespace {

using KrylovStoppingTest = BackendTest;
using ::testing::HasSubstr;

TEST_P(KrylovStoppingTest, StopsAtTheFirstIterateWithinEitherTolerance) {
  const System system = grid_system(12);
  for (const Recipe& recipe : recipes()) {
    SCOPED_TRACE(recipe);
    const Solved solved = solve(context(), system, recipe, {.relative_tolerance = 1e-5});
    EXPECT_EQ(solved.stop_reason, StopReason::converged);
    EXPECT_LE(system.relative_residual(solved.x), 1e-5);
    EXPECT_GT(system.relative_residual(PlainKrylov(system, recipe, solved.iterations - 1).x()), 1e-5);
    EXPECT_EQ(solved, solve(context(), system, recipe,
                            {.relative_tolerance = 0, .absolute_tolerance = 1e-5 * System::norm(system.b)}));
    EXPECT_EQ(solved,
              solve(context(), system, recipe, {.relative_tolerance = 1e-5, .max_iterations = solved.iterations}));
  }
}

TEST_P(KrylovStoppingTest, StagnatesSoonWhereRoundingForbidsTheTolerance) {
  const System system = grid_system(20);
  for (const Recipe& recipe : recipes({Inverse::none, Inverse::chebyshev})) {
    SCOPED_TRACE(recipe);
    const Index to_1e8 = solve(context(), system, recipe).iterations;
    const Solved in_float = solve<float>(context(), system, recipe, {.relative_tolerance = 1e-10});
    EXPECT_EQ(in_float.stop_reason, StopReason::stagnated);
    EXPECT_LT(system.relative_residual(in_float.x), 2e-6);
    EXPECT_LE(in_float.iterations, 2 * to_1e8);

    const Solved in_double = solve<double>(context(), system, recipe, {.relative_tolerance = 0});
    EXPECT_EQ(in_double.stop_reason, StopReason::stagnated);
    EXPECT_LT(system.relative_residual(in_double.x), 1e-14);
    EXPECT_LE(in_double.iterations, 4 * to_1e8);
  }
}

TEST_P(KrylovStoppingTest, GoesOnFromTheTrueResidualWhenTheEstimateHasDrifted) {
  // The rounding of so large a guess is far above the tolerance, and no recurrence sees it.
  const System system = grid_system(10);
  for (const Recipe& recipe : recipes()) {
    const Solved solved = solve(context(), system, recipe, {}, {1e15, -1e15});
    EXPECT_EQ(solved.stop_reason, StopReason::converged) << recipe;
    EXPECT_LE(system.relative_residual(solved.x), 1e-8) << recipe;
  }
}

TEST_P(KrylovStoppingTest, SeesAResidualThatRoundingWouldHide) {
  // In plain doubles, the first row's product rounds to exactly 0.
  const System system = dense_system({{1 + 0x1p-30, -1}, {0, 0x1p-40}}, {0, 0x1p-40 + 0x1p-69});
  const Solved solved =
      solve(context(), system, Recipe{Method::gmres}, {.max_iterations = 0}, {1 + 0x1p-30, 1 + 0x1p-29});
  expect_outcome(solved, StopReason::iteration_limit, 0);
  EXPECT_NEAR(solved.relative_residual, 0x1p-20, 0x1p-40);
}

TEST_P(KrylovStoppingTest, ARotationBreaksBicgstabDownButNotGmres) {
  const System system = dense_system({{0, 1}, {-1, 0}}, {1, 0});
  for (const bool matrix_free : {false, true}) {
    const KrylovSolver<double> bicgstab =
        make_solver(context(), system, {Method::bicgstab, Inverse::none, matrix_free});
    EXPECT_EQ(solve_with(bicgstab, system.b), (Solved{0, StopReason::breakdown, 1, {0, 0}}));
    EXPECT_THAT(bicgstab.explain_failure(StopReason::breakdown), HasSubstr("Use GMRES"));
    const Recipe gmres{Method::gmres, Inverse::none, matrix_free};
    EXPECT_EQ(solve(context(), system, gmres), (Solved{2, StopReason::converged, 0, {0, 1}}));
    expect_outcome(solve(context(), system, gmres, {.restart = 1}), StopReason::stagnated, 1);
  }
}

TEST_P(KrylovStoppingTest, CgNamesAnIndefiniteMatrixAndKeepsTheBetterGuess) {
  const System system = dense_system({{2, 0}, {0, -1}}, {1, 1});
  for (const bool matrix_free : {false, true}) {
    const KrylovSolver<double> cg = make_solver(context(), system, {Method::cg, Inverse::none, matrix_free});
    const Solved solved = solve_with(cg, system.b);
    expect_outcome(solved, StopReason::breakdown, 1);
    EXPECT_EQ(solved.x, (Vector{0, 0}));
    EXPECT_DOUBLE_EQ(solved.relative_residual, 1);
    EXPECT_THAT(cg.explain_failure(StopReason::breakdown), HasSubstr("not positive definite. Use GMRES"));
  }
}

TEST_P(KrylovStoppingTest, CgFailsOnAnUnsymmetricMatrixAndSaysWhy) {
  const System system = grid_system(10, 2);
  for (const bool matrix_free : {false, true}) {
    const KrylovSolver<double> cg =
        make_solver(context(), system, {Method::cg, Inverse::none, matrix_free}, {.max_iterations = 500});
    const StopReason reason = solve_with(cg, system.b).stop_reason;
    EXPECT_FALSE(is_success(reason));
    EXPECT_THAT(cg.explain_failure(reason),
                HasSubstr(matrix_free ? "symmetric" : "needs a symmetric matrix, but entry (0, 1)"));
  }
}

TEST_P(KrylovStoppingTest, CgJudgesSymmetryBySummedEntriesAndAllowsForRounding) {
  const auto explanation = [&](double below) {
    const System system{{0, 3, 5}, {1, 0, 1, 1, 0}, {0.25, 4, 0.5, 4, below}, {1, 2}};
    const KrylovSolver<float> cg = make_solver<float>(context(), system, {Method::cg}, {.max_iterations = 1});
    return cg.explain_failure(solve_with(cg, system.b).stop_reason);
  };
  EXPECT_THAT(explanation(0.75), HasSubstr("CG reached max_iterations"));
  EXPECT_THAT(explanation(0.75 + 0x1p-23), HasSubstr("CG reached max_iterations"));
  EXPECT_THAT(explanation(0.7), HasSubstr("entry (0, 1) is 0.75 and entry (1, 0) is 0.7,"));
}

TEST_P(KrylovStoppingTest, ExplainsEachKindOfFailureAndNoSuccess) {
  const System system = dense_system({{0, 1}, {-1, 0}}, {1, 0});
  const KrylovSolver<double> gmres = make_solver(context(), system, {Method::gmres}, {.restart = 1});
  const auto explanation = [&](const Vector& b) { return gmres.explain_failure(solve_with(gmres, b).stop_reason); };
  EXPECT_THAT(explanation(system.b), HasSubstr("Raise restart"));
  EXPECT_THAT(explanation({std::nan(""), 0}), HasSubstr("NaN"));
  EXPECT_EQ(explanation({0, 0}), "");
}

TEST_P(KrylovStoppingTest, GmresStagnatesAtTheLeastResidualOfASingularSystem) {
  const System system = dense_system({{1, 1, 0}, {1, 1, 0}, {0, 0, 2}}, {1, 0, 1});
  const Solved solved = solve(context(), system, Recipe{Method::gmres});
  EXPECT_EQ(solved.stop_reason, StopReason::stagnated);
  EXPECT_NEAR(system.relative_residual(solved.x), 0.5, 1e-12);
}

TEST_P(KrylovStoppingTest, NoMethodReturnsWorseThanTheGuessOfASystemWithNoSolution) {
  const System system = closed_system({1, 0, 0, 0, 0});
  for (const Recipe& recipe : recipes({Inverse::none, Inverse::jacobi})) {
    SCOPED_TRACE(recipe);
    const KrylovSolver<double> solver = make_solver(context(), system, recipe, {.max_iterations = 500});
    const Solved solved = solve_with(solver, system.b);
    EXPECT_FALSE(is_success(solved.stop_reason));
    EXPECT_LE(solved.relative_residual, 1);
    EXPECT_NEAR(solved.relative_residual, system.relative_residual(solved.x), 1e-9);
    EXPECT_THAT(solver.explain_failure(solved.stop_reason), HasSubstr("null space"));
    if (recipe.inverse != Inverse::none || recipe.method == Method::cg || recipe.method == Method::bicgstab) continue;
    EXPECT_EQ(solved.stop_reason, StopReason::stagnated);
    EXPECT_NEAR(solved.relative_residual, 1 / std::sqrt(5), 1e-9);
  }
}

TEST_P(KrylovStoppingTest, KeepsTheAnswerThatItHadReachedOnASingularSystemInFloat) {
  std::mt19937 random(3);
  for (int trial = 0; trial < 12; ++trial) {
    Vector b(8);
    for (std::size_t row = 1; row < b.size(); ++row) b[0] -= b[row] = static_cast<double>(random() % 200) / 100 - 1;
    const System system = closed_system(b);
    for (const Method method : all_methods) {
      const Recipe recipe{method, Inverse::jacobi};
      EXPECT_LT(system.relative_residual(solve<float>(context(), system, recipe, {.max_iterations = 300}).x), 2e-5)
          << recipe << trial;
    }
  }
}

TEST_P(KrylovStoppingTest, CgKeepsItsProgressAtTheCapUnlessAskedForTheLeastResidual) {
  // CG's first step on this raises the residual fiftyfold.
  const System system = dense_system({{1, 0}, {0, 1e4}}, {100, 1});
  const auto capped = [&](KrylovOptions options) {
    options.max_iterations = 1;
    return solve_with<double, Cg>(Cg(system.matrix<double>(context()), options), system.b);
  };
  EXPECT_LT(largest_difference(capped({}).x, PlainKrylov(system, {Method::cg}, 1).x()), 1e-12);
  EXPECT_EQ(capped({.least_residual_at_cap = true}), (Solved{1, StopReason::iteration_limit, 1, {0, 0}}));
  EXPECT_EQ(capped({.cap_is_success = true, .least_residual_at_cap = true}).x, capped({}).x);
}

TEST_P(KrylovStoppingTest, TheScaledResidualFindsWhatAPenaltyHides) {
  for (const Recipe& recipe : recipes({Inverse::jacobi})) {
    for (const double penalty : {1e9, 3e15, 1e30}) {
      SCOPED_TRACE(::testing::Message() << recipe << ", " << penalty);
      const System system = penalty_system(21, penalty);
      EXPECT_GT(largest_difference(solve(context(), system, recipe).x, straight_line(21)), 0.5);
      const KrylovSolver<double> solver = make_solver(context(), system, recipe, {.test_scaled_residual = true});
      const Solved solved = solve_with(solver, system.b);
      EXPECT_EQ(solved.stop_reason, StopReason::converged);
      EXPECT_LT(largest_difference(solved.x, straight_line(21)), 1e-6);
      EXPECT_LE(solver.scaled_residual().to_host(), 1e-8);
      EXPECT_NEAR(solved.relative_residual, system.relative_residual(solved.x), 1e-15);
    }
  }
}

TEST_P(KrylovStoppingTest, MinresNamesAPreconditionerThatIsNotPositiveDefinite) {
  const System system = grid_system(4);
  const Preconditioner<double> negated(
      [](Sequence& steps, const auto& input, const auto& output) { axpby(steps, -1, input, 0, output); });
  const Minres minres(system.matrix<double>(context()), negated);
  expect_outcome(solve_with<double, Minres>(minres, system.b), StopReason::breakdown, 0);
  EXPECT_THAT(minres.explain_failure(StopReason::breakdown), HasSubstr("positive definite preconditioner"));
}

TEST_P(KrylovStoppingTest, NamesDivergence) {
  // CG's first step on this raises the residual fiftyfold.
  const System system = dense_system({{1, 0}, {0, 1e4}}, {100, 1});
  expect_outcome(solve(context(), system, Recipe{Method::cg}, {.divergence_factor = 10}), StopReason::diverged, 1);
  expect_outcome(solve(context(), system, Recipe{Method::cg}), StopReason::converged, 2);
}

TEST_P(KrylovStoppingTest, NamesAZeroDiagonalAndLeavesXAlone) {
  const System system = dense_system({{1, 0, 0}, {0, 0, 1}, {0, 1, 0}}, {1, 1, 0});
  for (const Recipe& recipe : recipes({Inverse::jacobi, Inverse::chebyshev})) {
    SCOPED_TRACE(recipe);
    const KrylovSolver<double> solver = make_solver(context(), system, recipe);
    const Solved solved = solve_with(solver, system.b, {7, 8, 9});
    expect_outcome(solved, StopReason::breakdown, 0);
    EXPECT_EQ(solved.x, (Vector{7, 8, 9}));
    EXPECT_THAT(solver.explain_failure(StopReason::breakdown), HasSubstr("a zero in 2 of its rows"));
  }
}

TEST_P(KrylovStoppingTest, NeverConvergesOnValuesThatAreNotFinite) {
  const System good = dense_system({{2, 1}, {1, 2}}, {1, 0});
  for (const Recipe& recipe : recipes()) {
    SCOPED_TRACE(recipe);
    const KrylovSolver<double> solver = make_solver(context(), good, recipe);
    for (const double bad : {std::nan(""), std::numeric_limits<double>::infinity()}) {
      expect_outcome(solve_with(solver, {bad, 0}), StopReason::non_finite, 0);
      expect_outcome(solve_with(solver, good.b, {bad, 0}), StopReason::non_finite, 0);
      expect_outcome(solve(context(), dense_system({{2, bad}, {1, 2}}, {1, 1}), recipe), StopReason::non_finite, 0);
    }
    expect_outcome(solve_with(solver, {1.5e308, 1.5e308}), StopReason::non_finite, 0);
  }
}

TEST_P(KrylovStoppingTest, ASolveThatMetNanDoesNotSpoilTheNext) {
  const System system = grid_system(5);
  const LinearOperator<double> a = system.matrix<double>(context());
  const Scalar<bool> poisoned(context());
  const Preconditioner<double> inverse([&](Sequence& steps, const auto& input, const auto& output) {
    steps.copy(input, output);
    steps.when("poison", poisoned, [&](Sequence& then) { then.fill(output, std::nan("")); });
  });
  const Array<double> x(context(), a.rows());
  for (const Method method : all_methods) {
    Program program(context(), [&](Sequence& steps) {
      steps.fill(x, 0);
      make_solver(method, a, inverse).append_to(steps, upload<double>(context(), system.b), x);
    });
    for (const bool poison : {true, false}) {
      poisoned.set(poison);
      EXPECT_EQ(program.run().stop_reason, poison ? StopReason::non_finite : StopReason::converged);
    }
  }
}

TEST_P(KrylovStoppingTest, AMonitorCancelsItAfterAWholeIteration) {
  const System system = chain_system(30'000);
  for (const Recipe& recipe : {Recipe{Method::cg}, {Method::gmres}}) {
    SCOPED_TRACE(recipe);
    const Solved cancelled = solve_with(make_solver(context(), system, recipe, {.relative_tolerance = 0}), system.b, {},
                                        [](const Progress& now) { return now.iterations == 0; });
    ASSERT_EQ(cancelled.stop_reason, StopReason::cancelled);
    const Solved capped =
        solve(context(), system, recipe, {.relative_tolerance = 0, .max_iterations = cancelled.iterations});
    EXPECT_TRUE(cancelled.x == capped.x);
    EXPECT_EQ(cancelled.relative_residual, capped.relative_residual);
  }
}

TEST_P(KrylovStoppingTest, RefusesBadOptionsAndShapes) {
  const CsrMatrix<double> matrix = chain_system(3).matrix<double>(context());
  for (const auto& bad : {std::pair{GmresOptions{.relative_tolerance = -1}, "relative_tolerance is -1"},
                          {{.max_iterations = -5}, "max_iterations is -5"},
                          {{.restart = 0}, "restart is 0"},
                          {{.restart = 1025}, "restart is 1025"}}) {
    EXPECT_THAT([&] { Gmres(matrix, bad.first); }, is_refused(bad.second));
  }
  EXPECT_THAT([&] { Preconditioner<double>::chebyshev(matrix, {.degree = 0}); }, is_refused("degree is 0"));
  const auto wide = CsrMatrix<double>::wrap({3, 4}, matrix.row_offsets(), matrix.column_indices(), matrix.values());
  EXPECT_THAT([&] { return Cg(wide); }, is_refused("3 x 4"));
  const auto other = Preconditioner<double>::jacobi(chain_system(4).matrix<double>(context()));
  EXPECT_THAT([&] { return Bicgstab(matrix, other); }, is_refused("made for 4 rows"));

  const Array<double> three(context(), 3), four(context(), 4);
  EXPECT_THAT([&] { Cg(matrix).solve(four, three); }, is_refused("b has 4"));
  EXPECT_THAT([&] { Cg(matrix).solve(three, three); }, is_refused("both b and x"));
}

GRAPHLOOP_TEST_ON_ALL_BACKENDS(KrylovStoppingTest);

}  // namespace
}  // namespace graphloop::testing
