// Stencils whose every step is measured, against a plain loop that tests after each.
#include <cmath>
#include <cstdint>
#include <numeric>
#include <random>

#include "kernels/stencil/relaxation.hpp"
#include "kernels/stencil/trial.hpp"
#include "support/backend_test.hpp"
#include "support/checks.hpp"

namespace graphloop::testing {
namespace {

/// A plate whose edge keeps its values.
struct PlainPlate {
  PlainPlate(std::size_t height, std::size_t width, float scale = 1)
      : rows(height), columns(width), cells(rows * columns) {
    std::minstd_rand random(7);
    for (float& cell : cells) cell = scale * std::generate_canonical<float, 24>(random);
  }

  void take_steps(Index count) {
    for (; count > 0; --count) {
      const std::vector<float> old = cells;
      double largest = 0, squares = 0;
      for (std::size_t y = 1; y + 1 < rows; ++y) {
        for (std::size_t cell = y * columns + 1; cell + 1 < (y + 1) * columns; ++cell) {
          // The volatile keeps the product out of an fma with the difference.
          const volatile float value =
              weight * (old[cell - columns] + old[cell + columns] + old[cell - 1] + old[cell + 1]);
          cells[cell] = value;
          const double change = std::abs(value - old[cell]);
          largest = std::max(largest, change);
          squares += change * change;
        }
      }
      changes.push_back(largest);
      norms.push_back(static_cast<float>(std::sqrt(squares)));
    }
  }

  std::size_t rows;
  std::size_t columns;
  std::vector<float> cells;
  float weight = 0.247F;
  std::vector<double> changes;
  std::vector<double> norms;
};

class Relaxing : public BackendTest {
 protected:
  static constexpr Boundary keep = Boundary::keep;

  Relaxation on_device(const PlainPlate& plate) {
    return {{context(), {plate.rows, plate.columns}, plate.cells}, Scalar<float>(context(), plate.weight)};
  }

  /// Takes the measure of each step from `first_stop` to `last_stop` as the tolerance in turn.
  void expect_exact_stops(const PlainPlate& start, bool by_norm, int first_stop, int last_stop, int max_depth = 0) {
    const Relaxation relaxation = on_device(start);
    const Scalar<float> tolerance(context()), measure(context());
    const History history(context(), 1000);
    const RelaxOptions options{
        .tolerance = tolerance, .max_iterations = 1000, .boundary = keep, .max_depth = max_depth, .history = history};
    Program program(context(), [&](Sequence& steps) {
      by_norm ? relaxation.by_norm(steps, options, measure) : relaxation.by_largest_change(steps, options, measure);
    });
    PlainPlate plate = start;
    plate.take_steps(first_stop - 1);
    for (int stop = first_stop; stop <= last_stop; ++stop) {
      SCOPED_TRACE(stop);
      plate.take_steps(1);
      const std::vector<double>& measures = by_norm ? plate.norms : plate.changes;
      relaxation.u.current().assign(start.cells);
      relaxation.u.next().fill(NAN);
      tolerance.set(static_cast<float>(measures.back()));
      EXPECT_TRUE(ended(program.run(), StopReason::converged, stop));
      EXPECT_TRUE(relaxation.u.to_host() == plate.cells);
      EXPECT_EQ(history.to_host(), measures);
      EXPECT_EQ(measure.to_host(), measures.back());
    }
  }
};
GRAPHLOOP_TEST_ON_ALL_BACKENDS(Relaxing);

TEST_P(Relaxing, StopsAtTheFirstStepThatMeetsTheToleranceWhereverItFallsInAPass) {
  for (const bool by_norm : {false, true}) {
    expect_exact_stops({70, 93}, by_norm, 1, 45);
    expect_exact_stops({70, 93}, by_norm, 75, 125);
    expect_exact_stops({9, 12}, by_norm, 1, 30, 3);
  }
}

TEST_P(Relaxing, NormIsRightAtAnyScale) {
  for (const float scale : {1e-30F, 1e30F}) expect_exact_stops({20, 31, scale}, true, 6, 7);
}

TEST_P(Relaxing, TakesAConstantToleranceAndTheLargestChangeByDefault) {
  PlainPlate plate(33, 40);
  const Relaxation relaxation = on_device(plate);
  const Report report =
      Program(context(), [&](Sequence& steps) {
        relaxation.by_default(steps, {.tolerance = 1e-4, .max_iterations = SIZE_MAX, .boundary = keep});
      }).run();
  while (plate.changes.empty() || plate.changes.back() > 1e-4) plate.take_steps(1);
  EXPECT_TRUE(ended(report, StopReason::converged, std::ssize(plate.changes)));
  EXPECT_EQ(relaxation.u.to_host(), plate.cells);
}

TEST_P(Relaxing, EndsAtItsCapWhichCanBeAScalar) {
  for (const bool cap_is_success : {false, true}) {
    PlainPlate plate(33, 40);
    const Relaxation relaxation = on_device(plate);
    const Scalar<Index> cap(context());
    Program program(context(), [&](Sequence& steps) {
      relaxation.by_default(steps, {.max_iterations = cap, .boundary = keep, .cap_is_success = cap_is_success});
    });
    for (const int count : {7, 0, 20, 1, 107}) {
      cap.set(count);
      EXPECT_TRUE(ended(program.run(), cap_is_success ? StopReason::completed : StopReason::iteration_limit, count));
      plate.take_steps(count);
      EXPECT_EQ(relaxation.u.to_host(), plate.cells);
    }
  }
}

TEST_P(Relaxing, LeavesTheGridAloneWithACapOfZeroAfterAStopInMidPass) {
  PlainPlate plate(33, 40);
  const Relaxation relaxation = on_device(plate);
  plate.take_steps(3);
  const Scalar<Index> cap(context(), 100);
  Program program(context(), [&](Sequence& steps) {
    relaxation.by_default(steps, {.tolerance = plate.changes.back(), .max_iterations = cap, .boundary = keep});
  });
  EXPECT_EQ(program.run().iterations, 3);
  cap.set(0);
  relaxation.u.next().fill(NAN);
  EXPECT_EQ(program.run().iterations, 0);
  EXPECT_EQ(relaxation.u.to_host(), plate.cells);
}

TEST_P(Relaxing, EndsAtTheFirstStepThatIsNotFiniteAndEndsTheLoopAroundIt) {
  PlainPlate plate(33, 40);
  plate.weight = 64;
  const Relaxation relaxation = on_device(plate);
  const Report report = Program(context(), [&](Sequence& steps) {
                          steps.repeat("outer", 5, [&](Sequence& body) {
                            relaxation.by_default(body, {.max_iterations = 100, .boundary = keep});
                          });
                        }).run();
  while (plate.changes.empty() || std::isfinite(plate.changes.back())) plate.take_steps(1);
  EXPECT_TRUE(ended(report, StopReason::non_finite, 1));
  EXPECT_EQ(report.loop("outer/relax").iterations, std::ssize(plate.changes));
  EXPECT_EQ(relaxation.u.to_host(), plate.cells);
}

TEST_P(Relaxing, OneNanEndsItAfterOneStep) {
  PlainPlate plate(150, 140);
  plate.cells[97 * 140 + 71] = NAN;
  const Relaxation relaxation = on_device(plate);
  const Scalar<float> measure(context());
  for (const auto relax : {&Relaxation::by_largest_change, &Relaxation::by_norm}) {
    relaxation.u.assign(plate.cells);
    const Report report =
        Program(context(), [&](Sequence& steps) {
          (relaxation.*relax)(steps, {.tolerance = 10, .max_iterations = 100, .boundary = keep}, measure);
        }).run();
    EXPECT_TRUE(ended(report, StopReason::non_finite, 1));
    EXPECT_EQ(std::ranges::count_if(relaxation.u.to_host(), [](float cell) { return std::isnan(cell); }), 4);
  }
}

TEST_P(Relaxing, InsideAnotherLoopEachEntryStopsExactly) {
  PlainPlate plate(33, 40);
  const Relaxation relaxation = on_device(plate);
  const Scalar<double> tolerance(context());
  const History counts(context(), 10), changes(context(), 1000);
  const std::vector<double> tolerances{0.2, 0.1, 0.01, 0.01, 0.001};
  Program(context(), [&](Sequence& steps) {
    steps.repeat("outer", tolerances.size(), [&](Sequence& body) {
      for (std::size_t entry = 0; entry < tolerances.size(); ++entry)
        body.when("choose", body.iteration() == static_cast<Index>(entry),
                  [&](Sequence& then) { then.fill(tolerance, tolerances[entry]); });
      const Loop loop = relaxation.by_default(
          body, {.tolerance = tolerance, .max_iterations = 1000, .boundary = keep, .history = changes});
      body.record(counts, loop.iterations());
    });
  }).run();
  std::vector<double> expected;
  for (const double wanted : tolerances) {
    int count = 0;
    for (; count == 0 || plate.changes.back() > wanted; ++count) plate.take_steps(1);
    expected.push_back(count);
  }
  EXPECT_EQ(counts.to_host(), expected);
  EXPECT_EQ(changes.to_host(), plate.changes);
  EXPECT_EQ(relaxation.u.to_host(), plate.cells);
}

TEST_P(Relaxing, CancelledLoopHoldsTheStepsThatItReports) {
  PlainPlate plate(12, 9);
  const Relaxation relaxation = on_device(plate);
  const Scalar<float> change(context());
  Program program(context(), [&](Sequence& steps) {
    relaxation.by_largest_change(steps, {.tolerance = -1, .max_iterations = SIZE_MAX, .boundary = keep}, change);
  });
  program.cancel();
  const Report report = program.run();
  ASSERT_EQ(report.stop_reason, StopReason::cancelled);
  ASSERT_GT(report.iterations, 0);
  plate.take_steps(report.iterations);
  EXPECT_EQ(relaxation.u.to_host(), plate.cells);
  EXPECT_EQ(change.to_host(), plate.changes.back());
}

TEST_P(Relaxing, RepeatRecordsTheLargestChangeOfEveryStep) {
  PlainPlate plate(33, 40);
  const Relaxation relaxation = on_device(plate);
  const History history(context(), 50);
  const Report report = Program(context(), [&](Sequence& steps) {
                          relaxation.with_history(steps, 53, {.boundary = keep}, history);
                        }).run();
  plate.take_steps(53);
  EXPECT_TRUE(ended(report, StopReason::completed, 53));
  EXPECT_EQ(history.recorded(), 53);
  EXPECT_EQ(history.to_host(), std::vector(plate.changes.begin(), plate.changes.begin() + 50));
  EXPECT_EQ(relaxation.u.to_host(), plate.cells);
}

TEST_P(Relaxing, GridWithNoFreeCellConvergesAtOnce) {
  for (const std::size_t rows : {0U, 2U}) {
    const PlainPlate plate(rows, 5);
    const Relaxation relaxation = on_device(plate);
    const Report report = Program(context(), [&](Sequence& steps) {
                            relaxation.by_default(steps, {.max_iterations = 9, .boundary = keep});
                          }).run();
    EXPECT_TRUE(ended(report, StopReason::converged, 1));
    EXPECT_EQ(relaxation.u.to_host(), plate.cells);
  }
}

TEST_P(Relaxing, RefusesWhatCouldNeverEndOrWouldDependOnTheDepth) {
  const Relaxation relaxation = on_device({4, 5});
  const auto build = [&](const RelaxOptions& options, const Scalar<float>& measure) {
    return [&, options, measure] {
      Program(context(), [&](Sequence& steps) { relaxation.by_norm(steps, options, measure); });
    };
  };
  const Scalar<float> norm(context());
  EXPECT_THAT(build({.tolerance = 1}, norm), is_refused("Set max_iterations"));
  EXPECT_THAT(build({.tolerance = NAN, .max_iterations = 5}, norm), is_refused("tolerance of NaN"));
  EXPECT_THAT(build({.max_iterations = -5}, norm), is_refused("cannot be negative"));
  EXPECT_THAT(build({.max_iterations = 5}, relaxation.weight), is_refused("its own measure"));
}

TEST_P(Relaxing, AJudgeOfYourOwnSeesEveryStepOfEveryFrame) {
  for_each_trial(2, {{2, 1, 37, 53}}, [&](const Extents& extents, const StencilOptions& options, Placement placement) {
    Trial<StarStencil<double, 2>, true>(context(), extents, options, placement).expect_stops({1, 23});
  });
  for_each_trial(3, {{2, 9, 7, 11}}, [&](const Extents& extents, const StencilOptions& options, Placement placement) {
    Trial<StarStencil<float, 3>, false>(context(), extents, options, placement).expect_stops({1, 6});
  });
}

class RelaxingKernels : public Relaxing {};
GRAPHLOOP_TEST_ON(RelaxingKernels, Backend::graph);

TEST_P(RelaxingKernels, EachMeasuresEveryOwnedCellOnceInEveryStep) {
  using enum detail::PassKernel;
  for (const ForcedPlan plan : {ForcedPlan{small_tile, 5}, {large_tile, 6}, {plain, 1}}) {
    for_each_trial(
        2, {{2, 1, 129, 157}, {600, 1, 7, 8}},
        [&](const Extents& extents, const StencilOptions& options, Placement placement) {
          Trial<StarStencil<double, 2>, true>(context(), extents, options, placement).expect_stops({8, 5}, plan);
        });
  }
  for (const ForcedPlan plan : {ForcedPlan{column, 4}, {column, 3}, {plain, 1}}) {
    for_each_trial(
        3, {{2, 13, 65, 66}, {1, 70, 3, 5}},
        [&](const Extents& extents, const StencilOptions& options, Placement placement) {
          Trial<StarStencil<float, 3>, false>(context(), extents, options, placement).expect_stops({5, 2}, plan);
        });
  }
}

TEST_P(RelaxingKernels, LargeGridStopsExactly) {
  for (const bool by_norm : {false, true}) expect_exact_stops({2051, 2304}, by_norm, 9, 18);
}

}  // namespace
}  // namespace graphloop::testing
