// Arrays in another shape or type, and copies to and from rows.
#include "framework/fixture.hpp"
#include "framework/steps/small_steps.hpp"

namespace graphloop::testing {
namespace {

using Reshaping = FrameworkTest;

TEST_P(Reshaping, SharesMemoryAndNameAndKeepsThemAlive) {
  const Array<int, 2> table = array(counting(12), "cells").reshape({2, 6}).reshape(Shape<2>(3, 4));
  EXPECT_EQ(table.shape(), Shape<2>(3, 4));
  EXPECT_EQ(table.flatten().data(), table.data());
  EXPECT_EQ(table.to_host(), counting(12));
  const auto value = scalar(0);
  run([&](Sequence& steps) { read_at(steps, table, 2, 1, value); });
  EXPECT_EQ(value.to_host(), 9);
  EXPECT_TRUE(throws<UsageError>([&] { table.assign(Ints(1)); }, {"\"cells\" (3 x 4)"}));
}

TEST_P(Reshaping, IsRefusedForAnotherSizeOrAPitchedArray) {
  const auto cells = array(counting(12));
  EXPECT_TRUE(throws<UsageError>([&] { cells.reshape({5, 2}); }, {"12 elements", "shape of 10"}));
  EXPECT_TRUE(throws<UsageError>([&] { cells.reshape({-3, -4}); }, {"extent -3"}));
  const auto pitched = Array<int, 2>::wrap(context(), cells.data(), {3, 2}, {4 * sizeof(int)});
  EXPECT_TRUE(throws<UsageError>([&] { pitched.flatten(); }, {"pitched"}));
}

TEST_P(Reshaping, FollowsASwapOfEitherShape) {
  const DoubleBuffer<int, 2> u(context(), {2, 2}, Ints{1, 2, 3, 4});
  u.next().assign(Ints{5, 6, 7, 8});
  const auto line = array(Ints{9, 10, 11, 12}), seen = array(Ints(4));
  const auto corner = scalar(0);
  run([&](Sequence& steps) {
    steps.swap(u);
    steps.copy(u.current().flatten(), seen);
    steps.swap(u.current().flatten(), line);
    read_at(steps, u.current(), 1, 0, corner);
  });
  EXPECT_EQ(seen.to_host(), (Ints{5, 6, 7, 8}));
  EXPECT_EQ(corner.to_host(), 11);
  EXPECT_EQ(u.to_host(), (Ints{9, 10, 11, 12}));
  EXPECT_EQ(u.next().to_host(), (Ints{1, 2, 3, 4}));
  EXPECT_EQ(line.to_host(), (Ints{5, 6, 7, 8}));
}

TEST_P(Reshaping, FollowsRebindingOfEitherShape) {
  const auto first = array(Ints{1, 2}), second = array(Ints{3, 4}), seen = array(Ints(2));
  const auto table = Array<int, 2>::wrap(context(), first.data(), {1, 2});
  const Array<int> line = table.flatten();
  Program program(context(), [&](Sequence& steps) { steps.copy(line, seen); });
  program.rebind(table, second.data());
  program.run();
  EXPECT_EQ(seen.to_host(), (Ints{3, 4}));
  EXPECT_EQ(line.data(), second.data());
  program.rebind(line, first.data());
  EXPECT_EQ(table.data(), first.data());
}

TEST_P(Reshaping, HidesNoRace) {
  const Array<int, 2> a(context(), {2, 2}), b(context(), {2, 2});
  EXPECT_TRUE(refuses([&](Sequence& steps) { mix(steps, a.flatten(), a.flatten()); }, {"both read-only and writable"}));
  EXPECT_TRUE(refuses([&](Sequence& steps) { steps.swap(a, a.reshape({2, 2})); }, {"the same memory"}));
  const auto in_two_branches = [&](Sequence& steps) {
    steps.concurrently("both",
                       {[&](Sequence& one) { one.fill(a, 0); }, [&](Sequence& two) { two.fill(a.flatten(), 1); }});
  };
  EXPECT_TRUE(refuses(in_two_branches, {"would race"}));
  const auto through_the_handle = [&](Sequence& steps) {
    steps.swap(a, b);
    steps.host("look", [&] { a.flatten().to_host(); });
  };
  EXPECT_TRUE(throws<UsageError>([&] { run(through_the_handle); }, {"the program swaps it"}));
}

TEST_P(Reshaping, AnotherTypeSeesTheSameBytesThroughPitchesAndSwaps) {
  const auto memory = array(counting(12));
  const auto pitched = Array<int, 2>::wrap(context(), memory.data(), {2, 4}, {6 * sizeof(int)});
  const Array<int2, 2> pairs = pitched.reinterpret<int2>();
  EXPECT_EQ(pairs.shape(), Shape<2>(2, 2));
  EXPECT_EQ(pairs.pitch(), 3);
  EXPECT_EQ(pairs.to_host().back().y, 9);

  const auto bits = array(std::vector{1.0f, -2.0f});
  const auto whole = array(Ints{0, 0});
  const auto seen = array(Ints(2));
  run([&](Sequence& steps) {
    steps.fill(pairs, {-1, -2});
    steps.swap(bits.reinterpret<int>(), whole);
    steps.copy(Array<const float>(bits).reinterpret<int>(), seen);
  });
  EXPECT_EQ(memory.to_host(), (Ints{-1, -2, -1, -2, 4, 5, -1, -2, -1, -2, 10, 11}));
  EXPECT_EQ(whole.to_host(), (Ints{0x3F800000, -0x40000000}));
  EXPECT_EQ(seen.to_host(), (Ints{0, 0}));
}

TEST_P(Reshaping, AnotherTypeIsRefusedWhereItDoesNotFitOrWouldRace) {
  const auto memory = array(counting(12));
  const auto wrapped = [&](int offset, Index columns, std::size_t pitch) {
    return Array<int, 2>::wrap(context(), memory.data() + offset, {2, columns}, {pitch * sizeof(int)});
  };
  EXPECT_TRUE(throws<UsageError>([&] { wrapped(0, 3, 4).reinterpret<int2>(); }, {"8 bytes", "no whole number"}));
  EXPECT_TRUE(throws<UsageError>([&] { wrapped(0, 4, 5).reinterpret<int2>(); }, {"8 bytes", "no whole number"}));
  EXPECT_TRUE(throws<UsageError>([&] { wrapped(1, 4, 4).reinterpret<int2>(); }, {"aligned to 8"}));
  const auto bits = array(std::vector{1.0f});
  EXPECT_TRUE(refuses([&](Sequence& steps) { mix(steps, bits.reinterpret<int>(), bits.reinterpret<int>()); },
                      {"both read-only and writable"}));

  const auto table = wrapped(0, 4, 4);
  Program program(context(), [&](Sequence& steps) { steps.fill(table.reinterpret<int2>(), {}); });
  EXPECT_TRUE(throws<UsageError>([&] { program.rebind(table, memory.data() + 1); }, {"\"fill\"", "aligned to 8"}));
  program.run();
  EXPECT_EQ(memory.to_host(), (Ints{0, 0, 0, 0, 0, 0, 0, 0, 8, 9, 10, 11}));
}

GRAPHLOOP_TEST_ON_ALL_BACKENDS(Reshaping);

using RowCopies = FrameworkTest;

TEST_P(RowCopies, KeepASnapshotOfEveryIteration) {
  // Rows that move in single words, in wide ones, and in several blocks.
  for (const int width : {3, 8, 5000}) {
    const DoubleBuffer<int> u(context(), width, counting(width));
    u.next().assign(counting(width, -width));
    const Array<int, 2> frames(context(), {3, width});
    run([&](Sequence& steps) {
      steps.repeat("time", scalar(3), [&](Sequence& body) {
        body.swap(u);
        body.copy(u.current(), row(frames, body.iteration()));
      });
    });
    Ints expected = counting(Index{2} * width, -width);
    for (const int value : counting(width, -width)) expected.push_back(value);
    EXPECT_EQ(frames.to_host(), expected);
  }
}

TEST_P(RowCopies, WorkWithinAPitchedArrayAndLeaveItsPadding) {
  const auto memory = array(counting(18));
  const auto block = Array<int, 3>::wrap(context(), memory.data(), {3, 2, 2}, {3 * sizeof(int)});
  const Array<int, 2> plane(context(), {2, 2});
  const auto one = scalar(1);
  run([&](Sequence& steps) {
    steps.copy(row(block, one), plane);
    steps.copy(row(block, one + 1), row(block, 0));
    steps.copy(row(block, one), row(block, 1));
  });
  EXPECT_EQ(plane.to_host(), (Ints{6, 7, 9, 10}));
  EXPECT_EQ(memory.to_host(), (Ints{12, 13, 2, 15, 16, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17}));
}

TEST_P(RowCopies, RefuseAnotherShapeAndARowOutOfRange) {
  const Array<int, 2> table(context(), {2, 3});
  EXPECT_TRUE(refuses([&](Sequence& steps) { steps.copy(array(Ints(2)), row(table, 0)); }, {"to a row of", "shapes"}));
  const auto past_the_end = [&](Sequence& steps) { steps.copy(array(Ints(3)), row(table, scalar(2))); };
  EXPECT_TRUE(throws<StepError>([&] { run(past_the_end); }, {"\"copy\" was skipped"}));
}

TEST_P(RowCopies, TakeARangeOfRowsOfAnyRank) {
  const auto memory = array(counting(18));
  const auto block = Array<int, 3>::wrap(context(), memory.data(), {3, 2, 2}, {3 * sizeof(int)});
  const Array<int, 3> two(context(), {2, 2, 2});
  const auto line = array(Ints(5));
  run([&](Sequence& steps) {
    steps.copy(row_range(block, scalar(1), 2), two);
    steps.copy(row_range(two.flatten(), 1, 3), row_range(line, 2, 3));
  });
  EXPECT_EQ(two.to_host(), (Ints{6, 7, 9, 10, 12, 13, 15, 16}));
  EXPECT_EQ(line.to_host(), (Ints{0, 0, 7, 9, 10}));
}

TEST_P(RowCopies, RefuseARangeThatLeavesItsArrayOrCouldOverlap) {
  const auto line = array(Ints(5)), pair = array(Ints(2));
  EXPECT_TRUE(refuses([&](Sequence& steps) { steps.copy(line, row_range(pair, 0, 5)); }, {"takes 5 rows of"}));
  EXPECT_TRUE(refuses([&](Sequence& steps) { steps.copy(row_range(line, 0, 2), row_range(line, 1, 2)); }, {"overlap"}));
  const auto past_the_end = [&](Sequence& steps) { steps.copy(pair, row_range(line, 4, 2)); };
  EXPECT_TRUE(throws<StepError>([&] { run(past_the_end); }, {"\"copy\" was skipped"}));
}

GRAPHLOOP_TEST_ON_ALL_BACKENDS(RowCopies);

}  // namespace
}  // namespace graphloop::testing
