#include "stencil/pass_cost.hpp"

#include <algorithm>

#include <cuda/cmath>

namespace graphloop::detail {
namespace {

double time_of_pass(const StencilProblem& problem, const PassPlan& plan, double steps, int multiprocessors) {
  const StencilForm& form = problem.form;
  double cells = 1;
  for (const Index extent : problem.extents) cells *= static_cast<double>(extent);
  const auto tiles = static_cast<double>(cuda::ceil_div(Index{plan.tiles}, multiprocessors));
  const double arrays = form.fields + form.side_fields;
  const double work =
      form.updated_fields() * (form.box ? 1.6 : 1) * (form.radius > 1 ? 1.8 : 1) + (form.metered ? 0.4 : 0);
  const auto tiled = [&](double move, double step_alone, double step) {
    return tiles * move * arrays + steps * work * std::max(step_alone, tiles * step);
  };
  const PatchLayout layout = layout_of(plan.kernel, form);
  const double share = layout.height() / 128.0;
  switch (plan.kernel) {
    case PassKernel::small_tile:
      return form.element_bytes == sizeof(float) ? tiled(0.64, 0.22, 0.1) : tiled(1.1, 0.33, 0.19);
    case PassKernel::large_tile:
      return layout.min_blocks == 1 ? share * tiled(2.78, 0.57, 0.57) : tiled(2.55, 0.79, 0.43);
    case PassKernel::column:
      return tiles * (plan.z.size + plan.depth) * (0.6 + 0.275 * steps);
    default:
      return cells * (arrays + form.updated_fields()) * form.element_bytes * 0.5e-4 / multiprocessors +
             static_cast<double>(plan.shell.cells) * 1e-3 / multiprocessors;
  }
}

}  // namespace

double time_of_step(const StencilProblem& problem, const PassPlan& plan, int multiprocessors) {
  constexpr double launch = 1.6;
  const Index count = std::max<Index>(problem.count.value_or(plan.depth), 1);
  // If the passes are not all alike, each kernel's prologue has to count the steps of the one before.
  const double between = problem.form.metered ? 2.5 : count % plan.depth == 0 ? 0 : 0.6;
  const double steps = static_cast<double>(count) / static_cast<double>(cuda::ceil_div(count, plan.depth));
  return (launch + time_of_pass(problem, plan, steps, multiprocessors) + between) / steps;
}

}  // namespace graphloop::detail
