#include <cmath>
#include <numeric>

#include "mpi/fixture.hpp"

namespace {
bool mpi_fails = false;
}

// MPI's profiling interface lets a program replace its functions. These two fail as under MPI_ERRORS_RETURN.
// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
int MPI_Allgather(const void* sent, int sent_count, MPI_Datatype sent_type, void* gathered, int count,
                  MPI_Datatype type, MPI_Comm ranks) {
  return mpi_fails ? MPI_ERR_OTHER : PMPI_Allgather(sent, sent_count, sent_type, gathered, count, type, ranks);
}

int MPI_Irecv(void* received, int count, MPI_Datatype type, int rank, int tag, MPI_Comm ranks, MPI_Request* request) {
  return mpi_fails ? MPI_ERR_OTHER : PMPI_Irecv(received, count, type, rank, tag, ranks, request);
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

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

TEST_P(Communicators, CombineAListThatGoesInSeveralPieces) {
  std::vector<int> values(200'001);
  std::iota(values.begin(), values.end(), 0);
  std::vector<int> expected = values;
  for (int& value : expected) value *= world_.size();
  world_.combine<int>(Combination::sum, values);
  EXPECT_TRUE(values == expected);
}

TEST_P(Communicators, ThrowWhenAnErrorHandlerLetsAFailureReturn) {
  const Subdomain part = mpi::slab(world_, 9, {.periodic = true});
  const Array<float> field(context(), part.held());
  Program exchange(context(), [&](Sequence& steps) { part.exchange(steps, field); });
  double value = 1;
  mpi_fails = true;
  EXPECT_THROW(world_.combine<double>(Combination::sum, {&value, 1}), mpi::CommunicationError);
  EXPECT_THAT([&] { exchange.run(); },
              ::testing::ThrowsMessage<mpi::CommunicationError>(::testing::HasSubstr("exchanging halos failed")));
  mpi_fails = false;
}

TEST_P(Communicators, PickAGpuByRank) {
  const int gpus = std::max(1, static_cast<int>(devices().size()));
  EXPECT_EQ(context().device(), GetParam() == Backend::host ? -1 : world_.rank() % gpus);
}

}  // namespace
}  // namespace graphloop::testing
