#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <string>

#include <graphloop/detail/toolkit.hpp>
#include <graphloop/error.hpp>
#include <graphloop/kernels/detail/stencil/pass_plan.hpp>

#include "stencil/pass_cost.hpp"

namespace graphloop::detail {
namespace {

// These limits keep every index within a tile, and every tile's number, in 32 bits.
constexpr Index max_extent = Index{1} << 30;
constexpr Index max_tiles = (Index{1} << 31) - 1;

// What a kernel's prologue and reduction take of a block's shared memory, at most.
constexpr std::size_t reserved_shared_bytes = 2048;

// The plain kernel's threads take several patches in a row, which share their halos, if that still fills a GPU.
constexpr Index cells_for_each_patch = 1 << 22;
constexpr Index most_patches = 16;

// If every step is measured, the host and the plain kernel leave at most this many partial results.
constexpr Index most_host_partials = 256;
constexpr Index plain_partials_a_multiprocessor = 24;

int attribute_of(const Context& context, cudaDeviceAttr attribute) {
  int value = 0;
  if (const cudaError_t error = cudaDeviceGetAttribute(&value, attribute, context.device()); error != cudaSuccess) {
    throw DeviceError(std::string("inspecting the GPU failed: ") + cudaGetErrorString(error));
  }
  return value;
}

TileAxis axis_of(Index extent, BoundaryPair sides, const StencilProblem& problem) {
  const auto edge = [&](Boundary kind) {
    return AxisEnd{kind, kind == Boundary::fixed ? problem.options.boundary_value : 0};
  };
  TileAxis axis{static_cast<int>(extent), edge(sides.low), edge(sides.high)};
  if (axis.low.keeps()) axis.first_free = problem.form.radius;
  if (axis.high.keeps()) axis.end_free = axis.extent - problem.form.radius;
  return axis;
}

void set_tiles(TileAxis& axis, int tiles) {
  axis.tiles = tiles;
  axis.shift = 31 + static_cast<int>(std::bit_width(static_cast<unsigned>(tiles - 1)));
  axis.reciprocal = static_cast<unsigned>(ceil_div(Index{1} << axis.shift, tiles));
}

/// Covers the axis with tiles of `size`. A tile at a boundary needs no halo on that side, but room for `ghosts` cells
/// outside. Returns false if the halos leave a tile nothing to own.
bool cut(TileAxis& axis, int size, int halo, int alignment = 1, int ghosts = 0) {
  axis.size = size;
  axis.halo = round_up(halo, alignment);
  axis.margin = axis.periodic() ? axis.halo : round_up(ghosts, alignment);
  const int uncovered = std::max(axis.margin + axis.extent + (axis.periodic() ? halo : ghosts) - size, 0);
  const int stride = size - 2 * axis.halo;
  if (uncovered > 0 && stride <= 0) return false;
  set_tiles(axis, 1 + (uncovered > 0 ? ceil_div(uncovered, stride) : 0));
  return true;
}

/// Returns the cells of an axis that are `radius` from its ends, cut down to whole patches of `patch` cells, and covers
/// them with tiles. These start at the first of those cells, or at zero if patches must be `aligned`.
ShellAxis cut_interior(TileAxis& axis, int radius, int patch, int size, bool aligned) {
  const int begin = aligned ? round_up(radius, patch) : radius;
  const int end = begin + std::max(axis.extent - radius - begin, 0) / patch * patch;
  axis.size = size;
  axis.margin = aligned ? 0 : -begin;
  set_tiles(axis, std::max(ceil_div(end + axis.margin, size), 1));
  return {axis.extent, begin, end};
}

/// Splits the grid into the plain kernel's interior and shell, and returns the number of tiles in both.
Index cut_plain(PassPlan& plan, const StencilForm& form, const PatchLayout& layout) {
  const Index frames = plan.frames;
  const Index cells = frames * plan.z.extent * plan.y.extent * plan.x.extent;
  const int layers = layout.rows * static_cast<int>(std::clamp<Index>(cells / cells_for_each_patch, 1, most_patches));
  Shell& shell = plan.shell;
  const bool takes_x_ends = plan.x.extent % layout.columns == 0 && plan.x.extent >= form.radius + layout.columns &&
                            !plan.x.low.keeps() && !plan.x.high.keeps();
  shell.x = cut_interior(plan.x, takes_x_ends ? 0 : form.radius, layout.columns, layout.width(), true);
  if (form.rank == 3) {
    shell.y = cut_interior(plan.y, form.radius, 1, layout.bands(), false);
    shell.z = cut_interior(plan.z, form.radius, layout.rows, layers, false);
  } else {
    shell.y = cut_interior(plan.y, form.radius, layout.rows, layout.bands() * layers, false);
    shell.z = {1, 0, 1};
  }
  const auto inner = [](const ShellAxis& axis) -> Index { return axis.end - axis.begin; };
  Index tiles = frames * plan.z.tiles * plan.y.tiles * plan.x.tiles;
  // A cell of the shell costs about as much as eight of the interior, so tiles that are emptier than that are no gain.
  const Index lanes_used =
      inner(shell.x) * (form.rank == 3 ? inner(shell.y) : std::min<Index>(inner(shell.y), layout.height()));
  const Index lanes =
      Index{plan.x.tiles} * plan.x.size * (form.rank == 3 ? plan.y.tiles * plan.y.size : layout.height());
  if (inner(shell.z) == 0 || 8 * lanes_used < lanes) {
    (form.rank == 3 ? shell.z : shell.y) = {form.rank == 3 ? plan.z.extent : plan.y.extent, 0, 0};
    tiles = 0;
  }
  const Index inner_planes = frames * inner(shell.z), inner_rows = inner_planes * inner(shell.y);
  shell.first_by_y = static_cast<std::uint64_t>(cells - inner_planes * plan.y.extent * plan.x.extent);
  shell.first_by_x = static_cast<std::uint64_t>(cells - inner_rows * plan.x.extent);
  const Index shell_cells = cells - inner_rows * inner(shell.x);
  const Index shell_tiles = ceil_div(shell_cells, layout.threads * shell_cells_of(form));
  shell.cells = static_cast<std::uint64_t>(shell_cells);
  shell.tiles = static_cast<unsigned>(shell_tiles);
  return shell_tiles + tiles;
}

Index tiles_in_a_layer(const PassPlan& plan) { return Index{plan.frames} * plan.y.tiles * plan.x.tiles; }

/// Cuts z into the number of pieces that should finish soonest. More even out the waves of blocks, but each has a halo.
void cut_columns(PassPlan& plan, Index columns, int multiprocessors) {
  constexpr int most_pieces = 64;
  Index least = INT64_MAX;
  for (int pieces = 1; pieces <= std::min(plan.z.extent, most_pieces); ++pieces) {
    TileAxis z = plan.z;
    const int shared = z.periodic() ? 0 : 2 * plan.depth;
    const int length = ceil_div(std::max(z.extent - shared, 1), pieces) + 2 * plan.depth;
    cut(z, length, plan.depth);
    if (const Index time = ceil_div(columns * z.tiles, multiprocessors) * length; time < least) {
      least = time;
      plan.z = z;
    }
  }
}

void check(std::string_view step, const StencilProblem& problem) {
  const auto refuse = [&](const std::string& complaint) {
    throw UsageError("step \"" + std::string(step) + "\" " + complaint);
  };
  const StencilOptions& options = problem.options;
  if (const Index longest = std::ranges::max(problem.extents); longest > max_extent) {
    refuse("has a grid with an extent of " + std::to_string(longest) +
           ". A stencil takes up to 2^30 in each dimension.");
  }
  if (!options.boundary.suit(problem.form.rank)) {
    refuse("has a stencil of " + std::to_string(problem.form.rank) +
           " dimensions. Give it one boundary, or one for each.");
  }
  if (!std::isfinite(problem.form.element_bytes == sizeof(float) ? static_cast<float>(options.boundary_value)
                                                                 : options.boundary_value)) {
    refuse("has a boundary_value that is not finite in the working precision.");
  }
  bool has_fixed = false;
  for (const BoundaryPair& sides : options.boundary.sides()) {
    if ((sides.low == Boundary::periodic) != (sides.high == Boundary::periodic))
      refuse("has a dimension that is periodic on one side only. Make it periodic on both, or on neither.");
    has_fixed |= sides.low == Boundary::fixed || sides.high == Boundary::fixed;
  }
  if (options.boundary_value != 0 && !has_fixed) {
    refuse("has a boundary_value, which only a fixed boundary uses. Set boundary to Boundary::fixed.");
  }
  if (options.max_depth < 0) refuse("has a negative max_depth. Choose 1 or more, or 0 to leave it to graphloop.");
}

/// Returns a depth up to `most` that splits a known count evenly, as a short pass costs nearly as much as a full one.
int balanced_depth(const StencilProblem& problem, int most) {
  if (problem.options.max_depth > 0) most = std::min(most, problem.options.max_depth);
  const Index count = std::max<Index>(problem.count.value_or(most), 1);
  return static_cast<int>(ceil_div(count, ceil_div(count, most)));
}

}  // namespace

std::optional<PassPlan> make_plan(const Context& context, const StencilProblem& problem, PassKernel kernel, int depth) {
  const auto [frames, planes, height, width] = problem.extents;
  const StencilForm& form = problem.form;
  const auto [z, y, x] = problem.options.boundary.sides();
  PassPlan plan{.kernel = kernel,
                .depth = depth,
                .frames = static_cast<int>(frames),
                .z = axis_of(planes, form.rank == 3 ? z : Boundary::reflect, problem),
                .y = axis_of(height, y, problem),
                .x = axis_of(width, x, problem)};
  if (!form.suits(kernel)) return std::nullopt;
  if (std::ranges::min(problem.extents) == 0) return plan;

  const int multiprocessors = context.on_gpu() ? attribute_of(context, cudaDevAttrMultiProcessorCount) : 0;
  const PatchLayout layout = layout_of(kernel, form);
  Index tiles = 0, most_partials = 0;
  int shared_cells = 0;
  if (kernel == PassKernel::plain) {
    if (depth > 1) return std::nullopt;
    tiles = cut_plain(plan, form, layout);
    most_partials = plain_partials_a_multiprocessor * multiprocessors;
  } else if (kernel == PassKernel::column) {
    if (depth > max_column_depth || !cut(plan.y, layout.height(), depth) ||
        !cut(plan.x, layout.width(), depth, layout.columns))
      return std::nullopt;
    cut_columns(plan, tiles_in_a_layer(plan), multiprocessors);
    most_partials = tiles = tiles_in_a_layer(plan) * plan.z.tiles;
    shared_cells = 2 * depth * layout.plane_cells();
  } else {
    // TileRim needs the cells at the two ends of an axis to be different ones.
    const int halo = depth * form.radius;
    if (std::min(height, width) < Index{2} * form.radius || !cut(plan.y, layout.height(), halo) ||
        !cut(plan.x, layout.width(), halo, layout.columns, form.radius))
      return std::nullopt;
    tiles = tiles_in_a_layer(plan);
    most_partials = Index{layout.min_blocks} * multiprocessors;
    shared_cells = layout.edge_cells() + (form.fields + form.staged_fields) * layout.plane_cells() + layout.rim_cells();
  }
  if (tiles > max_tiles) return std::nullopt;
  plan.tiles = static_cast<unsigned>(tiles);
  plan.shared_bytes = static_cast<std::size_t>(shared_cells) * static_cast<std::size_t>(form.element_bytes);
  if (form.metered) {
    plan.partials = static_cast<int>(context.on_gpu() ? std::min(tiles, most_partials)
                                                      : std::min(frames * planes * height, most_host_partials));
    plan.shared_bytes += static_cast<std::size_t>(depth * layout.threads / layout.meter_fold) * sizeof(double);
  }
  if (!context.on_gpu()) return plan;
  const auto shared_limit = static_cast<std::size_t>(attribute_of(context, cudaDevAttrMaxSharedMemoryPerBlockOptin));
  return plan.shared_bytes + reserved_shared_bytes <= shared_limit ? std::optional(plan) : std::nullopt;
}

PassPlan choose_plan(std::string_view step, const Context& context, const StencilProblem& problem) {
  check(step, problem);
  std::optional<PassPlan> best = make_plan(context, problem, PassKernel::plain, 1);
  if (!best) throw UsageError("step \"" + std::string(step) + "\" has too many rows and frames. Split the batch.");
  if (!context.on_gpu()) return *best;

  const int multiprocessors = attribute_of(context, cudaDevAttrMultiProcessorCount);
  const auto time_of = [&](const PassPlan& plan) { return time_of_step(problem, plan, multiprocessors); };
  for (const PassKernel kernel : {PassKernel::small_tile, PassKernel::large_tile, PassKernel::column}) {
    // Time levels take one step a pass in place, so that a program that never blocks them needs no scratch for them.
    for (int depth = problem.form.has_levels ? 2 : 1; depth <= max_stencil_depth; ++depth) {
      if (balanced_depth(problem, depth) != depth) continue;
      const std::optional<PassPlan> plan = make_plan(context, problem, kernel, depth);
      if (plan && time_of(*plan) < time_of(*best)) best = plan;
    }
  }
  return *best;
}

}  // namespace graphloop::detail
