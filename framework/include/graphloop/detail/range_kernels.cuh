// The kernels beneath for_each, reduce and compute.
#pragma once

#include <algorithm>

#include <graphloop/detail/cell_function.cuh>
#include <graphloop/detail/tiling.hpp>

namespace graphloop::detail {

template <int Rank, class Function, class Accumulators,
          class Parameters = typename CellFunction<Rank, Function>::Parameters>
struct RangeKernel;

/// Visits every cell of a box, with blocks that stride over it so that there are few partial results.
template <int Rank, class Function, class... Accumulators, class... Parameters>
struct RangeKernel<Rank, Function, Types<Accumulators...>, Types<Parameters...>> {
  using Coordinate = typename CellFunction<Rank, Function>::Coordinate;
  static constexpr int block_threads = range_block_threads;

  CellFunction<Rank, Function> cell;
  Box<Rank> widest;
  Tiling tiling{};

  KernelShape shape(const Occupancy& occupancy) {
    if constexpr (Rank == 1) {
      return tile_line(widest.end[0] - widest.begin[0], occupancy);
    } else {
      return tile_box(in_three_dimensions(widest), occupancy, tiling);
    }
  }

  __device__ __forceinline__ void on_device(const Box<Rank>& box, Accumulators&... accumulators,
                                            Parameters... values) const {
    const auto visit = [&](Coordinate z, Coordinate y, Coordinate x) {
      if constexpr (sizeof...(Accumulators) == 0) {
        cell.on_device(z, y, x, values...);
      } else {
        accumulate(cell.on_device(z, y, x, values...), accumulators...);
      }
    };
    if constexpr (Rank == 1) {
      visit_line(static_cast<Coordinate>(box.begin[0]), static_cast<Coordinate>(box.end[0]), visit);
    } else {
      visit_box(in_three_dimensions(box), visit);
    }
  }

  /// The host's items are the cells of a line, or the rows of a box.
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
  template <class Visit>
  __device__ __forceinline__ static void visit_line(Coordinate begin, Coordinate end, const Visit& visit) {
    const auto stride = static_cast<Coordinate>(gridDim.x * block_threads);
    Coordinate x = begin + static_cast<Coordinate>(blockIdx.x * block_threads + threadIdx.x);
#pragma unroll 1
    for (; x + (cells_per_thread - 1) * stride < end; x += cells_per_thread * stride) {
#pragma unroll
      for (int i = 0; i < cells_per_thread; ++i) visit(0, 0, x + i * stride);
    }
#pragma unroll 1
    for (; x < end; x += stride) visit(0, 0, x);
  }

  /// A thread's task is a stack of rows in one column. Rows left over are a task each, so none waits for another.
  template <class Visit>
  __device__ __forceinline__ void visit_box(const Box<3>& box, const Visit& visit) const {
    const auto top = static_cast<Coordinate>(box.begin[1]);
    const auto left = static_cast<Coordinate>(box.begin[2]);
    const auto right = static_cast<Coordinate>(box.end[2]);
    const auto height = static_cast<Coordinate>(box.end[1]) - top;
    const Coordinate stacks = tiling.stacked ? height / cells_per_thread : 0;
    const Coordinate tasks = height - stacks * (cells_per_thread - 1);

    const int shift = tiling.width_log2;
    const auto first_column = static_cast<Coordinate>(blockIdx.x << shift | (threadIdx.x & ((1U << shift) - 1)));
    const auto column_stride = static_cast<Coordinate>(gridDim.x << shift);
    const auto first_task = static_cast<Coordinate>((blockIdx.y * block_threads + threadIdx.x) >> shift);
    const auto task_stride = static_cast<Coordinate>(gridDim.y * block_threads >> shift);

    const auto visit_plane = [&](Coordinate z) {
#pragma unroll 1
      for (Coordinate x = aligned_column(left, shift) + first_column; x < right; x += column_stride) {
        if (x < left) continue;
        Coordinate task = first_task;
#pragma unroll 1
        for (; task < stacks; task += task_stride) {
#pragma unroll
          for (int i = 0; i < cells_per_thread; ++i) visit(z, top + task * cells_per_thread + i, x);
        }
#pragma unroll 1
        for (; task < tasks; task += task_stride) visit(z, top + height - tasks + task, x);
      }
    };
    if constexpr (Rank == 2) {
      visit_plane(0);
    } else {
#pragma unroll 1
      for (Index z = box.begin[0] + blockIdx.z; z < box.end[0]; z += gridDim.z) visit_plane(static_cast<Coordinate>(z));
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
