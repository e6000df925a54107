// Puts a scramble on the device, in memory of any alignment, and compares it with its reference.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include <gtest/gtest.h>

#include <graphloop/program.hpp>

#include "kernels/stencil/scramble_reference.hpp"

namespace graphloop::testing {

/// Arrays that start `skew` elements into their memory, and whose rows have `padding` elements more.
struct Placement {
  int padding = 0;
  int skew = 0;
};

inline Placement placement_of_trial(std::size_t trial) {
  const std::vector<Placement> placements{{0, 0}, {1, 0}, {0, 1}, {0, 0}, {3, 4}, {0, 0}, {4, 0}};
  return placements[trial % placements.size()];
}

/// An array within a larger block of memory, the rest of which must stay as it is.
template <class T, int Rank>
class Placed {
 public:
  Placed(const Context& context, const PlainGrid& grid, const std::vector<int>& cells, Placement placement)
      : memory_(context, placement.skew +
                             std::ssize(cells) / std::max(grid.extents[3], 1) * (grid.extents[3] + placement.padding) +
                             1),
        array(Array<T, Rank>::wrap(context, memory_.data() + placement.skew, shape_of(grid),
                                   {static_cast<std::size_t>(grid.extents[3] + placement.padding) * sizeof(T)})) {
    memory_.fill(untouched);
    array.assign(std::vector<T>(cells.begin(), cells.end()));
  }

  void expect_nothing_written_outside() const {
    EXPECT_EQ(std::ranges::count(memory_.to_host(), untouched), memory_.size() - array.size());
  }

  void expect_to_hold(const std::vector<int>& cells) const {
    const std::vector<T> result = array.to_host();
    const auto wrong = std::ranges::mismatch(result, cells, [](T a, int b) { return a == static_cast<T>(b); }).in1;
    EXPECT_EQ(wrong - result.begin(), std::ssize(result)) << "is the first wrong cell";
    expect_nothing_written_outside();
  }

 private:
  static constexpr T untouched = 255;

  static Shape<Rank> shape_of(const PlainGrid& grid) {
    std::array<Index, Rank> shape{};
    std::copy(grid.extents.end() - grid.rank, grid.extents.end(), shape.end() - grid.rank);
    if (Rank > grid.rank) shape[0] = grid.extents[0];
    return shape;
  }

  Array<T> memory_;

 public:
  Array<T, Rank> array;
};

/// A scramble on the device, beside its reference.
template <class Stencil, bool WithInputs>
class Trial {
  using Real = typename Stencil::value_type;
  static constexpr int rank = Stencil::rank;

 public:
  Trial(const Context& context, const Extents& extents, const StencilOptions& options, Placement placement = {})
      : reference{{extents, rank, options}, Stencil::shape, Stencil::radius, WithInputs},
        context_(context),
        current_(context, reference, reference.u, placement),
        next_(context, reference, reference.u, placement),
        coefficient_(context, reference, reference.coefficient, placement),
        source_(context, reference, reference.source, placement),
        scramble{
            {current_.array, next_.array},
            coefficient_.array,
            source_.array,
            Array<Real>(context, extents[0], std::vector<Real>(reference.of_frames.begin(), reference.of_frames.end())),
            Scalar<int>(context, reference.offset),
            Scalar<double>(context, reference.measure)} {}

  void expect_steps(int count, const std::optional<ForcedPlan>& forced = {}) {
    const Report report =
        Program(context_, [&](Sequence& steps) { scramble.append_to(steps, count, reference.options, forced); }).run();
    EXPECT_EQ(report.iterations, count);
    reference.take_steps(count);
    expect_agreement();
  }

  /// Runs one program that measures every step, to each of the stops in turn.
  void expect_stops(const std::vector<int>& stops, const std::optional<ForcedPlan>& forced = {}) {
    const Scalar<Index> stop(context_);
    const History history(context_, 1000);
    Program program(
        context_, [&](Sequence& steps) { scramble_until(steps, scramble, stop, history, reference.options, forced); });
    for (const int count : stops) {
      stop.set(count);
      EXPECT_EQ(program.run().iterations, count);
      EXPECT_EQ(history.to_host(), reference.take_steps(count));
      current_.expect_to_hold(reference.u);
    }
  }

  void expect_agreement() const {
    current_.expect_to_hold(reference.u);
    next_.expect_nothing_written_outside();
    EXPECT_EQ(scramble.measure.to_host(), reference.measure);
  }

  ScrambleReference reference;

 private:
  Context context_;
  Placed<Real, rank + 1> current_;
  Placed<Real, rank + 1> next_;
  Placed<Real, rank + 1> coefficient_;
  Placed<Real, rank> source_;

 public:
  Scramble<Stencil, WithInputs> scramble;
};

/// Calls `test(extents, options, placement)` for each grid with each boundary.
template <class Test>
void for_each_trial(int rank, const std::vector<Extents>& grids, const Test& test) {
  std::size_t trials = 0;
  for (const Extents& extents : grids) {
    for (const Boundaries& boundary : boundaries_of_rank(rank)) {
      SCOPED_TRACE(::testing::PrintToString(extents) + ", trial " + std::to_string(trials));
      test(extents, bounded_by(boundary), placement_of_trial(trials++));
    }
  }
}

}  // namespace graphloop::testing
