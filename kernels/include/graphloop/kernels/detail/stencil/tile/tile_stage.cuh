// Brings a block's next tile into shared memory, a few rows at a time, while the block works on the one before.
#pragma once

#include <cuda_pipeline_primitives.h>

#include <graphloop/kernels/detail/stencil/patch.cuh>

namespace graphloop::detail {

/// The arrays are the fields, and then the side fields. Each has a radius of extra rows above the tile and below, which
/// only side fields use. A warp copies the rows of its own band.
template <class Real, PatchLayout Layout, int Fields, int SideFields>
class TileStage {
 public:
  static constexpr int arrays = Fields + SideFields;
  static constexpr int shared_cells = arrays * Layout.plane_cells();
  using Row = Strip<Real, Layout.columns>;
  using Sources = GridMemory<const Real>[arrays];

  __device__ __forceinline__ TileStage(Real* memory, int band)
      : band_(band), first_row_(memory + (radius + band * rows) * width) {}

  /// Starts to copy a tile. Where the band meets a boundary, all its rows are requested now instead of by request().
  __device__ __forceinline__ void begin(const PassPlan& plan, const Tile& tile, const Sources& sources) {
    const int top = tile.y.origin + band_ * rows;
    const bool inside = is_inside(plan.x, tile.x) && top >= 0 && top + rows <= plan.y.extent;
    requested_ = inside ? 0 : rows;
    whole_ = true;
#pragma unroll
    for (const GridMemory<const Real>& source : sources) whole_ = whole_ && is_aligned_for<columns>(source);
    int columns_located[columns];
#pragma unroll
    for (int j = 0; j < columns; ++j) columns_located[j] = plan.x.locate(tile.x.origin + j * lanes + lane());
#pragma unroll
    for (int array = 0; array < arrays; ++array) {
      const auto request_anywhere = [&](int first, int end) {
        AxisWalk walk(plan.y, top + first);
#pragma unroll 1
        for (int i = first; i < end; ++i) {
          const Real* const row = sources[array].row(plan, tile.frame, 0, walk.next_mirrored());
#pragma unroll
          for (int j = 0; j < columns; ++j)
            __pipeline_memcpy_async(cells(array, i) + j * lanes + lane(), row + columns_located[j], sizeof(Real));
        }
      };
      if (!inside) request_anywhere(0, rows);
      if (array >= Fields && band_ == 0) request_anywhere(-radius, 0);
      if (array >= Fields && band_ == bands - 1) request_anywhere(rows, rows + radius);
      next_[array] = sources[array].row(plan, tile.frame, 0, top) + tile.x.origin + first_cell();
    }
  }

  /// Starts to copy the next few rows, if any are left. Requesting them all at once would hold up the block's shuffles.
  __device__ __forceinline__ void request(const Sources& sources) {
    if (requested_ == rows) return;
    Real* const to = cells(0, requested_) + first_cell();
    requested_ += rows_at_once;
    const auto copy_rows = [&](const auto& copy_row) {
#pragma unroll
      for (int array = 0; array < arrays; ++array) {
#pragma unroll
        for (int i = 0; i < rows_at_once; ++i, next_[array] += sources[array].pitch)
          copy_row(to + array * array_cells + i * width, next_[array]);
      }
    };
    if (whole_) {
      copy_rows([](Real* target, const Real* source) { __pipeline_memcpy_async(target, source, sizeof(Row)); });
    } else {
      copy_rows([](Real* target, const Real* source) {
#pragma unroll
        for (int j = 0; j < width; j += lanes) __pipeline_memcpy_async(target + j, source + j, sizeof(Real));
      });
    }
  }

  /// Requests the remaining rows, and waits until the copies of the whole block have arrived.
  __device__ __forceinline__ void finish(const Sources& sources) {
#pragma unroll 1
    while (requested_ < rows) request(sources);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
  }

  /// Returns row `i` of this thread's patch, or of the patch of the thread that is `beside` lanes away.
  __device__ __forceinline__ const Row& strip(int array, int i, int beside = 0) const {
    return reinterpret_cast<const Row*>(cells(array, i))[lane() + beside];
  }

 private:
  static constexpr int lanes = Layout.lanes;
  static constexpr int rows = Layout.rows;
  static constexpr int columns = Layout.columns;
  static constexpr int radius = Layout.radius;
  static constexpr int bands = Layout.bands();
  static constexpr int width = Layout.width();
  static constexpr int array_cells = Layout.plane_cells();
  /// How many calls of request(), at one a step, it takes to request a whole tile.
  static constexpr int requests = rows % 4 == 0 ? 4 : 1;
  static constexpr int rows_at_once = rows / requests;

  __device__ __forceinline__ static int lane() { return static_cast<int>(threadIdx.x) % lanes; }
  __device__ __forceinline__ int first_cell() const { return whole_ ? lane() * columns : lane(); }
  __device__ __forceinline__ Real* cells(int array, int i) const {
    return first_row_ + array * array_cells + i * width;
  }

  int band_;
  Real* first_row_;
  int requested_ = rows;
  bool whole_ = false;
  const Real* next_[arrays]{};
};

}  // namespace graphloop::detail
