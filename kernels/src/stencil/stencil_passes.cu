// The loops over passes whose every step is measured. They do not depend on the update, so they are compiled once.
#include <cfloat>
#include <cmath>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>

#include <graphloop/graphloop.cuh>
#include <graphloop/kernels/stencil_passes.cuh>

namespace graphloop {
namespace {

// On a small grid, a loop that ends within this many passes is spared a trip and the skipped passes in it. A large grid
// would gain little, and could not be cancelled during them.
constexpr int peeled_passes = 4;
constexpr unsigned most_tiles_to_peel = 1024;

/// Stops where the loop's own test would: at a measure that meets the tolerance, or if either is not finite.
template <class T>
struct StopAtTolerance {
  GRAPHLOOP_FUNCTION int operator()(const StepMeasures& measures, double tolerance, Recorder history, T& last) const {
    int taken = 1;
    while (taken < measures.count && measures[taken - 1] > tolerance && measures[taken - 1] <= DBL_MAX) ++taken;
    history.add(measures.values, taken);
    last = static_cast<T>(measures[taken - 1]);
    return taken;
  }
};

struct RecordMeasures {
  GRAPHLOOP_FUNCTION int operator()(const StepMeasures& measures, Recorder history) const {
    history.add(measures.values, measures.count);
    return measures.count;
  }
};

}  // namespace

StencilPasses::StencilPasses(detail::Sweep sweep, StepCount cap, Array<double> partials, detail::Reduction reduction,
                             bool is_float)
    : sweep_(std::move(sweep)),
      cap_(std::move(cap)),
      partials_(std::move(partials)),
      reading_{sweep_.plan.depth, sweep_.plan.partials, reduction, is_float},
      total_(detail::scalar_of(partials_.context(), cap_)) {
  partials_.set_name("partials");
}

LoopOptions StencilPasses::loop_options() const {
  const bool is_small = sweep_.plan.depth > 1 && sweep_.plan.kernel != detail::PassKernel::column &&
                        sweep_.plan.tiles <= most_tiles_to_peel;
  return {
      .max_iterations = cap_, .batch = sweep_.plan.depth, .peel = is_small ? peeled_passes : 0, .batch_taken = taken_};
}

void StencilPasses::rewind(Sequence& steps) const {
  if (sweep_.plan.depth == 1) return;
  // The pass left its sources as they were.
  steps.when("rewind", cut_short_, [&](Sequence& again) {
    sweep_.swap(again);
    sweep_.pass(again, first_, end_);
    sweep_.swap(again);
    again.fill(cut_short_, false);
  });
}

namespace detail {

template <std::floating_point T>
Loop relax_passes(Sequence& steps, std::string_view name, const StencilPasses& passes, const RelaxOptions& options,
                  const Scalar<T>& measure) {
  LoopOptions loop_options = passes.loop_options();
  loop_options.cancellable = options.cancellable;
  loop_options.propagate_non_finite = options.propagate_non_finite;
  loop_options.cap_is_success = options.cap_is_success;
  const History history = options.history ? *options.history : History(steps.context(), 0);
  const auto relax = [&](const auto& tolerance) {
    Loop loop = steps.loop_until(name, measure <= tolerance, loop_options, [&](Sequence& body) {
      passes.advance(body, StopAtTolerance<T>{}, tolerance, history, out(measure));
    });
    passes.rewind(steps);
    return loop;
  };
  if (const auto* scalar = std::get_if<Scalar<const float>>(&options.tolerance.value)) return relax(*scalar);
  if (const auto* scalar = std::get_if<Scalar<const double>>(&options.tolerance.value)) return relax(*scalar);
  const double constant = std::get<double>(options.tolerance.value);
  if (std::isnan(constant)) refuse(std::string(name), "has a tolerance of NaN, which no step can meet.");
  return relax(Scalar<const double>(Scalar<double>(steps.context(), constant, "tolerance")));
}

template Loop relax_passes(Sequence&, std::string_view, const StencilPasses&, const RelaxOptions&,
                           const Scalar<float>&);
template Loop relax_passes(Sequence&, std::string_view, const StencilPasses&, const RelaxOptions&,
                           const Scalar<double>&);

Loop record_passes(Sequence& steps, std::string_view name, const StencilPasses& passes, const History& history) {
  const LoopOptions options = passes.loop_options();
  return steps.repeat(name, options.max_iterations.value_or(0), {.batch = options.batch},
                      [&](Sequence& body) { passes.advance(body, RecordMeasures{}, history); });
}

}  // namespace detail
}  // namespace graphloop
