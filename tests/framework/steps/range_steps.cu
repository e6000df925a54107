#include <cstdint>
#include <tuple>

#include <graphloop/graphloop.cuh>

#include "framework/steps/range_steps.hpp"

namespace graphloop::testing {
namespace {

template <int Rank>
GRAPHLOOP_FUNCTION Index count_visit(const Index* cell, const Box<Rank>& frame, View<int> counts) {
  Index place = 0;
  for (int dimension = 0; dimension < Rank; ++dimension) {
    if (cell[dimension] < frame.begin[dimension] || cell[dimension] >= frame.end[dimension]) {
      place = counts.extent(0) - 1;
      break;
    }
    place = place * (frame.end[dimension] - frame.begin[dimension]) + cell[dimension] - frame.begin[dimension];
  }
#ifdef __CUDA_ARCH__
  atomicAdd(&counts(place), 1);
#else
  __atomic_fetch_add(&counts(place), 1, __ATOMIC_RELAXED);
#endif
  return place;
}

template <class... Coordinates>
struct Visit {
  static constexpr int rank = sizeof...(Coordinates);

  GRAPHLOOP_FUNCTION Index operator()(Coordinates... coordinates, Box<rank> frame, View<int> counts) const {
    const Index cell[] = {coordinates...};
    return count_visit(cell, frame, counts);
  }
};

template <class T, int Rank>
using VisitOf = std::tuple_element_t<Rank - 1, std::tuple<Visit<T>, Visit<T, T>, Visit<T, T, T>>>;

template <class T, std::size_t Copies>
struct Repeat {
  GRAPHLOOP_FUNCTION cuda::std::array<T, Copies> operator()(int i, View<const T> values) const {
    cuda::std::array<T, Copies> copies{};
    for (T& copy : copies) copy = values(i);
    return copies;
  }
};

struct SeventeenZeros {
  GRAPHLOOP_FUNCTION cuda::std::array<int, 17> operator()(int /*i*/) const { return {}; }
};

struct TableCell {
  GRAPHLOOP_FUNCTION double operator()(int y, int x, View<const double, 2> table) const { return table(y, x); }
};

struct BlockCell {
  GRAPHLOOP_FUNCTION int operator()(Index z, Index y, Index x, View<const int, 3> block) const {
    return block(z, y, x);
  }
};

struct WeighNeighbours {
  GRAPHLOOP_FUNCTION double operator()(int z, int y, int x, View<const unsigned, 3> from, View<unsigned, 3> to) const {
    // The last term is far from the cell, as a transposed read is.
    to(z, y, x) = 2 * from(z - 1, y, x) + 3 * from(z + 1, y + 1, x) + 5 * from(z, y - 1, x + 1) + from(1, x % 3, 0);
    return 0.1 * to(z, y, x);
  }
};

struct Sweep {
  GRAPHLOOP_FUNCTION float operator()(int y, int x, View<const float, 2> from, View<float, 2> to) const {
    const float value = 0.25F * (from(y - 1, x) + from(y + 1, x) + from(y, x - 1) + from(y, x + 1));
    to(y, x) = value;
    return value - from(y, x);
  }
};

}  // namespace

template <class Coordinate, int Rank>
void count_visits(Sequence& steps, const Range<Rank>& visited, const Range<Rank>& frame, const Array<int>& counts) {
  steps.for_each("count_visits", visited, VisitOf<Coordinate, Rank>{}, frame, counts);
}

template void count_visits<int>(Sequence&, const Range<1>&, const Range<1>&, const Array<int>&);
template void count_visits<int>(Sequence&, const Range<2>&, const Range<2>&, const Array<int>&);
template void count_visits<int>(Sequence&, const Range<3>&, const Range<3>&, const Array<int>&);
template void count_visits<Index>(Sequence&, const Range<1>&, const Range<1>&, const Array<int>&);
template void count_visits<Index>(Sequence&, const Range<2>&, const Range<2>&, const Array<int>&);
template void count_visits<Index>(Sequence&, const Range<3>&, const Range<3>&, const Array<int>&);
template void count_visits<unsigned>(Sequence&, const Range<1>&, const Range<1>&, const Array<int>&);

template <int Rank>
void sum_visits(Sequence& steps, const LimitedRange<Rank>& visited, const Range<Rank>& frame, const Array<int>& counts,
                const Scalar<Index>& total) {
  steps.reduce("sum_visits", visited, sum_into(total), VisitOf<int, Rank>{}, frame, counts);
}

template void sum_visits(Sequence&, const LimitedRange<1>&, const Range<1>&, const Array<int>&, const Scalar<Index>&);
template void sum_visits(Sequence&, const LimitedRange<2>&, const Range<2>&, const Array<int>&, const Scalar<Index>&);
template void sum_visits(Sequence&, const LimitedRange<3>&, const Range<3>&, const Array<int>&, const Scalar<Index>&);

template <class T>
void summarise(Sequence& steps, const Array<T>& values, const Statistics<T>& results) {
  const auto reduce_into = [&](const auto&... targets) {
    steps.reduce("summarise", all(values), std::tuple(targets...), Repeat<T, sizeof...(targets)>{}, values);
  };
  if constexpr (std::is_floating_point_v<T>) {
    reduce_into(sum_into(results.sum), norm_into(results.norm), max_into(results.max), min_into(results.min));
  } else if constexpr (std::is_same_v<T, bool>) {
    reduce_into(max_into(results.max), min_into(results.min));
  } else {
    reduce_into(sum_into(results.sum), max_into(results.max), min_into(results.min));
  }
}

template void summarise(Sequence&, const Array<bool>&, const Statistics<bool>&);
template void summarise(Sequence&, const Array<int>&, const Statistics<int>&);
template void summarise(Sequence&, const Array<std::uint32_t>&, const Statistics<std::uint32_t>&);
template void summarise(Sequence&, const Array<Index>&, const Statistics<Index>&);
template void summarise(Sequence&, const Array<std::uint64_t>&, const Statistics<std::uint64_t>&);
template void summarise(Sequence&, const Array<float>&, const Statistics<float>&);
template void summarise(Sequence&, const Array<double>&, const Statistics<double>&);

void weigh_neighbours(Sequence& steps, const DoubleBuffer<unsigned, 3>& u, const Scalar<double>& total) {
  steps.reduce("weigh_neighbours", interior(u), sum_into(total), WeighNeighbours{}, u.current(), u.next());
}

void sum_too_many(Sequence& steps) {
  const auto four = [&] {
    const auto one = [&] { return sum_into(Scalar<int>(steps.context())); };
    return std::tuple(one(), one(), one(), one());
  };
  const auto results = std::tuple_cat(four(), four(), four(), four(), std::tuple(std::get<0>(four())));
  steps.reduce("sum_too_many", range(1), results, SeventeenZeros{});
}

void sum_rows(Sequence& steps, const LimitedRange<2>& cells, const Array<double, 2>& table, const Array<double>& sums) {
  steps.reduce("sum_rows", cells, sum_into(sums), TableCell{}, table);
}

void max_of_planes(Sequence& steps, const Range<3>& cells, const Array<int, 3>& block, const Array<int>& maxima) {
  steps.reduce("max_of_planes", cells, max_into(maxima), BlockCell{}, block);
}

template <class T>
void reduce_to_int(Sequence& steps, IntoInt how, const Array<T>& values, const Scalar<int>& result) {
  const auto reduce_into = [&](const auto& target) {
    steps.reduce("reduce_to_int", all(values), target, Repeat<T, 1>{}, values);
  };
  if (how == IntoInt::sum) reduce_into(sum_into(result));
  if (how == IntoInt::max) reduce_into(max_into(result));
  if (how == IntoInt::min) reduce_into(min_into(result));
}

template void reduce_to_int(Sequence&, IntoInt, const Array<Index>&, const Scalar<int>&);
template void reduce_to_int(Sequence&, IntoInt, const Array<double>&, const Scalar<int>&);

void sum_rows_to_int(Sequence& steps, const Array<double, 2>& table, const Array<int>& sums) {
  steps.reduce("sum_rows_to_int", all(table), sum_into(sums), TableCell{}, table);
}

void sweep(Sequence& steps, const DoubleBuffer<float, 2>& field, const Scalar<float>& change) {
  steps.reduce("sweep", interior(field), norm_into(change), Sweep{}, field.current(), field.next());
}

}  // namespace graphloop::testing
