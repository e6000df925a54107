// The values that reductions and `kernel` steps produce.
#include <algorithm>
#include <cmath>
#include <cstdint>

#include "framework/fixture.hpp"
#include "framework/steps/range_steps.hpp"
#include "framework/steps/small_steps.hpp"

namespace graphloop::testing {
namespace {

/// Whole numbers from `lowest` to `lowest` + 1008 in no order, whose sums are exact in double.
template <class T>
std::vector<T> scattered(Index count, Index lowest) {
  std::vector<T> values;
  values.reserve(static_cast<std::size_t>(count));
  for (Index i = 0; i < count; ++i) values.push_back(static_cast<T>(lowest + (i * 7919 + 500) % 1009));
  return values;
}

class Reductions : public FrameworkTest {
 protected:
  template <class T>
  Statistics<T> statistics_of(const Array<T>& values) {
    Statistics<T> results(context());
    run([&](Sequence& steps) { summarise(steps, values, results); });
    return results;
  }

  template <class T>
  void expect_plain_results(const std::vector<T>& values) {
    SCOPED_TRACE(::testing::Message() << values.size() << " values from " << values[0]);
    long double sum = 0;
    long double squares = 0;
    for (const long double value : values) {
      sum += value;
      squares += value * value;
    }
    const Statistics<T> results = statistics_of(array(values));
    EXPECT_EQ(results.sum.to_host(), static_cast<T>(sum));
    EXPECT_EQ(results.max.to_host(), std::ranges::max(values));
    EXPECT_EQ(results.min.to_host(), std::ranges::min(values));
    if constexpr (std::is_floating_point_v<T>) {
      EXPECT_NEAR(results.norm.to_host() / static_cast<double>(std::sqrt(squares)), 1,
                  2 * std::numeric_limits<T>::epsilon());
    }
  }

  template <class T>
  void expect_empty_results() {
    const Statistics<T> results = statistics_of(Array<T>(context(), 0));
    EXPECT_EQ(results.sum.to_host(), T{0});
    EXPECT_EQ(results.max.to_host(), std::numeric_limits<T>::lowest());
    EXPECT_EQ(results.min.to_host(), std::numeric_limits<T>::max());
    if constexpr (std::is_floating_point_v<T>) {
      EXPECT_EQ(results.norm.to_host(), 0);
    }
  }

  template <class T>
  void expect_special_values_survive() {
    using Limits = std::numeric_limits<T>;
    for (const std::size_t place : {0U, 777U, 3000U}) {
      std::vector<T> values = scattered<T>(3001, -500);
      values[place] = place == 0 ? -Limits::quiet_NaN() : Limits::quiet_NaN();
      values[5] = Limits::infinity();
      const Statistics<T> of = statistics_of(array(values));
      for (const Scalar<T>& result : {of.sum, of.norm, of.max, of.min}) EXPECT_TRUE(std::isnan(result.to_host()));
    }
    const Statistics<T> low = statistics_of(array(std::vector<T>(40, -Limits::infinity())));
    for (const Scalar<T>& result : {low.sum, low.max, low.min}) EXPECT_EQ(result.to_host(), -Limits::infinity());
    EXPECT_EQ(low.norm.to_host(), Limits::infinity());
  }
};
GRAPHLOOP_TEST_ON_ALL_BACKENDS(Reductions);

TEST_P(Reductions, SeveralInOnePassEqualAPlainLoopForEveryType) {
  for (const Index count : {1, 33, 1025, 300'007}) {
    for (const Index lowest : {-2000, -400}) {
      expect_plain_results(scattered<int>(count, lowest));
      expect_plain_results(scattered<float>(count, lowest));
      expect_plain_results(scattered<double>(count, lowest));
    }
    expect_plain_results(scattered<Index>(count, -(Index{1} << 40)));
    expect_plain_results(scattered<std::uint32_t>(count, 9000));
  }
}

TEST_P(Reductions, IntegersAreExactAtTheEndsOfTheirRanges) {
  expect_plain_results(Ints{INT32_MAX, INT32_MAX, INT32_MIN, INT32_MIN, 7});
  expect_plain_results(std::vector<std::uint32_t>{UINT32_MAX - 1, 1, 0});
  expect_plain_results(std::vector<Index>{INT64_MIN, INT64_MAX});
}

TEST_P(Reductions, FloatsAddUpInDouble) {
  expect_plain_results(std::vector<float>{1e8F, 1, -1e8F});
  expect_plain_results(std::vector<float>{0x3p100F, 0x4p100F});
  expect_plain_results(std::vector<float>{0x3p-100F, 0x4p-100F});
}

TEST_P(Reductions, MaxOfBoolsIsAnyAndMinIsAll) {
  for (const int trues : {0, 1, 599, 600}) {
    std::array<bool, 600> flags{};
    std::fill_n(flags.rbegin(), trues, true);
    const Statistics<bool> results = statistics_of(Array<bool>(context(), flags.size(), flags));
    EXPECT_EQ(results.max.to_host(), trues > 0);
    EXPECT_EQ(results.min.to_host(), trues == 600);
  }
}

TEST_P(Reductions, OfNothingGiveTheDocumentedValues) {
  expect_empty_results<int>();
  expect_empty_results<std::uint32_t>();
  expect_empty_results<Index>();
  expect_empty_results<float>();
  expect_empty_results<double>();
  const Statistics<bool> flags = statistics_of(Array<bool>(context(), 0));
  EXPECT_FALSE(flags.max.to_host());
  EXPECT_TRUE(flags.min.to_host());
}

TEST_P(Reductions, KeepNanAndInfinity) {
  expect_special_values_survive<float>();
  expect_special_values_survive<double>();
}

TEST_P(Reductions, MeanReachesEveryBlockOfTheNextStep) {
  Doubles expected = scattered<double>(1 << 20, 0);
  const auto values = array(expected);
  const auto mean = scalar(0.0);
  run([&](Sequence& steps) { subtract_mean(steps, values, mean); });
  const double plain_mean = std::accumulate(expected.begin(), expected.end(), 0.0) / (1 << 20);
  for (double& value : expected) value -= plain_mean;
  EXPECT_EQ(mean.to_host(), plain_mean);
  EXPECT_TRUE(values.to_host() == expected);
}

TEST_P(Reductions, ComputeStepThatFollowsSeesAndMayChangeTheResults) {
  const auto values = array(scattered<double>(5000, -1000));
  const Statistics<double> of(context());
  const auto sign = scalar(0);
  run([&](Sequence& steps) {
    summarise(steps, values, of);
    compare(steps, of.max, of.min, sign);
    summarise(steps, values, of);
    scale(steps, of.max, 3);
  });
  EXPECT_EQ(sign.to_host(), 1);
  EXPECT_EQ(of.max.to_host(), 3 * 8);
  EXPECT_EQ(of.min.to_host(), -1000);
}

TEST_P(Reductions, StepsAfterTheReductionRunInTheLastIteration) {
  for (const int unroll : {0, 1, 2, 8}) {
    const auto values = array(Doubles{1, 2});
    const auto product = scalar(0.0);
    const auto weight = array(Doubles{1, 1});
    const auto counter = scalar(0);
    const auto limit = scalar(48.0);
    const Report report = run([&](Sequence& steps) {
      steps.loop_until("loop", product >= limit, {.max_iterations = 99, .unroll = unroll}, [&](Sequence& body) {
        dot(body, values, weight, product, 1);
        scale(body, limit, 0.25);
        increment(body, counter);
      });
    });
    EXPECT_TRUE(ended(report, StopReason::converged, 2));
    EXPECT_EQ(counter.to_host(), 2);
  }
}

TEST_P(Reductions, PerRowSumsEqualAPlainLoopForLongAndShortRows) {
  for (const auto& [rows, columns] : {std::pair(1, 1), {3, 100'003}, {20'011, 3}, {37, 129}, {300, 1153}, {4, 0}}) {
    const Doubles values = scattered<double>(Index{rows} * columns, -300);
    const Array<double, 2> table(context(), {rows, columns}, values);
    const auto sums = array(Doubles(static_cast<std::size_t>(rows), -1.0));
    run([&](Sequence& steps) { sum_rows(steps, LimitedRange(all(table)), table, sums); });
    Doubles expected(static_cast<std::size_t>(rows));
    for (std::size_t i = 0; i < values.size(); ++i) expected[i / static_cast<std::size_t>(columns)] += values[i];
    EXPECT_EQ(sums.to_host(), expected) << rows << " x " << columns;
  }
}

TEST_P(Reductions, PerRowResultsOutsideTheLimitsAreLeftAlone) {
  for (const int columns : {10, 5000}) {
    const Array<double, 2> table(context(), {5, columns});
    table.fill(2);
    const auto sums = array(Doubles(5, -1.0));
    const auto two = scalar(2);
    run([&](Sequence& steps) {
      sum_rows(steps, all(table).limit(0, two, two + 2).limit(1, two, columns), table, sums);
    });
    const double sum = 2.0 * (columns - 2);
    EXPECT_EQ(sums.to_host(), (Doubles{-1, -1, sum, sum, -1}));
  }
}

TEST_P(Reductions, PerPlaneMaximaCoverTheInteriorOnly) {
  for (const int side : {3, 140}) {
    const Array<int, 3> block(context(), {4, side, side}, counting(Index{4} * side * side));
    const auto maxima = array(Ints(4, -1));
    run([&](Sequence& steps) { max_of_planes(steps, interior(block), block, maxima); });
    const int corner = (side - 2) * side + side - 2;
    EXPECT_EQ(maxima.to_host(), (Ints{-1, side * side + corner, 2 * side * side + corner, -1}));
  }
}

TEST_P(Reductions, BadResultsAreRefused) {
  const Array<double, 2> table(context(), {5, 2});
  EXPECT_TRUE(refuses([&](Sequence& steps) { sum_rows(steps, LimitedRange(all(table)), table, array(Doubles(4))); },
                      {"\"sum_rows\"", "an element for each row"}));
  Statistics<int> shared(context());
  shared.max = shared.min;
  EXPECT_TRUE(refuses([&](Sequence& steps) { summarise(steps, array(Ints{1}), shared); },
                      {"\"summarise\"", "a Scalar of its own"}));
  EXPECT_TRUE(refuses(sum_too_many, {"\"sum_too_many\"", "more than 16 results", "Split it"}));
}

TEST_P(Reductions, KernelStepReducesOverAnyGridThoughThreadsReturnEarly) {
  const Doubles x = scattered<double>(1001, -300);
  const Doubles y = counting<double>(1001);
  const auto result = scalar(-1.0);
  for (const dim3 grid : {dim3(1), dim3(3, 2, 2), dim3(5000)}) {
    for (const std::size_t shared_bytes : {1024U, 60U * 1024}) {
      result.set(-1);
      run([&](Sequence& steps) { dot(steps, array(x), array(y), result, grid, shared_bytes); });
      EXPECT_EQ(result.to_host(), std::inner_product(x.begin(), x.end(), y.begin(), 0.0)) << grid.x;
    }
  }
  run([&](Sequence& steps) { dot(steps, array(x), array(y), result, 0); });
  EXPECT_EQ(result.to_host(), 0);
}

}  // namespace
}  // namespace graphloop::testing
