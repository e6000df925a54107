// The pass that suits any stencil, on a GPU and on the CPU. It takes one step. The tuned passes derive from it.
//
// On a GPU, a thread takes a patch of the interior with few checks, or a few cells of the shell with all of them. Each
// array is read once from memory, and its neighbouring rows come from the caches. Time levels are updated in place.
#pragma once

#include <algorithm>
#include <cstdint>

#include <graphloop/kernel.hpp>
#include <graphloop/kernels/detail/stencil/meter.cuh>
#include <graphloop/kernels/detail/stencil/readers.cuh>

namespace graphloop::detail {

/// `Sink` is a reference to an accumulator, a Meter or NoResult. `done` and `total` count the steps of the whole sweep.
template <class Traits, class Sink, class... Inputs>
struct PlainPass {
  using Point = typename Traits::Point;
  using Real = typename Point::Real;
  using Result = typename Point::Result;
  using From = FieldMemory<const Real, Point::fields>;
  using To = FieldMemory<Real, Point::fields>;
  static constexpr StencilForm form = Traits::form(IsMeter<Sink>);
  static constexpr PatchLayout layout = layout_of(PassKernel::plain, form);
  static constexpr int block_threads = layout.threads;
  static constexpr int min_blocks = layout.min_blocks;

  PassPlan plan;
  Point point;

  const auto& captures() const { return point.update; }
  KernelShape shape(const Occupancy& occupancy) const { return shape_with(waves * occupancy.resident_blocks()); }

  KernelShape shape_with(Index most_blocks) const {
    return {.grid = static_cast<unsigned>(IsMeter<Sink> ? plan.partials : std::min<Index>(plan.tiles, most_blocks)),
            .shared_bytes = plan.shared_bytes,
            .host_items = IsMeter<Sink>     ? plan.partials
                          : plan.tiles == 0 ? 0
                                            : all_rows()};
  }

  __device__ __forceinline__ void on_device(const From& from, const To& to, Index done, Index total, Sink sink,
                                            const Inputs&... inputs) const {
    if constexpr (IsMeter<Sink>) {
      typename Sink::Share share;
      update_tiles(from, to, done, share, inputs...);
      const BlockMeter<Sink, layout> meter(sink, plan, 1);
      meter.add(0, share);
      meter.finish();
    } else {
      mark_unless_measured(sink, PassSteps(plan.depth, done, total));
      update_tiles(from, to, done, sink, inputs...);
    }
  }

  /// The host's items are the rows of all the frames or, with a Meter, equal shares of those.
  void on_host(Index begin, Index end, From from, To to, Index done, Index total, Sink sink, Inputs... inputs) const {
    const PassSteps steps(plan.depth, done, total);
    mark_unless_measured(sink, steps);
    if constexpr (IsMeter<Sink>) {
      for (Index item = begin; item < end; ++item) {
        typename Sink::Share share;
        update_rows(all_rows() * item / plan.partials, all_rows() * (item + 1) / plan.partials, done, from, to, share,
                    inputs...);
        sink.partials[item] = share.value;
      }
    } else if (NoResult nothing; !steps.ends_sweep) {
      update_rows(begin, end, done, from, to, nothing, inputs...);
    } else {
      update_rows(begin, end, done, from, to, sink, inputs...);
    }
  }

 private:
  static constexpr int rank = form.rank;
  static constexpr int radius = form.radius;
  static constexpr int lanes = layout.lanes;
  static constexpr int bands = layout.bands();
  static constexpr int rows = layout.rows;
  static constexpr int columns = layout.columns;
  static constexpr int shell_cells = shell_cells_of(form);
  /// The grid has up to this many waves of blocks, which evens out the multiprocessors' shares of the memory bus.
  static constexpr Index waves = 8;

  template <class Total>
  __device__ __forceinline__ void update_tiles(const From& from, const To& to, Index step, Total& total,
                                               const Inputs&... inputs) const {
    bool is_aligned = true;
#pragma unroll
    for (int field = 0; field < Point::fields; ++field)
      is_aligned &= suits_strips<columns, rank>(plan, from[field]) && is_aligned_for<columns>(to[field]);
    for_each_side_field([&](const auto& side) { is_aligned &= suits_strips<columns, rank>(plan, side.memory); },
                        inputs...);
#pragma unroll 1
    for (unsigned number = blockIdx.x; number < plan.tiles; number += gridDim.x) {
      if (number < plan.shell.tiles) {
        update_shell(number, step, from, to, total, inputs...);
        continue;
      }
      const Tile tile = plan.tile(number - plan.shell.tiles);
      const int lane = static_cast<int>(threadIdx.x) % lanes;
      if (is_aligned) {
        update_strips<columns>(tile, tile.x.origin + lane * columns, step, from, to, total,
                               in_frame(inputs, tile.frame)...);
        continue;
      }
#pragma unroll 1
      for (int x = lane; x < lanes * columns; x += lanes)
        update_strips<1>(tile, tile.x.origin + x, step, from, to, total, in_frame(inputs, tile.frame)...);
    }
  }

  /// Updates this thread's patches of an interior tile, which start at column `x`.
  template <int Columns, class Total, class... InFrame>
  __device__ __forceinline__ void update_strips(const Tile& tile, int x, Index step, const From& from, const To& to,
                                                Total& total, const InFrame&... inputs) const {
    const Shell& shell = plan.shell;
    const int band = static_cast<int>(threadIdx.x) / lanes;
    if (!shell.x.is_inner(x) || (rank == 3 && !shell.y.is_inner(tile.y.origin + band))) return;
    const int end = rank == 3 ? min(tile.z.end, shell.z.end) : min(tile.y.end, shell.y.end);
#pragma unroll 1
    for (int layer = rank == 3 ? tile.z.origin : tile.y.origin + band * rows; layer < end;
         layer += rank == 3 ? rows : bands * rows) {
      const GridCell first{tile.frame, rank == 3 ? layer : 0, rank == 3 ? tile.y.origin + band : layer, x};
      // Nothing is stored until every cell is done, so that the cells share their loads.
      Strip<Real, Columns> strips[rows][Point::updated];
#pragma unroll
      for (int i = 0; i < rows; ++i) {
#pragma unroll
        for (int j = 0; j < Columns; ++j) {
          const GridCell offset{0, rank == 3 ? i : 0, rank == 3 ? 0 : i, j};
          const StripReader<Columns, From> read{plan, from, first, offset};
          const Result result = point.on_device({first.frame, first.z + offset.z, first.y + offset.y, x + j}, step,
                                                read, read, inputs...);
          result.add_to(total);
#pragma unroll
          for (int field = 0; field < Point::updated; ++field) strips[i][field][j] = result.values[field];
        }
      }
#pragma unroll
      for (int field = 0; field < Point::updated; ++field) {
        Real* const target = to[field].row(plan, first.frame, first.z, first.y) + x;
        const Index stride = (rank == 3 ? plan.y.extent : 1) * to[field].pitch;
#pragma unroll
        for (int i = 0; i < rows; ++i) *reinterpret_cast<Strip<Real, Columns>*>(target + i * stride) = strips[i][field];
      }
    }
  }

  template <class Total>
  __device__ __forceinline__ void update_shell(unsigned tile, Index step, const From& from, const To& to, Total& total,
                                               const Inputs&... inputs) const {
    const std::uint64_t first = std::uint64_t{tile} * block_threads * shell_cells + threadIdx.x;
    if (first >= plan.shell.cells) return;
    // This loop has no branch, so the loads for all of a thread's cells start together.
    GridCell cells[shell_cells];
    Result results[shell_cells];
#pragma unroll
    for (int i = 0; i < shell_cells; ++i) {
      const std::uint64_t number = first + static_cast<unsigned>(i) * std::uint64_t{block_threads};
      cells[i] = plan.shell.cell<rank>(number < plan.shell.cells ? number : first);
      const BoundedReader<rank, From> read{plan, from, cells[i]};
      results[i] = point.on_device(cells[i], step, read, read, in_frame(inputs, cells[i].frame)...);
    }
#pragma unroll
    for (int i = 0; i < shell_cells; ++i) {
      if (first + static_cast<unsigned>(i) * std::uint64_t{block_threads} < plan.shell.cells)
        store_unless_kept({plan, from, cells[i]}, results[i], to, total);
    }
  }

  template <class Total>
  GRAPHLOOP_FUNCTION void store_unless_kept(const BoundedReader<rank, From>& read, const Result& result, const To& to,
                                            Total& total) const {
    const GridCell& cell = read.at;
    const bool is_kept = read.is_kept();
    for (int field = 0; field < Point::updated; ++field)
      to[field].row(plan, cell.frame, cell.z, cell.y)[cell.x] = is_kept ? read(field, 0, 0, 0) : result.values[field];
    if (!is_kept) result.add_to(total);
  }

  Index all_rows() const { return Index{plan.frames} * plan.z.extent * plan.y.extent; }

  template <class Total>
  void update_rows(Index begin, Index end, Index step, const From& from, const To& to, Total& total,
                   const Inputs&... inputs) const {
    for (Index row = begin; row < end; ++row) {
      const Index plane = row / plan.y.extent;
      const GridCell first{static_cast<int>(plane / plan.z.extent), static_cast<int>(plane % plan.z.extent),
                           static_cast<int>(row % plan.y.extent), 0};
      update_row(first, step, from, to, total, in_frame(inputs, first.frame)...);
    }
  }

  /// Cells near a boundary are read as the GPU reads them. The others need no checks, so their loop is vectorised.
  template <class Total, class... InFrame>
  [[gnu::flatten]] void update_row(GridCell cell, Index step, From from, To to, Total& total, InFrame... inputs) const {
    const auto is_inner = [](const TileAxis& axis, int index) {
      return index >= radius && index < axis.extent - radius;
    };
    const bool has_inner = is_inner(plan.y, cell.y) && (rank == 2 || is_inner(plan.z, cell.z));
    const Point own = point;
    for (const int end : {std::min(radius, plan.x.extent), plan.x.extent}) {
      for (; cell.x < end; ++cell.x) {
        const BoundedReader<rank, From> read{plan, from, cell};
        store_unless_kept(read, own.on_host(cell, step, read, read, inputs...), to, total);
      }
      for (const int inner_end = has_inner ? plan.x.extent - radius : 0; cell.x < inner_end; ++cell.x) {
        const InnerReader<From> read{plan, from, cell};
        const Result result = own.on_host(cell, step, read, read, inputs...);
        for (int field = 0; field < Point::updated; ++field)
          to[field].row(plan, cell.frame, cell.z, cell.y)[cell.x] = result.values[field];
        result.add_to(total);
      }
    }
  }
};

}  // namespace graphloop::detail
