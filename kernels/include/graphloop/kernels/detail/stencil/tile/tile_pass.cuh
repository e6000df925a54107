// The tuned pass for 2-D stencils. A block keeps a whole tile of every field in registers while it takes the steps.
//
// Each warp holds a band of rows. Neighbours in x come by shuffle, and those in other bands through shared memory, at
// one barrier a step. A pass reads each array once and writes each field once; the halos, which are read again, come
// from the cache.
#pragma once

#include <type_traits>

#include <graphloop/kernels/detail/stencil/plain_pass.cuh>
#include <graphloop/kernels/detail/stencil/tile/tile_band.cuh>
#include <graphloop/kernels/detail/stencil/tile/tile_stage.cuh>
#include <graphloop/kernels/opaque.cuh>

namespace graphloop::detail {

template <PassKernel Size, class Base>
struct TilePass : Base {
  using Point = typename Base::Point;
  using Real = typename Base::Real;
  using Result = typename Base::Result;
  using To = typename Base::To;
  static constexpr PatchLayout layout = layout_of(Size, Base::form);
  static constexpr int block_threads = layout.threads;
  static constexpr int min_blocks = layout.min_blocks;

  KernelShape shape(const Occupancy& occupancy) const {
    return this->shape_with(occupancy.resident_blocks(this->plan.shared_bytes));
  }

  template <class Sink, class... Inputs>
  __device__ __forceinline__ void on_device(const typename Base::From& from, const To& to, Index done, Index total,
                                            Sink&& sink, const Inputs&... inputs) const {
    const PassPlan& plan = this->plan;
    typename Stage::Sources sources;
#pragma unroll
    for (int field = 0; field < fields; ++field) sources[field] = from[field];
    for_each_side_field(
        [&]<class Side>([[maybe_unused]] const Side& side) {
          if constexpr (Side::slot >= 0) sources[fields + Side::slot] = side.memory;
        },
        inputs...);
    const int index = uniform(static_cast<int>(threadIdx.x) / lanes);
    Stage stage(shared_memory<Real>() + edge_cells, index);
    stage.begin(plan, plan.tile(blockIdx.x), sources);
    Band band(plan, index, shared_memory<Real>() + edge_cells + Stage::shared_cells);

    PassSteps steps(plan.depth, done, total);
    steps.count = uniform(steps.count);
    const auto take_tiles = [&](auto& measures) {
#pragma unroll 1
      for (unsigned number = blockIdx.x; number < plan.tiles; number += gridDim.x) {
        const Tile tile = plan.tile(number);
        band.move_to(tile);
        const Corner corner{tile.frame, {plan.y, band.top_in(tile)}, {plan.x, band.left_in(tile)}};
        stage.finish(sources);
        advance(number, steps, stage, sources, band, corner, to, measures, hold(inputs, stage, band, tile)...);
      }
    };
    if constexpr (IsMeter<Sink>) {
      const BlockMeter<std::remove_cvref_t<Sink>, layout> meter(sink, plan, steps.count);
      take_tiles(meter);
      meter.finish();
    } else {
      mark_unless_measured(sink, steps);
      take_tiles(sink);
    }
  }

 private:
  static constexpr int lanes = layout.lanes;
  static constexpr int rows = layout.rows;
  static constexpr int columns = layout.columns;
  static constexpr int radius = layout.radius;
  static constexpr int edge_cells = layout.edge_cells();
  static constexpr int fields = Point::fields;
  using Band = TileBand<Point, layout>;
  using Stage = TileStage<Real, layout, fields, Base::form.staged_fields>;

  /// A thread's patch of one array, with a radius of cells on every side. The compiler drops those that are not used.
  template <class T>
  using Surrounded = T[rows + 2 * radius][columns + 2 * radius];

  template <class Parameter>
  struct SidePatch {
    using parameter_type = Parameter;
    Surrounded<typename Reach<Parameter>::Element> cells;
  };

  /// Where a thread's patch starts. AxisWalk gives its indices with no branch, which would split up a step's code.
  struct Corner {
    int frame;
    AxisWalk down;
    AxisWalk across;
  };

  /// Returns an input as the steps of one tile see it. A side field becomes a patch in registers.
  template <class Input>
  __device__ __forceinline__ decltype(auto) hold(const Input& input, [[maybe_unused]] const Stage& stage,
                                                 [[maybe_unused]] const Band& band, const Tile& tile) const {
    if constexpr (!IsSideField<Input>) {
      return in_frame(input, tile.frame);
    } else {
      SidePatch<typename Input::parameter_type> patch;
      [[maybe_unused]] AxisWalk down(this->plan.y, band.top_in(tile) - radius);
      [[maybe_unused]] const AxisWalk from_left(this->plan.x, band.left_in(tile) - radius);
#pragma unroll
      for (int i = 0; i < rows + 2 * radius; ++i) {
        if constexpr (Input::slot >= 0) {
#pragma unroll
          for (int j = 0; j < columns + 2 * radius; ++j) {
            const int place = columns - radius + j;
            const typename Stage::Row strip = stage.strip(fields + Input::slot, i - radius, place / columns - 1);
            patch.cells[i][j] = strip[place % columns];
          }
        } else {
          const auto* const row = input.memory.row(this->plan, tile.frame, 0, down.next_mirrored());
          AxisWalk across = from_left;
#pragma unroll
          for (int j = 0; j < columns + 2 * radius; ++j) patch.cells[i][j] = row[across.next_mirrored()];
        }
      }
      return patch;
    }
  }

  /// Takes the steps on tile `number` and stores it, while `stage` brings in the next.
  template <class Sink, class... Inputs>
  __device__ __forceinline__ void advance(unsigned number, const PassSteps& steps, Stage& stage,
                                          const typename Stage::Sources& sources, Band& band, const Corner& corner,
                                          const To& to, [[maybe_unused]] Sink& sink, const Inputs&... inputs) const {
    const PassPlan& plan = this->plan;
#pragma unroll
    for (int row = 0; row < fields * rows; ++row) {
      const typename Stage::Row strip = stage.strip(row / rows, row % rows);
#pragma unroll
      for (int j = 0; j < columns; ++j) band.u[row / rows][radius + row % rows][j] = detached(strip[j], plan.zero);
    }
    if (number + gridDim.x < plan.tiles) {
      __syncthreads();
      stage.begin(plan, plan.tile(number + gridDim.x), sources);
    }

    [[maybe_unused]] const int measured_step = uniform(steps.ends_sweep ? steps.count - 1 : -1);
    [[maybe_unused]] const unsigned measured_rows = uniform(band.measured_rows(plan.tile(number)));
    [[maybe_unused]] const unsigned measured_columns = opaque(band.measured_columns(plan.tile(number)));
#pragma unroll 1
    for (int step = 0; step < steps.count; ++step) {
      if constexpr (Size == PassKernel::large_tile) stage.request(sources);
      band.surround(step);
      if constexpr (IsMeter<Sink>) {
        // A row is measured or not in a whole warp, which costs nothing. So only the columns are kept apart.
        typename Sink::Share shares[columns], share;
        const auto measure = [&](int i, int j, const Result& result) {
          if (measured_rows >> i & 1) result.add_to(shares[j]);
        };
        evaluate(corner, band, steps.first + step, measure, inputs...);
#pragma unroll
        for (int j = 0; j < columns; ++j) {
          if (measured_columns >> j & 1) share.merge(shares[j].value);
        }
        sink.add(step, share);
      } else {
        if (ReducesLastStep<Sink> && step == measured_step) break;
        evaluate(corner, band, steps.first + step, [](int, int, const Result&) {}, inputs...);
      }
    }
    // Working the tile out again is cheaper than holding it in registers.
    const Tile same = plan.tile(opaque(number));
    if constexpr (ReducesLastStep<Sink>) {
      const unsigned own_rows = band.measured_rows(same), own_columns = band.measured_columns(same);
      const auto measure = [&](int i, int j, const Result& result) {
        if (own_rows >> i & own_columns >> j & 1) result.add_to(sink);
      };
      if (measured_step >= 0) evaluate(corner, band, steps.first + measured_step, measure, inputs...);
    }
    band.store(same, to, steps.count);
  }

  /// Updates every cell of the patch, and calls `measure(i, j, result)` for each.
  template <class Measure, class... Inputs>
  __device__ __forceinline__ void evaluate(Corner corner, Band& band, Index step, const Measure& measure,
                                           const Inputs&... inputs) const {
    // This is a copy only in name. A row's old values stay in registers until the last row that reads them is done.
    Surrounded<Real> old[fields];
#pragma unroll
    for (int i = -2 * radius; i < rows; ++i) {
#pragma unroll
      for (int field = 0; field < fields; ++field) {
        const int newest = i + 2 * radius;
#pragma unroll
        for (int j = 0; j < columns; ++j) old[field][newest][radius + j] = band.u[field][newest][j];
        if (Point::is_box(field)) {
          widen(old[field][newest], Point::radius_of(field));
        } else if (i >= 0) {
          widen(old[field][radius + i], Point::radius_of(field));
        }
      }
      if (i < 0) continue;
      const int y = corner.down.next();
      AxisWalk across = corner.across;
#pragma unroll
      for (int j = 0; j < columns; ++j) {
        const auto read = [&](int field, int /*dz*/, int dy, int dx) {
          return old[field][radius + i + dy][radius + j + dx];
        };
        const auto read_side = [&](const auto& side, int /*dz*/, int dy, int dx) {
          return side.cells[radius + i + dy][radius + j + dx];
        };
        const Result result =
            this->point.on_device({corner.frame, 0, y, across.next()}, step, read, read_side, inputs...);
        measure(i, j, result);
#pragma unroll
        for (int field = 0; field < fields; ++field) band.u[field][radius + i][j] = result.values[field];
      }
    }
  }

  /// Fetches `reach` cells on each side of a row from the neighbouring lanes.
  __device__ __forceinline__ static void widen(Real (&row)[columns + 2 * radius], int reach) {
#pragma unroll
    for (int j = 0; j < radius; ++j) {
      if (j >= reach) continue;
      row[radius - 1 - j] = __shfl_up_sync(all_lanes, row[radius + columns - 1 - j], 1);
      row[radius + columns + j] = __shfl_down_sync(all_lanes, row[radius + j], 1);
    }
  }
};

}  // namespace graphloop::detail
