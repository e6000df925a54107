#include <limits>

#include <graphloop/program.hpp>

#include "kernels/scanner.hpp"
#include "support/backend_test.hpp"
#include "support/checks.hpp"

namespace graphloop::testing {
namespace {

using ParallelBeamTest = BackendTest;

TEST_P(ParallelBeamTest, BothDirectionsEqualTheDenseMatrix) {
  const std::vector<double> angles{0, 17, 45, 90, 111.5, 135, 180, 250, 270, -33, 725};
  const std::vector<std::size_t> every{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
  for (const ParallelBeamGeometry& geometry :
       {ParallelBeamGeometry{1, angles}, {2, angles}, {13, angles}, {18, angles}, {18, angles, 5.25}}) {
    SCOPED_TRACE(geometry.detectors);
    constexpr Index slices = 5;
    const auto pair = parallel_beam<double>(context(), geometry);
    const Array<double, 3> forward(context(), pair.shape.sinogram(slices)), back(context(), pair.shape.image(slices));
    const std::vector<double> x = random_activity(back.size()), y = random_activity(forward.size(), 2);
    Program(context(), [&](Sequence& steps) {
      const AngleSubset subset = AngleSubset::all(context(), pair.shape.angles);
      pair.project(steps, subset, {context(), back.shape(), x}, forward);
      pair.back_project(steps, subset, {context(), forward.shape(), y}, back);
    }).run();

    const Scanner scanner(geometry);
    const Index pixels = back.size() / slices, rays = forward.size() / slices;
    for (Index slice = 0; slice < slices; ++slice) {
      EXPECT_LT(
          largest_difference(slice_of(forward.to_host(), slice, rays), scanner.project(slice_of(x, slice, pixels))),
          1e-11);
      EXPECT_LT(largest_difference(slice_of(back.to_host(), slice, pixels),
                                   scanner.back_project(slice_of(y, slice, rays), every)),
                1e-11);
    }
  }
}

TEST_P(ParallelBeamTest, ProjectsOnlyTheChosenSubsetBetweenPitchedArrays) {
  const auto pair = parallel_beam<float>(context(), {3, {0, 90, 180}});
  const Array<float> pixels(context(), 12, std::vector<float>{0, 1, 0, -1, 2, 3, 4, -1, 0, 8, 0, -1});
  const Array<float> rays(context(), 12);
  rays.fill(-1);
  const std::vector<std::vector<std::int32_t>> subsets{{0, 2}, {1}};
  const Scalar<Index> index(context(), 1);
  Program program(context(), [&](Sequence& steps) {
    pair.project(steps, {AngleSubset::make_table(context(), subsets), index},
                 Array<float, 3>::wrap(context(), pixels.data(), {1, 3, 3}, {16}),
                 Array<float, 3>::wrap(context(), rays.data(), {1, 3, 3}, {16}));
  });
  program.run();
  EXPECT_EQ(rays.to_host(), (std::vector<float>{-1, -1, -1, -1, 8, 9, 1, -1, -1, -1, -1, -1}));
  index.set(0);
  program.run();
  EXPECT_EQ(rays.to_host(), (std::vector<float>{2, 12, 4, -1, 8, 9, 1, -1, 4, 12, 2, -1}));
}

TEST_P(ParallelBeamTest, ThePairIsAdjoint) {
  EXPECT_LT(adjoint_error(context(), parallel_beam<double>(context(), {37, even_angles(31)}), 2), 1e-13);
  EXPECT_LT(adjoint_error(context(), parallel_beam<float>(context(), {64, even_angles(31), 30.3})), 1e-5);
}

TEST_P(ParallelBeamTest, TheAdjointCheckFindsEachKindOfMismatch) {
  const auto good = parallel_beam<double>(context(), {24, even_angles(12)});
  auto bad = good;
  bad.back_project = parallel_beam<double>(context(), {24, even_angles(12), 12.05}).back_project;
  EXPECT_THAT(adjoint_error(context(), bad), ::testing::AllOf(::testing::Gt(0.02), ::testing::Lt(0.3)));
  bad.back_project = [&](Sequence& steps, const AngleSubset&, const auto& from, const auto& to) {
    good.back_project(steps, AngleSubset::all(context(), 12), from, to);
  };
  EXPECT_GT(adjoint_error(context(), bad), 0.3);
  bad.back_project = [](Sequence&, const AngleSubset&, const auto&, const auto&) {};
  EXPECT_EQ(adjoint_error(context(), bad), std::numeric_limits<double>::infinity());
  bad.back_project = {};
  EXPECT_THAT([&] { adjoint_error(context(), bad); }, is_refused("back_project"));
}

TEST_P(ParallelBeamTest, RefusesABadGeometry) {
  const auto making = [&](const ParallelBeamGeometry& geometry) {
    return [this, geometry] { parallel_beam<float>(context(), geometry); };
  };
  EXPECT_THAT(making({0, {0}}), is_refused("0 detectors"));
  EXPECT_THAT(making({16385, {0}}), is_refused("16384"));
  EXPECT_THAT(making({8, {}}), is_refused("0 angles"));
  EXPECT_THAT(making({8, {0, NAN}}), is_refused("angle 1"));
  EXPECT_THAT(making({8, {0}, 7.5}), is_refused("centre"));
  EXPECT_THAT(making({8, {0}, NAN}), is_refused("centre"));
}

GRAPHLOOP_TEST_ON_ALL_BACKENDS(ParallelBeamTest);

}  // namespace
}  // namespace graphloop::testing
