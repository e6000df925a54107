// repeat_stencil against a plain loop over two arrays.
#include <cmath>
#include <string>
#include <utility>

#include <graphloop/kernels/subdomain.hpp>
#include <graphloop/program.hpp>

#include "kernels/stencil/trial.hpp"
#include "support/backend_test.hpp"
#include "support/checks.hpp"

namespace graphloop::testing {
namespace {

using detail::PassKernel;
using enum Boundary;

class Stencils : public BackendTest {
 protected:
  /// Each of `counts` goes on from the one before.
  template <class Stencil, bool WithInputs>
  void expect_plain_result(const std::vector<Extents>& grids, const std::vector<int>& counts,
                           const std::optional<ForcedPlan>& forced = {}) {
    for_each_trial(Stencil::rank, grids,
                   [&](const Extents& extents, const StencilOptions& options, Placement placement) {
                     Trial<Stencil, WithInputs> trial(context(), extents, options, placement);
                     for (const int count : counts) trial.expect_steps(count, forced);
                   });
  }

  const std::vector<Extents> planes_{{1, 1, 37, 53}, {1, 1, 1, 1}, {1, 1, 1, 500},
                                     {3, 1, 170, 2}, {2, 1, 2, 3}, {1, 1, 0, 3}};
  const std::vector<Extents> volumes_{{1, 9, 7, 11}, {1, 1, 1, 1}, {2, 2, 1, 140}, {1, 23, 22, 3}, {0, 2, 2, 2}};
};
GRAPHLOOP_TEST_ON_ALL_BACKENDS(Stencils);

TEST_P(Stencils, FivePointEqualsStepByStep) {
  expect_plain_result<StarStencil<float, 2>, false>(planes_, {0, 1, 2, 7, 23});
  expect_plain_result<StarStencil<double, 2>, true>(planes_, {0, 1, 2, 7, 23});
  expect_plain_result<StarStencil<float, 2>, false>({{1, 1, 90, 280}}, {9});
}

TEST_P(Stencils, SevenPointEqualsStepByStep) {
  expect_plain_result<StarStencil<float, 3>, false>(volumes_, {0, 1, 2, 7});
  expect_plain_result<StarStencil<double, 3>, true>(volumes_, {1, 2, 7});
}

TEST_P(Stencils, BoxesAndWiderStarsEqualStepByStep) {
  expect_plain_result<BoxStencil<double, 2>, false>(planes_, {1, 11});
  expect_plain_result<BoxStencil<float, 2, 2>, true>(planes_, {1, 6});
  expect_plain_result<StarStencil<float, 3, 2>, true>(volumes_, {3});
  expect_plain_result<BoxStencil<float, 3, 2>, false>(volumes_, {3});
  expect_plain_result<StarStencil<double, 2, 3>, true>(planes_, {3});
  expect_plain_result<StarStencil<float, 3, 4>, false>(volumes_, {3});
  expect_plain_result<StarStencil<float, 3, 4>, false>({{2, 15, 27, 44}, {1, 2, 3, 4}}, {2});
}

TEST_P(Stencils, TakeTheirCountAndInputsFromScalarsInEveryRun) {
  Trial<StarStencil<double, 2>, true> trial(context(), {2, 1, 20, 31}, bounded_by(reflect));
  const Scalar<Index> count(context());
  Program program(context(), [&](Sequence& steps) { trial.scramble.append_to(steps, count, trial.reference.options); });
  for (const int steps : {0, 5, 1, 47, 0, 40, -3}) {
    count.set(steps);
    trial.scramble.offset.set(trial.reference.offset = 9 + steps);
    EXPECT_EQ(program.run().iterations, std::max(steps, 0));
    trial.reference.take_steps(steps);
    trial.expect_agreement();
  }
}

TEST_P(Stencils, RunInsideAnotherLoopAtAnyDepth) {
  for (const int max_depth : {0, 1, 3}) {
    Trial<StarStencil<double, 2>, true> trial(context(), {1, 1, 19, 24},
                                              {.boundary = periodic, .max_depth = max_depth});
    Program program(context(), [&](Sequence& steps) {
      steps.repeat("outer", 3, [&](Sequence& body) { trial.scramble.append_to(body, 7, trial.reference.options); });
    });
    EXPECT_EQ(program.run().loop("outer/scramble").total_iterations, 21);
    for (int outer = 0; outer < 3; ++outer) trial.reference.take_steps(7);
    trial.expect_agreement();
  }
}

TEST_P(Stencils, CancelledSweepHoldsTheStepsThatItReportsAndNoMeasure) {
  Trial<StarStencil<float, 2>, false> trial(context(), {1, 1, 5, 6}, bounded_by(reflect));
  Program program(context(),
                  [&](Sequence& steps) { trial.scramble.append_to(steps, Index{1} << 40, trial.reference.options); });
  program.cancel();
  const Report report = program.run();
  ASSERT_EQ(report.stop_reason, StopReason::cancelled);
  EXPECT_GT(report.iterations, 0);
  EXPECT_TRUE(std::isnan(trial.scramble.measure.to_host()));
  trial.reference.take_steps(static_cast<int>(report.iterations));
  trial.scramble.measure.set(trial.reference.measure);
  trial.expect_agreement();
}

TEST_P(Stencils, GiveNanForAnOffsetOutsideTheirShape) {
  const DoubleBuffer<float, 2> u(context(), {3, 3});
  u.fill(1);
  Program(context(), [&](Sequence& steps) { read_diagonal_of_star(steps, u); }).run();
  EXPECT_THAT(u.to_host(), ::testing::Each(::testing::IsNan()));
}

TEST_P(Stencils, RefuseASubdomainWithNoExchangeAndAnEmptyBatch) {
  const Array<float, 2> field(context(), {3, 3});
  const AppendCount nothing = [](Sequence& /*body*/, Index /*count*/) {};
  const auto building = [&](const Sequence::Body& describe) {
    return [=, this] { Program(context(), describe).run(); };
  };
  EXPECT_THAT(building([&](Sequence& steps) { repeat_with_exchanges(steps, "slab", 1, {}, field, nothing); }),
              is_refused("mpi::slab"));
  EXPECT_THAT(building([&](Sequence& steps) { append_batch(steps, 8, 0, nothing); }), is_refused("batch is 0"));
}

TEST_P(Stencils, RefuseBadOptionsAndSideFieldsByName) {
  Trial<StarStencil<double, 2>, true> trial(context(), {2, 1, 4, 5}, {});
  const auto build = [&](const StencilOptions& options, Index count = 1) {
    return [&trial, this, options, count] {
      Program(context(), [&](Sequence& steps) { trial.scramble.append_to(steps, count, options); });
    };
  };
  EXPECT_THAT(build({.boundary = {zero, zero, zero}}), is_refused("a stencil of 2 dimensions"));
  EXPECT_THAT(build({.boundary = reflect, .boundary_value = 1}), is_refused("only a fixed boundary"));
  EXPECT_THAT(build({.boundary = fixed, .boundary_value = NAN}), is_refused("not finite"));
  EXPECT_THAT(build({.boundary = {zero, {periodic, keep}}}), is_refused("periodic on one side only"));
  EXPECT_THAT(build({.max_depth = -1}), is_refused("negative max_depth"));
  EXPECT_THAT(build({}, -1), is_refused("cannot be negative"));
  const Array<const double> of_frames = std::exchange(trial.scramble.of_frames, Array<double>(context(), 3));
  EXPECT_THAT(build({}), is_refused("2 frames, but an array of 3"));
  trial.scramble.of_frames = of_frames;
  trial.scramble.coefficient = trial.scramble.u.next();
  EXPECT_THAT(build({}), is_refused("both read-only and writable"));
  trial.scramble.coefficient = trial.scramble.u.current();
  EXPECT_THAT(build({}), is_refused("its own grid as a side field"));
  trial.scramble.coefficient = Array<double, 3>(context(), {2, 5, 4});
  EXPECT_THAT(build({}), is_refused("side field whose shape"));
}

class StencilKernels : public Stencils {};
GRAPHLOOP_TEST_ON(StencilKernels, Backend::graph);

// Every width modulo four, heights that end at the start and at the end of a band, and enough tiles for a block to take
// several.
TEST_P(StencilKernels, TilesEqualStepByStepWhereverTheBoundariesFall) {
  const std::vector<Extents> grids{{1, 1, 4, 4},   {1, 1, 128, 124}, {2, 1, 129, 257},
                                   {1, 1, 48, 62}, {1, 1, 335, 383}, {600, 1, 7, 8}};
  for (const ForcedPlan plan : {ForcedPlan{PassKernel::small_tile, 5}, {PassKernel::large_tile, 8}}) {
    expect_plain_result<StarStencil<float, 2>, false>(grids, {11}, plan);
    expect_plain_result<StarStencil<double, 2>, true>(grids, {11}, plan);
  }
  const std::vector<Extents> fewer{{1, 1, 4, 5}, {2, 1, 129, 131}, {1, 1, 49, 62}, {1, 1, 208, 240}};
  for (const ForcedPlan plan : {ForcedPlan{PassKernel::small_tile, 3}, {PassKernel::large_tile, 4}}) {
    expect_plain_result<BoxStencil<double, 2>, false>(fewer, {7}, plan);
    expect_plain_result<BoxStencil<float, 2, 2>, true>(fewer, {7}, plan);
  }
}

TEST_P(StencilKernels, PlainPassEqualsStepByStepInItsInteriorAndItsShell) {
  const ForcedPlan plain{PassKernel::plain, 1};
  const std::vector<Extents> planes{{1, 1, 70, 520}, {3, 1, 23, 131}, {1, 1, 5000, 3}, {1, 1, 1, 5000}};
  expect_plain_result<StarStencil<float, 2>, false>(planes, {2}, plain);
  expect_plain_result<BoxStencil<float, 2, 2>, true>(planes, {2}, plain);
  const std::vector<Extents> volumes{{2, 13, 37, 72}, {1, 9, 20, 67}, {1, 3000, 1, 1}, {1, 400, 3, 5}};
  expect_plain_result<StarStencil<double, 3>, true>(volumes, {2}, plain);
  expect_plain_result<BoxStencil<float, 3, 2>, false>(volumes, {1}, plain);
}

TEST_P(StencilKernels, ColumnsEqualStepByStepWhereverTheBoundariesFall) {
  const std::vector<Extents> grids{{1, 1, 1, 1},     {1, 3, 64, 64}, {2, 13, 65, 66},
                                   {1, 5, 121, 123}, {1, 70, 3, 5},  {1, 2, 130, 180}};
  expect_plain_result<StarStencil<float, 3>, false>(grids, {7}, ForcedPlan{PassKernel::column, 4});
  expect_plain_result<StarStencil<double, 3>, true>(grids, {4}, ForcedPlan{PassKernel::column, 3});
}

TEST_P(StencilKernels, LargeGridsEqualStepByStep) {
  Trial<StarStencil<float, 2>, false>(context(), {1, 1, 2051, 2309}, bounded_by(reflect)).expect_steps(13);
  Trial<StarStencil<double, 2>, true>(context(), {1, 1, 1300, 1100}, bounded_by(periodic)).expect_steps(9);
  Trial<BoxStencil<double, 2>, false>(context(), {1, 1, 2100, 2003}, bounded_by(fixed)).expect_steps(2);
  Trial<StarStencil<float, 3>, false>(context(), {1, 215, 200, 204}, bounded_by(keep))
      .expect_steps(1, ForcedPlan{PassKernel::plain, 1});
}

std::size_t free_device_bytes() {
  std::size_t free = 0, total = 0;
  EXPECT_EQ(cudaMemGetInfo(&free, &total), cudaSuccess);
  return free;
}

/// A periodic grid that starts as copies of a small one stays so.
template <int Rank>
void expect_huge_grid_repeats(const Context& context, const Extents& small, const Shape<3>& large,
                              const Shape<Rank + 1>& as_frames) {
  constexpr int count = 25;
  const std::size_t before = free_device_bytes();
  const auto bytes = static_cast<std::size_t>(2 * large[0] * large[1] * large[2]) * sizeof(float);
  if (before < bytes + bytes / 10) GTEST_SKIP() << "the GPU has too little memory";
  ASSERT_GT(bytes, 2 * sizeof(float) << 31);

  Trial<StarStencil<float, Rank>, false> trial(context, small, bounded_by(periodic));
  const auto pattern = [&] {
    return Array<float, 3>(context, {small[1], small[2], small[3]},
                           std::vector<float>(trial.reference.u.begin(), trial.reference.u.end()));
  };
  const DoubleBuffer<float, 3> u(context, large);
  const Scalar<Index> differences(context, -1);
  Program(context, [&](Sequence& steps) { tile_with(steps, pattern(), u.current()); }).run();
  trial.scramble.u = DoubleBuffer<float, Rank + 1>::wrap(context, u.current().data(), u.next().data(), as_frames);
  Program program(context, [&](Sequence& steps) { trial.scramble.append_to(steps, count, trial.reference.options); });
  program.run();
  EXPECT_LT(before - free_device_bytes(), bytes + bytes / 100);

  trial.reference.take_steps(count);
  Program(context, [&](Sequence& steps) { count_differences(steps, pattern(), u.current(), differences); }).run();
  EXPECT_EQ(differences.to_host(), 0);
  const Index copies = u.size() / std::ssize(trial.reference.u);
  EXPECT_EQ(trial.scramble.measure.to_host(), trial.reference.measure * static_cast<double>(copies));
}

class WholeGpuStencils : public Stencils {};
GRAPHLOOP_TEST_ON(WholeGpuStencils, Backend::graph);

TEST_P(WholeGpuStencils, HugePlaneNeedsLittleBesideItsTwoBuffers) {
  expect_huge_grid_repeats<2>(context(), {1, 1, 47, 49}, {1, 47'000, 49'049}, {1, 47'000, 49'049});
}

TEST_P(WholeGpuStencils, HugeVolumeNeedsLittleBesideItsTwoBuffers) {
  expect_huge_grid_repeats<3>(context(), {1, 13, 11, 10}, {1300, 1331, 1300}, {1, 1300, 1331, 1300});
}

}  // namespace
}  // namespace graphloop::testing
