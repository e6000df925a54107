#include <cmath>
#include <numbers>

#include <graphloop/solvers/heat.hpp>

#include "plain_field.hpp"
#include "support/backend_test.hpp"
#include "support/checks.hpp"

namespace graphloop::testing {
namespace {

using HeatTest = BackendTest;
constexpr std::array every_boundary{Boundary::zero, Boundary::fixed, Boundary::reflect, Boundary::periodic};

template <int Rank>
void expect_plain_heat(const Context& context, const std::vector<Index>& extents) {
  for (const Boundary boundary : every_boundary) {
    const double outside = boundary == Boundary::fixed ? 70 : 0;
    const PlainField start = PlainField::noise(extents);
    PlainField expected = start;
    for (int steps = 0; steps <= 7; ++steps) {
      if (steps <= 2 || steps == 7) {
        SCOPED_TRACE(::testing::PrintToString(extents) + ", steps: " + std::to_string(steps));
        const HeatOptions options{steps, 0.15, boundary, outside};
        EXPECT_LT(largest_difference(start.after(context, Heat<double, Rank>(options)), expected.cells), 1e-12);
        EXPECT_LT(largest_difference(start.after(context, Heat<float, Rank>(options)), expected.cells), 1e-4);
      }
      expected.diffuse(boundary, outside, [](std::size_t, double difference) { return 0.15 * difference; });
    }
  }
}

TEST_P(HeatTest, EqualsAPlainTwoArrayLoop) {
  for (const auto& extents : {std::vector<Index>{37, 53}, {1, 1}, {1, 500}}) expect_plain_heat<2>(context(), extents);
  for (const auto& extents : {std::vector<Index>{7, 9, 11}, {1, 1, 1}}) expect_plain_heat<3>(context(), extents);
}

/// The largest error at time 1/50, from the slowest mode of the unit square or cube cut into `parts` along each axis.
template <int Rank>
double error_of_decaying_mode(const Context& context, Boundary boundary, Index parts) {
  constexpr double pi = std::numbers::pi, rate = 0.125, time = 1.0 / 50;
  const double h = 1 / static_cast<double>(parts), wavenumber = boundary == Boundary::periodic ? 2 * pi : pi;
  PlainField field = PlainField::noise(std::vector<Index>(Rank, boundary == Boundary::zero ? parts - 1 : parts));
  std::vector<double> expected;
  for (std::size_t cell = 0; cell < field.cells.size(); ++cell) {
    double value = 1;
    for (std::size_t axis = 0; axis < Rank; ++axis) {
      const auto index = static_cast<double>(field.index_of(cell, axis));
      value *= boundary == Boundary::zero ? std::sin(wavenumber * (index + 1) * h)
                                          : std::cos(wavenumber * (index + 0.5) * h);
    }
    field.cells[cell] = value;
    expected.push_back(value * std::exp(-Rank * wavenumber * wavenumber * time));
  }
  const Heat<double, Rank> heat({std::lround(time / (rate * h * h)), rate, boundary});
  return largest_difference(field.after(context, heat), expected);
}

TEST_P(HeatTest, ConvergesToAnalyticSolutionsAtSecondOrder) {
  for (const Boundary boundary : {Boundary::zero, Boundary::reflect, Boundary::periodic}) {
    EXPECT_NEAR(error_of_decaying_mode<2>(context(), boundary, 20) / error_of_decaying_mode<2>(context(), boundary, 40),
                4, 0.15);
  }
  EXPECT_NEAR(error_of_decaying_mode<3>(context(), Boundary::zero, 10) /
                  error_of_decaying_mode<3>(context(), Boundary::zero, 20),
              4, 0.15);
}

TEST_P(HeatTest, LeavesAConstantFieldUnchanged) {
  const double value = 0.7F;
  const PlainField plane{{4, 5}, std::vector(20, value)}, volume{{2, 3, 4}, std::vector(24, value)};
  EXPECT_EQ(plane.after(context(), Heat<float>({.boundary = Boundary::reflect})), plane.cells);
  EXPECT_EQ(volume.after(context(), Heat<float, 3>({.boundary = Boundary::fixed, .boundary_value = value})),
            volume.cells);
}

TEST_P(HeatTest, ConservesTheSumAndNarrowsTheRangeAtTheStabilityLimit) {
  const PlainField field = PlainField::noise({31, 17});
  const std::vector<double> result = field.after(context(), Heat<double>({301, 0.25, Boundary::reflect}));
  EXPECT_NEAR(std::reduce(result.begin(), result.end()), std::reduce(field.cells.begin(), field.cells.end()), 1e-8);
  EXPECT_GT(std::ranges::min(result), std::ranges::min(field.cells));
  EXPECT_LT(std::ranges::max(result), std::ranges::max(field.cells));
}

TEST_P(HeatTest, KeepsFramesApartAndRecordsEachStepsLargestChange) {
  const History history(context(), 5);
  const DoubleBuffer<double, 3> frames(context(), {2, 1, 2});
  frames.current().assign(std::vector<double>{0, 8, 1, 1});
  const Report report =
      Heat<double>({.steps = 2, .rate = 0.25, .boundary = Boundary::reflect, .history = history}).solve(frames);
  EXPECT_EQ(report.iterations, 2);
  EXPECT_EQ(frames.to_host(), (std::vector<double>{3, 5, 1, 1}));
  EXPECT_EQ(history.to_host(), (std::vector<double>{2, 1}));
}

GRAPHLOOP_TEST_ON_ALL_BACKENDS(HeatTest);

TEST(HeatOptionsTest, AreRefusedByName) {
  EXPECT_THAT([] { return Heat<float>({.rate = 0.2501}); }, is_refused("the stability limit, 0.25"));
  EXPECT_THAT(([] { return Heat<float, 3>({.rate = 0.17}); }), is_refused("the stability limit, 0.1666"));
  EXPECT_THAT([] { return Heat<float>({.rate = NAN}); }, is_refused("rate is nan"));
  EXPECT_THAT([] { return Heat<float>({.steps = -1}); }, is_refused("steps is -1"));
}

// The explicit fma leaves no rounding to the compiler.
TEST(HeatOnAGpu, GivesTheSameBitsAsTheCpuOnLargeGrids) {
  if (!is_available(Backend::graph) || !is_available(Backend::host)) GTEST_SKIP() << "a back end is unavailable";
  const Context gpu(Backend::graph), cpu(Backend::host);
  const HeatOptions options{.steps = 27, .boundary = Boundary::reflect};
  const PlainField plane = PlainField::noise({1500, 2001}), volume = PlainField::noise({100, 130, 141});
  EXPECT_TRUE(plane.after(gpu, Heat<float>(options)) == plane.after(cpu, Heat<float>(options)));
  EXPECT_TRUE(plane.after(gpu, Heat<double>(options)) == plane.after(cpu, Heat<double>(options)));
  EXPECT_TRUE(volume.after(gpu, Heat<float, 3>(options)) == volume.after(cpu, Heat<float, 3>(options)));
  EXPECT_TRUE(volume.after(gpu, Heat<double, 3>(options)) == volume.after(cpu, Heat<double, 3>(options)));
}

}  // namespace
}  // namespace graphloop::testing
