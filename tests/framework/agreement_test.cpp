// Tuning never changes the answer: a Jacobi solve, whose sums depend on their order.
#include <cmath>

#include "framework/fixture.hpp"
#include "framework/steps/range_steps.hpp"

namespace graphloop::testing {
namespace {

struct Solution {
  std::vector<float> field;
  Doubles changes;

  bool operator==(const Solution&) const = default;
};

constexpr std::size_t plate_rows = 131;
constexpr std::size_t plate_columns = 301;
constexpr double plate_tolerance = 30;

std::vector<float> rough_plate() {
  std::vector<float> plate(plate_rows * plate_columns);
  for (std::size_t i = 0; i < plate.size(); ++i) plate[i] = static_cast<float>(i * i % 1013) / 997;
  std::fill_n(plate.begin(), plate_columns, 100.0F);
  return plate;
}

Solution solve_plate(const Context& context, int unroll, const ProgramOptions& options = {}) {
  const DoubleBuffer<float, 2> u(context, {plate_rows, plate_columns});
  u.assign(rough_plate());
  const Scalar<float> change(context);
  const History changes(context, 200);
  Program(context, options, [&](Sequence& steps) {
    steps.loop_until("jacobi", change < plate_tolerance, {.max_iterations = 200, .unroll = unroll},
                     [&](Sequence& body) {
                       sweep(body, u, change);
                       body.record(changes, change);
                       body.swap(u);
                     });
  }).run();
  return {u.to_host(), changes.to_host()};
}

Solution solve_plate_plainly() {
  Solution solution{rough_plate(), {}};
  std::vector<float>& from = solution.field;
  std::vector<float> to = from;
  do {
    double squares = 0;
    for (std::size_t y = 1; y + 1 < plate_rows; ++y) {
      for (std::size_t i = y * plate_columns + 1; i + 1 < (y + 1) * plate_columns; ++i) {
        to[i] = 0.25F * (from[i - plate_columns] + from[i + plate_columns] + from[i - 1] + from[i + 1]);
        squares += std::pow(to[i] - from[i], 2);
      }
    }
    from.swap(to);
    solution.changes.push_back(std::sqrt(squares));
  } while (solution.changes.back() >= plate_tolerance);
  return solution;
}

class Agreement : public FrameworkTest {};
GRAPHLOOP_TEST_ON_ALL_BACKENDS(Agreement);

TEST_P(Agreement, SolveEqualsAPlainLoop) {
  const Solution expected = solve_plate_plainly();
  const Solution solution = solve_plate(context(), 0);
  EXPECT_TRUE(solution.field == expected.field);
  ASSERT_EQ(solution.changes.size(), expected.changes.size());
  for (std::size_t i = 0; i < expected.changes.size(); ++i)
    EXPECT_NEAR(solution.changes[i] / expected.changes[i], 1, 1e-6);
}

TEST_P(Agreement, BitsEqualThoseOfAStepByStepRunWhateverTheUnroll) {
  const Solution expected = solve_plate(Context({.backend = GetParam(), .checked = true}), 1);
  for (const int unroll : {0, 1, 2, 3, 8, 64}) EXPECT_TRUE(solve_plate(context(), unroll) == expected) << unroll;
  EXPECT_TRUE(solve_plate(context(), 0, {.time_steps = true}) == expected);
}

TEST_P(Agreement, DoubleSumHasTheSameBitsWhicheverKernelFinishesIt) {
  Doubles values = counting<double>(400'003);
  for (double& value : values) value = std::sin(value) * 1e6;
  const auto sums = [&](const Context& on) {
    const Array<double> data(on, values.size(), values);
    const Statistics<double> of(on);
    const History history(on, 7);
    Program(on, [&](Sequence& steps) {
      steps.repeat("loop", Scalar<int>(on, 7), {.unroll = 3}, [&](Sequence& body) {
        summarise(body, data, of);
        body.record(history, of.sum);
      });
    }).run();
    return history.to_host();
  };
  EXPECT_EQ(sums(context()), Doubles(7, sums(Context({.backend = GetParam(), .checked = true})).at(0)));
}

}  // namespace
}  // namespace graphloop::testing
