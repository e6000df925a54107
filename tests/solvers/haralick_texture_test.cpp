#include <random>

#include "support/backend_test.hpp"
#include "support/checks.hpp"
#include "texture_features.hpp"

namespace graphloop::testing {
namespace {

class HaralickTextureTest : public BackendTest {
 protected:
  using Bytes = std::vector<std::uint8_t>;

  template <class Pixel>
  std::vector<TextureFeatures> measure(const Shape<3>& shape, const std::vector<Pixel>& pixels,
                                       const HaralickTextureOptions& options = {}, const Bytes& mask = {}) {
    std::optional<Array<const std::uint8_t, 3>> kept;
    if (!mask.empty())
      kept.emplace(context(), Shape<3>(std::ssize(mask) / shape[1] / shape[2], shape[1], shape[2]), mask);
    const Array<TextureFeatures, 2> features(context(), {shape[0], options.offsets.size()});
    HaralickTexture<Pixel>(context(), options).solve({context(), shape, pixels}, kept, features);
    return features.to_host();
  }

  /// Straight from the definitions, over the whole symmetric matrix.
  static TextureFeatures by_definition(Index height, Index width, const std::uint16_t* pixels, const std::uint8_t* mask,
                                       PixelOffset offset) {
    std::map<std::pair<double, double>, double> counts;
    TextureFeatures sums;
    for (Index here = 0; here < height * width; ++here) {
      const Index y = here / width + offset.row, x = here % width + offset.column, there = y * width + x;
      if (y < 0 || y >= height || x < 0 || x >= width || !mask[here] || !mask[there]) continue;
      ++counts[{pixels[here], pixels[there]}];
      ++counts[{pixels[there], pixels[here]}];
      ++sums.pairs;
    }
    const double total = 2 * static_cast<double>(sums.pairs);
    for (const auto& [cell, count] : counts) sums.mean += count / total * cell.first;
    for (const auto& [cell, count] : counts) {
      const double p = count / total, i = cell.first - sums.mean, j = cell.second - sums.mean;
      sums.angular_second_moment += p * p;
      sums.contrast += p * (i - j) * (i - j);
      sums.homogeneity += p / (1 + (i - j) * (i - j));
      sums.variance += p * i * i;
      sums.correlation += p * i * j;
      sums.cluster_shade += p * std::pow(i + j, 3);
      sums.cluster_prominence += p * std::pow(i + j, 4);
      sums.max_probability = std::max(sums.max_probability, p);
      sums.entropy -= p * std::log(p);
    }
    sums.energy = std::sqrt(sums.angular_second_moment);
    sums.correlation /= sums.variance;
    return sums;
  }
};

TEST_P(HaralickTextureTest, GivesTheContrastsOfHaralicksExample) {
  const Bytes image{0, 0, 1, 1, 0, 0, 1, 1, 0, 2, 2, 2, 2, 2, 3, 3};
  for (const Index levels : {4, 256}) {
    const auto features =
        measure({1, 4, 4}, image, {.levels = levels, .offsets = {{0, 1}, {-1, 1}, {-1, 0}, {-1, -1}}});
    EXPECT_DOUBLE_EQ(features[0].contrast, 14.0 / 24);
    EXPECT_DOUBLE_EQ(features[1].contrast, 8.0 / 18);
    EXPECT_DOUBLE_EQ(features[2].contrast, 24.0 / 24);
    EXPECT_DOUBLE_EQ(features[3].contrast, 32.0 / 18);
  }
}

TEST_P(HaralickTextureTest, FollowsTheDefinitionsForAMaskedBatchWithFewLevelsOrMany) {
  constexpr Index images = 3, height = 23, width = 41, pixels = height * width;
  const std::vector<PixelOffset> offsets{{0, 1}, {3, -2}, {-20, 0}};
  std::mt19937 random;
  for (const Index levels : {5, 43, 44, 65536}) {
    std::vector<std::uint16_t> batch;
    Bytes mask;
    for (Index index = 0; index < images * pixels; ++index) {
      batch.push_back(
          static_cast<std::uint16_t>(random() % 3 == 0 ? levels - 1 : static_cast<Index>(random()) % levels));
      mask.push_back(random() % 8 == 0 ? 0 : 255);
    }
    const bool shared_mask = levels == 44;
    if (shared_mask) mask.resize(pixels);
    const auto features = measure({images, height, width}, batch, {.levels = levels, .offsets = offsets}, mask);
    for (std::size_t index = 0; index < features.size(); ++index) {
      const std::size_t first = index / offsets.size() * pixels;
      const NamedFeatures found = by_name(features[index]);
      for (const auto& [name, value] : by_name(by_definition(
               height, width, &batch[first], &mask[shared_mask ? 0 : first], offsets[index % offsets.size()]))) {
        EXPECT_NEAR(found.at(name), value, 1e-10 * std::abs(value)) << name << " with " << levels << " levels";
      }
    }
    const auto alone = measure({1, height, width}, std::vector(batch.begin(), batch.begin() + pixels),
                               {.levels = levels}, Bytes(mask.begin(), mask.begin() + pixels));
    EXPECT_TRUE(alone[0] == features[0]);
  }
}

TEST_P(HaralickTextureTest, QuantisesOverTheRangeAndClampsTheRest) {
  const std::vector<float> values{-1e30F, 100, 149.9F, 150, 200, 299, 300, 1e30F};
  EXPECT_TRUE(measure({1, 1, 8}, values, {.levels = 4, .range = IntensityRange{100, 300}}) ==
              measure({1, 1, 8}, Bytes{0, 0, 0, 1, 2, 3, 3, 3}, {.levels = 4}));
}

TEST_P(HaralickTextureTest, AConstantImageAndAnEmptyMaskGiveTheDocumentedValues) {
  Bytes mask(18, 1);
  std::fill(mask.begin() + 10, mask.end(), 0);
  const auto features = measure({2, 3, 3}, Bytes(18, 7), {}, mask);
  EXPECT_EQ(by_name(features[0]), by_name({.pairs = 6,
                                           .mean = 7,
                                           .angular_second_moment = 1,
                                           .energy = 1,
                                           .homogeneity = 1,
                                           .correlation = 1,
                                           .max_probability = 1}));
  EXPECT_EQ(by_name(features[1]), by_name({}));
}

TEST_P(HaralickTextureTest, AProgramReadsTheImagesAfreshInEachRun) {
  const Array<std::uint8_t, 3> images(context(), {1, 1, 2}, Bytes{0, 3});
  const Array<TextureFeatures, 2> features(context(), {1, 1});
  Program program(context(), [&](Sequence& steps) {
    HaralickTexture<std::uint8_t>(context(), {.levels = 8}).append_to(steps, images, features);
  });
  program.run();
  images.assign(Bytes{0, 8});
  EXPECT_EQ(program.run().stop_reason, StopReason::breakdown);
  EXPECT_EQ(features.to_host()[0].contrast, 9);
  images.assign(Bytes{5, 1});
  EXPECT_TRUE(program.run().success());
  EXPECT_EQ(features.to_host()[0].contrast, 16);
}

TEST_P(HaralickTextureTest, RefusesBadPixelsOptionsAndShapes) {
  const auto measuring = [&](const std::vector<double>& pixels, const HaralickTextureOptions& options,
                             const Bytes& mask = {}) {
    return [=, this] { measure({1, 2, 2}, pixels, options, mask); };
  };
  const std::vector<double> good{0, 1, 2, 3};
  EXPECT_THAT(measuring(good, {.levels = 3}), is_refused("pixel at (0, 1, 1) is 3"));
  EXPECT_THAT(measuring({0, 0.5, 0, 0}, {}), is_refused("whole number from 0 to 255"));
  EXPECT_THAT(measuring({0, 0, NAN, 0}, {.range = IntensityRange{}}), is_refused("is nan"));
  EXPECT_NO_THROW(measuring({0, 0, NAN, 0}, {}, {1, 1, 0, 1})());
  EXPECT_THAT(measuring(good, {.levels = 0}), is_refused("levels is 0"));
  EXPECT_THAT(measuring(good, {.levels = 65537}), is_refused("65536"));
  EXPECT_THAT(measuring(good, {.range = IntensityRange{4, 4}}), is_refused("range"));
  EXPECT_THAT(measuring(good, {.range = IntensityRange{0, INFINITY}}), is_refused("range"));
  EXPECT_THAT(measuring(good, {.offsets = {}}), is_refused("offsets is empty"));
  EXPECT_THAT(measuring(good, {.offsets = {{0, 0}}}), is_refused("with itself"));
  EXPECT_THAT(measuring(good, {.offsets = {{-2, 0}}}), is_refused("(-2, 0) has no pairs"));
  EXPECT_THAT(measuring(good, {}, Bytes(8, 1)), is_refused("the mask is 2 x 2 x 2"));
  EXPECT_THAT([&] { HaralickTexture<double>(context()).solve({context(), {1, 2, 2}, good}, {context(), {2, 1}}); },
              is_refused("images x offsets, 1 x 1"));
}

GRAPHLOOP_TEST_ON_ALL_BACKENDS(HaralickTextureTest);

}  // namespace
}  // namespace graphloop::testing
