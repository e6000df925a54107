// Values that do not fit the type they are given to: each gives the right answer or an error.
#include <cstdint>

#include "framework/fixture.hpp"
#include "framework/steps/range_steps.hpp"
#include "framework/steps/small_steps.hpp"

namespace graphloop::testing {
namespace {

class Narrowing : public FrameworkTest {
 protected:
  bool holds(const Condition& condition) {
    const auto taken = scalar(false);
    run([&](Sequence& steps) { steps.when("when", condition, [&](Sequence& then) { then.fill(taken, true); }); });
    return taken.to_host();
  }

  template <class T>
  int reduced(IntoInt how, const std::vector<T>& values) {
    const auto result = scalar(0);
    run([&](Sequence& steps) { reduce_to_int(steps, how, array(values), result); });
    return result.to_host();
  }

  template <class T>
  ::testing::AssertionResult is_lost(IntoInt how, const std::vector<T>& values) {
    return throws<StepError>([&] { reduced(how, values); }, {"\"reduce_to_int\"", "cannot hold", "wider type"});
  }
};
GRAPHLOOP_TEST_ON_ALL_BACKENDS(Narrowing);

TEST_P(Narrowing, AnUnsignedConstantBeyondIndexIsLargerThanEveryInteger) {
  constexpr std::uint64_t just_beyond = std::uint64_t{1} << 63;
  EXPECT_TRUE(holds(scalar(Index{5}) < SIZE_MAX));
  EXPECT_TRUE(holds(SIZE_MAX > scalar(-1) && scalar(-1) != SIZE_MAX));
  EXPECT_TRUE(holds(scalar(Index{INT64_MAX}) < just_beyond));
  EXPECT_FALSE(holds(scalar(Index{INT64_MIN}) == just_beyond));
  EXPECT_TRUE(holds(scalar(0x1p63) == just_beyond));
  EXPECT_TRUE(holds(scalar(1e18) < SIZE_MAX && scalar(1e20) > SIZE_MAX));
}

TEST_P(Narrowing, AnUnsigned64BitScalarComparesExactly) {
  const auto huge = scalar(UINT64_MAX - 1);
  EXPECT_TRUE(holds(huge > 0 && huge > -2 && huge != -2 && huge > scalar(Index{INT64_MAX})));
  EXPECT_TRUE(holds(huge < UINT64_MAX && huge == UINT64_MAX - 1 && huge > scalar(1ULL << 63)));
  EXPECT_TRUE(holds(huge > 1e19 && huge < 2e19));
  EXPECT_FALSE(holds(huge < 5));
  EXPECT_FALSE(holds(huge == -2));
  EXPECT_TRUE(holds(scalar(0ULL) == 0 && scalar(0ULL) > -1));
}

TEST_P(Narrowing, AnUnsigned64BitScalarIsACapABoundAndARecord) {
  const auto huge = scalar(UINT64_MAX);
  const auto counter = scalar(0);
  const History history(context(), 1);
  const Report report = run([&](Sequence& steps) {
    steps.record(history, huge);
    steps.loop_until("loop", counter > 5, {.max_iterations = huge}, [&](Sequence& body) { increment(body, counter); });
    steps.repeat("three", scalar(std::uint64_t{3}), [&](Sequence& body) { increment(body, counter); });
  });
  EXPECT_TRUE(ended(report.loop("loop"), StopReason::converged, 6));
  EXPECT_EQ(counter.to_host(), 9);
  EXPECT_EQ(history.to_host(), Doubles{0x1p64});
  const auto sum_to_huge = [&](Sequence& steps) {
    sum_visits(steps, range(4).limit(0, 0, huge + 1), range(4), array(Ints(5)), scalar(Index{0}));
  };
  EXPECT_TRUE(throws<StepError>([&] { run(sum_to_huge); }, {"outside the data"}));
}

TEST_P(Narrowing, Unsigned64BitReductionsUseTheWholeRange) {
  std::vector<std::uint64_t> values(3000, 7);
  values[1234] = (std::uint64_t{1} << 63) + 5;
  values[2345] = 3;
  const Statistics<std::uint64_t> results(context());
  run([&](Sequence& steps) { summarise(steps, array(values), results); });
  EXPECT_EQ(results.sum.to_host(), (std::uint64_t{1} << 63) + 5 + 3 + std::uint64_t{2998} * 7);
  EXPECT_EQ(results.max.to_host(), (std::uint64_t{1} << 63) + 5);
  EXPECT_EQ(results.min.to_host(), 3U);
}

TEST_P(Narrowing, AStepTakesAScalarAsANarrowerTypeOnlyIfItFits) {
  const auto product = scalar(0.0);
  const auto product_of = [&](Index whole, double real) {
    run([&](Sequence& steps) { narrow_product(steps, scalar(whole), scalar(real), product); });
    return product.to_host();
  };
  EXPECT_EQ(product_of(INT32_MIN, 0.1), -0x1p31 * 0.1f);
  EXPECT_EQ(product_of(1, infinity), infinity);
  EXPECT_TRUE(throws<StepError>([&] { product_of(Index{1} << 31, 1); }, {"\"narrow_product\"", "did not fit"}));
  EXPECT_TRUE(throws<StepError>([&] { product_of(1, -1e39); }, {"\"narrow_product\"", "did not fit"}));
  const auto on_the_host = [&](Sequence& steps) { steps.host("look", [](unsigned char /*byte*/) {}, scalar(256)); };
  EXPECT_TRUE(throws<StepError>([&] { run(on_the_host); }, {"\"look\"", "did not fit"}));
}

TEST_P(Narrowing, ACapBeyondIndexIsNoLimit) {
  for (const int batch : {1, 4}) {
    const auto counter = scalar(0);
    const Report report = run([&](Sequence& steps) {
      steps.loop_until("loop", counter > 5, {.max_iterations = SIZE_MAX, .batch = batch},
                       [&](Sequence& body) { increment(body, counter); });
    });
    EXPECT_TRUE(ended(report, StopReason::converged, Index{6} * batch));
  }
}

TEST_P(Narrowing, ABoundBeyondIndexIsOutOfRangeAndNotEmpty) {
  const auto sum_to_the_end = [&](Sequence& steps) {
    sum_visits(steps, range(4).limit(0, 0, SIZE_MAX), range(4), array(Ints(5)), scalar(Index{0}));
  };
  EXPECT_TRUE(throws<StepError>([&] { run(sum_to_the_end); }, {"outside the data"}));
}

TEST_P(Narrowing, AnExtremeRefusesValuesThatItsResultCannotHold) {
  using Wide = std::vector<Index>;
  EXPECT_TRUE(is_lost(IntoInt::max, Wide{5, 3'000'000'000}));
  EXPECT_TRUE(is_lost(IntoInt::min, Wide{5, Index{INT32_MIN} - 1}));
  EXPECT_TRUE(is_lost(IntoInt::max, Doubles{5, 0x1p31}));
  EXPECT_TRUE(is_lost(IntoInt::min, Doubles{5, not_a_number}));
  EXPECT_TRUE(is_lost(IntoInt::min, Wide{3'000'000'000, 4'000'000'000}));
  EXPECT_TRUE(is_lost(IntoInt::max, Doubles{0.5, 0.9}));
  EXPECT_TRUE(is_lost(IntoInt::max, Doubles{5, infinity}));
  EXPECT_EQ(reduced(IntoInt::max, Wide{5, INT32_MAX}), INT32_MAX);
  EXPECT_EQ(reduced(IntoInt::min, Doubles{infinity, -0x1p31}), INT32_MIN);
}

TEST_P(Narrowing, AnIntegerSumTakesWholeRealsAndRefusesFractions) {
  EXPECT_EQ(reduced(IntoInt::sum, Doubles(1000, -3.0)), -3000);
  for (const double value : {0.5, not_a_number, infinity, 1e30})
    EXPECT_TRUE(is_lost(IntoInt::sum, Doubles(1000, value)));
}

TEST_P(Narrowing, APerRowSumRefusesFractionsToo) {
  const Array<int> sums(context(), 2);
  const auto sum_of = [&](const Doubles& cells) {
    run([&](Sequence& steps) { sum_rows_to_int(steps, array(cells).reshape({2, 2}), sums); });
  };
  sum_of({1, 2, 3, 4});
  EXPECT_EQ(sums.to_host(), (Ints{3, 7}));
  EXPECT_TRUE(throws<StepError>([&] { sum_of({1, 2, 3, 4.5}); }, {"cannot hold"}));
}

}  // namespace
}  // namespace graphloop::testing
