// Stencils of several fields, and of two time levels, against plain loops.
#include <cstdint>
#include <cstdlib>
#include <utility>

#include "kernels/stencil/systems.hpp"
#include "kernels/stencil/trial.hpp"
#include "support/backend_test.hpp"
#include "support/checks.hpp"

namespace graphloop::testing {
namespace {

using Cells = std::vector<int>;

/// A field in the two halves of a DoubleBuffer, and its reference.
template <class Real>
struct TrialField {
  TrialField(const Context& context, const PlainGrid& grid, unsigned seed, Placement placement)
      : cells(random_cells(grid.extents, seed)),
        current(context, grid, cells, placement),
        next(context, grid, cells, placement) {}

  DoubleBuffer<Real, 3> buffer() const { return {current.array, next.array}; }
  void expect_agreement() const {
    current.expect_to_hold(cells);
    next.expect_nothing_written_outside();
  }

  Cells cells;
  Placed<Real, 3> current;
  Placed<Real, 3> next;
};

class StencilSystems : public BackendTest {
 protected:
  static constexpr StencilShape star = StencilShape::star;

  SystemRun run_with(const StencilOptions& options, const std::optional<ForcedPlan>& forced = {}) {
    return {Scalar<Index>(context()), Scalar<double>(context()), History(context(), 100), options, forced};
  }

  void expect_three_fields(const std::vector<Extents>& grids, const std::optional<ForcedPlan>& forced = {}) {
    for_each_trial(2, grids, [&](const Extents& extents, const StencilOptions& options, Placement placement) {
      const PlainGrid grid{extents, 2, options};
      // The fields differ in their pitch.
      TrialField<float> u(context(), grid, 1, placement), v(context(), grid, 2, {}), w(context(), grid, 3, placement);
      const Cells mask = random_cells(extents, 4), weight = random_cells(extents, 5);
      const Placed<std::uint8_t, 3> masks(context(), grid, mask, placement);
      const Placed<double, 3> weights(context(), grid, weight, placement);
      const SystemRun run = run_with(options, forced);
      run.count.set(7);
      Program(context(), [&](Sequence& steps) {
        scramble_three(steps, fields(u.buffer(), v.buffer(), w.buffer()), masks.array, weights.array, run);
      }).run();

      double change = 0;
      for (int step = 0; step < 7; ++step) {
        const Cells a = u.cells, b = v.cells, c = w.cells;
        change = 0;
        for (std::size_t cell = 0; cell < a.size(); ++cell) {
          if (grid.keeps(cell, 2)) continue;
          u.cells[cell] = (grid.weighted_sum(a, cell, StencilShape::box, 1) + c[cell] +
                           grid.weighted_sum(mask, cell, star, 1, true)) %
                          scramble_modulus;
          v.cells[cell] = (grid.weighted_sum(b, cell, star, 2) + a[cell] + weight[cell]) % scramble_modulus;
          w.cells[cell] = (b[cell] + 2 * c[cell]) % scramble_modulus;
          change +=
              std::abs(u.cells[cell] - a[cell]) + std::abs(v.cells[cell] - b[cell]) + std::abs(w.cells[cell] - c[cell]);
        }
      }
      for (const TrialField<float>* field : {&u, &v, &w}) field->expect_agreement();
      EXPECT_EQ(run.measure.to_host(), change);
    });
  }

  void expect_two_fields(const std::vector<Extents>& grids, const std::optional<ForcedPlan>& forced = {}) {
    for_each_trial(2, grids, [&](const Extents& extents, const StencilOptions& options, Placement placement) {
      const PlainGrid grid{extents, 2, options};
      TrialField<double> u(context(), grid, 1, placement), v(context(), grid, 2, placement);
      const SystemRun run = run_with(options, forced);
      run.count.set(9);
      Program(context(), [&](Sequence& steps) { scramble_two(steps, fields(u.buffer(), v.buffer()), run); }).run();

      std::vector<double> measures(9);
      for (double& measure : measures) {
        const Cells a = u.cells, b = v.cells;
        for (std::size_t cell = 0; cell < a.size(); ++cell) {
          if (grid.keeps(cell, 1)) continue;
          u.cells[cell] = (grid.weighted_sum(a, cell, star, 1) + b[cell]) % scramble_modulus;
          v.cells[cell] = (grid.weighted_sum(b, cell, star, 1) + 3 * a[cell]) % scramble_modulus;
          measure += u.cells[cell] - v.cells[cell];
        }
      }
      u.expect_agreement();
      v.expect_agreement();
      EXPECT_EQ(run.history.to_host(), measures);
    });
  }

  template <int Rank>
  void expect_levels(const std::vector<Extents>& grids, const std::vector<int>& counts,
                     const std::optional<ForcedPlan>& forced = {}) {
    constexpr int radius = Rank == 2 ? 2 : 4;
    for_each_trial(Rank, grids, [&](const Extents& extents, const StencilOptions& options, Placement placement) {
      const PlainGrid grid{extents, Rank, options};
      Cells now = random_cells(extents, 1), before = random_cells(extents, 2);
      const Cells speed = random_cells(extents, 3);
      const Placed<float, Rank + 1> newer(context(), grid, now, placement), older(context(), grid, before, placement),
          speeds(context(), grid, speed, placement);
      const SystemRun run = run_with(options, forced);
      Program program(context(), [&](Sequence& steps) {
        scramble_levels(steps, time_levels(newer.array, older.array), speeds.array, run);
      });
      for (const int count : counts) {
        run.count.set(count);
        EXPECT_EQ(program.run().iterations, count);
        std::vector<double> changes;
        for (int step = 0; step < count; ++step) {
          Cells next = now;
          double& change = changes.emplace_back();
          for (std::size_t cell = 0; cell < now.size(); ++cell) {
            if (grid.keeps(cell, radius)) continue;
            next[cell] =
                (grid.weighted_sum(now, cell, star, radius) + 7 * before[cell] + speed[cell] + step) % scramble_modulus;
            change += std::abs(next[cell] - now[cell]);
          }
          before = std::exchange(now, next);
        }
        newer.expect_to_hold(now);
        older.expect_to_hold(before);
        if (Rank == 2) {
          EXPECT_EQ(run.history.to_host(), changes);
        } else {
          EXPECT_EQ(run.measure.to_host(), changes.back());
        }
      }
    });
  }

  const std::vector<Extents> planes_{{1, 1, 37, 52}, {1, 1, 1, 1}, {2, 1, 3, 70}};
};
GRAPHLOOP_TEST_ON_ALL_BACKENDS(StencilSystems);

TEST_P(StencilSystems, FieldsWithTheirOwnStencilsAndSideFieldsOfOtherTypesEqualStepByStep) {
  expect_three_fields(planes_);
}

TEST_P(StencilSystems, FieldsCanReturnAMeasureOfTheirOwn) { expect_two_fields(planes_); }

TEST_P(StencilSystems, TimeLevelsHoldTheLastTwoAfterAnyCount) {
  expect_levels<2>(planes_, {1, 2, 13});
  expect_levels<3>({{1, 14, 21, 40}, {2, 3, 2, 9}}, {1, 2});
}

TEST_P(StencilSystems, RefuseFieldsThatDoNotBelongTogether) {
  const DoubleBuffer<double, 3> u(context(), {1, 4, 5}), other_shape(context(), {1, 5, 4});
  const auto with = [&](const DoubleBuffer<double, 3>& v) {
    return [&, v] { Program(context(), [&](Sequence& steps) { scramble_two(steps, fields(u, v), run_with({})); }); };
  };
  EXPECT_THAT(with(other_shape), is_refused("fields of different shapes"));
  EXPECT_THAT(with(u), is_refused("two fields in the same memory"));
  EXPECT_THAT(with({Array<double, 3>(context(), u.shape()), u.next()}), is_refused("two fields in the same memory"));
  EXPECT_THAT(with({u.next(), u.current()}), is_refused("two fields in the same memory"));

  const Array<float, 3> now(context(), {1, 4, 5}), before = Array<float, 3>::like(now), wide(context(), {1, 4, 6});
  const auto levels = [&](const Array<float, 3>& older, const Array<float, 3>& speed) {
    return [&, older, speed] {
      Program(context(),
              [&](Sequence& steps) { scramble_levels(steps, time_levels(now, older), speed, run_with({})); });
    };
  };
  EXPECT_THAT(levels(now, before), is_refused("two fields in the same memory"));
  EXPECT_THAT(levels(before, before), is_refused("its own grid as a side field"));
  EXPECT_THAT(levels(Array<float, 3>::wrap(context(), wide.data(), now.shape(), {6 * sizeof(float)}), before),
              is_refused("different pitches"));
}

class StencilSystemKernels : public StencilSystems {};
GRAPHLOOP_TEST_ON(StencilSystemKernels, Backend::graph);

TEST_P(StencilSystemKernels, EachEqualsStepByStepWhereverTheBoundariesFall) {
  using enum detail::PassKernel;
  const std::vector<Extents> grids{{1, 1, 4, 4}, {2, 1, 97, 131}, {1, 1, 150, 248}};
  for (const ForcedPlan plan : {ForcedPlan{small_tile, 3}, {large_tile, 4}, {plain, 1}}) {
    SCOPED_TRACE(plan.depth);
    expect_three_fields(grids, plan);
    expect_two_fields(grids, plan);
    expect_levels<2>(grids, {5, 4}, plan);
  }
}

}  // namespace
}  // namespace graphloop::testing
