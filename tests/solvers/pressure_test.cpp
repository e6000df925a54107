// The pressure solver against a direct solve, against calculus, and where it has no solution.
#include <array>
#include <cmath>
#include <numbers>
#include <random>

#include <graphloop/solvers/pressure.hpp>

#include "plain_cells.hpp"
#include "support/backend_test.hpp"
#include "support/checks.hpp"

namespace graphloop::testing {
namespace {

using ::testing::HasSubstr;
using CellValues = std::vector<double>;
constexpr Wall dirichlet = Wall::dirichlet, neumann = Wall::neumann, periodic = Wall::periodic;

/// Eighths from 1/8 to 4, which floats hold exactly.
CellValues eighths(std::size_t count, unsigned seed) {
  std::mt19937 random(seed);
  CellValues values(count);
  for (double& value : values) value = static_cast<double>(1 + random() % 32) / 8;
  return values;
}

struct PressureResult {
  Report report;
  CellValues u;
  double removed_mean;
  double relative_residual;
  std::string explanation;
};

class PressureTest : public BackendTest {
 protected:
  template <class Real = double>
  PressureResult solve(const PlainCells& grid, const CellValues& f, const CellValues& guess = {},
                       double tolerance = 1e-8) {
    return grid.size.size() == 2 ? solve_in<Real, 2>(grid, f, guess, tolerance)
                                 : solve_in<Real, 3>(grid, f, guess, tolerance);
  }

  /// A grid on the unit square or cube, with k = `material(y, x)` at the cells' centres.
  static PlainCells unit_grid(const std::vector<std::size_t>& size, std::vector<WallSide> walls,
                              const std::function<double(double, double)>& material = nullptr) {
    if (walls.size() == 1) walls.resize(2 * size.size(), WallSide(walls[0]));
    PlainCells grid{size, walls};
    for (const std::size_t extent : size) grid.spacing.push_back(1 / static_cast<double>(extent));
    for (std::size_t cell = 0; cell < grid.cells(); ++cell)
      grid.k.push_back(material ? material(centre(grid, cell, size.size() - 2), centre(grid, cell, size.size() - 1))
                                : 1);
    return grid;
  }

  static double centre(const PlainCells& grid, std::size_t cell, std::size_t axis) {
    return (static_cast<double>(cell / grid.stride(axis) % grid.size[axis]) + 0.5) * grid.spacing[axis];
  }

  void expect_direct_solution(const PlainCells& grid) {
    const CellValues f = eighths(grid.cells(), 1), guess = eighths(grid.cells(), 2);
    const auto [expected, mean] = grid.solve(f, guess);
    const PressureResult in_double = solve(grid, f, guess, 1e-12), in_float = solve<float>(grid, f, guess, 1e-4);
    EXPECT_TRUE(in_double.report.success() && in_float.report.success()) << in_double.report << in_float.report;
    EXPECT_LT(largest_difference(in_double.u, expected), 1e-8);
    EXPECT_LT(largest_difference(in_float.u, expected), 2e-2);
    EXPECT_NEAR(in_double.removed_mean, mean, 1e-13);
  }

 private:
  template <class Real, int Rank>
  PressureResult solve_in(const PlainCells& grid, const CellValues& f, CellValues guess, double tolerance) {
    std::array<Index, Rank> extents{};
    std::array<double, Rank> spacing{};
    std::copy(grid.size.begin(), grid.size.end(), extents.begin());
    std::copy(grid.spacing.begin(), grid.spacing.end(), spacing.begin());
    const auto field = [&](const CellValues& values, std::size_t longer_axis = Rank) {
      std::array<Index, Rank> own = extents;
      if (longer_axis < Rank) ++own[longer_axis];
      return Array<Real, Rank>(context(), own, std::vector<Real>(values.begin(), values.end()));
    };
    PressureOptions<Real, Rank> options{
        .walls = Walls(grid.walls), .spacing = spacing, .relative_tolerance = tolerance};
    if (grid.faces.empty()) {
      options.coefficient = field(grid.k);
    } else if constexpr (Rank == 2) {
      options.face_coefficients = {field(grid.faces[0], 0), field(grid.faces[1], 1)};
    } else {
      options.face_coefficients = {field(grid.faces[0], 0), field(grid.faces[1], 1), field(grid.faces[2], 2)};
    }
    if (!grid.held.empty()) options.held = Array<std::uint8_t, Rank>(context(), extents, grid.held);
    guess.resize(f.size());
    const Array<Real, Rank> u = field(guess);
    const PressureSolver<Real, Rank> solver(context(), extents, options);
    const Report report = solver.solve(field(f), u);
    const std::vector<Real> result = u.to_host();
    return {report,
            {result.begin(), result.end()},
            solver.removed_mean().to_host(),
            solver.relative_residual().to_host(),
            solver.explain_failure(report.stop_reason)};
  }
};

TEST_P(PressureTest, MatchesADirectSolveForEveryKindOfWallAndCoefficient) {
  const std::vector<std::array<WallSide, 2>> pairs{{neumann, neumann},
                                                   {periodic, periodic},
                                                   {WallSide{dirichlet, 2}, neumann},
                                                   {WallSide{dirichlet, -1}, dirichlet}};
  unsigned trial = 0;
  for (const std::vector<std::size_t>& size :
       {std::vector<std::size_t>{7, 6}, {4, 27}, {1, 9}, {2, 2}, {3, 4, 5}, {5, 2, 1}}) {
    for (std::size_t kinds = 0; kinds < 16; ++kinds, ++trial) {
      PlainCells grid{size};
      for (std::size_t axis = 0; axis < size.size(); ++axis) {
        const auto& pair = pairs[(axis == 2 ? kinds + kinds / 4 : kinds >> (2 * axis)) % 4];
        grid.walls.insert(grid.walls.end(), pair.begin(), pair.end());
        grid.spacing.push_back(axis == trial % 3 ? 0.125 : 0.25);
      }
      grid.k = eighths(grid.cells(), trial);
      for (std::size_t axis = 0; trial % 2 != trial / 4 % 2 && axis < size.size(); ++axis)
        grid.faces.push_back(eighths(grid.cells() / size[axis] * (size[axis] + 1), trial + 100));
      SCOPED_TRACE(trial);
      expect_direct_solution(grid);
    }
  }
}

TEST_P(PressureTest, MatchesADirectSolveWithSolidAndHeldCells) {
  for (const Wall wall : {dirichlet, neumann, periodic}) {
    for (const std::vector<std::size_t>& size : {std::vector<std::size_t>{9, 10}, {3, 6, 5}}) {
      PlainCells grid =
          unit_grid(size, {wall}, [](double y, double x) { return std::hypot(y - 0.4, x - 0.5) < 0.25 ? 0 : 1 + x; });
      expect_direct_solution(grid);
      for (std::size_t cell = 0; cell < grid.cells(); ++cell) grid.held.push_back(cell % 7 == 3);
      expect_direct_solution(grid);
    }
  }
  // Solids cover the one Dirichlet wall, so nothing is fixed.
  expect_direct_solution(
      unit_grid({6, 6}, {dirichlet, neumann, neumann, neumann}, [](double y, double /*x*/) { return y > 0.2; }));
}

TEST_P(PressureTest, IsOfSecondOrderForEveryKindOfWall) {
  // With k = 2 + cos(2 pi x), u is a wave along each axis that suits its walls.
  constexpr double pi = std::numbers::pi;
  const auto error = [&](const std::vector<std::size_t>& size, Wall low, Wall high) {
    std::vector<WallSide> walls;
    for (std::size_t side = 0; side < 2 * size.size(); ++side) {
      const Wall kind = side % 2 == 0 ? low : high;
      walls.emplace_back(kind, kind == dirichlet ? 3 : 0);
    }
    const PlainCells grid = unit_grid(size, walls, [](double /*y*/, double x) { return 2 + std::cos(2 * pi * x); });
    const double wavenumber = pi * (low == periodic ? 2 : low == high ? 1 : 0.5), shift = low == neumann ? pi / 2 : 0;
    CellValues f, exact;
    for (std::size_t cell = 0; cell < grid.cells(); ++cell) {
      double others = 1;
      for (std::size_t axis = 0; axis + 1 < size.size(); ++axis)
        others *= std::sin(wavenumber * centre(grid, cell, axis) + shift);
      const double x = centre(grid, cell, size.size() - 1), wave = others * std::sin(wavenumber * x + shift);
      f.push_back(grid.k[cell] * static_cast<double>(size.size()) * wavenumber * wavenumber * wave +
                  2 * pi * std::sin(2 * pi * x) * wavenumber * others * std::cos(wavenumber * x + shift));
      exact.push_back(wave + (low == dirichlet || high == dirichlet ? 3 : 0));
    }
    return largest_difference(solve(grid, f, {}, 1e-11).u, exact);
  };
  for (const auto& [low, high] : {std::pair{dirichlet, dirichlet},
                                  {neumann, neumann},
                                  {periodic, periodic},
                                  {dirichlet, neumann},
                                  {neumann, dirichlet}}) {
    EXPECT_NEAR(error({25, 31}, low, high) / error({50, 62}, low, high), 4, 0.25);
    EXPECT_NEAR(error({12, 11, 16}, low, high) / error({24, 22, 32}, low, high), 4, 0.5);
  }
}

TEST_P(PressureTest, TakesFewIterationsWhateverTheSizeWallsAndMaterial) {
  const auto iterations = [&](const PlainCells& grid) {
    const Report report = solve(grid, eighths(grid.cells(), 3)).report;
    EXPECT_TRUE(report.success());
    return report.iterations;
  };
  for (const Wall wall : {dirichlet, neumann, periodic}) {
    for (const std::vector<std::size_t>& size : {std::vector<std::size_t>{128, 128}, {129, 97}, {33, 32, 31}})
      EXPECT_LE(iterations(unit_grid(size, {wall})), 9);
    EXPECT_LE(iterations(unit_grid({30, 500}, {wall})), 14);
  }
  for (const double inside : {1e-3, 1e3, 0.0}) {
    const auto drop = [inside](double y, double x) { return std::hypot(y - 0.6, x - 0.5) < 0.2 ? inside : 1; };
    EXPECT_LE(iterations(unit_grid({200, 200}, {neumann}, drop)), 15);
  }
}

TEST_P(PressureTest, FusedLegsDoWhatThePlainStepsDo) {
  // A 3-D grid of one plane has the same levels, and takes the plain steps.
  const auto material = [](double y, double x) { return std::hypot(y - 0.6, x - 0.5) < 0.2 ? 0 : 1 + 9 * x; };
  for (const std::vector<std::size_t>& size : {std::vector<std::size_t>{75, 96}, {130, 24}, {49, 2}}) {
    const PlainCells flat = unit_grid(size, {dirichlet, neumann, periodic, periodic}, material);
    const PlainCells plane =
        unit_grid({1, size[0], size[1]}, {neumann, neumann, dirichlet, neumann, periodic, periodic}, material);
    const CellValues f = eighths(flat.cells(), 4);
    const PressureResult fused = solve(flat, f, {}, 0.1), plain = solve(plane, f, {}, 0.1);
    EXPECT_EQ(fused.report.iterations, plain.report.iterations);
    EXPECT_LT(largest_difference(fused.u, plain.u), 1e-5);
    EXPECT_NEAR(fused.relative_residual / plain.relative_residual, 1, 0.02);
  }
}

TEST_P(PressureTest, SolvesASealedPocketOnlyIfItsSourcesCancel) {
  const PlainCells grid = unit_grid({40, 40}, {dirichlet}, [](double y, double x) {
    const double distance = std::max(std::abs(y - 0.5), std::abs(x - 0.5));
    return distance < 0.1 || distance > 0.15;
  });
  CellValues f(grid.cells());
  f[0] = f[18 * 40 + 17] = 1;
  const PressureResult sealed = solve(grid, f);
  EXPECT_FALSE(sealed.report.success());
  EXPECT_LE(sealed.relative_residual, 1);
  EXPECT_THAT(sealed.explanation, HasSubstr("sealed pocket: solids cut 64 of the open cells, from (16, 16)"));
  f[22 * 40 + 21] = -1;
  EXPECT_TRUE(solve(grid, f).report.success());
  EXPECT_TRUE(solve<float>(grid, f, {}, 1e-5).report.success());
}

TEST_P(PressureTest, InFloatStagnatesSoonOnAClosedBox) {
  const PlainCells grid = unit_grid({150, 150}, {neumann});
  const PressureResult solved = solve<float>(grid, eighths(grid.cells(), 5));
  EXPECT_EQ(solved.report.stop_reason, StopReason::stagnated);
  EXPECT_LT(solved.report.iterations, 40);
  EXPECT_LT(solved.relative_residual, 2e-5);
  EXPECT_THAT(solved.explanation, HasSubstr("rounding"));
}

TEST_P(PressureTest, AConstantSourceInAClosedBoxIsAllMean) {
  const PressureResult solved = solve(unit_grid({31, 17}, {neumann}), CellValues(527, 0.1), eighths(527, 6));
  EXPECT_TRUE(solved.report.success());
  EXPECT_DOUBLE_EQ(solved.removed_mean, 0.1);
  EXPECT_EQ(solved.u, CellValues(527));
}

TEST_P(PressureTest, FollowsAMaterialThatStepsChangeInPitchedArrays) {
  const auto disc_at = [](double left) {
    return unit_grid({30, 30}, {neumann},
                     [left](double y, double x) { return std::hypot(y - 0.5, x - left) < 0.2 ? 0 : 1 + y; });
  };
  const CellValues source = eighths(900, 7);
  const Array<double, 3> memory(context(), {3, 30, 32}), materials(context(), {2, 30, 30}),
      results(context(), {2, 30, 30});
  const auto pitched = [&](Index layer) {
    return Array<double, 2>::wrap(context(), memory.data() + layer * 960, {30, 30}, {256});
  };
  const Array<double, 2> k = pitched(0), f = pitched(1), u = pitched(2);
  CellValues both = disc_at(0.3).k, expected = solve(disc_at(0.3), source).u;
  std::ranges::copy(disc_at(0.7).k, std::back_inserter(both));
  std::ranges::copy(solve(disc_at(0.7), source).u, std::back_inserter(expected));
  materials.assign(both);
  f.assign(source);
  Program(context(), [&](Sequence& steps) {
    steps.repeat("time", 2, [&](Sequence& body) {
      body.copy(row(materials, body.iteration()), k);
      body.fill(u, 0);
      PressureSolver<double>(context(), {30, 30}, {.walls = neumann, .coefficient = k}).append_to(body, f, u);
      body.copy(u, row(results, body.iteration()));
    });
  }).run();
  EXPECT_LT(largest_difference(results.to_host(), expected), 1e-12);

  const PressureSolver<double> frozen(context(), {30, 30},
                                      {.walls = neumann, .coefficient = k, .follows_changes = false});
  u.fill(0);
  frozen.solve(f, u);
  EXPECT_LT(largest_difference(u.to_host(), {expected.begin() + 900, expected.end()}), 1e-12);
}

TEST_P(PressureTest, NamesABadCoefficientOrSource) {
  for (const double bad : {-1.0, HUGE_VAL, std::nan("")}) {
    PlainCells grid = unit_grid({5, 5}, {dirichlet});
    grid.k[7] = bad;
    for (const double source : {0.0, 1.0}) {
      const PressureResult solved = solve(grid, CellValues(25, source));
      EXPECT_FALSE(solved.report.success());
      EXPECT_THAT(solved.explanation, HasSubstr("negative or not finite at 1 of the cells"));
    }
  }
  EXPECT_EQ(solve(unit_grid({5, 5}, {neumann}), CellValues(25, NAN)).report.stop_reason, StopReason::non_finite);
}

TEST_P(PressureTest, RefusesOptionsThatDoNotFitTheGrid) {
  const Array<double, 2> square(context(), {4, 4}), tall(context(), {5, 4});
  const auto making = [&](const PressureOptions<double>& options) {
    return [=, this] { PressureSolver<double>(context(), {4, 4}, options); };
  };
  EXPECT_THAT(making({.walls = {neumann, neumann}}), is_refused("the number of walls is 2"));
  EXPECT_THAT(making({.walls = {periodic, neumann, neumann, neumann}}), is_refused("periodic on one side only"));
  EXPECT_THAT(making({.walls = {{neumann, 1}}}), is_refused("a wall's value is 1"));
  EXPECT_THAT(making({.coefficient = tall}), is_refused("coefficient is 5 x 4, but this grid needs 4 x 4"));
  EXPECT_THAT(making({.face_coefficients = {{tall, tall}}}),
              is_refused("face_coefficients[1] is 5 x 4, but this grid needs 4 x 5"));
  EXPECT_THAT(making({.coefficient = square, .face_coefficients = {{tall, tall}}}), is_refused("by cell or by face"));
  EXPECT_THAT(making({.spacing = {{1, 0}}}), is_refused("spacing is 0"));
  const PressureSolver<double> solver(context(), {4, 4});
  EXPECT_THAT([&] { solver.solve(square, tall); }, is_refused("u is 5 x 4"));
  EXPECT_THAT([&] { solver.solve(square, square); }, is_refused("both f and u"));
}

GRAPHLOOP_TEST_ON_ALL_BACKENDS(PressureTest);

}  // namespace
}  // namespace graphloop::testing
