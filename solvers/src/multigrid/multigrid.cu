// On the finest level, the sweeps that end one V-cycle also begin the next. So in 2-D one kernel corrects u, relaxes
// it, measures its residual and restricts that.
#include <graphloop/solvers/multigrid.hpp>

#include "common/contiguous.hpp"
#include "common/system.cuh"
#include "multigrid/hierarchy.cuh"

namespace graphloop {
namespace {

// The default tolerance takes this many cycles in 2-D. Such a solve pays for no trip of the graph's loop.
constexpr int usual_cycles = 5;

/// Writes A times the input, and returns a term of their dot product.
template <class Real>
struct ApplyPoisson {
  PoissonStencil grid;

  GRAPHLOOP_FUNCTION double operator()(int z, int y, int x, View<const Real> input, Real* output) const {
    const Index cell = grid.offset(z, y, x, grid.extents[2]);
    const auto product = static_cast<Real>(grid.product(z, y, x, input, cell, grid.extents[2]));
    output[cell] = product;
    return static_cast<double>(input(cell)) * product;
  }
};

}  // namespace

template <Precision Real, int Rank>
Multigrid<Real, Rank>::Multigrid(const Context& context, const PoissonGrid<Rank>& grid, MultigridOptions options)
    : grid_(grid),
      options_(with_stopping(options, detail::stopping_of(options))),
      next_(context, grid.shape()),
      hierarchy_(std::make_shared<const detail::multigrid::Hierarchy<Real, Rank>>(context, grid,
                                                                                  detail::multigrid::Symmetry::any)),
      relative_residual_(context, {}, "relative_residual") {
  next_.set_name("next");
}

template <Precision Real, int Rank>
Loop Multigrid<Real, Rank>::append_to(Sequence& steps, const Array<const Real, Rank>& f,
                                      const Array<Real, Rank>& u) const {
  using namespace detail::multigrid;
  grid_.check_field("f", f.shape());
  grid_.check_field("u", u.shape());
  detail::require_distinct("Multigrid", f, "f", u, "u");
  const Context& context = next_.context();
  if (f.pitch() != next_.pitch()) {
    const Array<Real, Rank> contiguous(context, f.shape());
    steps.copy(f, contiguous);
    return append_to(steps, contiguous, u);
  }
  if (u.pitch() != next_.pitch()) {
    return detail::through_contiguous_copy(steps, u, [&](const auto& copy) { return append_to(steps, f, copy); });
  }

  const StoppingRule rule("multigrid", detail::stopping_of(options_), relative_residual_);
  const Scalar<double> limit(context, {}, "stagnation_limit");
  const auto watch = group<StagnationWatch>(relative_residual_, out(rule.improvement), out(limit));
  const Hierarchy<Real, Rank>& below = *hierarchy_;

  const auto work_on_finest = [&](Sequence& sequence, std::string_view name, const Work& whole) {
    using Tile = LargeTile<Rank>;
    for (const Work& work : split(below.finest(), whole)) {
      if (work.restricts) {
        sequence.kernel(name, MeasuringPass<Real, Tile>(below.finest(), work, over_relaxation<Rank>), f, u,
                        below.coarse_u(0), next_, below.coarse_f(0), rule.units, watch, norm_into(relative_residual_));
      } else {
        sequence.kernel(name, PlainPass<Real, Tile>(below.finest(), work, over_relaxation<Rank>), f, u,
                        below.coarse_u(0), next_, below.coarse_f(0));
      }
      if (work.changes_u()) sequence.swap(u, next_);
    }
    rule.record(sequence);
  };

  rule.b_norm.measure(steps, "multigrid_norm", f.flatten());
  rule.start(steps, u.flatten());
  work_on_finest(steps, "multigrid_residual", {.restricts = true});

  // A CPU gains nothing from peeling, and would be slow to notice a request to cancel.
  return rule.loop(steps, {.unroll = 2, .peel = context.on_gpu() ? usual_cycles : 0}, [&](Sequence& body) {
    rule.give_up_if(body, relative_residual_ > limit);
    below.solve_below(body, 0);
    work_on_finest(body, "finest", {.corrects = true, .half_sweeps = finest_half_sweeps, .restricts = true});
  });
}

template <Precision Real, int Rank>
Report Multigrid<Real, Rank>::solve(const Array<const Real, Rank>& f, const Array<Real, Rank>& u,
                                    const Monitor& monitor) const {
  return Program(next_.context(), [&](Sequence& steps) { append_to(steps, f, u); }).run(monitor);
}

template <Precision Real, int Rank>
LinearOperator<Real> poisson_operator(const Context& context, const PoissonGrid<Rank>& grid) {
  const auto apply_and_dot = [stencil = grid.stencil()](Sequence& steps, const Array<const Real>& input,
                                                        const Array<Real>& output, const Scalar<double>& dot) {
    const auto [depth, height, width] = stencil.extents;
    steps.reduce("poisson", range(depth, height, width), sum_into(dot), ApplyPoisson<Real>{stencil}, input, output);
  };
  OperatorOptions<Real> options;
  options.apply_and_dot = apply_and_dot;
  return LinearOperator<Real>(context, grid.size(), detail::without_dot(options.apply_and_dot), options);
}

template <Precision Real, int Rank>
Preconditioner<Real> multigrid_preconditioner(const Context& context, const PoissonGrid<Rank>& grid) {
  using namespace detail::multigrid;
  const Array<Real> spare(context, grid.size());
  const Hierarchy<Real, Rank> hierarchy(context, grid, Symmetry::symmetric);
  return Preconditioner<Real>([=](Sequence& steps, const Array<const Real>& input, const Array<Real>& output) {
    detail::check_vectors("the multigrid preconditioner", spare.size(), input, output, {"input", "output"});
    hierarchy.cycle(steps, 0, input, output, spare);
  });
}

template class Multigrid<float, 2>;
template class Multigrid<float, 3>;
template class Multigrid<double, 2>;
template class Multigrid<double, 3>;
template LinearOperator<float> poisson_operator(const Context&, const PoissonGrid<2>&);
template LinearOperator<float> poisson_operator(const Context&, const PoissonGrid<3>&);
template LinearOperator<double> poisson_operator(const Context&, const PoissonGrid<2>&);
template LinearOperator<double> poisson_operator(const Context&, const PoissonGrid<3>&);
template Preconditioner<float> multigrid_preconditioner(const Context&, const PoissonGrid<2>&);
template Preconditioner<float> multigrid_preconditioner(const Context&, const PoissonGrid<3>&);
template Preconditioner<double> multigrid_preconditioner(const Context&, const PoissonGrid<2>&);
template Preconditioner<double> multigrid_preconditioner(const Context&, const PoissonGrid<3>&);

}  // namespace graphloop
