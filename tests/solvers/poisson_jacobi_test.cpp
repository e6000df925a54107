#include <cmath>
#include <numbers>

#include <graphloop/solvers/poisson_jacobi.hpp>

#include "plain_field.hpp"
#include "support/backend_test.hpp"
#include "support/checks.hpp"

namespace graphloop::testing {
namespace {

using PoissonJacobiTest = BackendTest;

/// f - Au on the unit square or cube.
std::vector<double> plain_poisson_residual(const PlainField& f, PlainField u) {
  const std::vector<double> before = u.cells;
  u.diffuse(Boundary::zero, 0,
            [&](std::size_t axis, double difference) { return std::pow(f.extents[axis] + 1, 2) * difference; });
  for (std::size_t cell = 0; cell < before.size(); ++cell) u.cells[cell] += f.cells[cell] - before[cell];
  return u.cells;
}

double plain_relative_residual(const PlainField& f, const PlainField& u) {
  const std::vector<double> r = plain_poisson_residual(f, u);
  return std::sqrt(std::inner_product(r.begin(), r.end(), r.begin(), 0.0) /
                   std::inner_product(f.cells.begin(), f.cells.end(), f.cells.begin(), 0.0));
}

struct JacobiOnGrid {
  Report report;
  PlainField u;
  double relative_residual;
};

template <class Real, int Rank>
JacobiOnGrid solve_by_jacobi(const Context& context, const PlainField& f, const PoissonJacobiOptions& options,
                             Real guess = 0) {
  const DoubleBuffer<Real, Rank> source = f.on_device<Real, Rank>(context), u(context, source.shape());
  u.current().fill(guess);
  const PoissonJacobi<Real, Rank> jacobi(context, PoissonGrid<Rank>(u.shape()), options);
  const Report report = jacobi.solve(source.current(), u.current());
  const std::vector<Real> result = u.to_host();
  return {report, {f.extents, {result.begin(), result.end()}}, jacobi.relative_residual().to_host()};
}

template <int Rank>
void expect_plain_jacobi(const Context& context, const std::vector<Index>& extents, int check_every) {
  const PlainField f = PlainField::noise(extents);
  double diagonal = 0;
  for (const Index extent : extents) diagonal += 2 * std::pow(extent + 1, 2);
  PlainField u{extents, std::vector(f.cells.size(), 0.0)};
  for (Index cap = 0; cap <= 45; ++cap) {
    if (cap <= 1 || cap == 20 || cap == 45) {
      const JacobiOnGrid solved =
          solve_by_jacobi<double, Rank>(context, f, {.max_iterations = cap, .check_every = check_every});
      EXPECT_EQ(solved.report.stop_reason, StopReason::iteration_limit);
      EXPECT_EQ(solved.report.iterations, cap);
      EXPECT_LT(largest_difference(solved.u.cells, u.cells), 1e-13);
      EXPECT_NEAR(solved.relative_residual, plain_relative_residual(f, u), 1e-12);
    }
    const std::vector<double> residual = plain_poisson_residual(f, u);
    for (std::size_t cell = 0; cell < residual.size(); ++cell) u.cells[cell] += residual[cell] / diagonal;
  }
}

TEST_P(PoissonJacobiTest, EqualsAPlainLoopAtEveryCap) {
  for (const int check_every : {1, 10}) {
    expect_plain_jacobi<2>(context(), {17, 23}, check_every);
    expect_plain_jacobi<3>(context(), {6, 9, 7}, check_every);
  }
}

TEST_P(PoissonJacobiTest, TestingEveryIterationStopsWhereAPlainLoopDoesAndRecordsEachResidual) {
  const PlainField f = PlainField::noise({19, 22});
  PlainField u{f.extents, std::vector(f.cells.size(), 0.0)};
  // An iteration records the residual that it started from, except that the last records the one that it leaves.
  std::vector<double> residuals{1};
  for (Index stop = 1; stop <= 43; ++stop) {
    const double before = plain_relative_residual(f, u);
    const std::vector<double> residual = plain_poisson_residual(f, u);
    for (std::size_t cell = 0; cell < residual.size(); ++cell)
      u.cells[cell] += residual[cell] / (2 * (20 * 20 + 23 * 23));
    residuals.push_back(plain_relative_residual(f, u));
    if (stop > 1) {
      const History history(context(), 100);
      const JacobiOnGrid solved = solve_by_jacobi<double, 2>(
          context(), f, {.relative_tolerance = before * (1 + 1e-9), .check_every = 1, .history = history});
      EXPECT_TRUE(ended(solved.report, StopReason::converged, stop));
      EXPECT_LT(largest_difference(solved.u.cells, u.cells), 1e-13);
      EXPECT_LT(largest_difference(history.to_host(), residuals), 1e-12);
    }
    residuals.back() = before;
  }
}

TEST_P(PoissonJacobiTest, StopsAtTheFirstTestAfterTheResidualIsSmallEnough) {
  const PlainField f = PlainField::noise({9, 12});
  for (const int check_every : {1, 7, 32}) {
    const History history(context(), 1000);
    const JacobiOnGrid solved =
        solve_by_jacobi<double, 2>(context(), f, {.check_every = check_every, .history = history});
    const Index iterations = solved.report.iterations;
    EXPECT_EQ(solved.report.stop_reason, StopReason::converged);
    EXPECT_LE(plain_relative_residual(f, solved.u), 1e-8);
    EXPECT_EQ(history.recorded() - 1, iterations / check_every);
    EXPECT_EQ(history.to_host().back(), solved.relative_residual);
    const JacobiOnGrid earlier = solve_by_jacobi<double, 2>(
        context(), f, {.relative_tolerance = 0, .max_iterations = iterations - check_every - 1});
    EXPECT_GT(plain_relative_residual(f, earlier.u), 1e-8);
  }
}

/// For u = sin(pi x) sin(2 pi y), or that times sin(3 pi z).
template <int Rank>
double jacobi_error_with(const Context& context, Index parts) {
  PlainField f = PlainField::noise(std::vector<Index>(Rank, parts - 1));
  std::vector<double> expected(f.cells.size(), 1);
  for (std::size_t cell = 0; cell < expected.size(); ++cell) {
    double eigenvalue = 0;
    for (std::size_t axis = 0; axis < Rank; ++axis) {
      const double wavenumber = std::numbers::pi * static_cast<double>(axis + 1);
      expected[cell] *=
          std::sin(wavenumber * static_cast<double>(f.index_of(cell, axis) + 1) / static_cast<double>(parts));
      eigenvalue += wavenumber * wavenumber;
    }
    f.cells[cell] = eigenvalue * expected[cell];
  }
  return largest_difference(solve_by_jacobi<double, Rank>(context, f, {.relative_tolerance = 1e-6}).u.cells, expected);
}

TEST_P(PoissonJacobiTest, ConvergesToAnAnalyticSolutionAtSecondOrder) {
  EXPECT_NEAR(jacobi_error_with<2>(context(), 16) / jacobi_error_with<2>(context(), 32), 4, 0.1);
  EXPECT_NEAR(jacobi_error_with<3>(context(), 12) / jacobi_error_with<3>(context(), 24), 4, 0.1);
}

TEST_P(PoissonJacobiTest, StagnatesWhereRoundingForbidsTheTolerance) {
  const PlainField f = PlainField::noise({15, 20});
  const JacobiOnGrid in_float = solve_by_jacobi<float, 2>(context(), f, {});
  EXPECT_EQ(in_float.report.stop_reason, StopReason::stagnated);
  EXPECT_NEAR(in_float.relative_residual, plain_relative_residual(f, in_float.u), 1e-12);
  EXPECT_LT(in_float.relative_residual, 1e-4);
  const JacobiOnGrid always_tested = solve_by_jacobi<float, 2>(context(), f, {.check_every = 1});
  EXPECT_EQ(always_tested.report.stop_reason, StopReason::stagnated);
  EXPECT_NEAR(always_tested.relative_residual, plain_relative_residual(f, always_tested.u), 1e-12);
  EXPECT_EQ((solve_by_jacobi<float, 2>(context(), f, {.relative_tolerance = 1e-4}).report.stop_reason),
            StopReason::converged);
  EXPECT_EQ((solve_by_jacobi<double, 2>(context(), f, {.relative_tolerance = 1e-18}).report.stop_reason),
            StopReason::stagnated);
}

TEST_P(PoissonJacobiTest, IsIndifferentToTheScaleOfF) {
  const PlainField f = PlainField::noise({6, 5});
  const Index iterations = solve_by_jacobi<double, 2>(context(), f, {.check_every = 4}).report.iterations;
  for (const double scale : {0x1p-700, 0x1p700}) {
    PlainField scaled = f;
    for (double& cell : scaled.cells) cell *= scale;
    const Report report = solve_by_jacobi<double, 2>(context(), scaled, {.check_every = 4}).report;
    EXPECT_EQ(report.stop_reason, StopReason::converged);
    EXPECT_EQ(report.iterations, iterations);
  }
}

TEST_P(PoissonJacobiTest, HandlesZeroOneUnknownAndNan) {
  const JacobiOnGrid zero = solve_by_jacobi<double, 2>(context(), {{2, 2}, {0, 0, 0, 0}}, {}, 5);
  EXPECT_EQ(zero.report.stop_reason, StopReason::converged);
  EXPECT_EQ(zero.report.iterations, 0);
  EXPECT_EQ(zero.u.cells, std::vector(4, 0.0));
  EXPECT_EQ((solve_by_jacobi<float, 2>(context(), {{1, 1}, {32}}, {}).u.cells), std::vector{2.0});
  EXPECT_EQ((solve_by_jacobi<float, 2>(context(), {{1, 2}, {1, NAN}}, {}).report.stop_reason), StopReason::non_finite);
}

TEST_P(PoissonJacobiTest, SolvesAfreshIntoAPitchedFieldInEachIterationOfAnotherLoop) {
  const PlainField f = PlainField::noise({8, 7});
  const JacobiOnGrid alone = solve_by_jacobi<double, 2>(context(), f, {});
  const DoubleBuffer<double, 2> source = f.on_device<double, 2>(context()), memory(context(), {8, 9});
  const auto u = Array<double, 2>::wrap(context(), memory.current().data(), source.shape(), {9 * sizeof(double)});
  const PoissonJacobi<double, 2> jacobi(context(), PoissonGrid<2>(u.shape()));
  Program program(context(), [&](Sequence& steps) {
    steps.repeat("outer", 3, [&](Sequence& body) {
      body.fill(u, 0);
      jacobi.append_to(body, source.current(), u);
    });
  });
  const Report report = program.run();
  EXPECT_TRUE(report.success());
  EXPECT_EQ(report.loop("outer/poisson_jacobi").total_iterations, 3 * alone.report.iterations);
  EXPECT_EQ(u.to_host(), alone.u.cells);
}

TEST_P(PoissonJacobiTest, RefusesBadOptionsAndFieldsByName) {
  const PoissonGrid<2> grid({3, 4});
  const auto make = [&](const PoissonJacobiOptions& options) {
    return [&, options] { return PoissonJacobi<float, 2>(context(), grid, options); };
  };
  EXPECT_THAT(make({.check_every = 0}), is_refused("check_every is 0"));
  EXPECT_THAT(make({.max_iterations = -1}), is_refused("max_iterations is -1"));
  EXPECT_THAT(make({.relative_tolerance = -1}), is_refused("relative_tolerance is -1"));
  const DoubleBuffer<float, 2> u(context(), {3, 4});
  EXPECT_THAT([&] { make({})().solve(Array<float, 2>(context(), {4, 3}), u.current()); }, is_refused("4 x 3"));
  EXPECT_THAT([&] { make({})().solve(u.current(), u.current()); }, is_refused("both f and u"));
}

GRAPHLOOP_TEST_ON_ALL_BACKENDS(PoissonJacobiTest);

TEST(PoissonJacobiOnAGpu, GivesTheSameBitsAsTheCpuOnLargeGrids) {
  if (!is_available(Backend::graph) || !is_available(Backend::host)) GTEST_SKIP() << "a back end is unavailable";
  const auto expect_same = [](const auto& solve, const PlainField& f) {
    const Context device(Backend::graph), host(Backend::host);
    const History on_gpu(device, 9), on_cpu(host, 9);
    const JacobiOnGrid gpu = solve(device, f, {.max_iterations = 41, .history = on_gpu}, 0);
    EXPECT_TRUE(gpu.u.cells == solve(host, f, {.max_iterations = 41, .history = on_cpu}, 0).u.cells);
    EXPECT_LT(largest_difference(on_gpu.to_host(), on_cpu.to_host()), 1e-7);
  };
  expect_same(solve_by_jacobi<float, 2>, PlainField::noise({1500, 2001}));
  expect_same(solve_by_jacobi<double, 2>, PlainField::noise({1200, 1400}));
  expect_same(solve_by_jacobi<float, 3>, PlainField::noise({100, 130, 141}));
}

}  // namespace
}  // namespace graphloop::testing
