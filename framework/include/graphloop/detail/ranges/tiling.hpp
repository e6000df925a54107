// How the threads of a GPU share out a range. The choices need no types, so they are made in a source file.
#pragma once

#include <string>

#include <graphloop/kernel.hpp>
#include <graphloop/range.hpp>

namespace graphloop::detail {

/// Four independent cells a thread keep enough loads in flight to fill the memory bus.
inline constexpr int cells_per_thread = 4;
inline constexpr int range_block_threads = 256;
/// How far ahead a 3-D sweep prefetches, which must be beyond a stencil's radius. On an H100, 3 to 6 did alike.
inline constexpr int planes_ahead = 6;

/// Returns the box in three dimensions, by adding leading dimensions of extent one.
template <int Rank>
GRAPHLOOP_FUNCTION Box<3> in_three_dimensions(const Box<Rank>& box) {
  Box<3> result{{0, 0, 0}, {1, 1, 1}};
  for (int dimension = 0; dimension < Rank; ++dimension) {
    result.begin[3 - Rank + dimension] = box.begin[dimension];
    result.end[3 - Rank + dimension] = box.end[dimension];
  }
  return result;
}

struct Tiling {
  int width_log2 = 0;         ///< A block is 2^width_log2 threads wide.
  bool streams = false;       ///< Whether the data is too large for the cache.
  Index rows_per_thread = 0;  ///< A multiple of cells_per_thread, or zero for one cell at a time.
};

/// Rounds `column` down to a multiple of a warp's width, so that warps use whole cache lines if a range omits an edge.
template <class Coordinate>
GRAPHLOOP_FUNCTION Coordinate aligned_column(Coordinate column, int width_log2) {
  return column & -Coordinate{width_log2 < 5 ? 1 << width_log2 : 32};
}

KernelShape tile_line(Index length, const Occupancy& occupancy);
KernelShape tile_box(const Box<3>& box, const Occupancy& occupancy, Tiling& tiling);

/// A row of a per-row reduction is visited in runs of this many cells, a warp to each.
inline constexpr int row_run = 32 * cells_per_thread;

/// Returns how many parts each row is split into, so that a few long rows still fill the device. Throws UsageError
/// unless the first dimension of `box` lies within `results`.
int parts_per_row(const std::string& step, const Context& context, const Box<3>& box, Index results);

/// Returns a grid with a warp for each of `tasks`, but no larger than the device holds at once.
KernelShape tile_warps(Index tasks, Index host_items, const Occupancy& occupancy);

/// Throws UsageError unless every index of the box fits the callable's index type, which has 32 bits if `narrow`.
void check_index_type(const std::string& step, const Box<3>& box, bool narrow, bool is_signed);

}  // namespace graphloop::detail
