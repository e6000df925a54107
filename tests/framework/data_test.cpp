// Array, DoubleBuffer, Scalar and History, and the copy and fill steps.
#include <cstdint>

#include "framework/fixture.hpp"
#include "framework/steps/small_steps.hpp"

namespace graphloop::testing {
namespace {

class Data : public FrameworkTest {
 protected:
  /// Writes a 3-row window of a larger block in each way, and compares the whole block, padding included.
  template <std::size_t Bytes>
  void expect_only_the_window_changes(Index first, Index columns, Index pitch) {
    SCOPED_TRACE(::testing::Message() << Bytes << " bytes from " << first << ", " << columns << " in " << pitch);
    using Element = std::array<std::uint8_t, Bytes>;
    Element value{};
    std::iota(value.begin(), value.end(), std::uint8_t{1});
    std::vector<Element> expected(static_cast<std::size_t>(first + 3 * pitch + 1));
    const auto block = array(expected);
    for (Index y = 0; y < 3; ++y) std::fill_n(expected.begin() + first + y * pitch, columns, value);
    const auto window = Array<Element, 2>::wrap(context(), block.data() + first, {3, columns},
                                                {static_cast<std::size_t>(pitch) * Bytes});

    window.fill(value);
    EXPECT_TRUE(block.to_host() == expected) << "Array::fill";
    block.fill({});
    run([&](Sequence& steps) { steps.fill(window, value); });
    EXPECT_TRUE(block.to_host() == expected) << "the fill step";

    const Array<Element, 2> dense(context(), window.shape());
    run([&](Sequence& steps) {
      steps.copy(window, dense);
      steps.fill(block, {});
      steps.copy(dense, window);
    });
    EXPECT_TRUE(block.to_host() == expected) << "the copy step";

    const auto spare = array(std::vector<Element>(expected.size()));
    const auto twin = Array<Element, 2>::wrap(context(), spare.data() + first, {3, columns},
                                              {static_cast<std::size_t>(pitch) * Bytes});
    run([&](Sequence& steps) { steps.swap(window, twin); });
    EXPECT_TRUE(spare.to_host() == expected) << "the swap step";
    EXPECT_TRUE(block.to_host() == std::vector<Element>(expected.size())) << "the swap step";
  }

  template <std::size_t Bytes>
  void expect_any_window_works() {
    expect_only_the_window_changes<Bytes>(0, 64, 64);
    expect_only_the_window_changes<Bytes>(0, 48, 64);
    expect_only_the_window_changes<Bytes>(1, 333, 333);
    expect_only_the_window_changes<Bytes>(4, 20, 23);
  }
};
TEST_P(Data, BoolsTravelAsAVectorOfBool) {
  const std::vector<bool> mask{true, false, true};
  const DoubleBuffer<bool> flags(context(), 3, mask);
  EXPECT_EQ(flags.next().to_host(), mask);
  run([&](Sequence& steps) { steps.fill(flags, true); });
  EXPECT_EQ(flags.to_host(), std::vector<bool>(3, true));
  EXPECT_EQ(flags.next().to_host(), std::vector<bool>(3, true));
  flags.assign(mask);
  std::array<bool, 3> plain{};
  flags.copy_to(plain);
  EXPECT_EQ(plain, (std::array{true, false, true}));
  EXPECT_TRUE(throws<UsageError>([&] { flags.assign(std::vector<bool>(2)); }, {"sizes must be equal"}));
}

GRAPHLOOP_TEST_ON_ALL_BACKENDS(Data);

template <std::size_t Rank>
using Strided = cuda::std::mdspan<int, cuda::std::dextents<int, Rank>, cuda::std::layout_stride>;

template <std::size_t Rank>
Strided<Rank> strided(int* data, cuda::std::array<int, Rank> extents, cuda::std::array<int, Rank> strides) {
  return {data, typename Strided<Rank>::mapping_type(cuda::std::dextents<int, Rank>(extents), strides)};
}

TEST_P(Data, ArrayKeepsItsShapeAndValues) {
  const Array<int, 4> block(context(), {2, 3, 4, 5}, counting(120));
  EXPECT_EQ(block.shape(), Shape<4>(2, 3, 4, 5));
  EXPECT_EQ(block.size(), 120);
  EXPECT_EQ(block.pitch(), 5);
  EXPECT_EQ(block.to_host(), counting(120));
  const Array<const int, 4> same = block;
  block.assign(counting(120, 7));
  EXPECT_EQ(same.to_host(), counting(120, 7));
}

TEST_P(Data, EmptyArraysWorkEverywhere) {
  const DoubleBuffer<int, 2> owned(context(), {3, 0});
  const auto wrapped = Array<int, 2>::wrap(context(), static_cast<int*>(nullptr), {3, 0});
  owned.fill(1);
  owned.assign({});
  run([&](Sequence& steps) {
    steps.fill(wrapped, 1);
    steps.copy(wrapped, owned.next());
    steps.swap(owned);
  });
  EXPECT_EQ(owned.to_host(), Ints{});
}

TEST_P(Data, BadShapesAndSizesAreRefused) {
  EXPECT_TRUE(throws<UsageError>([&] { Array<int, 2>(context(), {2, -1}); }, {"extent -1"}));
  EXPECT_TRUE(throws<UsageError>([&] { Array<int, 2>(context(), {Index{1} << 31, Index{1} << 31}); }, {"63 bits"}));
  EXPECT_TRUE(throws<UsageError>([&] { Array<int>(context(), 3, Ints{1, 2}); }, {"3 elements", "has 2"}));
  Ints too_long(3);
  EXPECT_TRUE(throws<UsageError>([&] { array(Ints{1, 2}, "u").copy_to(too_long); }, {"array \"u\" (2)", "has 3"}));
  EXPECT_TRUE(refuses([&](Sequence& steps) { steps.copy(array(Ints{1}, "a"), array(Ints{1, 2}, "b")); },
                      {"\"copy\"", "\"a\" (1)", "\"b\" (2)", "must be equal"}));
  EXPECT_TRUE(refuses([&](Sequence& steps) { steps.fill(Array<std::array<char, 257>>(context(), 1), {}); },
                      {"\"fill\"", "Use for_each"}));
}

TEST_P(Data, WrappedPointersUseTheUsersMemory) {
  const auto memory = array(counting(7));
  const int* read_only = memory.data();
  run([&](Sequence& steps) {
    steps.copy(Array<const int>::wrap(context(), read_only, 3), Array<int>::wrap(context(), memory.data() + 3, 3));
    increment(steps, Scalar<int>::wrap(context(), memory.data() + 6));
  });
  EXPECT_EQ(memory.to_host(), (Ints{0, 1, 2, 0, 1, 2, 7}));
  EXPECT_EQ(Scalar<const int>::wrap(context(), read_only + 2).to_host(), 2);
}

TEST_P(Data, PitchedTransfersSkipThePadding) {
  const auto memory = array(counting(8));
  const auto table = Array<int, 2>::wrap(context(), memory.data(), {3, 2}, {3 * sizeof(int)});
  EXPECT_EQ(table.pitch(), 3);
  EXPECT_EQ(table.to_host(), (Ints{0, 1, 3, 4, 6, 7}));
  table.assign(counting(6, 10));
  EXPECT_EQ(memory.to_host(), (Ints{10, 11, 2, 12, 13, 5, 14, 15}));
}

TEST_P(Data, MdspanWithEvenlySpacedRowsCanBeWrapped) {
  const auto memory = array(counting(24));
  const auto values_of = [&]<class Span>(const Span& span) {
    return Array<int, static_cast<int>(Span::rank())>::wrap(context(), span).to_host();
  };
  EXPECT_EQ(values_of(strided<2>(memory.data(), {2, 2}, {5, 1})), (Ints{0, 1, 5, 6}));
  EXPECT_EQ(values_of(strided<2>(memory.data(), {3, 1}, {4, 1})), (Ints{0, 4, 8}));
  EXPECT_EQ(values_of(strided<3>(memory.data(), {2, 2, 2}, {6, 3, 1})), (Ints{0, 1, 3, 4, 6, 7, 9, 10}));
  EXPECT_EQ(values_of(strided<3>(memory.data(), {2, 1, 2}, {12, 4, 1})), (Ints{0, 1, 12, 13}));
  EXPECT_TRUE(throws<UsageError>([&] { values_of(strided<2>(memory.data(), {2, 3}, {1, 2})); }, {"column-major"}));
  EXPECT_TRUE(throws<UsageError>([&] { values_of(strided<1>(memory.data(), {3}, {2})); }, {"stride 2"}));
  EXPECT_TRUE(throws<UsageError>([&] { values_of(strided<3>(memory.data(), {2, 2, 2}, {12, 3, 1})); }, {"stride 12"}));
}

TEST_P(Data, UnusableMemoryIsRefused) {
  const auto memory = array(counting(8));
  const auto wraps = [&](int* data, std::size_t pitch) {
    return [=, this] { Array<int, 2>::wrap(context(), data, {2, 2}, {pitch}); };
  };
  EXPECT_TRUE(throws<UsageError>(wraps(nullptr, 0), {"null"}));
  EXPECT_TRUE(throws<UsageError>(wraps(reinterpret_cast<int*>(reinterpret_cast<char*>(memory.data()) + 1), 0),
                                 {"aligned to 4"}));
  EXPECT_TRUE(throws<UsageError>(wraps(memory.data(), 4), {"pitch of 4", "in bytes"}));
  EXPECT_TRUE(throws<UsageError>(wraps(memory.data(), 10), {"pitch of 10", "whole number"}));
}

TEST_P(Data, StandardVectorCanBeWrappedOnTheHostOnly) {
  Ints values{1, 2, 3, 4};
  const auto fill = [&] { Array<int, 2>::wrap(context(), values, {2, 2}).fill(9); };
  if (context().on_gpu()) {
    EXPECT_TRUE(throws<UsageError>(fill, {"host memory", "assign()"}));
  } else {
    fill();
    EXPECT_EQ(values, Ints(4, 9));
    EXPECT_TRUE(throws<UsageError>([&] { Array<int, 2>::wrap(context(), values, {2, 3}); }, {"6 elements", "has 4"}));
  }
}

TEST_P(Data, DoubleBufferWritesBothHalves) {
  const DoubleBuffer<int> u(context(), 3);
  u.assign(counting(3));
  EXPECT_EQ(u.to_host(), counting(3));
  EXPECT_EQ(u.next().to_host(), counting(3));
  u.fill(4);
  EXPECT_EQ(u.next().to_host(), Ints(3, 4));
  EXPECT_TRUE(throws<UsageError>([&] { DoubleBuffer<int>(u.next(), u.next()); }, {"DoubleBuffer", "same memory"}));
  EXPECT_TRUE(throws<UsageError>([&] { DoubleBuffer<int>(u.next(), array(Ints{1})); }, {"DoubleBuffer", "shape"}));
}

TEST_P(Data, FillCopyAndSwapHandleAnyElementSizeAndPitch) {
  expect_any_window_works<1>();
  expect_any_window_works<3>();
  expect_any_window_works<12>();
  expect_any_window_works<37>();
}

TEST_P(Data, FillAndCopyCoverAnArrayLargerThanTheDevice) {
  const Array<int> from(context(), 3'000'001);
  const auto to = array(Ints(3'000'001));
  run([&](Sequence& steps) {
    steps.fill(from, 0x01020304);
    steps.copy(from, from);
    steps.copy(from, to);
  });
  EXPECT_TRUE(to.to_host() == Ints(3'000'001, 0x01020304));
}

TEST_P(Data, ScalarStartsAtZeroAndHoldsAnyPlainType) {
  EXPECT_EQ(Scalar<double>(context()).to_host(), 0);
  using Triple = std::array<short, 3>;
  const auto from = scalar(Triple{1, 2, 3});
  const auto to = scalar(Triple{});
  run([&](Sequence& steps) {
    steps.copy(from, to);
    steps.fill(from, {4, 5, 6});
  });
  EXPECT_EQ(to.to_host(), (Triple{1, 2, 3}));
  EXPECT_EQ(from.to_host(), (Triple{4, 5, 6}));
}

TEST_P(Data, HistoryKeepsTheFirstValuesOfTheLatestRun) {
  const History history(context(), 4);
  const History nothing(context(), 0);
  const auto value = scalar(1.0);
  const auto count = scalar(6);
  Program program(context(), [&](Sequence& steps) {
    steps.repeat("loop", count, [&](Sequence& body) {
      scale(body, value, 2);
      body.record(history, value);
      body.record(nothing, value);
    });
  });
  EXPECT_EQ(history.to_host(), Doubles{});
  program.run();
  EXPECT_EQ(history.to_host(), (Doubles{2, 4, 8, 16}));
  EXPECT_EQ(history.recorded(), 6);
  EXPECT_EQ(nothing.recorded(), 6);
  count.set(2);
  program.run();
  EXPECT_EQ(history.to_host(), (Doubles{128, 256}));
  count.set(0);
  program.run();
  EXPECT_EQ(history.recorded(), 0);
  EXPECT_TRUE(throws<UsageError>([&] { History(context(), -1); }, {"capacity -1"}));
}

}  // namespace
}  // namespace graphloop::testing
