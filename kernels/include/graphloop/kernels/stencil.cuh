// Repeats a stencil of your own over a grid, taking several steps in each pass over memory.
#pragma once

#include <concepts>
#include <string>
#include <string_view>

#include <graphloop/kernels/neighbourhood.hpp>
#include <graphloop/kernels/stencil_fields.hpp>
#include <graphloop/kernels/stencil_options.hpp>
#include <graphloop/kernels/stencil_passes.cuh>

namespace graphloop {

/// Appends a loop that sets every cell of `u` to `update(stencil, arguments...)`, `count` times over. The result is in
/// `u.current()`, and equals that of taking the steps one by one. `u.next()` is scratch, except that after a count of 1
/// it holds the grid as it was. The loop's iterations count steps, not passes.
///
/// The update's first parameter is a StarStencil or a BoxStencil. If `u` has one dimension more than that, it is a
/// batch of frames, each a grid by itself. `u` can also be fields() or time_levels(), and each further field then has a
/// parameter too: a stencil, or T for its value at the cell. The other parameters follow the arguments:
///
/// | Argument                                      | Parameter                                                    |
/// |-----------------------------------------------|--------------------------------------------------------------|
/// | An Array<S> shaped like `u`, or like a frame  | S, for its value at the cell; or a stencil of S              |
/// | An Array<T> with an element for each frame    | T, for the cell's frame                                      |
/// | step_number                                   | Index                                                        |
/// | Whatever a portable step can read             | As for that step: a Scalar's value, a View<const T>, a copy  |
///
/// Past a boundary that is not periodic, an Array from the table's first row is mirrored. The update must depend on its
/// parameters alone: it is called more than once for some cells, and for values that are then thrown away.
///
/// Throws UsageError, naming the step, if an option is out of range or an Array's shape does not fit the grid.
template <StencilGrid Grid, class Update, class... Arguments>
  requires(!detail::StencilResult<Update> && !std::same_as<Update, History>)
Loop repeat_stencil(Sequence& steps, std::string_view name, const StepCount& count, const Grid& u,
                    const StencilOptions& options, const Update& update, const Arguments&... arguments) {
  using Typed = detail::SweepOf<Grid, Update, Arguments...>;
  const detail::PassPlan plan = detail::choose_plan(name, steps.context(), Typed::problem(u, count, options));
  return detail::repeat_passes(
      steps, name, count,
      Typed::template make<detail::NoResult>(name, u, plan, detail::NoResult{}, update, arguments...));
}

/// Also reduces the last step into `result`: `max_into(scalar)`, `sum_into` or the like. A cell contributes the size of
/// its change in each field, or its `measure` if the update returns a Measured, or nothing if a boundary keeps it. If
/// `count` is zero the Scalar is left alone, and after a cancelled sweep it is NaN.
template <StencilGrid Grid, detail::StencilResult Result, class Update, class... Arguments>
Loop repeat_stencil(Sequence& steps, std::string_view name, const StepCount& count, const Grid& u,
                    const StencilOptions& options, const Result& result, const Update& update,
                    const Arguments&... arguments) {
  using Typed = detail::SweepOf<Grid, Update, Arguments...>;
  using Accumulator = typename Result::accumulator_type;
  static_assert(std::floating_point<typename Accumulator::value_type>,
                "graphloop: a stencil reduces into a Scalar of float or double");
  const detail::PassPlan plan = detail::choose_plan(name, steps.context(), Typed::problem(u, count, options));
  return detail::repeat_passes(steps, name, count,
                               Typed::template make<Accumulator&>(name, u, plan, result, update, arguments...));
}

/// Also appends to `history` the largest of the cells' contributions in every step.
template <StencilGrid Grid, class Update, class... Arguments>
Loop repeat_stencil(Sequence& steps, std::string_view name, const StepCount& count, const Grid& u,
                    const StencilOptions& options, const History& history, const Update& update,
                    const Arguments&... arguments) {
  return detail::record_passes(steps, name, measure_passes<Max<double>>(name, count, u, options, update, arguments...),
                               history);
}

/// Appends a loop that takes steps of a stencil, as repeat_stencil does, until one has a measure of at most the
/// tolerance. `result` is `max_into(scalar)`, `norm_into` or `sum_into`. It says how the cells' contributions make up
/// the measure, and its Scalar receives that of the last step.
///
/// The count and the field are those of a `loop_until` that tests after every step, and it ends for the same reasons:
/// `converged`, `iteration_limit`, `non_finite` or `cancelled`. Yet a pass over memory takes several steps. A sum or a
/// norm is added up in double, in an order that depends on the tiles, so its last bit can differ from a `reduce`'s.
template <StencilGrid Grid, detail::StencilResult Result, class Update, class... Arguments>
Loop relax_until(Sequence& steps, std::string_view name, const Grid& u, const RelaxOptions& options,
                 const Result& result, const Update& update, const Arguments&... arguments) {
  if (!options.max_iterations)
    detail::refuse(std::string(name), "has a tolerance but no cap, so it might never end. Set max_iterations.");
  if ((detail::is_same_scalar(result.target, arguments) || ...))
    detail::refuse(std::string(name),
                   "passes its own measure to the update, but a pass takes several steps before that is known.");
  const StencilPasses passes = measure_passes<typename Result::accumulator_type>(
      name, *options.max_iterations, u, {options.boundary, options.boundary_value, options.max_depth}, update,
      arguments...);
  return detail::relax_passes(steps, name, passes, options, result.target);
}

/// The measure is the largest change of any cell, or the largest `measure` if the update returns a Measured.
template <StencilGrid Grid, class Update, class... Arguments>
  requires(!detail::StencilResult<Update>)
Loop relax_until(Sequence& steps, std::string_view name, const Grid& u, const RelaxOptions& options,
                 const Update& update, const Arguments&... arguments) {
  return relax_until(steps, name, u, options, max_into(Scalar<double>(steps.context(), 0, "change")), update,
                     arguments...);
}

}  // namespace graphloop
