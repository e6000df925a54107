#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include <graphloop/solvers/multigrid.hpp>

#include "poisson_problems.hpp"
#include "support/backend_test.hpp"
#include "support/checks.hpp"

namespace graphloop::testing {
namespace {

struct Cycled {
  Report report;
  Field u;
  double relative_residual;
};

template <class Real = double, int Rank>
Cycled solve_by_multigrid(const Context& context, const PoissonGrid<Rank>& grid, const Field& f,
                          const MultigridOptions& options = {}, const Field& guess = {}) {
  const Array<Real, Rank> device_f(context, grid.shape(), std::vector<Real>(f.begin(), f.end()));
  std::vector<Real> start(guess.begin(), guess.end());
  start.resize(f.size());
  const Array<Real, Rank> u(context, grid.shape(), start);
  const Multigrid<Real, Rank> multigrid(context, grid, options);
  const Report report = multigrid.solve(device_f, u);
  const std::vector<Real> result = u.to_host();
  return {report, Field(result.begin(), result.end()), multigrid.relative_residual().to_host()};
}

class MultigridTest : public BackendTest {
 protected:
  template <int Rank>
  void expect_quick_convergence(const PoissonGrid<Rank>& grid) {
    SCOPED_TRACE(extents_of(grid));
    for (const Field& f : {lowest_mode(grid).f, rough_field(grid.size())}) {
      const Cycled solved = solve_by_multigrid(context(), grid, f);
      const double residual = poisson_residual(grid, f, solved.u);
      EXPECT_EQ(solved.report.stop_reason, StopReason::converged);
      EXPECT_LE(solved.report.iterations, 8);
      EXPECT_LE(residual, 1e-8);
      EXPECT_NEAR(solved.relative_residual, residual, 1e-3 * residual + 1e-13);
    }
  }

  template <int Rank>
  void expect_accurate_stagnation(const PoissonGrid<Rank>& grid) {
    const auto [f, u] = lowest_mode(grid);
    const Cycled solved = solve_by_multigrid<float>(context(), grid, f);
    EXPECT_EQ(solved.report.stop_reason, StopReason::stagnated);
    EXPECT_LE(solved.report.iterations, 10);
    EXPECT_LE(largest_difference(solved.u, u), 1e-6);
    EXPECT_NEAR(solved.relative_residual / poisson_residual(grid, f, solved.u), 1, 0.01);
  }

  const Plane plane_{{70, 45}};
  const Field rough_ = rough_field(plane_.size());
};

// The extents lie on either side of a tile's and of the coarsest level's, and are odd, even and prime.
TEST_P(MultigridTest, ConvergesQuicklyOnAnyPlane) {
  for (const Shape<2>& shape : {Shape<2>{1, 1},
                                {2, 2},
                                {1, 500},
                                {500, 1},
                                {2, 701},
                                {18, 19},
                                {19, 19},
                                {31, 32},
                                {63, 63},
                                {64, 64},
                                {65, 97},
                                {128, 91},
                                {129, 254},
                                {2047, 17}}) {
    expect_quick_convergence(Plane(shape));
  }
}

TEST_P(MultigridTest, SolvesTheCoarsestLevelExactly) {
  const auto expect_one_iteration = [&](const auto& grid) {
    const Field f = rough_field(grid.size());
    const Cycled solved = solve_by_multigrid(context(), grid, f);
    EXPECT_EQ(solved.report.iterations, 1);
    EXPECT_LE(poisson_residual(grid, f, solved.u), 1e-12);
  };
  for (const Shape<2>& shape : {Shape<2>{64, 64}, {63, 5}, {1, 50}}) expect_one_iteration(Plane(shape, {0.5, 2}));
  for (const Shape<3>& shape : {Shape<3>{16, 16, 16}, {3, 15, 6}}) expect_one_iteration(Volume(shape, {1, 3, 0.5}));
}

// Each halving of an even extent halves the last gap, and a small gap gives a mode that grows towards the boundary.
TEST_P(MultigridTest, ConvergesQuicklyWhereTheCoarsestLevelEndsAtTheBoundary) {
  expect_quick_convergence(Plane({8192, 1}, {1, 1e4}));
  expect_quick_convergence(Volume({1, 1, 4096}, {1e4, 1e4, 1}));
}

TEST_P(MultigridTest, ConvergesQuicklyWhereCoarseLevelsTakeLargeTiles) { expect_quick_convergence(Plane({450, 898})); }

TEST_P(MultigridTest, ConvergesQuicklyInAnyVolume) {
  for (const Shape<3>& shape :
       {Shape<3>{1, 1, 1}, {7, 7, 7}, {8, 8, 8}, {1, 1, 400}, {1, 37, 26}, {45, 2, 19}, {15, 16, 17}, {37, 26, 36}}) {
    expect_quick_convergence(Volume(shape));
  }
}

TEST_P(MultigridTest, ConvergesQuicklyWithAnySpacing) {
  expect_quick_convergence(Plane({100, 37}, {0.25, 0.25}));
  expect_quick_convergence(Plane({60, 61}, {1e3, 1e-3}));
  expect_quick_convergence(Plane({1, 600}, {1e-2, 1}));
  expect_quick_convergence(Volume({20, 21, 22}, {1, 30, 1.41}));
}

TEST_P(MultigridTest, StagnatesPromptlyInFloatWithAnAccurateField) {
  expect_accurate_stagnation(Plane({200, 255}));
  expect_accurate_stagnation(Plane({3, 20'000}));
  expect_accurate_stagnation(Volume({31, 20, 25}));
}

TEST_P(MultigridTest, StagnatesInDoubleOnlyAtTheRoundingFloor) {
  const Cycled solved = solve_by_multigrid(context(), plane_, rough_, {.relative_tolerance = 0});
  EXPECT_EQ(solved.report.stop_reason, StopReason::stagnated);
  EXPECT_LE(solved.report.iterations, 16);
  EXPECT_LE(poisson_residual(plane_, rough_, solved.u), 1e-14);
}

TEST_P(MultigridTest, ReachesInFloatWhatRoundingAllows) {
  const Cycled solved = solve_by_multigrid<float>(context(), plane_, rough_, {.relative_tolerance = 1e-5});
  EXPECT_EQ(solved.report.stop_reason, StopReason::converged);
  EXPECT_LE(poisson_residual(plane_, rough_, solved.u), 1e-5);
}

TEST_P(MultigridTest, RecordsTheResidualOfEachIterateAndStopsAtTheCap) {
  const History history(context(), 10);
  Field residuals;
  for (const Index cap : {0, 1, 2, 3}) {
    const Cycled solved = solve_by_multigrid(context(), plane_, rough_, {.max_iterations = cap, .history = history});
    EXPECT_EQ(solved.report.stop_reason, StopReason::iteration_limit);
    EXPECT_EQ(solved.report.iterations, cap);
    residuals.push_back(poisson_residual(plane_, rough_, solved.u));
    EXPECT_LE(largest_difference(history.to_host(), residuals), 1e-13);
  }
}

TEST_P(MultigridTest, IsCancelledAtTheEndOfItsFirstTrip) {
  const Array<double, 2> f(context(), plane_.shape(), rough_), u(context(), plane_.shape());
  u.fill(0);
  Program program(context(), [&](Sequence& steps) {
    Multigrid<double>(context(), plane_, {.relative_tolerance = 0}).append_to(steps, f, u);
  });
  program.cancel();
  const Report report = program.run();
  EXPECT_EQ(report.stop_reason, StopReason::cancelled);
  EXPECT_LE(report.iterations, context().on_gpu() ? 7 : 2);
}

TEST_P(MultigridTest, StopsAtAnAbsoluteTolerance) {
  const double f_norm = std::sqrt(std::inner_product(rough_.begin(), rough_.end(), rough_.begin(), 0.0));
  const Cycled absolute =
      solve_by_multigrid(context(), plane_, rough_, {.relative_tolerance = 0, .absolute_tolerance = 1e-4 * f_norm});
  EXPECT_EQ(absolute.report.stop_reason, StopReason::converged);
  EXPECT_EQ(absolute.u, solve_by_multigrid(context(), plane_, rough_, {.relative_tolerance = 1e-4}).u);
}

TEST_P(MultigridTest, DoesNothingWhereNothingIsToDo) {
  const auto [f, u] = lowest_mode(plane_);
  const Field zero(f.size());
  for (const auto& [source, expected] : {std::pair{f, u}, {zero, zero}}) {
    const Cycled solved = solve_by_multigrid(context(), plane_, source, {}, u);
    EXPECT_EQ(solved.report.stop_reason, StopReason::converged);
    EXPECT_EQ(solved.report.iterations, 0);
    EXPECT_EQ(solved.u, expected);
  }
}

TEST_P(MultigridTest, IsIndifferentToTheScaleOfF) {
  const Field plain = solve_by_multigrid(context(), plane_, rough_).u;
  for (const double scale : {0x1p-700, 0x1p700}) {
    Field f = rough_;
    for (double& value : f) value *= scale;
    Field u = solve_by_multigrid(context(), plane_, f).u;
    for (double& value : u) value /= scale;
    EXPECT_EQ(u, plain);
  }
}

TEST_P(MultigridTest, StopsAtOnceOnAValueThatIsNotFinite) {
  for (const double bad : {std::numeric_limits<double>::quiet_NaN(), std::numeric_limits<double>::infinity()}) {
    Field spoiled = rough_;
    spoiled.back() = bad;
    for (const auto& [f, guess] : {std::pair{spoiled, rough_}, {rough_, spoiled}}) {
      const Report report = solve_by_multigrid(context(), plane_, f, {}, guess).report;
      EXPECT_EQ(report.stop_reason, StopReason::non_finite);
      EXPECT_LE(report.iterations, 1);
    }
  }
}

TEST_P(MultigridTest, InsideALoopMatchesSeparateSolvesInEveryRun) {
  constexpr int solves = 3;
  const Array<double, 2> f(context(), plane_.shape()), u(context(), plane_.shape());
  Program program(context(), [&](Sequence& steps) {
    steps.repeat("time", solves, [&](Sequence& body) {
      Multigrid<double, 2>(context(), plane_).append_to(body, f, u);
      body.copy(u, f);
    });
  });
  for (const unsigned seed : {1U, 2U}) {
    Field expected = rough_field(plane_.size(), seed), guess(expected.size());
    f.assign(expected);
    u.fill(0);
    Index iterations = 0;
    for (int solve = 0; solve < solves; ++solve) {
      const Cycled solved = solve_by_multigrid(context(), plane_, expected, {}, guess);
      guess = expected = solved.u;
      iterations += solved.report.iterations;
    }
    const Report report = program.run();
    EXPECT_TRUE(report.success());
    EXPECT_EQ(report.loop("time/multigrid").total_iterations, iterations);
    EXPECT_EQ(u.to_host(), expected);
  }
}

TEST_P(MultigridTest, TakesPitchedFieldsAndLeavesTheirPaddingAlone) {
  const Volume grid({9, 10, 11});
  const Field values = rough_field(grid.size());
  const Array<double, 3> block(context(), {9, 10, 25});
  block.fill(7);
  const auto f = Array<double, 3>::wrap(context(), block.data(), grid.shape(), {25 * sizeof(double)});
  const auto u = Array<double, 3>::wrap(context(), block.data() + 12, grid.shape(), {25 * sizeof(double)});
  f.assign(values);
  u.fill(0);
  Multigrid<double, 3>(context(), grid).solve(f, u);
  EXPECT_EQ(u.to_host(), solve_by_multigrid(context(), grid, values).u);
  EXPECT_EQ(std::ranges::count(block.to_host(), 7), 9 * 10 * 3);
}

TEST_P(MultigridTest, ReadsNoWorkspaceBeforeWritingIt) {
  const Context poisoning({.backend = GetParam(), .checked = true});
  const Volume grid({20, 33, 17});
  EXPECT_TRUE(solve_by_multigrid(poisoning, plane_, rough_).report.success());
  EXPECT_TRUE(solve_by_multigrid(poisoning, grid, rough_field(grid.size())).report.success());
}

TEST_P(MultigridTest, RefusesBadOptionsAndFields) {
  const auto make = [&](const MultigridOptions& options) { return Multigrid<double, 2>(context(), plane_, options); };
  EXPECT_THAT([&] { make({.relative_tolerance = -1}); }, is_refused("relative_tolerance is -1"));
  EXPECT_THAT([&] { make({.absolute_tolerance = NAN}); }, is_refused("absolute_tolerance is nan"));
  EXPECT_THAT([&] { make({.max_iterations = -1}); }, is_refused("max_iterations is -1"));

  const Array<double, 2> field(context(), {70, 45}), turned(context(), {45, 70});
  EXPECT_THAT([&] { make({}).solve(turned, field); }, is_refused("f is 45 x 70, but the grid is 70 x 45"));
  EXPECT_THAT([&] { make({}).solve(field, turned); }, is_refused("u is 45 x 70"));
  EXPECT_THAT([&] { make({}).solve(field, field); }, is_refused("both f and u"));
}

GRAPHLOOP_TEST_ON_ALL_BACKENDS(MultigridTest);

class LargeMultigridTest : public MultigridTest {};

TEST_P(LargeMultigridTest, GivesTheStreamBackEndsBits) {
  const auto compare = [&](const auto& grid) {
    const Field f = rough_field(grid.size());
    const Cycled graph = solve_by_multigrid(context(), grid, f);
    const Cycled stream = solve_by_multigrid(Context(Backend::stream), grid, f);
    EXPECT_TRUE(graph.u == stream.u) << extents_of(grid);
    EXPECT_EQ(graph.relative_residual, stream.relative_residual);
    EXPECT_LE(poisson_residual(grid, f, graph.u), 1e-8);
  };
  compare(Plane({1500, 1201}));
  compare(Volume({100, 141, 127}));
}

// Rounding u alone leaves a residual of 1e-9 at this spacing.
TEST_P(LargeMultigridTest, ConvergesCloseToTheRoundingFloor) {
  const Plane grid({8191, 300});
  const Field f = lowest_mode(grid).f;
  const Cycled solved = solve_by_multigrid(context(), grid, f);
  EXPECT_EQ(solved.report.stop_reason, StopReason::converged);
  EXPECT_LE(solved.report.iterations, 8);
  EXPECT_LE(poisson_residual(grid, f, solved.u), 1e-8);
}

GRAPHLOOP_TEST_ON(LargeMultigridTest, Backend::graph);

}  // namespace
}  // namespace graphloop::testing
