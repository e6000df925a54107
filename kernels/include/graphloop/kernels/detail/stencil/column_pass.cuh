// The tuned pass for seven-point stencils. A block moves down a column of the grid, and holds two planes for each step.
//
// A plane that has just been read completes the first step for the plane before it, which completes the second step for
// the one before that, and so on. Each step's middle plane is in shared memory, at one barrier for all of them, and the
// one behind it is in registers. A pass reads the grid once and writes it once.
#pragma once

#include <cstddef>
#include <type_traits>

#include <cuda/std/utility>

#include <graphloop/kernels/detail/stencil/patch.cuh>
#include <graphloop/kernels/detail/stencil/plain_pass.cuh>
#include <graphloop/kernels/opaque.cuh>

namespace graphloop::detail {

template <class Base>
struct ColumnPass : Base {
  using Real = typename Base::Real;
  using Result = typename Base::Result;
  using From = typename Base::From;
  static constexpr PatchLayout layout = layout_of(PassKernel::column, Base::form);
  static constexpr int block_threads = layout.threads;
  static constexpr int min_blocks = layout.min_blocks;

  KernelShape shape(const Occupancy& /*occupancy*/) const { return this->shape_with(this->plan.tiles); }

  template <class Sink, class... Inputs>
  __device__ __forceinline__ void on_device(const From& from, const typename Base::To& to, Index done, Index total,
                                            Sink&& sink, const Inputs&... inputs) const {
    [[maybe_unused]] const int frame = this->plan.tile(blockIdx.x).frame;
    const PassSteps steps(this->plan.depth, done, total);
    if constexpr (IsMeter<Sink>) {
      using Meter = BlockMeter<std::remove_cvref_t<Sink>, layout>;
      typename Meter::Share shares[levels];
      const auto measure = [&](int level, const Result& result) { result.add_to(shares[level]); };
      move_down(from, to[0], steps, measure, in_frame(inputs, frame)...);
      const Meter meter(sink, this->plan, steps.count);
#pragma unroll
      for (int level = 0; level < levels; ++level) {
        if (level >= levels - steps.count) meter.add(level - (levels - steps.count), shares[level]);
      }
      meter.finish();
    } else {
      mark_unless_measured(sink, steps);
      const auto measure = [&](int level, const Result& result) {
        if (level == levels - 1 && steps.ends_sweep) result.add_to(sink);
      };
      move_down(from, to[0], steps, measure, in_frame(inputs, frame)...);
    }
  }

 private:
  /// Calls `measure(level, result)` for each step of every cell that the tile owns and no boundary keeps.
  template <class Measure, class... Inputs>
  __device__ __forceinline__ void move_down(const From& fields, const GridMemory<Real>& to, const PassSteps& steps,
                                            const Measure& measure, const Inputs&... inputs) const {
    const PassPlan& plan = this->plan;
    const GridMemory<const Real>& from = fields[0];
    const Column column(plan, from, to);
    const TileSpan& planes = column.tile.z;
    const int count = uniform(steps.count);
    // A level holds one step's planes. A shorter pass omits the first levels, so the last level is the last step.
    const int first_level = levels - count;
    const int first = plan.z.periodic() ? planes.begin - count : max(planes.begin - count, 0);

    AxisWalk walk(plan.z, first);
    Patch upcoming = column.load(from, walk.next());
    Patch back[levels]{};
    for (auto strip = static_cast<int>(threadIdx.x); strip < 2 * count * plane_strips; strip += block_threads)
      shared_memory<Row>()[strip] = {};
    Row* written = shared_memory<Row>() + column.place - first_level * plane_strips;
    Row* read = written + count * plane_strips;
#pragma unroll 1
    for (int z = first; z < planes.end + count; ++z) {
      Patch front = upcoming;
      upcoming = column.load(from, walk.next());
      __syncthreads();
#pragma unroll
      for (int level = 0; level < levels; ++level) {
        if (level < first_level) continue;
        const int step = level - first_level;
        const int plane = z - 1 - step;
        column.publish(front, written + level * plane_strips);
        const Middle middle(column, read + level * plane_strips);
        if (plane == column.first_plane) back[level] = middle.ghost(plan.z.low);
        if (plane == column.last_plane) front = middle.ghost(plan.z.high);
        const auto measure_level = [&](const Result& result) { measure(level, result); };
        front =
            advance(fields, column, plane, steps.first + step, back[level], middle, front, measure_level, inputs...);
        back[level] = middle.patch;
      }
      if (planes.owns(z - count)) column.store(to, z - count, front);
      cuda::std::swap(written, read);
    }
  }

  static constexpr int levels = max_column_depth;
  static constexpr int lanes = layout.lanes;
  static constexpr int rows = layout.rows;
  static constexpr int columns = layout.columns;
  static constexpr int plane_strips = layout.plane_cells() / columns;
  static constexpr std::ptrdiff_t row_strips = lanes;
  static constexpr int nowhere = INT32_MIN;
  using Row = Strip<Real, columns>;

  /// Computes AxisEnd::ghost, with the edge held in registers.
  class Ghosts {
   public:
    __device__ __forceinline__ explicit Ghosts(const AxisEnd& edge)
        : is_constant_(uniform(static_cast<int>(edge.is_constant())) != 0), outside_(uniform(edge.ghost(Real{0}))) {}
    __device__ __forceinline__ Real operator()(Real inside) const { return is_constant_ ? outside_ : inside; }

   private:
    bool is_constant_;
    Real outside_;
  };

  /// Returns the strip of ghosts that lies next to a strip at an edge.
  __device__ __forceinline__ static Row ghosts_of(const Row& strip, const AxisEnd& edge) {
    Row result;
#pragma unroll
    for (int j = 0; j < columns; ++j) result[j] = edge.ghost(strip[j]);
    return result;
  }

  struct Patch {
    __device__ __forceinline__ Row& operator[](int row) { return strips[row]; }
    __device__ __forceinline__ const Row& operator[](int row) const { return strips[row]; }

    Row strips[rows];
  };

  /// Where one thread's patch lies in every plane.
  struct Column {
    __device__ __forceinline__ Column(const PassPlan& whole, const GridMemory<const Real>& from,
                                      const GridMemory<Real>& to)
        : plan(whole),
          tile(whole.tile(blockIdx.x)),
          moves_whole(Row::move_whole(plan, tile, from) && Row::move_whole(plan, tile, to)) {
      AxisWalk down(plan.y, top), across(plan.x, left);
#pragma unroll
      for (int& row : source_rows) row = down.next();
#pragma unroll
      for (int& column : source_columns) column = across.next();
#pragma unroll
      for (int i = 0; i < rows; ++i) {
        sources[i] = from.row(plan, tile.frame, 0, source_rows[i]) + (moves_whole ? source_columns[0] & -columns : 0);
#pragma unroll
        for (int j = 0; j < columns; ++j) {
          owned |= static_cast<int>(tile.y.owns(top + i) && tile.x.owns(left + j)) << (i * columns + j);
          kept |= static_cast<int>(plan.y.keeps(top + i) || plan.x.keeps(left + j)) << (i * columns + j);
        }
      }
      owned = opaque(owned);
      kept = opaque(kept);
      target = to.row(plan, tile.frame, 0, top) + left;
    }

    __device__ __forceinline__ Patch load(const GridMemory<const Real>& from, int z) const {
      const Index offset = z * (plan.y.extent * from.pitch);
      Patch patch;
      if (moves_whole) {
#pragma unroll
        for (int i = 0; i < rows; ++i) patch[i] = *reinterpret_cast<const Row*>(sources[i] + offset);
      } else {
#pragma unroll
        for (int i = 0; i < rows; ++i) {
#pragma unroll
          for (int j = 0; j < columns; ++j) patch[i][j] = (sources[i] + offset)[source_columns[j]];
        }
      }
      return patch;
    }

    __device__ __forceinline__ void store(const GridMemory<Real>& to, int z, const Patch& patch) const {
      Real* const corner = target + z * (plan.y.extent * to.pitch);
      if (moves_whole) {
#pragma unroll
        for (int i = 0; i < rows; ++i) {
          if (owns(i, 0)) *reinterpret_cast<Row*>(corner + i * to.pitch) = patch[i];
        }
      } else {
#pragma unroll
        for (int i = 0; i < rows; ++i) {
#pragma unroll
          for (int j = 0; j < columns; ++j) {
            if (owns(i, j)) corner[i * to.pitch + j] = patch[i][j];
          }
        }
      }
    }

    __device__ __forceinline__ bool owns(int i, int j) const { return (owned >> (i * columns + j) & 1) != 0; }

    /// Writes the patch to shared memory, with those ghost cells past a boundary that Middle does not make itself.
    __device__ __forceinline__ void publish(const Patch& patch, Row* place_in_plane) const {
#pragma unroll
      for (int i = 0; i < rows; ++i) {
        if (last_row >= 0) place_in_plane[i * row_strips] = patch[i];
      }
      if (!has_ghosts) return;
#pragma unroll
      for (int i = 0; i < rows; ++i) {
#pragma unroll
        for (int j = 1; j < columns; ++j) {
          if (ends_at_column >> (j - 1) & 1) place_in_plane[i * row_strips][j] = east_ghost(patch[i][j - 1]);
        }
      }
      if (meets_top) place_in_plane[-row_strips] = ghosts_of(patch[0], plan.y.low);
#pragma unroll
      for (int i = 0; i < rows; ++i) {
        if (ends_at_row >> i & 1) place_in_plane[(i + 1) * row_strips] = ghosts_of(patch[i], plan.y.high);
      }
    }

    const PassPlan& plan;
    Tile tile;
    bool moves_whole;
    int lane = static_cast<int>(threadIdx.x) % lanes;
    int band = static_cast<int>(threadIdx.x) / lanes;
    int place = (1 + band * rows) * lanes + lane;
    int top = tile.y.origin + band * rows;
    int left = tile.x.origin + lane * columns;
    // These members say where the boundaries are. Rows and columns are counted from the patch's first.
    int first_plane = plan.z.periodic() ? nowhere : 0;
    int last_plane = plan.z.periodic() ? nowhere : plan.z.extent - 1;
    int last_row = plan.y.periodic() ? rows : plan.y.extent - 1 - top;
    int last_column = plan.x.periodic() ? columns : plan.x.extent - 1 - left;
    bool meets_left = left == 0 && !plan.x.periodic();
    // The next two are bit masks, because comparing indices would tempt the compiler to index the patch at run time,
    // and so to move it out of registers.
    int ends_at_row = opaque(last_row >= 0 && last_row < rows ? 1 << last_row : 0);
    int ends_at_column = opaque(last_row >= 0 && last_column >= 0 && last_column < columns - 1 ? 1 << last_column : 0);
    bool meets_top = top == 0 && !plan.y.periodic();
    bool has_ghosts = __any_sync(all_lanes, meets_top || (ends_at_row | ends_at_column) != 0);
    Ghosts west_ghost{plan.x.low};
    Ghosts east_ghost{plan.x.high};
    /// Each has one bit for each cell of the patch: whether the tile owns it, and whether a boundary in x or y keeps
    /// it.
    int owned = 0;
    int kept = 0;
    int source_rows[rows];
    int source_columns[columns];
    const Real* sources[rows];
    Real* target;
  };

  /// A patch of a middle plane, and the cells around it.
  struct Middle {
    __device__ __forceinline__ Middle(const Column& column, const Row* place_in_plane)
        : above(place_in_plane[-row_strips]), below(place_in_plane[rows * row_strips]) {
#pragma unroll
      for (int i = 0; i < rows; ++i) {
        patch[i] = place_in_plane[i * row_strips];
        const Real before = __shfl_up_sync(all_lanes, patch[i][columns - 1], 1, lanes);
        const Real after = __shfl_down_sync(all_lanes, patch[i][0], 1, lanes);
        const Real left_ghost = column.west_ghost(patch[i][0]);
        const Real right_ghost = column.east_ghost(patch[i][columns - 1]);
        west[i] = column.meets_left ? left_ghost : before;
        east[i] = column.last_column == columns - 1 ? right_ghost : after;
      }
    }

    __device__ __forceinline__ Real operator()(int i, int j) const {
      if (i < 0 || i == rows) return i < 0 ? above[j] : below[j];
      return j < 0 ? west[i] : j == columns ? east[i] : patch[i][j];
    }

    __device__ __forceinline__ Patch ghost(const AxisEnd& edge) const {
      Patch result;
#pragma unroll
      for (int i = 0; i < rows; ++i) result[i] = ghosts_of(patch[i], edge);
      return result;
    }

    Row above;
    Row below;
    Patch patch;
    Real west[rows];
    Real east[rows];
  };

  template <class Measure, class... Inputs>
  __device__ __forceinline__ Patch advance(const From& fields, const Column& column, int plane, Index step,
                                           const Patch& back, const Middle& middle, const Patch& front,
                                           const Measure& measure, const Inputs&... inputs) const {
    const PassPlan& plan = this->plan;
    Patch patch;
    const int z = plan.z.locate(plane);
    const int kept = plan.z.keeps(plane) ? ~0 : column.kept;
    const int measured = column.tile.z.owns(plane) ? column.owned & ~kept : 0;
#pragma unroll
    for (int i = 0; i < rows; ++i) {
#pragma unroll
      for (int j = 0; j < columns; ++j) {
        const auto read = [&](int /*field*/, int dz, int dy, int dx) {
          return dz < 0 ? back[i][j] : dz > 0 ? front[i][j] : middle(i + dy, j + dx);
        };
        const BoundedReader<3, From> sides{
            plan, fields, {column.tile.frame, z, column.source_rows[i], column.source_columns[j]}};
        const Result result = this->point.on_device(sides.at, step, read, sides, inputs...);
        patch[i][j] = result.values[0];
        if (measured >> (i * columns + j) & 1) measure(result);
      }
    }
    if (kept == 0) return patch;
    // Hiding the mask stops the compiler from doing this work ahead of the test.
    const int restored = opaque(kept);
#pragma unroll
    for (int cell = 0; cell < rows * columns; ++cell) {
      if (restored >> cell & 1) patch[cell / columns][cell % columns] = middle(cell / columns, cell % columns);
    }
    return patch;
  }
};

}  // namespace graphloop::detail
