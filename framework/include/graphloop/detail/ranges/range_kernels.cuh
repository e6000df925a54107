// The kernels beneath for_each, reduce and compute.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>

#include <graphloop/detail/ranges/cell_function.cuh>
#include <graphloop/detail/ranges/tiling.hpp>
#include <graphloop/view.hpp>

namespace graphloop::detail {

/// If `view` is a read-only View of the range's rank, prefetches one of its cells, on the guess that the step reads it.
template <int Rank, class T>
__device__ __forceinline__ void prefetch([[maybe_unused]] const T& view, [[maybe_unused]] Index z,
                                         [[maybe_unused]] Index y, [[maybe_unused]] Index x) {
  if constexpr (requires { requires std::same_as<T, View<const typename T::value_type, Rank>>; }) {
    const auto within = [&](Index index, std::size_t dimension) {
      return static_cast<std::uint64_t>(index) < static_cast<std::uint64_t>(view.extent(dimension));
    };
    if (!within(y, Rank - 2) || !within(x, Rank - 1) || (Rank == 3 && !within(z, 0))) return;
    const Index offset = (Rank == 3 ? z * view.stride(0) : 0) + y * view.stride(Rank - 2) + x;
    asm volatile("prefetch.global.L2 [%0];" ::"l"(view.data_handle() + offset));
  }
}

/// A 3-D View in a step over a 3-D range, whose indices are probably near the cell's.
template <class T, int Rank>
concept Anchorable = Rank == 3 && AnyView<std::remove_const_t<T>> && T::rank() == 3;

template <int Rank, class T>
__device__ __forceinline__ bool is_within_reach([[maybe_unused]] const T& value) {
  if constexpr (Anchorable<T, Rank>) return (value.extent(0) | value.extent(1) | value.extent(2)) < anchor_reach;
  return true;
}

/// Returns `value`, with its Anchor at the given cell if it has one.
template <int Rank, class T>
__device__ __forceinline__ decltype(auto) anchored(T& value, [[maybe_unused]] int z, [[maybe_unused]] int y,
                                                   [[maybe_unused]] int x) {
  if constexpr (Anchorable<T, Rank>) {
    return T(value.data_handle(), value.mapping().anchored_at(z, y, x), value.accessor());
  } else {
    return value;
  }
}

template <int Rank, class Function, class Accumulators,
          class Parameters = typename CellFunction<Rank, Function>::Parameters>
struct RangeKernel;

/// Visits every cell of a box, with blocks that stride over it so that there are few partial results.
template <int Rank, class Function, class... Accumulators, class... Parameters>
struct RangeKernel<Rank, Function, Types<Accumulators...>, Types<Parameters...>> {
  using Coordinate = typename CellFunction<Rank, Function>::Coordinate;
  static constexpr int block_threads = range_block_threads;
  /// Four blocks allow each thread 64 registers. Without this bound, the compiler saves registers by making a thread's
  /// later loads wait for its first stores. A 3-D stencil needs the 80 that three blocks allow.
  static constexpr int min_blocks = Rank == 3 ? 3 : 4;
  static constexpr bool can_run_backwards = Rank > 1;

  CellFunction<Rank, Function> cell;
  Box<Rank> widest;
  Tiling tiling{};

  const Function& captures() const { return cell.function; }
  KernelShape shape(const Occupancy& occupancy) {
    if constexpr (Rank == 1) {
      return tile_line(widest.end[0] - widest.begin[0], occupancy);
    } else {
      return tile_box(in_three_dimensions(widest), occupancy, tiling);
    }
  }

  __device__ __forceinline__ void on_device(const Box<Rank>& box, Accumulators&... accumulators,
                                            Parameters... values) const
    requires(Rank == 1)
  {
    visit_line(static_cast<Coordinate>(box.begin[0]), static_cast<Coordinate>(box.end[0]),
               [&](Coordinate x) { visit(0, 0, x, accumulators..., values...); });
  }

  __device__ __forceinline__ void on_device(uint3 block, const Box<Rank>& box, Accumulators&... accumulators,
                                            Parameters... values) const {
    // A stack is `cells_per_thread` cells, one below the other. The empty asm hides where the indices come from, which
    // stops the compiler from giving every neighbour an address register of its own across the loop. It then uses one
    // for each row, with constant offsets, and has room to start all the loads at once.
    const auto visit_stack = [&](int z, int y, int x) {
      asm volatile("" : "+r"(y), "+r"(x));
      if constexpr (Rank == 3) asm volatile("" : "+r"(z));
      visit_rows(std::make_integer_sequence<int, cells_per_thread>(), z, y, x, accumulators...,
                 anchored<Rank>(values, z, y, x)...);
    };
    visit_box(
        block, in_three_dimensions(box), (is_within_reach<Rank>(values) && ...), visit_stack,
        [&](Coordinate z, Coordinate y, Coordinate x) { visit(z, y, x, accumulators..., values...); },
        [&](Coordinate z, Coordinate y, Coordinate x) { (prefetch<Rank>(values, z, y, x), ...); });
  }

  /// Runs items `first` to `last` on the host. An item is a cell of a 1-D range, or a row of a 2-D or 3-D one.
  void on_host(Index first, Index last, const Box<Rank>& limits, Accumulators&... accumulators,
               Parameters... values) const {
    const Box<3> box = in_three_dimensions(limits);
    const auto visit_row = [&](Index z, Index y, Index begin, Index end) {
      for (Index x = begin; x < end; ++x) {
        if constexpr (sizeof...(Accumulators) == 0) {
          cell.on_host(z, y, x, values...);
        } else {
          accumulate(cell.on_host(z, y, x, values...), accumulators...);
        }
      }
    };
    if constexpr (Rank == 1) {
      visit_row(0, 0, box.begin[2] + first, std::min(box.begin[2] + last, box.end[2]));
    } else {
      const Index height = box.end[1] - box.begin[1];
      last = std::min(last, height * (box.end[0] - box.begin[0]));
      for (Index row = first; row < last; ++row) {
        visit_row(box.begin[0] + row / height, box.begin[1] + row % height, box.begin[2], box.end[2]);
      }
    }
  }

 private:
  template <class... Values>
  __device__ __forceinline__ void visit(Coordinate z, Coordinate y, Coordinate x, Accumulators&... accumulators,
                                        Values&... values) const {
    if constexpr (sizeof...(Accumulators) == 0) {
      cell.on_device(z, y, x, values...);
    } else {
      accumulate(cell.on_device(z, y, x, values...), accumulators...);
    }
  }

  template <int... Rows, class... Values>
  __device__ __forceinline__ void visit_rows(std::integer_sequence<int, Rows...> /*rows*/, int z, int y, int x,
                                             Accumulators&... accumulators, Values&&... values) const {
    (visit(z, y + Rows, x, accumulators..., values...), ...);
  }

  template <class Visit>
  __device__ __forceinline__ static void visit_line(Coordinate begin, Coordinate end, const Visit& visit_cell) {
    const auto stride = static_cast<Coordinate>(gridDim.x) * block_threads;
    Coordinate x = begin + static_cast<Coordinate>(blockIdx.x) * block_threads + static_cast<Coordinate>(threadIdx.x);
#pragma unroll 1
    for (; x + (cells_per_thread - 1) * stride < end; x += cells_per_thread * stride) {
#pragma unroll
      for (int i = 0; i < cells_per_thread; ++i) visit_cell(x + i * stride);
    }
#pragma unroll 1
    for (; x < end; x += stride) visit_cell(x);
  }

  /// Each thread works through a run of rows in one column, a stack at a time. The rows that do not fill a stack go to
  /// the last threads, which in a small box have no stack to do. In 3-D, a block does that in a run of planes, so
  /// that a stencil finds the planes before this one in the cache.
  template <class VisitStack, class Visit, class Prefetch>
  __device__ __forceinline__ void visit_box(uint3 block, const Box<3>& box, bool can_stack,
                                            const VisitStack& visit_stack, const Visit& visit_cell,
                                            const Prefetch& prefetch_cell) const {
    const auto top = static_cast<Coordinate>(box.begin[1]);
    const auto bottom = static_cast<Coordinate>(box.end[1]);
    const auto left = static_cast<Coordinate>(box.begin[2]);
    const auto right = static_cast<Coordinate>(box.end[2]);
    const auto run = static_cast<Coordinate>(can_stack ? tiling.rows_per_thread : 0);
    const Coordinate stacked_end = run == 0 ? top : bottom - ((bottom - top) & (cells_per_thread - 1));

    const int shift = tiling.width_log2;
    const auto first_column = static_cast<Coordinate>(block.x << shift | (threadIdx.x & ((1U << shift) - 1)));
    const auto column_stride = static_cast<Coordinate>(gridDim.x) << shift;
    const auto group = static_cast<Coordinate>((block.y * block_threads + threadIdx.x) >> shift);
    const auto groups = static_cast<Coordinate>(gridDim.y * block_threads >> shift);
    const Coordinate first_row = top + static_cast<Coordinate>(min(Index{group} * run, Index{stacked_end - top}));
    const Coordinate end_row = first_row + min(run, stacked_end - first_row);
    // Runs alternate in direction, so two that meet read their shared rows at the same time, and fetch them only once.
    const bool upwards = tiling.streams && group % 2 != 0;
    const Coordinate step = upwards ? -cells_per_thread : cells_per_thread;
    const Coordinate start = upwards ? end_row - cells_per_thread : first_row;
    // Neighbouring lanes prefetch different rows, so that a warp covers the new rows that a stencil's next stack reads.
    const int lane = static_cast<int>(threadIdx.x % cells_per_thread);
    const bool marches = Rank == 3 && run == cells_per_thread;
    const int rows_ahead = lane + (marches ? 0 : upwards ? -cells_per_thread - 1 : cells_per_thread + 1);

    const auto visit_plane = [&](Coordinate z) {
#pragma unroll 1
      for (Coordinate x = aligned_column(left, shift) + first_column; x < right; x += column_stride) {
        if (x < left) continue;
#pragma unroll 1
        for (Coordinate y = start, rows = end_row - first_row; rows > 0; y += step, rows -= cells_per_thread) {
          if (tiling.streams && (marches || rows > cells_per_thread))
            prefetch_cell(z + (marches ? planes_ahead : 0), y + rows_ahead, x);
          visit_stack(static_cast<int>(z), static_cast<int>(y), static_cast<int>(x));
        }
#pragma unroll 1
        for (Coordinate y = stacked_end + (groups - 1 - group); y < bottom; y += groups) visit_cell(z, y, x);
      }
    };
    if constexpr (Rank == 2) {
      visit_plane(0);
    } else {
      const auto depth = static_cast<Coordinate>(box.end[0] - box.begin[0]);
      const Coordinate planes = (depth + static_cast<Coordinate>(gridDim.z) - 1) / static_cast<Coordinate>(gridDim.z);
      const Coordinate skipped = min(static_cast<Coordinate>(block.z) * planes, depth);
      const Coordinate front = static_cast<Coordinate>(box.begin[0]) + skipped;
      const Coordinate back = front + min(planes, depth - skipped);
#pragma unroll 1
      for (Coordinate z = front; z < back; ++z) visit_plane(z);
    }
  }
};

template <class Function, class Parameters = ParametersOf<Function>>
struct ComputeKernel;

template <class Function, class... Parameters>
struct ComputeKernel<Function, Types<Parameters...>> {
  /// One thread computes. The other warps help to finish the reductions of the step before.
  static constexpr int block_threads = 128;

  Function function;

  static KernelShape shape(const Occupancy& /*occupancy*/) { return {.grid = 1}; }
  __device__ __forceinline__ void on_device(Parameters... values) const {
    if (threadIdx.x == 0) function(values...);
  }
  void on_host(Index /*begin*/, Index /*end*/, Parameters... values) const { function(values...); }
};

}  // namespace graphloop::detail
