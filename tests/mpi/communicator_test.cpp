#include <cmath>

#include "mpi/fixture.hpp"

namespace graphloop::testing {
namespace {

using Communicators = RanksTest;
GRAPHLOOP_TEST_ON_ALL_BACKENDS(Communicators);

TEST_P(Communicators, AllReduceCombinesScalarsInEveryIteration) {
  const int ranks = world_.size();
  const Scalar<Index> sum(context(), world_.rank() + 1), constant(context(), 5);
  const Scalar<float> most(context(), static_cast<float>(world_.rank())),
      poisoned(context(), world_.rank() == ranks - 1 ? NAN : 1);
  const Scalar<int> least(context(), 7 - world_.rank());
  const Scalar<double> norm(context(), -3e200);
  Program program(context(), [&](Sequence& steps) {
    steps.repeat("twice", 2, [&](Sequence& body) { world_.all_reduce(body, "sum", Combination::sum, sum, constant); });
    world_.all_reduce(steps, "max", Combination::max, most, poisoned);
    world_.all_reduce(steps, "min", Combination::min, least);
    world_.all_reduce(steps, "norm", Combination::norm, norm);
  });
  world_.run(program);
  EXPECT_EQ(sum.to_host(), ranks * ranks * (ranks + 1) / 2);
  EXPECT_EQ(constant.to_host(), 5 * ranks * ranks);
  EXPECT_EQ(most.to_host(), ranks - 1);
  EXPECT_TRUE(std::isnan(poisoned.to_host()));
  EXPECT_EQ(least.to_host(), 8 - ranks);
  EXPECT_DOUBLE_EQ(norm.to_host(), 3e200 * std::sqrt(ranks));
}

// The swaps give the ranks trips of different lengths.
TEST_P(Communicators, OneRanksMonitorCancelsAllAfterTheSameIteration) {
  const Scalar<double> value(context());
  const Array<int> first(context(), 1), second(context(), 1), third(context(), 1);
  Program program(context(), [&](Sequence& steps) {
    steps.repeat("loop", Index{1} << 40, [&](Sequence& body) {
      world_.all_reduce(body, "sum", Combination::sum, value);
      if (world_.rank() > 0) body.swap(first, second);
      if (world_.rank() > 1) body.swap(second, third);
    });
  });
  for (int run = 0; run < 3; ++run) {
    const Report report = world_.run(program, [&](const Progress&) { return world_.rank() != run % world_.size(); });
    EXPECT_EQ(report.stop_reason, StopReason::cancelled);
    Index most = report.iterations;
    world_.combine<Index>(Combination::max, {&most, 1});
    EXPECT_EQ(report.iterations, most);
  }
}

TEST_P(Communicators, PickAGpuByRank) {
  const int gpus = std::max(1, static_cast<int>(devices().size()));
  EXPECT_EQ(context().device(), GetParam() == Backend::host ? -1 : world_.rank() % gpus);
}

}  // namespace
}  // namespace graphloop::testing
