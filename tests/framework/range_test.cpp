// Which cells for_each and reduce visit, and ranges and rows that are chosen while the program runs.
#include "framework/fixture.hpp"
#include "framework/steps/range_steps.hpp"
#include "framework/steps/small_steps.hpp"

namespace graphloop::testing {
namespace {

/// What count_visits should leave: one for each cell of `visited`.
template <int Rank>
Ints visits_to(const Range<Rank>& visited, const Range<Rank>& frame) {
  Ints counts{1};
  for (int dimension = 0; dimension < Rank; ++dimension) {
    Ints finer;
    for (const int outer : counts) {
      for (Index i = frame.box().begin[dimension]; i < frame.box().end[dimension]; ++i) {
        finer.push_back(i >= visited.box().begin[dimension] && i < visited.box().end[dimension] ? outer : 0);
      }
    }
    counts = std::move(finer);
  }
  counts.push_back(0);
  return counts;
}

Index sum_of_places(const Ints& counts) {
  Index total = 0;
  for (std::size_t place = 0; place < counts.size(); ++place) total += static_cast<Index>(place) * counts[place];
  return total;
}

class Ranges : public FrameworkTest {
 protected:
  template <int Rank>
  void expect_one_visit_each(const Range<Rank>& cells) {
    SCOPED_TRACE(::testing::PrintToString(cells.box().begin) + " to " + ::testing::PrintToString(cells.box().end));
    const Ints expected = visits_to(cells, cells);
    const Array<int> counts(context(), expected.size());
    const auto total = scalar<Index>(-1);
    const auto visits_each_once = [&](const Sequence::Body& describe) {
      counts.fill(0);
      run(describe);
      return counts.to_host() == expected;
    };
    EXPECT_TRUE(visits_each_once([&](Sequence& steps) { count_visits<Index>(steps, cells, cells, counts); }));
    if (cells.box().end[0] > INT32_MAX) return;
    EXPECT_TRUE(visits_each_once([&](Sequence& steps) { count_visits<int>(steps, cells, cells, counts); }));
    EXPECT_TRUE(
        visits_each_once([&](Sequence& steps) { sum_visits(steps, LimitedRange(cells), cells, counts, total); }));
    EXPECT_EQ(total.to_host(), sum_of_places(expected));
  }

  /// Narrows the last dimension of `frame` to bounds that change from run to run.
  template <int Rank>
  void expect_limits_are_read_at_each_run(const Shape<Rank>& shape) {
    const Range<Rank> frame(shape);
    const auto begin = scalar(0);
    const auto last = scalar<Index>(0);
    const auto total = scalar<Index>(-1);
    const Array<int> counts(context(), visits_to(frame, frame).size());
    Program program(context(), [&](Sequence& steps) {
      steps.fill(counts, 0);
      sum_visits(steps, frame.limit(Rank - 1, begin, last + 1), frame, counts, total);
    });
    for (const auto& [from, to] : {std::pair(0, 300), {33, 34}, {5, 290}, {7, 7}, {900, -900}}) {
      begin.set(from);
      last.set(to - 1);
      program.run();
      std::array<Index, Rank> first{};
      std::array<Index, Rank> end = shape.extents();
      first.back() = from;
      end.back() = to;
      const Ints expected = visits_to(Range<Rank>(first, end), frame);
      EXPECT_TRUE(counts.to_host() == expected) << "rank " << Rank << ", " << from << " to " << to;
      EXPECT_EQ(total.to_host(), sum_of_places(expected));
    }
  }
};
GRAPHLOOP_TEST_ON_ALL_BACKENDS(Ranges);

// The last shape outgrows a GPU's cache, so its second sweep runs backwards.
TEST_P(Ranges, AStencilReadsItsNeighboursAndReducesAlikeInEverySweep) {
  for (const Shape<3>& shape : {Shape<3>(4, 301, 130), Shape<3>(37, 45, 70), Shape<3>(203, 301, 350)}) {
    if (shape[0] > 100 && !context().on_gpu()) continue;
    std::vector<unsigned> start = counting<unsigned>(shape[0] * shape[1] * shape[2]);
    for (unsigned& value : start) value *= 2654435761U;
    std::vector<unsigned> expected = start;
    const auto place = [&](Index z, Index y, Index x) {
      return static_cast<std::size_t>((z * shape[1] + y) * shape[2] + x);
    };
    for (Index z = 1; z + 1 < shape[0]; ++z) {
      for (Index y = 1; y + 1 < shape[1]; ++y) {
        for (Index x = 1; x + 1 < shape[2]; ++x) {
          expected[place(z, y, x)] = 2 * start[place(z - 1, y, x)] + 3 * start[place(z + 1, y + 1, x)] +
                                     5 * start[place(z, y - 1, x + 1)] + start[place(1, x % 3, 0)];
        }
      }
    }
    const DoubleBuffer<unsigned, 3> first(context(), shape, start), second(context(), shape, start);
    const auto first_total = scalar(0.0), second_total = scalar(-1.0);
    run([&](Sequence& steps) {
      weigh_neighbours(steps, first, first_total);
      weigh_neighbours(steps, second, second_total);
    });
    EXPECT_TRUE(first.next().to_host() == expected && second.next().to_host() == expected) << to_string(shape);
    EXPECT_EQ(first_total.to_host(), second_total.to_host());
  }
}

TEST_P(Ranges, EachCellOfALineIsVisitedOnce) {
  for (const int length : {1, 31, 33, 255, 256, 257, 1023, 1025, 70'001}) {
    for (const int first : {0, -37}) expect_one_visit_each(Range<1>(first, first + length));
  }
  expect_one_visit_each(Range<1>(5, 1'300'003));
}

TEST_P(Ranges, EachCellOfAPlaneIsVisitedOnce) {
  for (const auto& [rows, columns] : {std::pair(1, 1), {1, 500}, {500, 1}, {37, 53}, {3, 257}, {259, 255}, {9001, 5}}) {
    expect_one_visit_each(range(rows, columns));
    expect_one_visit_each(Range<2>({-3, -31}, {rows - 3, columns - 31}));
  }
}

TEST_P(Ranges, EachCellOfAPlaneLargerThanTheDeviceIsVisitedOnce) {
  expect_one_visit_each(Range<2>({1, 1}, {1202, 1030}));
  expect_one_visit_each(Range<2>({0, 33}, {2, 300'040}));
  expect_one_visit_each(range(300'001, 1));
}

TEST_P(Ranges, EachCellOfABlockIsVisitedOnce) {
  for (const Shape<3>& shape : {Shape<3>(1, 1, 1), {5, 7, 9}, {2, 1, 700}, {3, 700, 1}, {70'001, 1, 2}}) {
    expect_one_visit_each(Range<3>(shape));
  }
  expect_one_visit_each(Range<3>({-2, 3, 45}, {65, 74, 176}));
}

TEST_P(Ranges, IndexReachesBeyondThirtyTwoBits) {
  constexpr Index far = Index{1} << 40;
  expect_one_visit_each(Range<1>(far - 700, far + 700));
  expect_one_visit_each(Range<2>({far, -far - 9}, {far + 203, -far + 290}));
  expect_one_visit_each(Range<3>({far, far, far - 3}, {far + 3, far + 5, far + 40}));
}

TEST_P(Ranges, EmptyRangesVisitNothingAndSumToZero) {
  expect_one_visit_each(range(0));
  expect_one_visit_each(Range<1>(9, 2));
  expect_one_visit_each(range(0, 5));
  expect_one_visit_each(interior(Array<int, 2>(context(), {5, 1})));
  expect_one_visit_each(range(4, 0, 4));
}

TEST_P(Ranges, IndexTypeThatCannotHoldTheRangeIsRefused) {
  const auto counts = array(Ints{0});
  EXPECT_TRUE(refuses([&](Sequence& steps) { count_visits<int>(steps, range(Index{1} << 31), range(0), counts); },
                      {"\"count_visits\"", "graphloop::Index"}));
  EXPECT_TRUE(refuses([&](Sequence& steps) { count_visits<unsigned>(steps, Range<1>(-1, 1), range(0), counts); },
                      {"\"count_visits\"", "unsigned", "as an int"}));
}

TEST_P(Ranges, LimitsAreReadAtEachRun) {
  expect_limits_are_read_at_each_run<1>(300);
  expect_limits_are_read_at_each_run<2>({131, 300});
  expect_limits_are_read_at_each_run<3>({3, 6, 300});
}

TEST_P(Ranges, LimitFollowsTheIterationNumber) {
  const auto counts = array(Ints(6, 0));
  const auto total = scalar<Index>(0);
  run([&](Sequence& steps) {
    steps.repeat("loop", 5, [&](Sequence& body) {
      sum_visits(body, range(5, 1).limit(0, 0, body.iteration() + 1), range(5, 1), counts, total);
    });
  });
  EXPECT_EQ(counts.to_host(), (Ints{5, 4, 3, 2, 1, 0}));
}

TEST_P(Ranges, LimitOutsideTheRangeThrowsAndTheProgramRunsAgain) {
  const auto begin = scalar(0);
  const auto counts = array(Ints(6, 0));
  const auto total = scalar<Index>(0);
  Program program(context(), [&](Sequence& steps) {
    steps.repeat("loop", 2, [&](Sequence& body) {
      sum_visits(body, range(5).limit(0, begin, begin + 2), range(5), counts, total);
    });
  });
  for (const int outside : {-1, 4}) {
    begin.set(outside);
    EXPECT_TRUE(throws<StepError>([&] { program.run(); }, {"\"loop/sum_visits\"", "Keep it in range"}));
  }
  begin.set(3);
  EXPECT_EQ(program.run().loop("loop").total_iterations, 2);
  EXPECT_EQ(counts.to_host(), (Ints{0, 0, 0, 2, 2, 0}));
}

TEST_P(Ranges, LimitingAMissingDimensionOrOneTwiceIsRefused) {
  for (const auto& cells :
       {range(5).limit(1, 0, 1), range(5).limit(-1, 0, 1), range(5).limit(0, 0, 2).limit(0, 0, 1)}) {
    EXPECT_TRUE(refuses([&](Sequence& steps) { sum_visits(steps, cells, range(0), array(Ints{0}), scalar<Index>(0)); },
                        {"\"sum_visits\"", "at most once"}));
  }
}

TEST_P(Ranges, RowsOfAPitchedTableFollowTheIterationNumber) {
  Ints expected = counting(20);
  const auto memory = array(expected);
  const auto table = Array<int, 2>::wrap(context(), memory.data(), {4, 3}, {5 * sizeof(int)});
  run([&](Sequence& steps) {
    steps.repeat("loop", 3, [&](Sequence& body) { mix_rows(body, table, body.iteration(), body.iteration() + 1); });
  });
  for (std::size_t i = 5; i < expected.size(); ++i) {
    if (i % 5 < 3) expected[i] = mixed(expected[i - 5], expected[i]);
  }
  EXPECT_EQ(memory.to_host(), expected);
}

TEST_P(Ranges, RowOutOfRangeThrowsAndWritesNothing) {
  const auto memory = array(counting(8));
  const auto table = Array<int, 2>::wrap(context(), memory.data() + 2, {2, 2});
  const auto index = scalar(0);
  Program program(context(), [&](Sequence& steps) { mix_rows(steps, table, 0, index - 1); });
  for (const int outside : {0, 3}) {
    index.set(outside);
    EXPECT_TRUE(throws<StepError>([&] { program.run(); }, {"\"mix_rows\"", "row index"}));
  }
  EXPECT_EQ(memory.to_host(), counting(8));
}

TEST_P(Ranges, BoxesTooLargeForTheCacheAreVisitedOnce) {
  expect_one_visit_each(Range<2>({1, 3}, {3002, 3004}));
  expect_one_visit_each(Range<3>({0, 1, 1}, {9, 1002, 1000}));
}

TEST_P(Ranges, RowOutOfRangeEndsEveryLoopAroundIt) {
  const Array<int, 2> table(context(), {4, 8});
  table.fill(1);
  const auto counter = scalar(0);
  const auto rows = scalar(200'000);
  Program program(context(), [&](Sequence& steps) {
    steps.repeat("outer", 3, {.cancellable = false}, [&](Sequence& outer) {
      outer.repeat("inner", rows, [&](Sequence& body) {
        mix_rows(body, table, 0, body.iteration());
        increment(body, counter);
      });
    });
  });
  EXPECT_TRUE(throws<StepError>([&] { program.run(); }, {"outside the data"}));
  // A few trips may pass before the fault is seen.
  EXPECT_LT(counter.to_host(), 1000);
  rows.set(4);
  EXPECT_EQ(program.run().loop("outer/inner").total_iterations, 12);
}

}  // namespace
}  // namespace graphloop::testing
