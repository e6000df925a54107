#include <numeric>

#include <graphloop/solvers/osem.hpp>

#include "kernels/scanner.hpp"
#include "support/backend_test.hpp"
#include "support/checks.hpp"

namespace graphloop::testing {
namespace {

class OsemTest : public BackendTest {
 protected:
  using Values = std::vector<double>;

  struct Scan {
    ParallelBeamGeometry geometry;
    Values sinogram;
    Values background = {};
    Values guess = {};
  };

  struct Reconstruction {
    Report report;
    Values image;
    double log_likelihood;
    double relative_change;
    Index unexplained;
  };

  static Scan scan_of(const ParallelBeamGeometry& geometry) {
    return {geometry, Scanner(geometry).project(random_activity(geometry.detectors * geometry.detectors))};
  }

  template <class Real = double>
  static Reconstruction reconstruct(const Context& context, const Scan& scan, OsemOptions options) {
    const auto pair = parallel_beam<Real>(context, scan.geometry);
    const Index slices = std::ssize(scan.sinogram) / pair.shape.angles / pair.shape.detectors;
    const auto upload = [&](const Shape<3>& shape, const Values& values) {
      return Array<Real, 3>(context, shape, std::vector<Real>(values.begin(), values.end()));
    };
    options.use_guess = !scan.guess.empty();
    const Shape<3> shape = pair.shape.image(slices);
    const Array<Real, 3> image = options.use_guess ? upload(shape, scan.guess) : Array<Real, 3>(context, shape);
    std::optional<Array<const Real, 3>> background;
    if (!scan.background.empty()) background = upload(pair.shape.sinogram(slices), scan.background);
    const Osem<Real> osem(context, pair, options);
    const Report report = osem.solve(upload(pair.shape.sinogram(slices), scan.sinogram), background, image);
    const std::vector<Real> result = image.to_host();
    return {report, Values(result.begin(), result.end()), osem.log_likelihood().to_host(),
            osem.relative_change().to_host(), osem.unexplained_measurements().to_host()};
  }

  static bool is_physical(const Values& image) {
    return std::ranges::all_of(image, [](double value) { return value >= 0 && std::isfinite(value); });
  }
};

TEST_P(OsemTest, FollowsThePlainLoopWithUnevenSubsetsAnOrderABackgroundAndAGuess) {
  Scan scan = scan_of({11, even_angles(7)});
  const Scanner scanner(scan.geometry);
  scan.background = random_activity(77, 2);
  scan.guess = random_activity(121, 3);
  Values expected = scanner.update(scan.guess, scan.sinogram, scan.background,
                                   {{3}, {0, 1, 4, 6}, {2, 5}, {3}, {0, 1, 4, 6}, {2, 5}});
  const Values coverage = scanner.back_project(Values(77, 1), {0, 1, 2, 3, 4, 5, 6});
  for (std::size_t pixel = 0; pixel < expected.size(); ++pixel) expected[pixel] *= coverage[pixel] > 0;
  const Values projected = scanner.project(expected);
  double likelihood = 0;
  for (std::size_t ray = 0; ray < projected.size(); ++ray) {
    const double mean = projected[ray] + scan.background[ray];
    likelihood += scan.sinogram[ray] * std::log(mean) - mean;
  }

  const OsemOptions options{
      .iterations = 2, .subsets = 3, .subset_of_angle = {0, 0, 1, 2, 0, 1, 0}, .subset_order = {2, 0, 1}};
  const Reconstruction result = reconstruct(context(), scan, options);
  EXPECT_EQ(result.report.iterations, 2);
  EXPECT_EQ(result.report.stop_reason, StopReason::completed);
  EXPECT_EQ(result.report.loop("osem/subsets").total_iterations, 6);
  EXPECT_LT(largest_difference(result.image, expected), 1e-12);
  EXPECT_NEAR(result.log_likelihood, likelihood, 1e-9);
  EXPECT_LT(largest_difference(reconstruct<float>(context(), scan, options).image, expected), 1e-4);
}

TEST_P(OsemTest, StartsUniformWithTheCountsOfTheDataAndDealsTheAnglesInTurn) {
  const Scan scan = scan_of({9, even_angles(5)});
  const Scanner scanner(scan.geometry);
  const Values start = reconstruct(context(), scan, {.iterations = 0, .subsets = 2}).image;
  const Values projected = scanner.project(start);
  EXPECT_NEAR(std::reduce(projected.begin(), projected.end()), std::reduce(scan.sinogram.begin(), scan.sinogram.end()),
              1e-9);
  EXPECT_THAT(start, ::testing::Each(::testing::AnyOf(0, start[40])));
  EXPECT_LT(largest_difference(reconstruct(context(), scan, {.iterations = 1, .subsets = 2}).image,
                               scanner.update(start, scan.sinogram, Values(45), {{0, 2, 4}, {1, 3}})),
            1e-12);
}

TEST_P(OsemTest, StaysFiniteWithUnevenSubsetsNoCountsOrUnseenPixels) {
  EXPECT_TRUE(is_physical(reconstruct<float>(context(), scan_of({12, even_angles(181)}), {}).image));

  const Reconstruction dark = reconstruct(context(), {{12, even_angles(8)}, Values(96)}, {.relative_tolerance = 0});
  EXPECT_EQ(dark.image, Values(144));
  EXPECT_EQ(dark.log_likelihood, 0);
  EXPECT_EQ(dark.report.stop_reason, StopReason::converged);

  // With the axis near one end of the detector, each angle misses nearly half of the slice.
  const Scan offset = scan_of({12, {0, 90, 180, 270}, 1});
  const Values image = reconstruct(context(), offset, {.iterations = 50, .subsets = 4}).image;
  EXPECT_TRUE(is_physical(image));
  EXPECT_LT(largest_difference(Scanner(offset.geometry).project(image), offset.sinogram), 0.1);
}

TEST_P(OsemTest, ScalesWithTheSinogram) {
  const Scan scan = scan_of({12, even_angles(9), 2});
  const auto scaled_by = [](int exponent, Values values) {
    for (double& value : values) value = std::ldexp(value, exponent);
    return values;
  };
  EXPECT_EQ(reconstruct<float>(context(), {scan.geometry, scaled_by(-20, scan.sinogram)}, {}).image,
            scaled_by(-20, reconstruct<float>(context(), scan, {}).image));
  const OsemOptions options{.iterations = 100, .relative_tolerance = 0.01};
  const Values image = reconstruct(context(), scan, options).image;
  for (const int exponent : {-700, 700}) {
    EXPECT_EQ(reconstruct(context(), {scan.geometry, scaled_by(exponent, scan.sinogram)}, options).image,
              scaled_by(exponent, image));
  }
}

TEST_P(OsemTest, WithOneSubsetTheLikelihoodNeverFalls) {
  const Scan noise{{12, even_angles(10)}, random_activity(120)};
  const History history(context(), 100);
  const Reconstruction result = reconstruct(context(), noise, {.iterations = 30, .subsets = 1, .history = history});
  const Values likelihoods = history.to_host();
  ASSERT_EQ(likelihoods.size(), 31U);
  EXPECT_EQ(std::ranges::adjacent_find(likelihoods, std::greater_equal{}), likelihoods.end());
  EXPECT_EQ(likelihoods.back(), result.log_likelihood);
}

TEST_P(OsemTest, StopsAtTheFirstIterationThatChangesLittle) {
  const Scan scan = scan_of({12, even_angles(16)});
  const Reconstruction stopped = reconstruct(context(), scan, {.iterations = 1000, .relative_tolerance = 5e-3});
  ASSERT_EQ(stopped.report.stop_reason, StopReason::converged);
  const Reconstruction before = reconstruct(context(), scan, {stopped.report.iterations - 1, 8, {}, {}, 5e-3});
  EXPECT_EQ(before.report.stop_reason, StopReason::iteration_limit);
  double change = 0, size = 0;
  for (std::size_t pixel = 0; pixel < before.image.size(); ++pixel) {
    change = std::hypot(change, stopped.image[pixel] - before.image[pixel]);
    size = std::hypot(size, before.image[pixel]);
  }
  EXPECT_LE(change / size, 5e-3);
  EXPECT_NEAR(stopped.relative_change, change / size, 1e-14);
}

TEST_P(OsemTest, ReconstructsEachSliceByItself) {
  const Scan stack{{10, even_angles(9)}, random_activity(Index{6} * 90)};
  const Values images = reconstruct(context(), stack, {.iterations = 2}).image;
  for (const Index slice : {0, 3, 5}) {
    const Scan alone{stack.geometry, slice_of(stack.sinogram, slice, 90)};
    EXPECT_LT(largest_difference(slice_of(images, slice, 100), reconstruct(context(), alone, {.iterations = 2}).image),
              1e-13);
  }
}

TEST_P(OsemTest, TakesAUsersPairThatDiffersBetweenSlicesInsideALoop) {
  // One angle, whose detectors each see one pixel with a gain of slice + 2.
  const auto amplify = [](Sequence& steps, const AngleSubset&, const Array<const double, 3>& from,
                          const Array<double, 3>& to) {
    const auto apply = [](const double* in, double* out) {
      for (int index = 0; index < 4; ++index) out[index] = in[index] * (index < 2 ? 2 : 3);
    };
    steps.host("amplify", apply, from, to);
  };
  const ProjectorPair<double> pair{{.height = 1, .width = 2, .angles = 1, .detectors = 2}, amplify, amplify};
  EXPECT_LT(adjoint_error(context(), pair, 2), 1e-15);
  const Array<double, 3> data(context(), {2, 1, 2}, Values{4, 8, 9, 27}), image(context(), data.shape());
  Program(context(), [&](Sequence& steps) {
    steps.repeat("twice", 2, [&](Sequence& body) {
      Osem<double>(context(), pair, {.iterations = 1, .subsets = 1}).append_to(body, data, image);
      body.copy(image, data);
    });
  }).run();
  EXPECT_LT(largest_difference(image.to_host(), {1, 2, 1, 3}), 1e-14);
}

TEST_P(OsemTest, ReportsOverflowAndMeasurementsThatItCannotFit) {
  const ParallelBeamGeometry geometry{3, {0}};
  EXPECT_EQ(
      reconstruct<float>(context(), {geometry, {1, 1, 1}, {}, Values(9, 3e38)}, {.subsets = 1}).report.stop_reason,
      StopReason::non_finite);
  const Reconstruction result =
      reconstruct(context(), {geometry, {5, 1, 0}, {}, {0, 0, 0, 0, 7, 0, 0, 0, 0}}, {.subsets = 1});
  EXPECT_EQ(result.unexplained, 1);
  EXPECT_DOUBLE_EQ(result.log_likelihood, -1);
}

TEST_P(OsemTest, RefusesBadDataAndLeavesTheImageAlone) {
  const auto solving = [&](const Scan& scan) { return [=, this] { reconstruct(context(), scan, {.subsets = 1}); }; };
  const ParallelBeamGeometry geometry{2, {0}};
  EXPECT_THAT(solving({geometry, {1, 1, 1, -2}}), is_refused("sinogram at (1, 0, 1) is -2"));
  EXPECT_THAT(solving({geometry, {1, 1}, {INFINITY, 0}}), is_refused("background at (0, 0, 0) is inf"));
  EXPECT_THAT(solving({geometry, {1, 1}, {}, {1, 1, NAN, 1}}), is_refused("guess at (0, 1, 0) is nan"));

  const Osem<double> osem(context(), parallel_beam<double>(context(), geometry), {.subsets = 1});
  const Array<double, 3> data(context(), {1, 1, 2}, Values{1, NAN}), image(context(), {1, 2, 2}, Values{1, 2, 3, 4});
  EXPECT_EQ(Program(context(), [&](Sequence& steps) { osem.append_to(steps, data, image); }).run().stop_reason,
            StopReason::breakdown);
  EXPECT_EQ(image.to_host(), (Values{1, 2, 3, 4}));
  EXPECT_THAT([&] { osem.solve(image, data); }, is_refused("the projectors need 1 x 2 x 2 and 1 x 1 x 2"));
  EXPECT_THAT([&] { osem.solve(data, image, image); }, is_refused("the background is 1 x 2 x 2"));
}

TEST_P(OsemTest, RefusesBadOptions) {
  const auto making = [&](const OsemOptions& options) {
    return [=, this] { Osem<float>(context(), parallel_beam<float>(context(), {4, even_angles(3)}), options); };
  };
  EXPECT_THAT(making({.iterations = -1, .subsets = 1}), is_refused("iterations"));
  EXPECT_THAT(making({.subsets = 0}), is_refused("subsets is 0"));
  EXPECT_THAT(making({.subsets = 4}), is_refused("number of angles, 3"));
  EXPECT_THAT(making({.subsets = 1, .relative_tolerance = NAN}), is_refused("relative_tolerance"));
  EXPECT_THAT(making({.subsets = 2, .subset_order = {0}}), is_refused("length of subset_order"));
  EXPECT_THAT(making({.subsets = 2, .subset_order = {0, 2}}), is_refused("entry of subset_order is 2"));
  EXPECT_THAT(making({.subsets = 2, .subset_order = {1, 1}}), is_refused("leaves out subset 0"));
  EXPECT_THAT(making({.subsets = 2, .subset_of_angle = {0, 0, 0}}), is_refused("leaves out subset 1"));
}

GRAPHLOOP_TEST_ON_ALL_BACKENDS(OsemTest);

class OsemAgreementTest : public OsemTest {};

TEST_P(OsemAgreementTest, GivesTheBitsOfTheStreamBackEndInEveryRun) {
  const Scan scan{{96, even_angles(61)}, random_activity(Index{7} * 96 * 61)};
  const Reconstruction first = reconstruct<float>(context(), scan, {});
  const Reconstruction second = reconstruct<float>(Context(Backend::stream), scan, {});
  EXPECT_TRUE(first.image == second.image);
  EXPECT_EQ(first.log_likelihood, second.log_likelihood);
}

GRAPHLOOP_TEST_ON_GPU_BACKENDS(OsemAgreementTest);

}  // namespace
}  // namespace graphloop::testing
