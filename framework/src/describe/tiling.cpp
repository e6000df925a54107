#include <algorithm>
#include <bit>
#include <cstdint>

#include <graphloop/detail/binding/step.hpp>
#include <graphloop/detail/ranges/tiling.hpp>
#include <graphloop/detail/toolkit.hpp>
#include <graphloop/view.hpp>

#include "cuda/support.hpp"

namespace graphloop {
namespace {

// The host back end poses as a GPU of this size. Its blocks become chunks, and this many suit up to a few dozen cores.
constexpr int host_multiprocessors = 32;
constexpr int host_blocks_per_multiprocessor = 8;

int multiprocessors_of(const Context& context) {
  int count = host_multiprocessors;
  if (context.on_gpu()) {
    detail::check(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, context.device()),
                  "inspecting the GPU");
  }
  return count;
}

}  // namespace

int Occupancy::multiprocessors() const { return multiprocessors_of(context_); }

int Occupancy::resident_blocks(std::size_t shared_bytes) const {
  int blocks = host_blocks_per_multiprocessor;
  if (context_.on_gpu()) {
    detail::allow_shared_memory(kernel_, shared_bytes);
    detail::check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel_, block_threads_, shared_bytes),
                  "measuring a kernel's occupancy");
  }
  return std::max(blocks, 1) * multiprocessors();
}

namespace detail {
namespace {

// Below this many cells for each multiprocessor only latency counts, and it is least with one cell for each thread.
constexpr Index cells_to_stack = 256;
// From this many cells for each multiprocessor, the data does not fit in the cache. Multiprocessors then get uneven
// shares of the memory bus, which several waves of blocks even out. Smaller or more blocks were slower on an H100.
constexpr Index cells_to_stream = 64 * Index{1024};
constexpr Index cells_per_streaming_block = 4 * Index{1024};
constexpr Index max_streaming_blocks = 8192;
constexpr Index max_marching_blocks = 16384;
constexpr Index max_grid_height = 65535;
// In a box of at least this many planes, a block's patch has this many rows. 16 and 32 were up to 5% slower.
constexpr Index min_marching_depth = 8;
constexpr Index patch_rows = 8;
// Ranges stop this far short of the index type's limit, so that stepping a whole grid past the end cannot overflow.
constexpr Index index_headroom = Index{1} << 24;

/// Returns the fewest blocks that do `needed` blocks' worth of work in as few rounds as `most` blocks would.
unsigned balanced(Index needed, Index most) {
  return needed == 0
             ? 0
             : static_cast<unsigned>(detail::ceil_div(needed, detail::ceil_div(needed, std::max<Index>(most, 1))));
}

}  // namespace

KernelShape tile_line(Index length, const Occupancy& occupancy) {
  return {.grid = balanced(detail::ceil_div(length, range_block_threads), occupancy.resident_blocks()),
          .host_items = length};
}

KernelShape tile_box(const Box<3>& box, const Occupancy& occupancy, Tiling& tiling) {
  const Index depth = box.end[0] - box.begin[0];
  const Index height = box.end[1] - box.begin[1];
  const Index width = box.end[2] - box.begin[2];
  if (depth == 0 || height == 0 || width == 0) return {.grid = 0, .host_items = 0};

  const Index cells = depth * height * width;
  const bool streams = cells >= cells_to_stream * occupancy.multiprocessors();
  // A stencil reads the rows around its own, so in a deep box a block covers a patch of each plane, not a strip.
  const bool is_deep = depth >= min_marching_depth && height >= patch_rows;
  const Index widest = is_deep ? Index{range_block_threads} * cells_per_thread / patch_rows : range_block_threads;
  tiling.width_log2 = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(std::min(width, widest) - 1)));
  const auto is_in_reach = [](Index bound) { return bound > -anchor_reach && bound < anchor_reach; };
  const bool has_stacks = cells >= cells_to_stack * occupancy.multiprocessors() &&
                          std::ranges::all_of(box.begin, is_in_reach) && std::ranges::all_of(box.end, is_in_reach);
  const Index stacks = has_stacks ? height / cells_per_thread : 0;
  const Index columns = box.end[2] - aligned_column(box.begin[2], tiling.width_log2);
  const Index groups_per_block = range_block_threads >> tiling.width_log2;

  Index most = occupancy.resident_blocks();
  if (streams)
    most = std::max(
        most, std::min<Index>(cells / cells_per_streaming_block, is_deep ? max_marching_blocks : max_streaming_blocks));
  tiling.streams = streams;
  dim3 grid;
  grid.x = balanced(detail::ceil_div(columns, Index{1} << tiling.width_log2), most);
  grid.y = balanced(detail::ceil_div(height - stacks * (cells_per_thread - 1), groups_per_block),
                    std::min(most / grid.x, max_grid_height));
  tiling.rows_per_thread = detail::ceil_div(stacks, grid.y * groups_per_block) * cells_per_thread;
  grid.z = balanced(depth, most / grid.x / grid.y);
  return {.grid = grid, .host_items = depth * height};
}

int parts_per_row(const std::string& step, const Context& context, const Box<3>& box, Index results) {
  const Index rows = box.end[0] - box.begin[0];
  if (rows > 0 && (box.begin[0] < 0 || box.end[0] > results)) {
    refuse(step, "reduces rows " + std::to_string(box.begin[0]) + " to " + std::to_string(box.end[0] - 1) +
                     " into an array of " + std::to_string(results) + ". Give the array an element for each row.");
  }
  if (!context.on_gpu() || rows == 0) return 1;
  // Splitting costs a second kernel, which takes about as long as this many runs.
  constexpr Index runs_before_splitting = 8;
  constexpr Index warps_per_multiprocessor = 64;
  const Index runs = detail::ceil_div(box.end[2] - box.begin[2], row_run) * (box.end[1] - box.begin[1]);
  if (runs <= runs_before_splitting) return 1;
  return static_cast<int>(std::clamp<Index>(warps_per_multiprocessor * multiprocessors_of(context) / rows, 1, runs));
}

KernelShape tile_warps(Index tasks, Index host_items, const Occupancy& occupancy) {
  return {.grid = balanced(detail::ceil_div(tasks, range_block_threads / 32), occupancy.resident_blocks()),
          .host_items = host_items};
}

void check_index_type(const std::string& step, const Box<3>& box, bool narrow, bool is_signed) {
  const Index limit = (narrow ? INT32_MAX : INT64_MAX / 2) - index_headroom;
  for (int dimension = 0; dimension < 3; ++dimension) {
    const Index begin = box.begin[dimension];
    const Index end = box.end[dimension];
    if (begin < 0 && !is_signed)
      refuse(step, "has a range that begins below zero, and an unsigned index. Take it as an int.");
    if (begin < -limit || end > limit || end - begin > limit) {
      refuse(step, "has a range from " + std::to_string(begin) + " to " + std::to_string(end) +
                       ", which is too much for its index type. Take every index as graphloop::Index.");
    }
  }
}

}  // namespace detail
}  // namespace graphloop
