// What every linear solver gets from the stopping rule.
#include <graphloop/solvers/multigrid.hpp>
#include <graphloop/solvers/poisson_jacobi.hpp>

#include "krylov_solvers.hpp"
#include "support/backend_test.hpp"

namespace graphloop::testing {
namespace {

class StoppingRuleTest : public BackendTest {
 protected:
  /// Runs each solver on Poisson's equation with a right side of ones, from a constant guess.
  std::vector<Report> reports_of_all(const StoppingOptions& options, double guess) {
    System system;
    for (int row = 0; row < 50; ++row) {
      for (int column = std::max(row - 1, 0); column < std::min(row + 2, 50); ++column)
        system.add(column, column == row ? 2 : -1);
      system.end_row(1);
    }
    const CsrMatrix<double> matrix = system.matrix<double>(context());
    const Array<double> b(context(), 50, system.b), x(context(), 50);
    std::vector<Report> reports;
    x.fill(guess);
    reports.push_back(Jacobi(matrix, with_stopping(JacobiOptions{}, options)).solve(b, x));
    for (const Method method : all_methods) {
      x.fill(guess);
      const auto none = Preconditioner<double>::none();
      reports.push_back(make_solver<double>(method, matrix, none, with_stopping(GmresOptions{}, options)).solve(b, x));
    }

    const PoissonGrid<2> grid({200, 200});
    const Array<double, 2> f(context(), grid.shape()), u(context(), grid.shape());
    f.fill(1);
    const auto solve = [&](const auto& solver) {
      u.fill(guess);
      reports.push_back(solver.solve(f, u));
    };
    solve(Multigrid<double>(context(), grid, with_stopping(MultigridOptions{}, options)));
    solve(PoissonJacobi<double>(context(), grid, with_stopping(PoissonJacobiOptions{}, options)));
    return reports;
  }
};
GRAPHLOOP_TEST_ON_ALL_BACKENDS(StoppingRuleTest);

TEST_P(StoppingRuleTest, EverySolverCanTreatItsCapAsSuccess) {
  for (const bool cap_is_success : {false, true}) {
    for (const Report& report : reports_of_all({.max_iterations = 2, .cap_is_success = cap_is_success}, 0)) {
      EXPECT_EQ(report.stop_reason, cap_is_success ? StopReason::completed : StopReason::iteration_limit) << report;
      EXPECT_EQ(report.success(), cap_is_success) << report;
      EXPECT_EQ(report.iterations, 2) << report;
    }
  }
}

TEST_P(StoppingRuleTest, AFirstResidualThatOverflowsEndsEverySolverAtOnce) {
  for (const double factor : {1e10, HUGE_VAL}) {
    for (const Report& report : reports_of_all({.divergence_factor = factor}, 1e200)) {
      EXPECT_EQ(report.stop_reason, StopReason::non_finite) << report;
      EXPECT_EQ(report.iterations, 0) << report;
    }
  }
}

}  // namespace
}  // namespace graphloop::testing
