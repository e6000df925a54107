// A band: one warp's rows of a tile, in registers. It exchanges edges with other warps, and stores what it owns.
#pragma once

#include <cstddef>

#include <graphloop/kernels/detail/stencil/tile/tile_rim.cuh>

namespace graphloop::detail {

template <class Point, PatchLayout Layout>
struct TileBand {
  using Real = typename Point::Real;
  static constexpr int lanes = Layout.lanes;
  static constexpr int rows = Layout.rows;
  static constexpr int columns = Layout.columns;
  static constexpr int radius = Layout.radius;
  static constexpr int bands = Layout.bands();
  static constexpr int width = Layout.width();
  using Row = Strip<Real, columns>;
  using Window = Row[Point::fields][rows + 2 * radius];

  /// The edges take the start of shared memory.
  __device__ __forceinline__ TileBand(const PassPlan& whole, int band, Real* rim_memory)
      : plan(whole), index(band), rim_(whole, rim_memory, band) {
    if (index >= 2) return;
#pragma unroll
    for (int field = 0; field < Point::updated; ++field) {
#pragma unroll
      for (int i = 0; i < radius; ++i) {
        reinterpret_cast<Row*>(edges(field, index, 0) + (i - radius) * width)[lane] = {};
        reinterpret_cast<Row*>(edges(field, index, bands) + i * width)[lane] = {};
      }
    }
  }

  __device__ __forceinline__ int top_in(const Tile& tile) const { return tile.y.origin + index * rows; }
  __device__ __forceinline__ int left_in(const Tile& tile) const { return tile.x.origin + lane * columns; }
  __device__ __forceinline__ void move_to(const Tile& tile) { rim_.move_to(top_in(tile), left_in(tile)); }

  /// Each returns a bit for every row or column of the patch that the tile owns and no boundary keeps.
  __device__ __forceinline__ unsigned measured_rows(const Tile& tile) const {
    return measured(plan.y, tile.y, top_in(tile), rows);
  }
  __device__ __forceinline__ unsigned measured_columns(const Tile& tile) const {
    return measured(plan.x, tile.x, left_in(tile), columns);
  }

  /// Fetches the rows above and below, and applies the boundaries. A box reads the corners, so the rows that it
  /// exchanges must have had their columns set. A star can wait for all its loads at once.
  __device__ __forceinline__ void surround(int step) {
    constexpr bool has_corners = Point::is_box(0) || Point::is_box(1) || Point::is_box(2) || Point::is_box(3);
    const bool saves = rim_.saves_in(step);
    if (saves) rim_.save_columns(u, step);
    if constexpr (has_corners) rim_.load_columns(u);
    if (saves) rim_.save_rows(u, step);
    for_each_edge(step, [&](Real* own, int field, int i, int j) {
      own[0] = u[field][radius + i][j];
      own[Index{radius} * width] = u[field][rows + i][j];
    });
    __syncthreads();
    for_each_edge(step, [&](const Real* own, int field, int i, int j) {
      u[field][i][j] = own[-Index{radius} * width];
      u[field][radius + rows + i][j] = own[2 * Index{radius} * width];
    });
    if (rim_.loads()) {
      if constexpr (!has_corners) rim_.load_columns(u);
      rim_.load_rows(u, step);
    }
  }

  /// Stores the cells that the tile owns. `step` is the one that would come next, whose shared rows no warp is reading.
  template <class To>
  __device__ __forceinline__ void store(const Tile& tile, const To& to, int step) {
    if (rim_.loads()) {
      rim_.load_columns(u);
      rim_.load_rows(u, step - 1);
    }
#pragma unroll
    for (int field = 0; field < Point::fields; ++field) store_field(tile, field, to[field], step);
  }

  const PassPlan& plan;
  int index;
  int lane = static_cast<int>(threadIdx.x) % lanes;
  Window u;  ///< A radius of rows at each end belongs to the bands above and below.

 private:
  __device__ __forceinline__ static unsigned measured(const TileAxis& axis, const TileSpan& span, int first,
                                                      int count) {
    return bits_between(max(span.begin, axis.first_free) - first, min(span.end, axis.end_free) - first, count);
  }

  /// Returns a band's first rows in shared memory, which its last rows follow.
  __device__ __forceinline__ static Real* edges(int field, int step, int band) {
    return shared_memory<Real>() + ((2 * field + (step & 1)) * (bands + 1) * 2 + 1 + band * 2) * radius * width;
  }

  template <class Visit>
  __device__ __forceinline__ void for_each_edge(int step, const Visit& visit) const {
#pragma unroll
    for (int field = 0; field < Point::updated; ++field) {
      if (Point::radius_of(field) == 0) continue;
#pragma unroll
      for (int cell = 0; cell < radius * columns; ++cell)
        visit(edges(field, step, index) + lane + std::ptrdiff_t{cell} * lanes, field, cell / columns, cell % columns);
    }
  }

  __device__ __forceinline__ void store_field(const Tile& tile, int field, const GridMemory<Real>& to, int step) const {
    Real* row = to.row(plan, tile.frame, 0, top_in(tile));
    const unsigned owned_rows = bits_between(tile.y.begin - top_in(tile), tile.y.end - top_in(tile), rows);
    const auto strip = [&](int i) {
      Row result;
#pragma unroll
      for (int j = 0; j < columns; ++j) result[j] = detached(u[field][radius + i][j], plan.zero);
      return result;
    };
    if (Row::move_whole(plan, tile, to)) {
      if (!tile.x.owns(left_in(tile))) return;
      row += left_in(tile);
#pragma unroll
      for (int i = 0; i < rows; ++i, row += to.pitch) {
        if (owned_rows >> i & 1) *reinterpret_cast<Row*>(row) = strip(i);
      }
      return;
    }
    // Rows go through shared memory, so that neighbouring lanes store neighbouring cells.
    const int x = tile.x.origin + lane;
    row += x;
    __syncwarp();
#pragma unroll
    for (int i = 0; i < rows; ++i, row += to.pitch) {
      if (!(owned_rows >> i & 1)) continue;
      Real* const staged = edges(0, step, index) + i % 2 * width;
      reinterpret_cast<Row*>(staged)[lane] = strip(i);
      __syncwarp();
#pragma unroll
      for (int j = 0; j < width; j += lanes) {
        if (tile.x.owns(x + j)) row[j] = staged[j + lane];
      }
    }
  }

  TileRim<Real, Layout, Window> rim_;
};

}  // namespace graphloop::detail
