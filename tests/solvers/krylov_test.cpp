// What CG, MINRES, BiCGSTAB and GMRES compute.
#include <cmath>
#include <utility>
#include <vector>

#include "krylov_solvers.hpp"
#include "support/backend_test.hpp"
#include "support/checks.hpp"

namespace graphloop::testing {
namespace {

using KrylovTest = BackendTest;

System system_for(const Recipe& recipe, int side) {
  return grid_system(side, recipe.method == Method::cg || recipe.method == Method::minres ? 0 : 0.375);
}

TEST_P(KrylovTest, HoldsAsManyUpdatesAsItCounts) {
  for (const Recipe& recipe : recipes({Inverse::none, Inverse::jacobi})) {
    const System system = system_for(recipe, 19);
    for (const Index cap : {0, 1, 2, 5, 6, 11}) {
      SCOPED_TRACE(::testing::Message() << recipe << ", cap " << cap);
      const Solved solved =
          solve(context(), system, recipe, {.max_iterations = cap, .restart = 5, .least_residual_at_cap = false});
      expect_outcome(solved, StopReason::iteration_limit, cap);
      EXPECT_LT(largest_difference(solved.x, PlainKrylov(system, recipe, cap, 5).x()), 1e-9);
      EXPECT_NEAR(solved.relative_residual, system.relative_residual(solved.x), 1e-13);
    }
  }
}

TEST_P(KrylovTest, MatchesThePlainLoopOnMoreBlocksThanAGpuHolds) {
  const System system = grid_system(context().on_gpu() ? 601 : 131);
  for (const Method method : all_methods) {
    const Recipe recipe{method, Inverse::jacobi};
    const Solved solved = solve(context(), system, recipe, {.max_iterations = 4});
    EXPECT_LT(largest_difference(solved.x, PlainKrylov(system, recipe, 4).x()), 1e-9) << recipe;
  }
}

TEST_P(KrylovTest, ConvergesWithEveryPreconditionerInBothPrecisions) {
  for (const Recipe& recipe : recipes({Inverse::none, Inverse::jacobi, Inverse::chebyshev})) {
    SCOPED_TRACE(recipe);
    const System system = system_for(recipe, 23);
    for (const auto& [solved, tolerance] :
         {std::pair{solve<double>(context(), system, recipe, {.relative_tolerance = 1e-12}), 1e-12},
          {solve<float>(context(), system, recipe, {.relative_tolerance = 1e-4}), 1e-4}}) {
      EXPECT_EQ(solved.stop_reason, StopReason::converged);
      EXPECT_LE(system.relative_residual(solved.x), 1.01 * tolerance);
    }
  }
}

TEST_P(KrylovTest, SolvesSystemsWithVeryUnevenRows) {
  // Without its first hub this has long rows, and with it also one that is split.
  for (const System& system : {hub_system(40'000, {1, 100, 300, 2000}), hub_system(40'000, {100, 300, 2000})}) {
    for (const Method method : all_methods) {
      const Solved solved = solve(context(), system, {method, Inverse::jacobi});
      EXPECT_EQ(solved.stop_reason, StopReason::converged);
      EXPECT_LE(system.relative_residual(solved.x), 1e-8);
    }
  }
}

TEST_P(KrylovTest, TakesAnIterationForEachDistinctEigenvalue) {
  struct Case {
    System system;
    Vector x;
    Index iterations;
  };
  for (const Recipe& recipe : recipes()) {
    for (const auto& [system, x, iterations] :
         {Case{dense_system({{1, 0}, {0, 1}}, {3, -4}), {3, -4}, 1},
          {dense_system({{2, 0, 0}, {0, 8, 0}, {0, 0, 2}}, {1, 1, 3}), {0.5, 0.125, 1.5}, 2},
          {dense_system({{4}}, {2}), {0.5}, 1}}) {
      SCOPED_TRACE(::testing::Message() << recipe << ", " << x.size() << " rows");
      for (const Solved& solved : {solve<double>(context(), system, recipe),
                                   solve<float>(context(), system, recipe, {.relative_tolerance = 1e-5})}) {
        expect_outcome(solved, StopReason::converged, iterations);
        EXPECT_LT(largest_difference(solved.x, x), 1e-5);
      }
      expect_outcome(solve(context(), system, {recipe.method, Inverse::chebyshev}), StopReason::converged, 1);
    }
  }
}

TEST_P(KrylovTest, MinresMatchesFullGmresOnAnIndefiniteMatrix) {
  const System system = grid_system(9).shifted(-2.5);
  for (const bool matrix_free : {false, true}) {
    const Recipe recipe{Method::minres, Inverse::none, matrix_free};
    for (const Index cap : {1, 2, 3, 20}) {
      EXPECT_LT(largest_difference(solve(context(), system, recipe, {.max_iterations = cap}).x,
                                   PlainKrylov(system, {Method::gmres}, cap, cap).x()),
                1e-9);
    }
    // The second diagonal has both signs.
    for (const System& shifted : {system, grid_system(9).shifted(-4.5)}) {
      const Solved solved = solve(context(), shifted, {Method::minres, Inverse::jacobi, matrix_free});
      EXPECT_EQ(solved.stop_reason, StopReason::converged);
      EXPECT_LE(shifted.relative_residual(solved.x), 1e-8);
    }
    // Its first step gains nothing.
    expect_outcome(solve(context(), dense_system({{0, 1}, {1, 0}}, {1, 0}), recipe), StopReason::converged, 2);
  }
}

TEST_P(KrylovTest, TakesNoIterationWhereNothingIsToDo) {
  const System exact = dense_system({{2, 1}, {1, 2}}, {4, 5});
  const System zero_b = dense_system({{2, 1}, {1, 2}}, {0, 0});
  for (const Recipe& recipe : recipes({Inverse::none, Inverse::chebyshev})) {
    SCOPED_TRACE(recipe);
    EXPECT_EQ(solve(context(), exact, recipe, {}, {1, 2}), (Solved{0, StopReason::converged, 0, {1, 2}}));
    EXPECT_EQ(solve(context(), zero_b, recipe, {}, {1, 2}), (Solved{0, StopReason::converged, 0, {0, 0}}));
    EXPECT_EQ(solve(context(), System{}, recipe), (Solved{0, StopReason::converged, 0, {}}));
  }
}

TEST_P(KrylovTest, IsIndifferentToTheScaleOfTheSystem) {
  for (const Recipe& recipe : recipes({Inverse::none, Inverse::jacobi, Inverse::chebyshev})) {
    SCOPED_TRACE(recipe);
    const System system = system_for(recipe, 9);
    const Solved expected = solve(context(), system, recipe);
    ASSERT_EQ(expected.stop_reason, StopReason::converged);
    for (const int exponent : {-60, 60}) {
      EXPECT_EQ(solve(context(), system.scaled(exponent), recipe), expected);
      const Solved in_float = solve<float>(context(), system.scaled(exponent), recipe, {.relative_tolerance = 1e-4});
      EXPECT_EQ(in_float.stop_reason, StopReason::converged);
      EXPECT_LE(system.relative_residual(in_float.x), 1.01e-4);
    }
  }
}

TEST_P(KrylovTest, SolvesForABWhoseSquaresAreOutOfRange) {
  const System system = grid_system(9);
  for (const Recipe& recipe : recipes()) {
    const KrylovSolver<double> solver = make_solver(context(), system, recipe);
    const Solved expected = solve_with(solver, system.b);
    for (const int exponent : {-900, 900}) {
      Solved solved = solve_with(solver, system.scaled(exponent).b);
      for (double& value : solved.x) value = std::ldexp(value, -exponent);
      EXPECT_EQ(solved, expected) << recipe;
    }
  }
}

TEST_P(KrylovTest, RecordsTheResidualOfEveryIterate) {
  for (const Recipe& recipe : recipes({Inverse::jacobi})) {
    SCOPED_TRACE(recipe);
    const System system = system_for(recipe, 6);
    const History history(context(), 1000);
    const Solved solved = solve(context(), system, recipe, {.restart = 7, .history = history});
    Vector expected;
    for (Index done = 0; done <= solved.iterations; ++done) {
      expected.push_back(system.relative_residual(PlainKrylov(system, recipe, done, 7).x()));
    }
    EXPECT_LT(largest_difference(history.to_host(), expected), 1e-8);
    EXPECT_EQ(solved, solve(context(), system, recipe, {.restart = 7}));
  }
}

TEST_P(KrylovTest, InsideATimeLoopEqualsSeparateSolves) {
  for (const Recipe& recipe : recipes({Inverse::jacobi, Inverse::chebyshev})) {
    SCOPED_TRACE(recipe);
    const System system = system_for(recipe, 8);
    const KrylovSolver<double> solver = make_solver(context(), system, recipe, {.restart = 9});
    Vector expected = system.b;
    Index total = 0;
    for (int step = 0; step < 5; ++step) {
      const Solved solved = solve_with(solver, expected, expected);
      total += solved.iterations;
      expected = solved.x;
    }

    const Array<double> b(context(), expected.size()), x(context(), expected.size());
    Program program(context(), [&](Sequence& steps) {
      steps.repeat("time", 5, [&](Sequence& body) {
        body.copy(x, b);
        body.break_if(!solver.append_to(body, b, x).converged(), StopReason::breakdown);
      });
    });
    for (int run = 0; run < 2; ++run) {
      x.assign(system.b);
      const Report report = program.run();
      EXPECT_TRUE(report.success());
      ASSERT_EQ(report.loops.size(), 2);
      EXPECT_EQ(report.loops[1].total_iterations, total);
      EXPECT_EQ(x.to_host(), expected);
    }
  }
}

TEST_P(KrylovTest, SeesNewValuesOfAWrappedMatrix) {
  const System system = grid_system(8);
  System changed = system.scaled(4);
  changed.b = system.b;
  changed.values.front() *= 100;
  const CsrMatrix<double> pattern = system.matrix<double>(context());
  for (const Inverse inverse : {Inverse::jacobi, Inverse::chebyshev}) {
    const Array<double> values = upload<double>(context(), system.values);
    const auto a = CsrMatrix<double>::wrap({64, 64}, pattern.row_offsets(), pattern.column_indices(), values);
    const Cg cg(a, make_inverse<double>(inverse, a));
    const Array<double> x(context(), 64);
    Program program(context(), [&](Sequence& steps) {
      steps.fill(x, 0);
      cg.append_to(steps, upload<double>(context(), system.b), x);
    });
    program.run();
    values.assign(changed.values);
    program.run();
    EXPECT_EQ(x.to_host(), solve(context(), changed, {Method::cg, inverse}).x);
  }
}

TEST_P(KrylovTest, ChebyshevSavesIterationsInProportionToItsDegree) {
  const System system = chain_system(400);
  const CsrMatrix<double> a = system.matrix<double>(context());
  const auto plain = static_cast<double>(solve(context(), system, Recipe{Method::cg}).iterations);
  for (const int degree : {1, 2, 7}) {
    const Solved solved =
        solve_with<double, Cg>(Cg(a, Preconditioner<double>::chebyshev(a, {.degree = degree})), system.b);
    EXPECT_EQ(solved.stop_reason, StopReason::converged);
    EXPECT_LT(static_cast<double>(solved.iterations), 1.6 * plain / (degree + 1)) << degree;
  }
}

GRAPHLOOP_TEST_ON_ALL_BACKENDS(KrylovTest);

TEST(KrylovOnAGpu, GivesTheSameBitsAsAGraphAndAsAStream) {
  if (!is_available(Backend::graph)) GTEST_SKIP() << "the graph back end is unavailable";
  const Context graph(Backend::graph), stream(Backend::stream);
  const GmresOptions options{.max_iterations = 70};
  for (const System& system : {grid_system(20), grid_system(500), hub_system(40'000, {1, 100})}) {
    for (const Recipe& recipe : recipes({Inverse::jacobi})) {
      EXPECT_TRUE(solve<double>(graph, system, recipe, options) == solve<double>(stream, system, recipe, options))
          << recipe;
      EXPECT_TRUE(solve<float>(graph, system, recipe, options) == solve<float>(stream, system, recipe, options))
          << recipe;
    }
  }
}

}  // namespace
}  // namespace graphloop::testing
