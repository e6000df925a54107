#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "pictures.hpp"
#include "plain_field.hpp"
#include "support/backend_test.hpp"
#include "support/checks.hpp"

namespace graphloop::testing {
namespace {

using PeronaMalikTest = BackendTest;
using Pixels = std::vector<double>;

Picture noise(Index height, Index width, unsigned seed = 1) {
  std::mt19937 random(seed);
  Picture picture{height, width, Pixels(static_cast<std::size_t>(height * width))};
  for (double& pixel : picture.pixels) pixel = static_cast<double>(10 + random() % 50);
  return picture;
}

/// `kappa_at(step, mean_slope)` gives each step's kappa.
template <class KappaAt>
Pixels plain_diffusion(PlainField field, const PeronaMalikOptions& options, const KappaAt& kappa_at) {
  const auto spacing = [&](std::size_t axis) { return options.spacing.empty() ? 1 : options.spacing[axis]; };
  for (Index step = 0; step < options.iterations; ++step) {
    double slopes = 0, pairs = 0;
    for (std::size_t cell = 0; cell < field.cells.size(); ++cell) {
      for (std::size_t axis = 0; axis < field.extents.size(); ++axis) {
        if (field.index_of(cell, axis) + 1 == field.extents[axis]) continue;
        slopes += std::abs(field.neighbour(cell, axis, 1, Boundary::zero, 0) - field.cells[cell]) / spacing(axis);
        ++pairs;
      }
    }
    const double kappa = kappa_at(static_cast<double>(step), slopes / pairs);
    field.diffuse(options.boundary.x(), options.boundary_value, [&](std::size_t axis, double d) {
      const double square = std::pow(d / spacing(axis) / kappa, 2);
      const double g = options.conductance == Conductance::exponential ? std::exp(-square) : 1 / (1 + square);
      return options.lambda.value_or(0.2) * g * d / (spacing(axis) * spacing(axis));
    });
  }
  return field.cells;
}

Pixels plain_diffusion(const Picture& picture, const PeronaMalikOptions& options) {
  return plain_diffusion({{picture.height, picture.width}, picture.pixels}, options,
                         [&](double, double) { return options.kappa.constant().value_or(0); });
}

TEST_P(PeronaMalikTest, EqualsAPlainTwoArrayLoop) {
  for (const Picture& picture : {noise(37, 53), noise(1, 1), noise(1, 500), noise(500, 1), noise(0, 3)}) {
    for (const Index steps : {0, 1, 2, 7}) {
      for (const Conductance conductance : {Conductance::exponential, Conductance::rational}) {
        for (const Boundary boundary : {Boundary::reflect, Boundary::zero, Boundary::periodic}) {
          SCOPED_TRACE(::testing::Message() << picture.height << " x " << picture.width << ", steps: " << steps);
          const PeronaMalikOptions options{steps, 17.0, 0.15, conductance, boundary};
          const Pixels expected = plain_diffusion(picture, options);
          EXPECT_LT(largest_difference(diffuse<double>(context(), picture, options), expected), 1e-11);
          EXPECT_LT(largest_difference(diffuse<float>(context(), picture, options), expected), 1e-3);
        }
      }
    }
  }
}

TEST_P(PeronaMalikTest, DiffusesEachFrameOfAPitchedStackByItself) {
  constexpr Index frames = 3, height = 5, width = 6, pitch = 8;
  constexpr double padding = -1;
  const Array<double> first(context(), frames * height * pitch), second(context(), frames * height * pitch);
  first.fill(padding);
  const auto u = DoubleBuffer<double, 3>::wrap(context(), first.data(), second.data(), {frames, height, width},
                                               {pitch * sizeof(double)});
  Pixels stack, expected;
  for (unsigned frame = 0; frame < frames; ++frame) {
    const Picture picture = noise(height, width, frame);
    std::ranges::copy(picture.pixels, std::back_inserter(stack));
    std::ranges::copy(plain_diffusion(picture, {}), std::back_inserter(expected));
  }
  u.current().assign(stack);
  const Report report = PeronaMalik<double>().solve(u);
  EXPECT_EQ(report.iterations, 25);
  EXPECT_EQ(report.stop_reason, StopReason::completed);
  EXPECT_LT(largest_difference(u.to_host(), expected), 1e-10);
  EXPECT_EQ(std::ranges::count(first.to_host(), padding), frames * height * (pitch - width));
}

TEST_P(PeronaMalikTest, ScalesWithTheImageAndKappa) {
  Picture picture = noise(20, 30);
  Pixels expected = diffuse<float>(context(), picture, {.kappa = 13});
  for (double& pixel : picture.pixels) pixel *= 1024;
  for (double& pixel : expected) pixel *= 1024;
  EXPECT_EQ(diffuse<float>(context(), picture, {.kappa = 13.0 * 1024}), expected);
}

TEST_P(PeronaMalikTest, LeavesAConstantImageUnchanged) {
  const Picture picture{4, 5, Pixels(20, 3.5)};
  EXPECT_EQ(diffuse(context(), picture, {}), picture.pixels);
}

TEST_P(PeronaMalikTest, ConservesTheSumAndNarrowsTheRangeAtTheStabilityLimit) {
  const Picture picture = noise(31, 17);
  const Pixels result = diffuse(context(), picture, {.iterations = 301, .kappa = 1000.0, .lambda = 0.25});
  EXPECT_NEAR(std::reduce(result.begin(), result.end()), std::reduce(picture.pixels.begin(), picture.pixels.end()),
              1e-8);
  EXPECT_GT(std::ranges::min(result), std::ranges::min(picture.pixels));
  EXPECT_LT(std::ranges::max(result), std::ranges::max(picture.pixels));
}

TEST_P(PeronaMalikTest, RecordsTheLargestChangeOfEveryIteration) {
  const Picture picture = noise(9, 11);
  const History history(context(), 10);
  const Pixels result = diffuse(context(), picture, {.iterations = 5, .history = history});
  Pixels expected;
  for (Index done = 0; done < 5; ++done) {
    expected.push_back(largest_difference(plain_diffusion(picture, {.iterations = done}),
                                          plain_diffusion(picture, {.iterations = done + 1})));
  }
  EXPECT_LT(largest_difference(history.to_host(), expected), 1e-11);
  EXPECT_LT(largest_difference(result, plain_diffusion(picture, {.iterations = 5})), 1e-11);
}

TEST_P(PeronaMalikTest, DiffusesAVolumeByItsSpacing) {
  const PlainField volume = PlainField::noise({7, 9, 13});
  for (const Conductance conductance : {Conductance::exponential, Conductance::rational}) {
    const PeronaMalikOptions options{7, 11.0, 0.09, conductance, Boundary::fixed, 40, {2.5, 1, 0.5}};
    const Pixels expected = plain_diffusion(volume, options, [](double, double) { return 11; });
    EXPECT_LT(largest_difference(volume.after(context(), PeronaMalik<double, 3>(options)), expected), 1e-11);
    EXPECT_LT(largest_difference(volume.after(context(), PeronaMalik<float, 3>(options)), expected), 1e-3);
  }
}

TEST_P(PeronaMalikTest, RunsKappaLinearlyFromFirstToLast) {
  const PlainField image = PlainField::noise({12, 17});
  PeronaMalikOptions options{.iterations = 11, .kappa = LinearKappa{30, 5}};
  const Pixels expected = plain_diffusion(image, options, [](double step, double) { return 30 - 2.5 * step; });
  EXPECT_LT(largest_difference(image.after(context(), PeronaMalik<double>(options)), expected), 1e-11);
  EXPECT_LT(largest_difference(image.after(context(), PeronaMalik<float>(options)), expected), 1e-3);
  options.history = History(context(), 11);
  EXPECT_LT(largest_difference(image.after(context(), PeronaMalik<double>(options)), expected), 1e-11);
  options.iterations = 1;
  EXPECT_LT(largest_difference(image.after(context(), PeronaMalik<double>(options)),
                               plain_diffusion(image, options, [](double, double) { return 30; })),
            1e-11);
}

TEST_P(PeronaMalikTest, EstimatesKappaForEachFrameAsItEvolves) {
  const History kappas(context(), 10);
  const PeronaMalikOptions options{
      .iterations = 10, .kappa = AutomaticKappa{3, 24}, .lambda = 0.1, .spacing = {2, 1, 1}, .kappa_history = kappas};
  Pixels frames, expected, mean_kappas(10), used;
  for (const double contrast : {1.0, 0.25}) {
    PlainField volume = PlainField::noise({4, 6, 9});
    for (double& cell : volume.cells) frames.push_back(cell *= contrast);
    const auto kappa_at = [&](double step, double mean_slope) {
      const double kappa = used.emplace_back(std::clamp(2.06 * mean_slope, 3.0, 24.0));
      mean_kappas[static_cast<std::size_t>(step)] += kappa / 2;
      return kappa;
    };
    std::ranges::copy(plain_diffusion(volume, options, kappa_at), std::back_inserter(expected));
  }
  ASSERT_EQ(used.front(), 24);
  ASSERT_EQ(used.back(), 3);

  const DoubleBuffer<double, 4> u(context(), {2, 4, 6, 9});
  u.current().assign(frames);
  EXPECT_EQ((PeronaMalik<double, 3>(options).solve(u).iterations), 10);
  EXPECT_LT(largest_difference(u.to_host(), expected), 1e-10);
  EXPECT_LT(largest_difference(kappas.to_host(), mean_kappas), 1e-10);
}

TEST_P(PeronaMalikTest, EstimatesTheLeastKappaWhereThereIsNoSlope) {
  for (const Picture& picture : {Picture{1, 1, {5}}, Picture{2, 3, Pixels(6, 5)}}) {
    const History kappas(context(), 2);
    EXPECT_EQ(diffuse(context(), picture, {.iterations = 2, .kappa = AutomaticKappa{2, 9}, .kappa_history = kappas}),
              picture.pixels);
    EXPECT_EQ(kappas.to_host(), (Pixels{2, 2}));
  }
}

TEST_P(PeronaMalikTest, RunsInsideAnotherLoop) {
  const Picture picture = noise(12, 13);
  const DoubleBuffer<double, 2> u(context(), {12, 13});
  u.current().assign(picture.pixels);
  Program program(context(), [&](Sequence& steps) {
    steps.repeat("outer", 3, [&](Sequence& body) { PeronaMalik<double>({.iterations = 5}).append_to(body, u); });
  });
  EXPECT_EQ(program.run().loop("outer/perona_malik").total_iterations, 15);
  EXPECT_EQ(u.to_host(), diffuse(context(), picture, {.iterations = 15}));
}

GRAPHLOOP_TEST_ON_ALL_BACKENDS(PeronaMalikTest);

TEST(PeronaMalikOptionsTest, AreRefusedByName) {
  for (const auto& bad : {std::pair{PeronaMalikOptions{.lambda = 0.2501}, "the stability limit, 0.25"},
                          {{.lambda = 0}, "lambda is 0"},
                          {{.lambda = std::nan("")}, "lambda is nan"},
                          {{.iterations = -1}, "iterations is -1"},
                          {{.kappa = 0}, "kappa is 0"},
                          {{.kappa = -3}, "kappa is -3"},
                          {{.kappa = 1e-60}, "kappa is 1e-60"},
                          {{.kappa = LinearKappa{1, 0}}, "the last kappa is 0"},
                          {{.kappa = AutomaticKappa{}}, "the least kappa is 0"},
                          {{.kappa = AutomaticKappa{2, 1}}, "no less than the least"},
                          {{.kappa = AutomaticKappa{1, 2, 0}}, "factor is 0"},
                          {{.spacing = {1, 1, 1}}, "the number of spacings is 3"},
                          {{.spacing = {1, 0}}, "a spacing is 0"},
                          {{.lambda = 0.2, .spacing = {0.5, 0.5}}, "the stability limit, 0.0625"}}) {
    EXPECT_THAT([&] { return PeronaMalik<float>(bad.first); }, is_refused(bad.second));
  }
}

TEST(PeronaMalikOnAGpu, GivesTheSameBitsAsAGraphAndAsAStream) {
  if (!is_available(Backend::graph)) GTEST_SKIP() << "the graph back end is unavailable";
  const Context graph(Backend::graph), stream(Backend::stream);
  const Picture picture = noise(700, 901);
  const PeronaMalikOptions options{.iterations = 301};
  EXPECT_EQ(diffuse<float>(graph, picture, options), diffuse<float>(stream, picture, options));
  EXPECT_EQ(diffuse<double>(graph, picture, options), diffuse<double>(stream, picture, options));
}

TEST(PeronaMalikOnAGpu, GivesTheSameBitsAsOneStepAtATime) {
  if (!is_available(Backend::graph)) GTEST_SKIP() << "the graph back end is unavailable";
  const Context context(Backend::graph);
  const PlainField image = PlainField::noise({1500, 2001}), volume = PlainField::noise({100, 130, 141});
  for (const Conductance conductance : {Conductance::exponential, Conductance::rational}) {
    const PeronaMalikOptions blocked{.iterations = 11, .kappa = LinearKappa{30, 5}, .conductance = conductance};
    PeronaMalikOptions stepwise = blocked;
    stepwise.history = History(context, 11);
    EXPECT_TRUE(image.after(context, PeronaMalik<float>(blocked)) ==
                image.after(context, PeronaMalik<float>(stepwise)));
    EXPECT_TRUE(image.after(context, PeronaMalik<double>(blocked)) ==
                image.after(context, PeronaMalik<double>(stepwise)));
    EXPECT_TRUE(volume.after(context, PeronaMalik<float, 3>(blocked)) ==
                volume.after(context, PeronaMalik<float, 3>(stepwise)));
  }
}

}  // namespace
}  // namespace graphloop::testing
