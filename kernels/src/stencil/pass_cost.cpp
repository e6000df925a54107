// The times are in microseconds. They are fitted on Hopper GPUs to updates of a few operations, from 64² to 8192²
// cells.
#include "stencil/pass_cost.hpp"

#include <algorithm>

#include <graphloop/detail/toolkit.hpp>

namespace graphloop::detail {
namespace {

double time_of_pass(const StencilProblem& problem, const PassPlan& plan, double steps, int multiprocessors) {
  const StencilForm& form = problem.form;
  const auto tiles = static_cast<double>(ceil_div(Index{plan.tiles}, multiprocessors));
  const double arrays = form.fields + form.side_fields;
  // This is the work of a step, as a multiple of that of one five-point field.
  const double work =
      form.updated_fields() * (form.box ? 1.6 : 1) * (form.radius > 1 ? 1.8 : 1) + (form.metered ? 0.95 : 0);
  // Each tile costs `move` for each array, and each step costs `step` for each tile. A step takes at least
  // `step_alone`, the time of a block that has no other blocks to fill its waits.
  const auto tiled = [&](double move, double step_alone, double step) {
    return tiles * move * arrays + steps * work * std::max(step_alone, tiles * step);
  };
  const PatchLayout layout = layout_of(plan.kernel, form);
  switch (plan.kernel) {
    case PassKernel::small_tile:
      // A second small block fills few of the first one's waits.
      return form.element_bytes == sizeof(float) ? tiled(0.64, 0.12 + 0.1 * tiles, 0)
                                                 : tiled(1.1, 0.14 + 0.19 * tiles, 0);
    case PassKernel::large_tile:
      return layout.min_blocks == 1 ? layout.height() / 128.0 * tiled(2.78, 0.57, 0.57) : tiled(2.55, 0.79, 0.43);
    case PassKernel::column:
      return tiles * (plan.z.size + plan.depth) * (0.6 + 0.275 * steps);
    default: {
      // The interior is bound by its bytes, and the shell by its instructions.
      double bytes = (arrays + form.updated_fields()) * form.element_bytes;
      for (const Index extent : problem.extents) bytes *= static_cast<double>(extent);
      return 0.5 + (bytes * 0.5e-4 + static_cast<double>(plan.shell.cells) * 1.5e-3) / multiprocessors;
    }
  }
}

}  // namespace

double time_of_step(const StencilProblem& problem, const PassPlan& plan, int multiprocessors) {
  constexpr double launch = 1.6;
  const Index count = std::max<Index>(problem.count.value_or(plan.depth), 1);
  // A judge follows each pass that is metered. Otherwise, if the passes are not all alike, each kernel's prologue has
  // to count the steps of the one before.
  const double between = problem.form.metered ? 3.3 : count % plan.depth == 0 ? 0 : 0.6;
  const double steps = static_cast<double>(count) / static_cast<double>(ceil_div(count, plan.depth));
  return (launch + time_of_pass(problem, plan, steps, multiprocessors) + between) / steps;
}

}  // namespace graphloop::detail
