#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "checks.hpp"
#include "pictures.hpp"
#include "support/backend_test.hpp"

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

Pixels plain_diffusion(const Picture& picture, const PeronaMalikOptions& options) {
  Pixels u = picture.pixels;
  const auto at = [&](Index y, Index x) {
    const Index row = std::clamp<Index>(y, 0, picture.height - 1);
    const Index column = std::clamp<Index>(x, 0, picture.width - 1);
    if (options.boundary == Boundary::zero && (row != y || column != x)) return 0.0;
    return u[static_cast<std::size_t>(row * picture.width + column)];
  };
  for (Index step = 0; step < options.iterations; ++step) {
    Pixels next;
    for (Index y = 0; y < picture.height; ++y) {
      for (Index x = 0; x < picture.width; ++x) {
        double sum = 0;
        for (const double neighbour : {at(y - 1, x), at(y + 1, x), at(y, x - 1), at(y, x + 1)}) {
          const double d = neighbour - at(y, x);
          const double square = std::pow(d / options.kappa, 2);
          sum += d * (options.conductance == Conductance::exponential ? std::exp(-square) : 1 / (1 + square));
        }
        next.push_back(at(y, x) + options.lambda.value_or(0.2) * sum);
      }
    }
    u = next;
  }
  return u;
}

TEST_P(PeronaMalikTest, EqualsAPlainTwoArrayLoop) {
  for (const Picture& picture : {noise(37, 53), noise(1, 1), noise(1, 500), noise(500, 1), noise(0, 3)}) {
    for (const Index steps : {0, 1, 2, 7}) {
      for (const Conductance conductance : {Conductance::exponential, Conductance::rational}) {
        for (const Boundary boundary : {Boundary::reflect, Boundary::zero}) {
          SCOPED_TRACE(::testing::Message() << picture.height << " x " << picture.width << ", steps: " << steps);
          const PeronaMalikOptions options{steps, 17, 0.15, conductance, boundary};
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
  EXPECT_EQ(diffuse<float>(context(), picture, {.kappa = 13 * 1024}), expected);
}

TEST_P(PeronaMalikTest, LeavesAConstantImageUnchanged) {
  const Picture picture{4, 5, Pixels(20, 3.5)};
  EXPECT_EQ(diffuse(context(), picture, {}), picture.pixels);
}

TEST_P(PeronaMalikTest, ConservesTheSumAndNarrowsTheRangeAtTheStabilityLimit) {
  const Picture picture = noise(31, 17);
  const Pixels result = diffuse(context(), picture, {.iterations = 301, .kappa = 1000, .lambda = 0.25});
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
                          {{.kappa = 1e-60}, "kappa is 1e-60"}}) {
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

}  // namespace
}  // namespace graphloop::testing
