#include <algorithm>
#include <cfloat>
#include <utility>

#include <graphloop/solvers/stopping.hpp>

#include "common/options.hpp"

namespace graphloop {
namespace {

/// Clearing x is rare enough to be left to a few threads. The first thread also sets up the rule's Scalars.
template <class Real>
struct StartSolve {
  static constexpr int threads = 4096;
  /// This limit keeps both a unit and its inverse normal.
  static constexpr double max_exponent = 1020;

  double absolute_tolerance;

  GRAPHLOOP_FUNCTION void operator()(int thread, SafeNorm::Value b, double relative_tolerance, View<Real> x,
                                     SolverUnits& units, double& tolerance, StagnationTest& improvement,
                                     double& residual, double& least_residual) const {
    for (Index row = thread; b.enlarged == 0 && row < x.extent(0); row += threads) x(row) = 0;
    if (thread != 0) return;
    // Every residual would look like zero beside an infinite norm, so that becomes NaN, which ends the loop.
    const double b_norm = b.norm() <= DBL_MAX ? b.norm() : NAN;
    const double exponent = b_norm > 0 ? fmin(fmax(logb(b_norm), -max_exponent), max_exponent) : 0;
    const double unit = ldexp(1.0, static_cast<int>(exponent));
    units = {1 / unit, unit, b_norm == 0 ? 1 : unit / b_norm};
    tolerance = fmax(relative_tolerance, b_norm > 0 ? fmin(absolute_tolerance / b_norm, DBL_MAX) : 0);
    improvement = {};
    // A solver that judges each residual one step late first sees this one.
    residual = least_residual = DBL_MAX;
  }
};

/// The threads stride over the rows, so that the step is short when it has nothing to do.
template <class Real>
struct RestoreBest {
  static constexpr Index threads = 1 << 15;
  /// CG's residual rises by tens of times on a fine grid while its error falls.
  static constexpr double usual_rise = 100;

  bool is_strict_at_cap;

  GRAPHLOOP_FUNCTION double operator()(Index thread, StopReason reason, double residual, double least,
                                       View<const Real> best, View<Real> x) const {
    const double rise = reason == StopReason::iteration_limit && !is_strict_at_cap ? usual_rise : 1;
    const bool has_failed = reason != StopReason::completed && reason != StopReason::cancelled;
    if (!has_failed || least == DBL_MAX || residual <= rise * least) return thread == 0 ? residual : 0;
    for (Index row = thread; row < x.extent(0); row += threads) x(row) = best(row);
    return thread == 0 ? least : 0;
  }
};

struct SetDivergenceLimit {
  double factor;

  /// The limit is NaN if the residual is not finite, and testing a NaN ends the loop as non-finite.
  GRAPHLOOP_FUNCTION void operator()(double first_residual, double& limit) const {
    limit = first_residual <= DBL_MAX ? fmin(factor * fmax(first_residual, 1.0), DBL_MAX) : NAN;
  }
};

}  // namespace

void check_stopping(const StoppingOptions& options) {
  detail::require_tolerance("relative_tolerance", options.relative_tolerance);
  detail::require_tolerance("absolute_tolerance", options.absolute_tolerance);
  detail::require_count("max_iterations", options.max_iterations);
  detail::require_option(options.divergence_factor > 1, "divergence_factor", options.divergence_factor, "above 1");
}

StoppingRule::StoppingRule(std::string_view loop_name, StoppingOptions options, Scalar<double> residual)
    : relative_residual(std::move(residual)), name_(loop_name), options_(std::move(options)) {
  check_stopping(options_);
}

template <Precision Real>
void StoppingRule::start(Sequence& steps, const Array<Real>& x,
                         const std::optional<Scalar<const double>>& relative_tolerance) const {
  const Scalar<const double> wanted =
      relative_tolerance ? *relative_tolerance
                         : Scalar<double>(steps.context(), options_.relative_tolerance, "relative_tolerance");
  steps.for_each(name_ + "_start", range(std::clamp<Index>(x.size(), 1, StartSolve<Real>::threads)),
                 StartSolve<Real>{options_.absolute_tolerance}, b_norm.value(), wanted, x, out(units), out(tolerance),
                 out(improvement), out(relative_residual), out(least_residual));
}

template void StoppingRule::start(Sequence&, const Array<float>&, const std::optional<Scalar<const double>>&) const;
template void StoppingRule::start(Sequence&, const Array<double>&, const std::optional<Scalar<const double>>&) const;

template <Precision Real>
void StoppingRule::restore_if_worse(Sequence& steps, const Loop& loop,
                                    const std::type_identity_t<Array<const Real>>& best, const Array<Real>& x) const {
  detail::require_option(best.size() == x.size(), "the size of the best iterate", best.size(), "that of x");
  steps.reduce(name_ + "_restore", range(std::clamp<Index>(x.size(), 1, RestoreBest<Real>::threads)),
               sum_into(relative_residual), RestoreBest<Real>{options_.least_residual_at_cap}, loop.stop_reason(),
               relative_residual, least_residual, best, x);
}

template void StoppingRule::restore_if_worse(Sequence&, const Loop&, const Array<const float>&,
                                             const Array<float>&) const;
template void StoppingRule::restore_if_worse(Sequence&, const Loop&, const Array<const double>&,
                                             const Array<double>&) const;

void StoppingRule::record(Sequence& steps) const {
  if (options_.history) steps.record(*options_.history, relative_residual);
}

Loop StoppingRule::loop(Sequence& steps, LoopOptions tuning, const Sequence::Body& body) const {
  if (tuning.max_iterations)
    throw UsageError("the loop of a StoppingRule has its options' cap. Leave the other unset.");
  if (std::isfinite(options_.divergence_factor)) {
    steps.compute(name_ + "_divergence_limit", SetDivergenceLimit{options_.divergence_factor}, relative_residual,
                  out(divergence_limit));
  }
  tuning.max_iterations = options_.max_iterations;
  tuning.cap_is_success = options_.cap_is_success;
  return steps.loop_while(name_, relative_residual > tolerance, tuning, body);
}

void StoppingRule::give_up_if(Sequence& body, const Condition& stagnated) const {
  // With no limit, only an infinite residual is too large. The loop's own test lets that of the guess through.
  const bool has_limit = std::isfinite(options_.divergence_factor);
  body.break_if(relative_residual >= divergence_limit, has_limit ? StopReason::diverged : StopReason::non_finite);
  body.break_if(stagnated, StopReason::stagnated);
}

}  // namespace graphloop
