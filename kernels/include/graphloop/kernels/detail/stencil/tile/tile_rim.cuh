// Applies the boundaries to a band of a tile, through the rim: a few rows and columns in shared memory.
//
// Each side of the grid that is not periodic has one radius of cells that the steps must not decide: its ghosts, or the
// cells that it keeps. Threads load those from the rim before every step. What the rim holds depends on the boundary:
//
//     zero, fixed   the constant, written once
//     reflect       the cells just inside, saved before every step
//     keep          the kept cells, saved before a tile's first step
#pragma once

#include <graphloop/kernels/detail/stencil/patch.cuh>
#include <graphloop/kernels/opaque.cuh>

namespace graphloop::detail {

/// A `Window` is a thread's patch of each field, with a radius of rows above and below. An axis must be at least two
/// radii long, and patches must start at multiples of the radius, so that an index says which line of the rim it uses.
template <class Real, PatchLayout Layout, class Window>
class TileRim {
 public:
  /// Every thread of the block must call this, and pass a barrier before it uses the rim.
  __device__ __forceinline__ TileRim(const PassPlan& plan, Real* memory, int band)
      : plan_(plan),
        memory_(memory),
        own_rows_(opaque(static_cast<int>(threadIdx.x) % lanes)),
        own_columns_(opaque(row_cells + band * (fields * rows * lines))) {
    const auto constant = [](const TileAxis& axis, int line) {
      return line % lines < radius ? axis.low.ghost(Real{0}) : axis.high.ghost(Real{0});
    };
    for (auto cell = static_cast<int>(threadIdx.x); cell < all_cells; cell += threads)
      memory[cell] = cell < row_cells ? constant(plan.y, cell / width) : constant(plan.x, cell);
  }

  /// Notes where the boundaries cross the patch that starts at (top, left).
  __device__ __forceinline__ void move_to(int top, int left) {
    const TileAxis &x = plan_.x, &y = plan_.y;
    unsigned saved = 0, loaded = 0;
    columns_ = 0;
    if (!x.periodic()) {
      cross(x.low, -left, -radius, 0, columns, saved, loaded);
      cross(x.high, x.extent - radius - left, radius, 0, columns, saved, loaded);
      columns_ =
          saved | loaded << loaded_shift | bits_between(x.extent - radius - left, columns, columns) << high_shift;
    }
    const bool has_columns = __any_sync(all_lanes, (saved | loaded) != 0),
               saves_columns = __any_sync(all_lanes, saved != 0);
    saved = loaded = 0;
    if (!y.periodic()) {
      if (top == 0) cross(y.low, 0, -radius, radius, rows, saved, loaded);
      cross(y.high, y.extent - radius - top, radius, radius, rows, saved, loaded);
    }
    const bool mirrors = (saves_columns && (x.low.reflects() || x.high.reflects())) ||
                         (saved != 0 && (y.low.reflects() || y.high.reflects()));
    saved_rows_ = uniform(saved | (top == 0 ? starts_grid : 0));
    loaded_rows_ = uniform(loaded | (has_columns ? crosses_columns : 0));
    last_saving_step_ = uniform(mirrors ? INT32_MAX : saves_columns || saved != 0 ? 0 : -1);
  }

  /// Each says whether the functions below have anything to do in this warp's band.
  __device__ __forceinline__ bool saves_in(int step) const { return step <= last_saving_step_; }
  __device__ __forceinline__ bool loads() const { return loaded_rows_ != 0; }

  /// Only this warp uses its part of the rim's columns.
  __device__ __forceinline__ void save_columns(const Window& u, int step) const {
#pragma unroll
    for (int j = 0; j < columns; ++j) {
      if (!(columns_ >> j & 1)) continue;
      const bool reflects = is_high_column(j) ? plan_.x.high.reflects() : plan_.x.low.reflects();
      if (step > 0 && !reflects) continue;
      for_each_in_column(j, reflects, [&](Real& rim, int field, int i) { rim = u[field][i][j]; });
    }
  }

  __device__ __forceinline__ void load_columns(Window& u) const {
    if (!(loaded_rows_ & crosses_columns)) return;
    __syncwarp();
#pragma unroll
    for (int j = 0; j < columns; ++j) {
      if (opaque(columns_) >> (loaded_shift + j) & 1)
        for_each_in_column(j, false, [&](Real rim, int field, int i) { u[field][i][j] = rim; });
    }
    __syncwarp();
  }

  /// Other warps load these rows after the next barrier. Even and odd steps have separate copies, and the first step
  /// writes both.
  __device__ __forceinline__ void save_rows(const Window& u, int step) const {
    if (saved_rows_ % starts_grid == 0) return;
#pragma unroll 1
    for (int copy = step; copy <= max(step, 1); ++copy) {
#pragma unroll
      for (int i = radius; i < radius + rows; ++i) {
        if (!(saved_rows_ >> i & 1)) continue;
        const bool reflects = is_high_row(i) ? plan_.y.high.reflects() : plan_.y.low.reflects();
        if (step > 0 && !reflects) continue;
        for_each_in_row(i, copy, reflects, [&](Real& rim, int field, int j) { rim = u[field][i][j]; });
      }
    }
  }

  __device__ __forceinline__ void load_rows(Window& u, int step) const {
    if (loaded_rows_ % crosses_columns == 0) return;
#pragma unroll
    for (int i = 0; i < rows + 2 * radius; ++i) {
      if (loaded_rows_ >> i & 1)
        for_each_in_row(i, step, false, [&](Real rim, int field, int j) { u[field][i][j] = rim; });
    }
  }

 private:
  static constexpr int threads = Layout.threads;
  static constexpr int lanes = Layout.lanes;
  static constexpr int rows = Layout.rows;
  static constexpr int columns = Layout.columns;
  static constexpr int radius = Layout.radius;
  static constexpr int fields = Layout.updated_fields;
  static constexpr int width = Layout.width();
  /// The lines of the rim along one axis: those of the low side, and then those of the high side.
  static constexpr int lines = 2 * radius;
  static constexpr int row_cells = 2 * fields * lines * width;
  static constexpr int all_cells = Layout.rim_cells();

  // `columns_` has three groups of bits, each with one bit for a column: to save it, to load it, and its side.
  static constexpr int loaded_shift = columns;
  static constexpr int high_shift = 2 * columns;
  // The masks of rows have a bit for each row of the window. `saved_rows_` also has the first of these, and
  // `loaded_rows_` the second.
  static constexpr unsigned starts_grid = 1U << 30;
  static constexpr unsigned crosses_columns = 1U << 30;

  /// Adds one side's bits to the masks of a patch of `count` cells, which a window extends by `extra` each way. The
  /// cells just inside the edge start at `inside` in the patch, and the ghosts `to_ghosts` further on.
  __device__ __forceinline__ static void cross(const AxisEnd& edge, int inside, int to_ghosts, int extra, int count,
                                               unsigned& saved, unsigned& loaded) {
    if (!edge.is_constant()) saved |= bits_between(inside, inside + radius, count) << extra;
    const int first = inside + extra + (edge.keeps() ? 0 : to_ghosts);
    loaded |= bits_between(first, first + radius, count + 2 * extra);
  }

  /// A cell and its mirror image are an odd distance apart, so with two lines a side, each has the other's.
  __device__ __forceinline__ static int line_of(int index, bool is_high, bool mirrored) {
    return (is_high ? radius : 0) + (index + static_cast<int>(mirrored)) % radius;
  }

  __device__ __forceinline__ bool is_high_column(int j) const { return (columns_ >> (high_shift + j) & 1) != 0; }
  __device__ __forceinline__ bool is_high_row(int i) const { return i >= lines || !(saved_rows_ & starts_grid); }

  template <class Visit>
  __device__ __forceinline__ void for_each_in_column(int j, bool mirrored, const Visit& visit) const {
    Real* const first = memory_ + own_columns_ + line_of(j, is_high_column(j), mirrored);
#pragma unroll
    for (int cell = 0; cell < fields * rows; ++cell)
      visit(first[Index{cell} * lines], cell / rows, radius + cell % rows);
  }

  template <class Visit>
  __device__ __forceinline__ void for_each_in_row(int i, int step, bool mirrored, const Visit& visit) const {
    Real* const first =
        memory_ + ((step & 1) * fields * lines + line_of(i, is_high_row(i), mirrored)) * width + own_rows_;
#pragma unroll
    for (int cell = 0; cell < fields * columns; ++cell)
      visit(first[cell / columns * lines * width + cell % columns * lanes], cell / columns, cell % columns);
  }

  const PassPlan& plan_;
  Real* memory_;
  /// Where this thread's cells begin. The compiler would otherwise work them out again in every step.
  int own_rows_;
  int own_columns_;
  unsigned columns_ = 0;
  unsigned saved_rows_ = 0;
  unsigned loaded_rows_ = 0;
  int last_saving_step_ = -1;
};

}  // namespace graphloop::detail
