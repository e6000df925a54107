// Which kernels can run a stencil, and how each shares a tile among its threads and its shared memory.
#pragma once

#include <algorithm>
#include <cstddef>

#include <graphloop/types.hpp>

namespace graphloop::detail {

enum class PassKernel {
  plain,       ///< Any stencil, one step a pass, on a GPU or the CPU.
  small_tile,  ///< A 2-D stencil of radius 1 or 2, on a grid too small to fill the GPU.
  large_tile,  ///< A 2-D stencil of radius 1 or 2.
  column,      ///< A seven-point stencil of one field.
};

/// What the types of an update and its arguments say about it.
struct StencilForm {
  int rank = 2;
  int element_bytes = 0;
  int radius = 1;    ///< That of the widest stencil among the parameters.
  bool box = false;  ///< Whether any of them is a box.
  int fields = 1;
  bool has_levels = false;  ///< Whether the fields are two time levels, of which the older needs no neighbours.
  int side_fields = 0;
  int staged_fields = 0;        ///< The side fields of the grid's own type, which a tile takes through shared memory.
  bool varies_by_step = false;  ///< Whether the update takes the step's number.
  bool metered = false;         ///< Whether every step is measured.

  /// How many fields the update returns.
  GRAPHLOOP_FUNCTION constexpr int updated_fields() const { return has_levels ? 1 : fields; }

  constexpr bool suits(PassKernel kernel) const {
    if (kernel == PassKernel::column) return rank == 3 && radius == 1 && !box && fields == 1;
    return kernel == PassKernel::plain || (rank == 2 && radius <= 2);
  }
};

/// How the threads of a block share a plane of a tile. Each holds a patch of `rows` by `columns` cells in registers.
struct PatchLayout {
  int threads;
  int lanes;  ///< How many threads lie side by side in x. One such row of threads is a band.
  int rows;
  int columns;
  int min_blocks;  ///< How many blocks a multiprocessor must have the registers for.
  int meter_fold;  ///< How many threads combine their measures before they note them in shared memory.
  int radius = 1;
  int updated_fields = 1;

  GRAPHLOOP_FUNCTION constexpr int bands() const { return threads / lanes; }
  GRAPHLOOP_FUNCTION constexpr int height() const { return bands() * rows; }
  GRAPHLOOP_FUNCTION constexpr int width() const { return lanes * columns; }

  // Each of the rest returns the number of cells in one part of shared memory.

  /// A plane of a tile, with a radius of extra rows above and below.
  GRAPHLOOP_FUNCTION constexpr int plane_cells() const { return (height() + 2 * radius) * width(); }
  /// The rows that bands exchange: each band's first and last, between rows of zeros. Even and odd steps have separate
  /// copies, so one barrier a step is enough.
  GRAPHLOOP_FUNCTION constexpr int edge_cells() const {
    return updated_fields * 2 * (bands() + 1) * 2 * radius * width();
  }
  /// What TileRim holds: the columns at the left and right, and two copies of the rows at the top and bottom.
  GRAPHLOOP_FUNCTION constexpr int rim_cells() const { return updated_fields * 2 * radius * (height() + 2 * width()); }
};

constexpr PatchLayout layout_of(PassKernel kernel, const StencilForm& form) {
  const int in_16_bytes = 16 / form.element_bytes;
  const int arrays = form.fields + form.side_fields;
  const bool is_wide = form.box || form.radius > 1;
  const auto tile = [&](int threads, int rows, int columns, int min_blocks, int meter_fold) {
    return PatchLayout{threads, 32, rows, columns, min_blocks, meter_fold, form.radius, form.updated_fields()};
  };
  switch (kernel) {
    case PassKernel::small_tile:  // At 256 x 256, patches of 3, 4 and 8 rows were slower.
      return tile(256, 6, 2, 2, 1);
    case PassKernel::large_tile:
      // The patches take about half of a thread's registers, so a tile of more arrays has fewer threads. An update
      // that uses the step's number costs as many as a second array, because the compiler starts on every cell while
      // that part is computed.
      if (arrays == 1 && !is_wide && !form.varies_by_step && !form.metered) return tile(256, 16, in_16_bytes, 2, 4);
      return tile(128 * std::clamp(6 - arrays - static_cast<int>(is_wide), 2, 4), 8, in_16_bytes, 1, 4);
    case PassKernel::column:  // The tile is 64 columns wide, and each of its planes takes 16 KiB.
      return {512, 64 / in_16_bytes, 2, in_16_bytes, 1, 32};
    default:  // A patch's rows lie along the slowest axis. In 3-D, a block is square so that it shares its rows in y.
      return {256,
              form.rank == 2 ? 64 : 16,
              form.rank == 3 && is_wide ? 2 : 4,
              in_16_bytes,
              form.rank == 2 && form.radius == 1 && arrays == 1 ? 3 : 2,
              32};
  }
}

/// The most steps in a pass of the column kernel.
inline constexpr int max_column_depth = 4;

/// How many cells of the shell a thread of the plain kernel takes at once, so that enough loads are in flight.
constexpr int shell_cells_of(const StencilForm& form) { return form.radius == 1 && !form.box ? 2 : 1; }

}  // namespace graphloop::detail
