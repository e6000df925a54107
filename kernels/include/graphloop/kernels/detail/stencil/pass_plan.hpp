// How one pass over memory is cut into overlapping tiles, and which kernel takes them.
//
// A pass takes several steps. A tile holds the cells that it owns and a halo around them. Each step leaves one more
// radius of the halo wrong, but the owned cells stay right, so the tiles of a pass never need to communicate.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include <graphloop/context.hpp>
#include <graphloop/kernels/detail/stencil/patch_layout.hpp>
#include <graphloop/kernels/detail/stencil/shell.hpp>
#include <graphloop/kernels/detail/stencil/tile_axis.hpp>
#include <graphloop/kernels/stencil_options.hpp>

namespace graphloop::detail {

struct Tile {
  int frame;
  TileSpan z;
  TileSpan y;
  TileSpan x;
};

struct PassPlan {
  PassKernel kernel = PassKernel::plain;
  int depth = 1;  ///< The most steps in a pass.
  int frames = 0;
  TileAxis z;
  TileAxis y;
  TileAxis x;
  Shell shell{};       ///< Only the plain kernel has one.
  unsigned tiles = 0;  ///< The number of tiles in all the frames together, with the shell's.
  /// If every step is measured, the number of blocks, or of the host's items. Each leaves a partial result for a step.
  int partials = 0;
  std::size_t shared_bytes = 0;
  int zero = 0;  ///< Always zero, but the compiler cannot know that. detached(), in patch.cuh, needs such a value.

  GRAPHLOOP_FUNCTION Tile tile(unsigned number) const {
    const auto take = [&number](const TileAxis& axis) {
      const auto rest = static_cast<unsigned>(std::uint64_t{number} * axis.reciprocal >> axis.shift);
      const TileSpan span(axis, static_cast<int>(number) - static_cast<int>(rest) * axis.tiles);
      number = rest;
      return span;
    };
    const TileSpan columns = take(x);
    const TileSpan rows = take(y);
    const TileSpan planes = take(z);
    return {static_cast<int>(number), planes, rows, columns};
  }
};

/// The steps that one pass takes.
struct PassSteps {
  GRAPHLOOP_FUNCTION PassSteps(int depth, Index done, Index total)
      : first(done),
        count(total - done < depth ? static_cast<int>(total - done) : depth),
        ends_sweep(total - done <= depth) {}

  Index first;
  int count;
  bool ends_sweep;
};

/// Everything that the choice of a plan depends on, apart from the device.
struct StencilProblem {
  std::array<Index, 4> extents{};  ///< Frames, z, y, x.
  StencilForm form;
  std::optional<Index> count;  ///< The most steps, if that is known when the program is built.
  StencilOptions options;
};

/// Returns the plan that should be fastest. Throws UsageError, naming the step, if a size or option is out of range.
PassPlan choose_plan(std::string_view step, const Context& context, const StencilProblem& problem);

/// Returns the plan for a given kernel and depth, or nothing if the device cannot run it.
std::optional<PassPlan> make_plan(const Context& context, const StencilProblem& problem, PassKernel kernel, int depth);

}  // namespace graphloop::detail
