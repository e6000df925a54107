#include <optional>

#include <graphloop/kernels/detail/stencil/sweep.hpp>

namespace graphloop::detail {

Scalar<const Index> scalar_of(const Context& context, const StepCount& count) {
  const std::optional<Scalar<const Index>>& variable = count.scalar();
  return variable ? *variable : Scalar<Index>(context, count.constant().value_or(0), "steps");
}

Loop repeat_passes(Sequence& steps, std::string_view name, const StepCount& count, const Sweep& sweep) {
  const std::optional<Index>& constant = count.constant();
  const Scalar<const Index> total = scalar_of(steps.context(), count);
  // Counting steps between passes takes time on a small grid, so it is left out if all the passes are alike.
  const bool passes_differ = !constant || *constant % sweep.plan.depth != 0 || sweep.counts_steps;
  return steps.repeat(name, count, {.batch = sweep.plan.depth}, [&](Sequence& body) {
    sweep.pass(body, passes_differ ? body.iteration() : Scalar<Index>(steps.context(), 0, "0"), total);
    sweep.swap(body);
  });
}

}  // namespace graphloop::detail
