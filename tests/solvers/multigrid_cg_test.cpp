#include <limits>
#include <numeric>
#include <vector>

#include <graphloop/solvers/cg.hpp>
#include <graphloop/solvers/multigrid.hpp>

#include "poisson_problems.hpp"
#include "support/backend_test.hpp"
#include "support/checks.hpp"

namespace graphloop::testing {
namespace {

class MultigridCgTest : public BackendTest {
 protected:
  template <int Rank>
  void expect_symmetric_preconditioner(const PoissonGrid<Rank>& grid) {
    SCOPED_TRACE(extents_of(grid));
    const Preconditioner<double> cycle = multigrid_preconditioner<double>(context(), grid);
    const auto form = [&](const Field& left, const Field& right) {
      const Array<double> input(context(), grid.size(), right), output(context(), grid.size());
      output.fill(std::numeric_limits<double>::quiet_NaN());
      Program(context(), [&](Sequence& steps) { cycle.apply(steps, input, output); }).run();
      return std::inner_product(left.begin(), left.end(), output.to_host().begin(), 0.0);
    };
    const Field first = rough_field(grid.size(), 1), second = rough_field(grid.size(), 2);
    const double energy = form(first, first);
    EXPECT_GT(energy, 0);
    EXPECT_NEAR(form(first, second), form(second, first), 1e-12 * energy);
  }

  template <class Real, int Rank>
  void expect_quick_cg(const PoissonGrid<Rank>& grid, double tolerance) {
    SCOPED_TRACE(extents_of(grid));
    const Field f = rough_field(grid.size());
    const Array<Real> b(context(), grid.size(), std::vector<Real>(f.begin(), f.end())), x(context(), grid.size());
    x.fill(0);
    const Cg<Real> cg(poisson_operator<Real>(context(), grid), multigrid_preconditioner<Real>(context(), grid),
                      {.relative_tolerance = tolerance});
    const Report report = cg.solve(b, x);
    EXPECT_EQ(report.stop_reason, StopReason::converged);
    EXPECT_LE(report.iterations, 9);
    EXPECT_LE(poisson_residual(grid, f, x.to_host()), tolerance);
  }
};

TEST_P(MultigridCgTest, ThePreconditionerIsSymmetricAndPositive) {
  expect_symmetric_preconditioner(Plane({5, 3}));
  expect_symmetric_preconditioner(Plane({150, 74}));
  expect_symmetric_preconditioner(Volume({26, 50, 22}));
}

TEST_P(MultigridCgTest, PreconditionsCg) {
  expect_quick_cg<double>(Plane({1, 1}), 1e-8);
  expect_quick_cg<double>(Plane({150, 97}), 1e-8);
  expect_quick_cg<double>(Volume({20, 31, 26}, {1, 2, 3}), 1e-8);
  expect_quick_cg<float>(Plane({70, 45}), 1e-4);
  expect_quick_cg<float>(Volume({12, 13, 14}), 1e-4);
}

TEST_P(MultigridCgTest, RefusesVectorsOfAnotherGrid) {
  const Array<double> b(context(), 6), x(context(), 6);
  const Cg<double> cg(poisson_operator<double>(context(), Plane({2, 3})),
                      multigrid_preconditioner<double>(context(), Plane({70, 45})));
  EXPECT_THAT([&] { cg.solve(b, x); }, is_refused("the multigrid preconditioner has 3150 rows"));
}

GRAPHLOOP_TEST_ON_ALL_BACKENDS(MultigridCgTest);

}  // namespace
}  // namespace graphloop::testing
