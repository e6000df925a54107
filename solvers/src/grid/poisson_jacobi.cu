// A step of the stencil can also measure the residual that it started from. A batch of iterations is one sweep, whose
// last step does so. If every iteration is tested, every step of a pass does.
#include <algorithm>
#include <cmath>
#include <concepts>
#include <numbers>
#include <string>
#include <utility>

#include <graphloop/kernels/detail/stencil/slab/slab_sweep.hpp>
#include <graphloop/kernels/stencil.cuh>
#include <graphloop/solvers/poisson_jacobi.hpp>

#include "common/contiguous.hpp"
#include "common/options.hpp"

namespace graphloop {
namespace {

/// The measure is the change, which is the residual over the diagonal. The squares of doubles could overflow or vanish,
/// so those are also brought into the solver's units.
template <class Real, int Rank>
struct PoissonJacobiStep {
  Real weights[Rank];  ///< Each is divided by the diagonal, and so is `source_weight`.
  Real source_weight;
  /// The layers that are measured: all but a subdomain's halos.
  int begin;
  int end;

  GRAPHLOOP_FUNCTION Measured<Real> operator()(const StarStencil<Real, Rank>& u, Real f, SolverUnits units) const {
    Real value = source_weight * f;
    for (int axis = 0; axis < Rank; ++axis)
      value = std::fma(weights[axis], u.along(axis, -1) + u.along(axis, 1), value);
    Real change = value - u.centre();
    if constexpr (std::same_as<Real, double>) change *= units.from_system;
    return {value, u.index(0) >= begin && u.index(0) < end ? change : 0};
  }
};

template <class Real>
struct SquaresOfSource {
  PoissonStencil grid;

  GRAPHLOOP_FUNCTION void operator()(int z, int y, int x, const Real* f, Index pitch,
                                     SafeNorm::Accumulator f_norm) const {
    f_norm.add(f[grid.offset(z, y, x, pitch)]);
  }
};

template <class Real>
struct ExactResidual {
  PoissonStencil grid;

  GRAPHLOOP_FUNCTION double operator()(int z, int y, int x, const Real* f, Index f_pitch, const Real* u, Index pitch,
                                       SolverUnits units) const {
    const double product = grid.product(z, y, x, u, grid.offset(z, y, x, pitch), pitch);
    return units.relative(f[grid.offset(z, y, x, f_pitch)] - product);
  }
};

struct JudgeBatch {
  Index batch;
  Index cap;
  double window;  ///< In exact arithmetic, this many iterations cut any residual by a factor of e.
  double diagonal;
  bool is_scaled;

  GRAPHLOOP_FUNCTION void operator()(double measure, SolverUnits units, double tolerance, Index before,
                                     double& residual, StagnationTest& improvement, bool& stagnated,
                                     bool& may_end) const {
    residual = diagonal * (is_scaled ? measure * units.to_relative : units.relative(measure));
    stagnated = improvement.stagnates(residual, 0.5, window, batch);
    may_end = residual <= tolerance || stagnated || cap - before <= batch;
  }
};

/// Judges a pass's steps in turn, up to the first after which the solve may end. It records all but that one.
struct JudgeSteps {
  JudgeBatch judge;

  GRAPHLOOP_FUNCTION int operator()(const StepMeasures& measures, SolverUnits units, double tolerance,
                                    double divergence_limit, Recorder history, double& residual,
                                    StagnationTest& improvement, bool& stagnated, bool& may_end) const {
    // The loop works on copies, since it would otherwise wait for memory in every step.
    double residuals[max_stencil_depth];
    StagnationTest so_far = improvement;
    bool stagnates = false, ends = false;
    int last = 0;
    for (;; ++last) {
      judge(measures[last], units, tolerance, measures.first + last, residuals[last], so_far, stagnates, ends);
      if (ends || !(residuals[last] < divergence_limit) || last + 1 == measures.count) break;
    }
    history.add(residuals, last);
    residual = residuals[last];
    improvement = so_far;
    stagnated = stagnates;
    may_end = ends;
    return last + 1;
  }
};

/// One over the share of the smoothest error that an iteration removes.
template <int Rank>
double jacobi_time_constant(const PoissonGrid<Rank>& grid) {
  double eigenvalue = 0;
  for (int axis = 0; axis < Rank; ++axis) {
    eigenvalue += 4 * grid.weight(axis) *
                  std::pow(std::sin(std::numbers::pi / static_cast<double>(2 * grid.shape()[axis] + 2)), 2);
  }
  return grid.diagonal() / eigenvalue;
}

/// Checks the options, and sets `max_iterations` if it is empty.
template <int Rank>
PoissonJacobiOptions with_cap(PoissonJacobiOptions options, const PoissonGrid<Rank>& grid) {
  const int batch = options.check_every;
  detail::stopping_of(options);
  detail::require_between("check_every", batch, 1, max_batch);
  if (const std::optional<Subdomain>& part = options.subdomain) {
    part->check(Boundary::zero);
    detail::require_option(part->extent == grid.shape()[0], "the subdomain's extent", part->extent,
                           "the grid's first, " + std::to_string(grid.shape()[0]));
  }
  const double enough = std::min(std::log(1e20) * jacobi_time_constant(grid), 0x1p62);
  options.max_iterations = options.max_iterations.value_or(static_cast<Index>(std::ceil(enough / batch)) * batch);
  return options;
}

}  // namespace

template <Precision Real, int Rank>
PoissonJacobi<Real, Rank>::PoissonJacobi(const Context& context, const PoissonGrid<Rank>& grid,
                                         PoissonJacobiOptions options)
    : grid_(grid),
      options_(with_cap(std::move(options), grid)),
      next_(context, options_.subdomain ? options_.subdomain->local_shape(grid.shape()) : grid.shape()),
      relative_residual_(context, {}, "relative_residual") {}

template <Precision Real, int Rank>
Loop PoissonJacobi<Real, Rank>::append_to(Sequence& steps, const Array<const Real, Rank>& f,
                                          const Array<Real, Rank>& u) const {
  const std::optional<Subdomain>& part = options_.subdomain;
  if (!part) {
    grid_.check_field("f", f.shape());
    grid_.check_field("u", u.shape());
  } else if (f.shape() != next_.shape() || u.shape() != next_.shape()) {
    throw UsageError("with a subdomain, f and u must have its local shape, halos included.");
  }
  detail::require_distinct("PoissonJacobi", f, "f", u, "u");
  if (u.pitch() != next_.pitch()) {
    return detail::through_contiguous_copy(steps, u, [&](const auto& copy) { return append_to(steps, f, copy); });
  }

  const Index begin = part ? part->before : 0, end = u.extent(0) - (part ? part->after : 0);
  const Range<3> owned = Rank == 3 ? Range<3>({begin, 0, 0}, {end, u.extent(1), u.extent(Rank - 1)})
                                   : Range<3>({0, begin, 0}, {1, end, u.extent(1)});
  PoissonJacobiStep<Real, Rank> update{
      {}, static_cast<Real>(1 / grid_.diagonal()), static_cast<int>(begin), static_cast<int>(end)};
  for (int axis = 0; axis < Rank; ++axis)
    update.weights[axis] = static_cast<Real>(grid_.weight(axis) / grid_.diagonal());
  PoissonStencil held = grid_.stencil();
  held.extents[3 - Rank] = static_cast<int>(u.extent(0));

  const Context& context = steps.context();
  const StoppingRule rule("poisson_jacobi", detail::stopping_of(options_), relative_residual_);
  const Scalar<double> measure(context, {}, "measure");
  const Scalar<bool> stagnated(context, {}, "stagnated"), may_end(context, {}, "may_end");
  const auto combine = [&](Sequence& sequence, Combination how, const Scalar<double>& value) {
    if (part) part->combine(sequence, how, value);
  };
  const auto measure_exactly = [&](Sequence& sequence) {
    sequence.reduce("poisson_jacobi_residual", owned, norm_into(relative_residual_), ExactResidual<Real>{held}, f,
                    pitch_of(f), u, pitch_of(u), rule.units);
    combine(sequence, Combination::norm, relative_residual_);
  };
  const auto sweep_of = [&](const DoubleBuffer<Real, Rank>& field,
                            const Array<const Real, Rank>& source) -> AppendCount {
    return [=](Sequence& sequence, Index count) {
      repeat_stencil(sequence, "sweep", count, field, {}, norm_into(measure), update, source, rule.units);
    };
  };
  AppendCount iterate = sweep_of(DoubleBuffer(u, next_), f);
  if (part) {
    const detail::SlabSweep slab("poisson_jacobi", context, *part, 1);
    const DoubleBuffer<Real, Rank> ends(slab.make_ends(u), slab.make_ends(u));
    const Array<Real, Rank> f_ends = slab.make_ends(f);
    slab.copy_ends(steps, f, f_ends);
    part->exchange(steps, u);
    // The ends leave a measure too, but the whole slab's sweep comes later and replaces it.
    iterate = [&, slab, ends, f_ends, on_whole = iterate](Sequence& sequence, Index count) {
      slab.repeat(sequence, "slab", count, {{u, ends.current()}}, on_whole, sweep_of(ends, f_ends));
      combine(sequence, Combination::norm, measure);
    };
  }

  const SafeNorm& f_norm = rule.b_norm;
  steps.for_each("poisson_jacobi_norm", owned, SquaresOfSource<Real>{held}, f, pitch_of(f), f_norm.accumulator());
  for (const auto& sum : {f_norm.plain, f_norm.enlarged, f_norm.shrunk}) combine(steps, Combination::sum, sum);
  rule.start(steps, u.flatten());
  steps.fill(stagnated, false);
  measure_exactly(steps);
  rule.record(steps);

  const int batch = options_.check_every;
  const Index cap = options_.max_iterations.value_or(0);
  const JudgeBatch judge{batch, cap, jacobi_time_constant(grid_), grid_.diagonal(), std::same_as<Real, double>};
  if (batch == 1 && !part) {
    const StencilPasses passes =
        measure_passes<Norm<double>>("sweep", cap, DoubleBuffer(u, next_), {}, update, f, rule.units);
    const History history = options_.history ? *options_.history : History(context, 0);
    LoopOptions tuning = passes.loop_options();
    tuning.max_iterations.reset();
    return rule.loop(steps, tuning, [&](Sequence& body) {
      rule.give_up_if(body, stagnated);
      passes.advance(body, JudgeSteps{judge}, rule.units, rule.tolerance, rule.divergence_limit, history,
                     out(relative_residual_), out(rule.improvement), out(stagnated), out(may_end));
      passes.rewind(body);
      body.when("verify", may_end, measure_exactly);
      rule.record(body);
    });
  }
  return rule.loop(steps, {.batch = batch}, [&](Sequence& body) {
    rule.give_up_if(body, stagnated);
    append_batch(body, cap, batch, iterate);
    body.compute("judge", judge, measure, rule.units, rule.tolerance, body.iteration(), out(relative_residual_),
                 out(rule.improvement), out(stagnated), out(may_end));
    body.when("verify", may_end, measure_exactly);
    rule.record(body);
  });
}

template <Precision Real, int Rank>
Report PoissonJacobi<Real, Rank>::solve(const Array<const Real, Rank>& f, const Array<Real, Rank>& u,
                                        const Monitor& monitor) const {
  return Program(u.context(), [&](Sequence& steps) { append_to(steps, f, u); }).run(monitor);
}

template class PoissonJacobi<float, 2>;
template class PoissonJacobi<float, 3>;
template class PoissonJacobi<double, 2>;
template class PoissonJacobi<double, 3>;

}  // namespace graphloop
