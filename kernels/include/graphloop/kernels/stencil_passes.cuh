// The passes of a stencil whose every step is measured, for a loop with a stopping rule of your own.
#pragma once

#include <concepts>
#include <string_view>
#include <utility>

#include <graphloop/kernels/detail/stencil/stencil_sweep.cuh>
#include <graphloop/kernels/detail/stencil/verdict.cuh>

namespace graphloop {

/// measure_passes() makes one, for use in one loop:
///
///     steps.loop_until(name, condition, passes.loop_options(), [&](Sequence& body) {
///       passes.advance(body, judge, arguments...);
///       passes.rewind(body);  // or once after the loop, if a judge that stops early always ends it
///     });
class StencilPasses {
 public:
  /// Returns the options that the loop needs: its cap, `batch`, `batch_taken` and `peel`. You may set the others.
  LoopOptions loop_options() const;

  /// Appends a pass, and then a call of `judge(measures, arguments...)` in one thread, with arguments as for a
  /// `compute` step. The judge takes a StepMeasures, and returns how many of those steps should count, which is at
  /// least one. `body` must be the Sequence of the loop itself, or of a branch in it that is always taken.
  template <class Judge, class... Arguments>
  void advance(Sequence& body, const Judge& judge, const Arguments&... arguments) const {
    sweep_.pass(body, body.iteration(), total_);
    sweep_.swap(body);
    body.kernel("judge", detail::Verdict<Judge, detail::Drop<1, detail::ParametersOf<Judge>>>{reading_, judge},
                partials_, body.iteration(), total_,
                group<detail::PassOutcome>(out(taken_), out(first_), out(end_), out(cut_short_)), arguments...);
  }

  /// Appends steps that leave the grid as it was after the last step that counted, by taking the latest pass again if
  /// the judge cut it short. Nothing may change the grid's buffers or the update's arguments before they run.
  void rewind(Sequence& steps) const;

 private:
  friend detail::Access;

  StencilPasses(detail::Sweep sweep, StepCount cap, Array<double> partials, detail::Reduction reduction, bool is_float);

  detail::Sweep sweep_;
  StepCount cap_;
  Array<double> partials_;
  detail::MeterReading reading_;
  Scalar<const Index> total_;
  Scalar<int> taken_{partials_.context(), 1, "taken"};
  Scalar<Index> first_{partials_.context(), 0, "first"};
  Scalar<Index> end_{partials_.context(), 0, "end"};
  Scalar<bool> cut_short_{partials_.context(), false, "cut_short"};
};

namespace detail {

template <class Accumulator, class Grid, class Update, class... Arguments>
StencilPasses passes_of_plan(std::string_view name, const StepCount& cap, const Grid& u, const PassPlan& plan,
                             const Update& update, const Arguments&... arguments) {
  using Measure = typename Accumulator::value_type;
  static_assert(std::floating_point<Measure> && Accumulator::reduction != Reduction::min,
                "graphloop: the measure of every step is a maximum, a sum or a norm, in float or double");
  using Typed = SweepOf<Grid, Update, Arguments...>;
  using Sink = Meter<Accumulator::reduction, typename Typed::Real>;
  const Array<double> partials(arrays_of(u)[0].context(), Index{plan.depth} * plan.partials);
  return Access::make<StencilPasses>(
      Typed::template make<Sink>(name, u, plan, assemble(LocateValues<Sink, double>{}, partials), update, arguments...),
      cap, partials, Accumulator::reduction, std::same_as<Measure, float>);
}

template <class T, class Argument>
bool is_same_scalar([[maybe_unused]] const Scalar<T>& scalar, [[maybe_unused]] const Argument& argument) {
  if constexpr (is_scalar<Argument>) {
    return Access::buffer(scalar) == Access::buffer(argument);
  } else {
    return false;
  }
}

/// These append the loops of relax_until, and of a repeat_stencil that keeps a history.
template <std::floating_point T>
Loop relax_passes(Sequence& steps, std::string_view name, const StencilPasses& passes, const RelaxOptions& options,
                  const Scalar<T>& measure);
Loop record_passes(Sequence& steps, std::string_view name, const StencilPasses& passes, const History& history);

}  // namespace detail

/// Returns the passes that take up to `cap` steps of a stencil. `Accumulator` is `Max<T>`, `Sum<T>` or `Norm<T>`, and
/// says how the cells' measures are combined. The rest is as for repeat_stencil, and `name` is for its errors.
template <class Accumulator, StencilGrid Grid, class Update, class... Arguments>
StencilPasses measure_passes(std::string_view name, const StepCount& cap, const Grid& u, const StencilOptions& options,
                             const Update& update, const Arguments&... arguments) {
  const detail::PassPlan plan =
      detail::choose_plan(name, detail::arrays_of(u)[0].context(),
                          detail::SweepOf<Grid, Update, Arguments...>::problem(u, cap, options, true));
  return detail::passes_of_plan<Accumulator>(name, cap, u, plan, update, arguments...);
}

}  // namespace graphloop
