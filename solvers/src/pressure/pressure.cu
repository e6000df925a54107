// CG works on vectors that hold every cell, and are zero in those that are not open. A solve gathers them from f and u,
// and scatters the result back.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <string>

#include <graphloop/solvers/cg.hpp>
#include <graphloop/solvers/poisson_grid.hpp>
#include <graphloop/solvers/pressure.hpp>

#include "common/system.cuh"
#include "pressure/equations.cuh"
#include "pressure/pockets.hpp"
#include "pressure/v_cycle.cuh"

namespace graphloop {
namespace detail::pressure {
namespace {

template <int Rank>
void check_shape(const std::string& name, const Shape<Rank>& found, const Shape<Rank>& wanted) {
  if (found != wanted)
    throw UsageError(name + " is " + to_string(found) + ", but this grid needs " + to_string(wanted) + ".");
}

template <class Real, int Rank>
void check_arrays(const Shape<Rank>& cells, const PressureOptions<Real, Rank>& options) {
  if (options.coefficient && options.face_coefficients)
    throw UsageError("both coefficient and face_coefficients are set. Give k by cell or by face.");
  if (options.coefficient) check_shape("coefficient", options.coefficient->shape(), cells);
  if (options.held) check_shape("held", options.held->shape(), cells);
  for (std::size_t axis = 0; options.face_coefficients && axis < Rank; ++axis) {
    auto extents = cells.extents();
    ++extents[axis];
    check_shape("face_coefficients[" + std::to_string(axis) + "]", (*options.face_coefficients)[axis].shape(),
                Shape<Rank>(extents));
  }
}

template <class Real, int Rank>
Domain domain_of(const Shape<Rank>& cells, const PressureOptions<Real, Rank>& options) {
  const std::vector<WallSide>& sides = options.walls.sides;
  require_option(sides.size() == 1 || sides.size() == std::size_t{2} * Rank, "the number of walls", sides.size(),
                 "1, or " + std::to_string(2 * Rank) + " for one on each side");
  Domain domain{.grid = CellGrid{.rank = Rank, .cells = PoissonGrid<Rank>(cells).size()},
                .is_by_face = options.face_coefficients.has_value()};
  check_arrays(cells, options);
  for (std::size_t given = 0; given < Rank; ++given) {
    const std::size_t axis = Rank - 1 - given;
    const auto extent = static_cast<int>(cells.extents()[given]);
    if (options.spacing) require_spacing("spacing", (*options.spacing)[given]);
    domain.inverse_squares[axis] = options.spacing ? 1 / std::pow((*options.spacing)[given], 2) : std::pow(extent, 2);
    const auto side = [&](std::size_t end) { return sides[(2 * given + end) % sides.size()]; };
    domain.grid.axes[axis] = {extent, side(0).kind == Wall::periodic};
    if ((side(0).kind == Wall::periodic) != (side(1).kind == Wall::periodic))
      throw UsageError("an axis is periodic on one side only. Make it periodic on both, or on neither.");
    for (std::size_t end = 0; end < 2; ++end) {
      const auto [kind, value] = side(end);
      require_option(kind == Wall::dirichlet ? std::isfinite(value) : value == 0, "a wall's value", value,
                     "finite, and zero unless the wall is Dirichlet");
      domain.is_dirichlet[axis][end] = kind == Wall::dirichlet;
      domain.wall_values[axis][end] = value;
    }
  }
  return domain;
}

std::array<double, most_axes> spacing_of(const Domain& domain) {
  std::array<double, most_axes> spacing{};
  std::ranges::transform(domain.inverse_squares, spacing.begin(), [](double weight) { return 1 / std::sqrt(weight); });
  return spacing;
}

}  // namespace
}  // namespace detail::pressure

template <Precision Real, int Rank>
class PressureSolver<Real, Rank>::Implementation {
 public:
  Implementation(const Context& context, const Shape<Rank>& cells, const PressureOptions<Real, Rank>& options)
      : context_(context), cells_(cells), options_(options), domain_(detail::pressure::domain_of(cells, options)) {
    if (!rebuilds()) Program(context, [&](Sequence& steps) { build_equations(steps); }).run();
  }

  Loop append_to(Sequence& steps, const Array<const Real, Rank>& f, const Array<Real, Rank>& u) const {
    using namespace detail::pressure;
    check_shape("f", f.shape(), cells_);
    check_shape("u", u.shape(), cells_);
    detail::require_distinct("PressureSolver", f, "f", u, "u");
    if (rebuilds()) build_equations(steps);
    const Scalar<double> sum(context_, 0, "sum");
    const auto mean = group<FreeMean>(sum, open_cells_, leaking_cells_);
    steps.reduce("pressure_gather", cells_of(domain_.grid), sum_into(sum), Gather<Real>{}, problem(), bad_cells_,
                 kinds_, weights_, user_field(f), user_field(Array<const Real, Rank>(u)), b_, x_);
    // If f is nearly constant, then the rounding of its mean is most of what one pass leaves.
    for (const bool is_first : {true, false}) {
      steps.reduce("pressure_mean", all(b_), sum_into(sum), RemoveMean<Real>{is_first}, kinds_, mean, b_,
                   out(removed_mean_));
    }
    const Loop loop = cg_.append_to(steps, b_, x_);
    steps.reduce("pressure_sum", all(x_), sum_into(sum), ReadElement<Real>{}, x_);
    steps.for_each("pressure_scatter", cells_of(domain_.grid), Scatter<Real>{domain_.grid}, kinds_, x_, mean,
                   user_field(u));
    return loop;
  }

  const Context& context() const { return context_; }
  Scalar<const double> relative_residual() const { return cg_.relative_residual(); }
  Scalar<const double> removed_mean() const { return removed_mean_; }

  std::string explain_failure(StopReason reason) const {
    if (is_success(reason) || reason == StopReason::cancelled) return {};
    if (const auto bad = static_cast<Index>(bad_cells_.to_host()); bad > 0)
      return "The coefficient is negative or not finite at " + std::to_string(bad) +
             " of the cells. It must be zero or more.";
    if (reason == StopReason::non_finite)
      return "The solve met a NaN or an infinity. Check f, the guess and the held values.";
    if (const std::string pocket = describe_pocket(); !pocket.empty()) return pocket;
    if (reason == StopReason::iteration_limit) return "The solve reached max_iterations. Raise it.";
    return "The residual no longer falls, most likely because of rounding. Raise the tolerance.";
  }

  /// Returns nothing unless a pocket keeps the residual above both the tolerance and rounding.
  std::string describe_pocket() const {
    const std::vector<Real> b = b_.to_host();
    const auto pocket = worst_pocket(domain_.grid, weights_.to_host(), b);
    const double b_norm =
        std::accumulate(b.begin(), b.end(), 0.0, [](double norm, double value) { return std::hypot(norm, value); });
    const double share = std::max<double>(options_.relative_tolerance / 2, 16 * std::numeric_limits<Real>::epsilon());
    if (!pocket || pocket->least_residual() <= share * b_norm) return {};
    std::string place;
    for (int axis = Rank - 1; axis >= 0; --axis)
      place += std::to_string(pocket->first.at[axis]) + (axis > 0 ? ", " : "");
    return "The likely cause is a sealed pocket: solids cut " + std::to_string(pocket->cells) +
           " of the open cells, from (" + place + "), off from every fixed value, and f sums to " +
           detail::shortest_text(static_cast<float>(pocket->sum)) +
           " over them. Make that sum zero, or make the pocket solid.";
  }

 private:
  bool rebuilds() const {
    return options_.follows_changes && (options_.coefficient || options_.face_coefficients || options_.held);
  }

  auto problem() const {
    using namespace detail::pressure;
    const Shape<Rank> nothing(std::array<Index, Rank>{});
    const auto k = [&](int axis) {
      const Array<const Real, Rank> none = Array<Real, Rank>(context_, nothing);
      if (!options_.face_coefficients) return user_field(axis == 0 ? options_.coefficient.value_or(none) : none);
      return user_field(axis < Rank ? options_.face_coefficients->at(static_cast<std::size_t>(Rank - 1 - axis)) : none);
    };
    return group<Problem<Real>>(domain_, k(0), k(1), k(2),
                                user_field(options_.held.value_or(Array<std::uint8_t, Rank>(context_, nothing))));
  }

  void build_equations(Sequence& steps) const {
    using namespace detail::pressure;
    const Scalar<double> largest(context_, 0, "largest_weight");
    steps.for_each(
        "pressure_survey", cells_of(domain_.grid), SurveyCells<Real>{}, problem(), kinds_,
        group<Survey>(sum_into(bad_cells_), sum_into(open_cells_), sum_into(leaking_cells_), max_into(largest)));
    steps.for_each("pressure_equations", cells_of(domain_.grid), WriteEquations<Real>{}, problem(), kinds_, largest,
                   weights_, cycle_.weights(), cycle_.finest_leaks());
    cycle_.coarsen(steps);
  }

  Cg<Real> make_cg() const {
    const ApplyAndDotSteps<Real> multiply = [this](Sequence& steps, const Array<const Real>& input,
                                                   const Array<Real>& output, const Scalar<double>& dot) {
      steps.reduce("multiply", cells_of(domain_.grid), sum_into(dot), detail::pressure::Multiply<Real>{domain_.grid},
                   weights_, input, output);
    };
    const ApplyAndDotSteps<Real> precondition = [this](Sequence& steps, const Array<const Real>& input,
                                                       const Array<Real>& output, const Scalar<double>& dot) {
      cycle_.append_to<Real>(steps, 0, input, output, dot);
    };
    OperatorOptions<Real> of_operator;
    of_operator.apply_and_dot = multiply;
    of_operator.may_be_singular = true;
    PreconditionerOptions<Real> of_cycle;
    of_cycle.apply_and_dot = precondition;
    return {LinearOperator<Real>(context_, domain_.grid.cells, detail::without_dot(multiply), of_operator),
            Preconditioner<Real>(detail::without_dot(precondition), of_cycle),
            with_stopping(KrylovOptions{}, options_)};
  }

  Context context_;
  Shape<Rank> cells_;
  PressureOptions<Real, Rank> options_;
  detail::pressure::Domain domain_;
  Array<detail::pressure::CellKind> kinds_{context_, domain_.grid.cells};
  Array<Real> weights_{context_, (Rank + 1) * domain_.grid.cells};
  Array<Real> b_{context_, domain_.grid.cells}, x_{context_, domain_.grid.cells};
  Scalar<double> bad_cells_{context_, 0, "bad_cells"}, open_cells_{context_, 0, "open_cells"};
  Scalar<double> leaking_cells_{context_, 0, "leaking_cells"}, removed_mean_{context_, 0, "removed_mean"};
  detail::pressure::VCycle cycle_{context_, domain_.grid, detail::pressure::spacing_of(domain_)};
  Cg<Real> cg_ = make_cg();
};

template <Precision Real, int Rank>
PressureSolver<Real, Rank>::PressureSolver(const Context& context, const Shape<Rank>& cells,
                                           const PressureOptions<Real, Rank>& options)
    : implementation_(std::make_shared<const Implementation>(context, cells, options)) {}

template <Precision Real, int Rank>
Loop PressureSolver<Real, Rank>::append_to(Sequence& steps, const Array<const Real, Rank>& f,
                                           const Array<Real, Rank>& u) const {
  return implementation_->append_to(steps, f, u);
}

template <Precision Real, int Rank>
Report PressureSolver<Real, Rank>::solve(const Array<const Real, Rank>& f, const Array<Real, Rank>& u,
                                         const Monitor& monitor) const {
  return Program(implementation_->context(), [&](Sequence& steps) { append_to(steps, f, u); }).run(monitor);
}

template <Precision Real, int Rank>
Scalar<const double> PressureSolver<Real, Rank>::relative_residual() const {
  return implementation_->relative_residual();
}

template <Precision Real, int Rank>
Scalar<const double> PressureSolver<Real, Rank>::removed_mean() const {
  return implementation_->removed_mean();
}

template <Precision Real, int Rank>
std::string PressureSolver<Real, Rank>::explain_failure(StopReason reason) const {
  return implementation_->explain_failure(reason);
}

template <Precision Real, int Rank>
std::string PressureSolver<Real, Rank>::describe_pocket() const {
  return implementation_->describe_pocket();
}

template class PressureSolver<float, 2>;
template class PressureSolver<float, 3>;
template class PressureSolver<double, 2>;
template class PressureSolver<double, 3>;

}  // namespace graphloop
