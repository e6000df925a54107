// Algebraic multigrid: what its cycle is, how few iterations it takes, and how it follows new values.
#include <array>
#include <cmath>
#include <numeric>
#include <random>

#include <graphloop/solvers/amg.hpp>
#include <graphloop/solvers/linear_solver.hpp>

#include "krylov_solvers.hpp"
#include "support/backend_test.hpp"
#include "support/checks.hpp"

namespace graphloop::testing {
namespace {

Vector noise_of(std::size_t count, unsigned seed = 1) {
  std::minstd_rand random(seed);
  Vector values(count);
  for (double& value : values) value = static_cast<double>(random() % 1024) / 1024 - 0.5;
  return values;
}

/// The weights of a point's links to the north, west, east and south.
using Links = std::array<double, 4>;

/// Five points on a square, with a random b. Past the edge the value is zero, unless the square `is_closed`.
System five_points(int side, const std::function<Links(int y, int x)>& links_of, bool is_closed = false) {
  System system;
  for (int row = 0; const double b : noise_of(static_cast<std::size_t>(side) * static_cast<std::size_t>(side))) {
    const int y = row / side, x = row % side;
    const Links links = links_of(y, x);
    const std::array inside{y > 0, x > 0, x + 1 < side, y + 1 < side};
    const std::array columns{row - side, row - 1, row + 1, row + side};
    double diagonal = 0;
    for (std::size_t link = 0; link < 4; ++link) {
      if (inside[link]) system.add(columns[link], -links[link]);
      diagonal += inside[link] || !is_closed ? links[link] : 0;
    }
    system.add(row++, diagonal);
    system.end_row(b);
  }
  return system;
}

Links even_links(int /*y*/, int /*x*/) { return {1, 1, 1, 1}; }

/// Squares of 8 x 8 points that conduct in turn 1 and `contrast`.
System chequered(int side, double contrast) {
  return five_points(side, [contrast](int y, int x) {
    const auto k = [&](int row, int column) { return ((row + 8) / 8 + (column + 8) / 8) % 2 == 0 ? 1 : contrast; };
    const auto link = [&](int row, int column) { return 2 / (1 / k(y, x) + 1 / k(row, column)); };
    return Links{link(y - 1, x), link(y, x - 1), link(y, x + 1), link(y + 1, x)};
  });
}

/// A strip of springs along the sides and diagonals of squares, which is held at its left end. The rows are unsorted,
/// and repeat their columns. Also returns its rigid motions.
std::pair<System, Vector> truss(int height, int length) {
  System system;
  const auto rows = 2 * static_cast<std::size_t>(height) * static_cast<std::size_t>(length);
  Vector motions(3 * rows);
  const Vector b = noise_of(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    const int node = static_cast<int>(row / 2), y = node % height, x = node / height;
    for (int link = 0; link < 9; ++link) {
      const int dx = link / 3 - 1, dy = link % 3 - 1;
      if (link == 4 || y + dy < 0 || y + dy >= height || x + dx >= length) continue;
      for (int component = 0; component < 2; ++component) {
        const double stiffness = (row % 2 == 0 ? dx : dy) * (component == 0 ? dx : dy);
        system.add(2 * node + component, stiffness);
        if (x + dx >= 0) system.add(2 * (node + dx * height + dy) + component, -stiffness);
      }
    }
    system.end_row(b[row]);
    motions[row % 2 * rows + row] = 1;
    motions[2 * rows + row] = row % 2 == 0 ? -y : x;
  }
  return {system, motions};
}

class AmgTest : public BackendTest {
 protected:
  template <class Real = double>
  Index iterations(const System& system, Method method = Method::cg, const AmgOptions& options = {},
                   double tolerance = 1e-8) {
    const CsrMatrix<Real> matrix = system.matrix<Real>(context());
    const auto solver = make_solver<Real>(method, matrix, Preconditioner<Real>::amg(matrix, options),
                                          {.relative_tolerance = tolerance, .max_iterations = 1000});
    const Solved solved = solve_with(solver, system.b);
    EXPECT_LE(system.relative_residual(solved.x), 1.01 * tolerance);
    return solved.iterations;
  }

  Vector applied(const Preconditioner<double>& inverse, const Vector& input) {
    const Array<double> output(context(), input.size());
    Program(context(), [&](Sequence& steps) { inverse.apply(steps, upload<double>(context(), input), output); }).run();
    return output.to_host();
  }

  static CsrMatrix<double> with_own_values(const System& system, const Array<double>& values) {
    return system.matrix<double>(values.context()).with_values<double>(values);
  }
};

TEST_P(AmgTest, TakesAboutAsFewIterationsOnAFineGridAsOnACoarseOne) {
  for (const int side : {30, 150}) {
    const System system = five_points(side, even_links);
    for (const Method method : all_methods)
      EXPECT_LE(iterations(system, method), method == Method::bicgstab ? 11 : 17) << Recipe{method};
    EXPECT_LE(iterations(system, Method::cg, {.in_float = true}), 17);
    EXPECT_LE(iterations<float>(system, Method::cg, {}, 1e-4), 9);
  }
}

TEST_P(AmgTest, HandlesAnisotropyJumpsPenaltiesAndWind) {
  EXPECT_LE(iterations(five_points(100, [](int, int) { return Links{1, 1e-3, 1e-3, 1}; })), 20);
  EXPECT_LE(iterations(chequered(96, 1e6)), 25);
  EXPECT_LE(iterations(penalty_system(3000, 1e20)), 3);
  for (const double wind : {0.01, 1.0, 20.0}) {
    const System system = five_points(100, [wind](int, int) { return Links{1 + wind / 2, 1 + wind, 1, 1}; });
    EXPECT_LE(iterations(system, Method::bicgstab), 20) << wind;
    EXPECT_LE(iterations(system, Method::gmres), 35) << wind;
  }
  System negated = five_points(50, even_links);
  for (double& value : negated.values) value = -value;
  EXPECT_LE(iterations(negated, Method::minres), 17);
}

TEST_P(AmgTest, SolvesASingularSystem) {
  System system = five_points(70, even_links, true);
  system.b = system.times(system.b);
  EXPECT_LE(iterations(system), 17);
  EXPECT_LE(iterations<float>(system, Method::cg, {}, 1e-4), 10);
}

TEST_P(AmgTest, RigidMotionsSaveMostOfTheIterationsOfABeam) {
  const auto [system, motions] = truss(12, 150);
  const Array<double, 2> vectors(context(), {3, system.b.size()}, motions);
  const Index with_motions = iterations(system, Method::cg, {2, vectors}, 1e-6);
  EXPECT_LE(with_motions, 30);
  EXPECT_GT(iterations(system, Method::cg, {2}, 1e-6), 2 * with_motions);
  EXPECT_EQ(analyse_matrix(system.matrix<double>(context())).block_size, 2);
  EXPECT_EQ(analyse_matrix(five_points(30, even_links).matrix<double>(context())).block_size, 1);

  // A vector that repeats another adds nothing.
  Vector repeated = motions;
  repeated.insert(repeated.end(), motions.begin(), motions.begin() + std::ssize(system.b));
  EXPECT_LE(iterations(system, Method::cg, {2, Array<double, 2>(context(), {4, system.b.size()}, repeated)}, 1e-6),
            with_motions + 3);
}

TEST_P(AmgTest, TheCycleIsSymmetricPositiveAndTheSameInEveryRun) {
  const CsrMatrix<double> matrix = chequered(60, 100).matrix<double>(context());
  const Amg first(matrix), second(matrix);
  const Vector u = noise_of(3600, 2), v = noise_of(3600, 3), of_u = applied(first.preconditioner(), u);
  const auto dot = [](const Vector& left, const Vector& right) {
    return std::inner_product(left.begin(), left.end(), right.begin(), 0.0);
  };
  EXPECT_NEAR(dot(v, of_u), dot(u, applied(first.preconditioner(), v)), 1e-11 * dot(u, of_u));
  EXPECT_GT(dot(u, of_u), 0);
  EXPECT_EQ(applied(second.preconditioner(), u), of_u);

  const std::vector<AmgLevelSize> levels = first.levels();
  EXPECT_EQ(levels, second.levels());
  EXPECT_EQ(levels, Amg(chequered(60, 100).matrix<double>(Context(Backend::host))).levels());
  ASSERT_EQ(levels.size(), 3);
  EXPECT_EQ(levels[0], (AmgLevelSize{3600, 5 * 3600 - 4 * 60}));
  EXPECT_DOUBLE_EQ(first.operator_complexity(),
                   1 + static_cast<double>(levels[1].entries + levels[2].entries) / 17'760);
}

TEST_P(AmgTest, ARefreshGivesWhatANewSetUpWouldWhereTheAggregatesStay) {
  const System system = chequered(40, 100);
  for (const bool in_float : {false, true}) {
    const Array<double> values = upload<double>(context(), system.values);
    const Amg amg(with_own_values(system, values), {.in_float = in_float});
    values.assign(system.scaled(5).values);
    Program(context(), [&](Sequence& steps) { amg.refresh(steps); }).run();
    const Amg fresh(system.scaled(5).matrix<double>(context()), {.in_float = in_float});
    EXPECT_EQ(applied(amg.preconditioner(), system.b), applied(fresh.preconditioner(), system.b));
  }
}

TEST_P(AmgTest, FollowsValuesThatStepsChangeInsideALoop) {
  const System start = chequered(64, 1), later = chequered(64, 30);
  Vector both = later.values;
  both.insert(both.end(), start.values.begin(), start.values.end());
  const Array<double, 2> table(context(), {2, start.values.size()}, both);
  const auto total_iterations = [&](bool refreshes) {
    const Array<double> values = upload<double>(context(), start.values), x(context(), start.b.size());
    const CsrMatrix<double> matrix = with_own_values(start, values);
    const Cg cg(matrix, Preconditioner<double>::amg(matrix, {.refresh_every_solve = refreshes}),
                {.max_iterations = 300});
    const Report report = Program(context(), [&](Sequence& steps) {
                            steps.repeat("time", 2, [&](Sequence& body) {
                              body.copy(row(table, body.iteration()), values);
                              body.fill(x, 0);
                              cg.append_to(body, upload<double>(context(), start.b), x);
                            });
                          }).run();
    EXPECT_TRUE(report.success()) << report;
    EXPECT_LE(start.relative_residual(x.to_host()), 1e-8);
    return report.loop("time/cg").total_iterations;
  };
  EXPECT_LE(total_iterations(true), 45);
  EXPECT_GT(total_iterations(false), 45);
}

TEST_P(AmgTest, IsUsableAndSmallWhereCoarseningStalls) {
  // These are a diagonal that dominates, a few full rows, a random pattern, and one row.
  const System dominant = five_points(40, even_links).shifted(500), hubs = hub_system(20'000, {1, 2, 3});
  const System tangled = random_system(8000, 40), single = dense_system({{4}}, {1});
  for (const System* system : {&dominant, &hubs, &tangled, &single}) {
    EXPECT_LE(Amg(system->matrix<double>(context())).operator_complexity(), 5);
    EXPECT_LE(iterations(*system, Method::gmres), 30);
  }
  EXPECT_EQ(Amg(dominant.matrix<double>(context())).levels().size(), 1);
  EXPECT_EQ(Amg(System{}.matrix<double>(context())).operator_complexity(), 1);
}

TEST_P(AmgTest, RefusesWhatItCannotUse) {
  const auto making = [&](const System& system, const AmgOptions& options = {}) {
    return [=, this] { Amg(system.matrix<double>(context()), options); };
  };
  EXPECT_THAT(making(dense_system({{1, 1}, {1, 0}}, {1, 1})), is_refused("row 1, counting from 0, has one"));
  EXPECT_THAT(making(dense_system({{1, 1}, {NAN, 1}}, {1, 1})), is_refused("not finite in row 1"));
  EXPECT_THAT(making(dense_system({{0, 0}, {0, 0}}, {1, 1})), is_refused("a matrix of zeros"));
  EXPECT_THAT(making(chain_system(9), {2}), is_refused("block_size is 2"));
  EXPECT_THAT(making(chain_system(9), {1, Array<double, 2>(context(), {1, 8})}), is_refused("near_null_space is 8"));
  EXPECT_THAT(making(chain_system(2), {1, Array<double, 2>(context(), {1, 2}, Vector{1, NAN})}),
              is_refused("vector 0 of near_null_space"));
}

TEST(AmgChoice, ComesFirstOnlyOnALargeMeshAndOtherwiseAfterJacobiHasHadItsTime) {
  const auto stages = [](Index rows, bool mesh_like, const MethodRequest& request = {}) {
    return choose_method(
               request, {.square = true, .symmetric = true, .nonzeros = 5 * rows, .rows = rows, .mesh_like = mesh_like})
        .stages;
  };
  using enum PreconditionerKind;
  EXPECT_EQ(stages(1'000'000, true)[0].preconditioner, amg);
  for (const auto& later : {stages(1'000'000, false), stages(100'000, true)}) {
    EXPECT_TRUE(later[0].preconditioner == jacobi && later[0].budget);
    EXPECT_EQ(later[1].preconditioner, amg);
  }
  for (const auto& never : {stages(3000, true), stages(1'000'000, true, {LinearMethod::cg})})
    EXPECT_EQ(std::ranges::count(never, amg, &MethodStage::preconditioner), 0);
}

TEST_P(AmgTest, TakesOverFromJacobiOnceThatHasSpentItsBudget) {
  System system = chain_system(20'000);
  system.b = noise_of(20'000);
  LinearSolver solver(system.matrix<double>(context()), {.relative_tolerance = 1e-6});
  const Array<double> x = upload<double>(context(), Vector(20'000));
  const LinearResult result = solver.solve(upload<double>(context(), system.b), x);
  ASSERT_EQ(result.attempts.size(), 2);
  EXPECT_EQ(result.attempts[1].preconditioner, PreconditionerKind::amg);
  EXPECT_LE(result.attempts[1].iterations, 30);
  EXPECT_LE(system.relative_residual(x.to_host()), 1e-6);
  EXPECT_GT(solver.amg_seconds(), 0);
}

GRAPHLOOP_TEST_ON_ALL_BACKENDS(AmgTest);

}  // namespace
}  // namespace graphloop::testing
