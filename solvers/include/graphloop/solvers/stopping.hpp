// When a linear solver stops: the rule that all the bundled ones share, for solvers of your own too.
#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <string_view>

#include <graphloop/kernels/vectors.hpp>

namespace graphloop {

struct KrylovOptions {
  /// The solve has converged once |b - Ax| <= max(relative_tolerance * |b|, absolute_tolerance), in the 2-norm.
  double relative_tolerance = 1e-8;
  double absolute_tolerance = 0;
  Index max_iterations = 100'000;
  /// The solve has diverged once |b - Ax| is this many times the larger of |b| and its first value.
  double divergence_factor = 1e10;
  /// Receives the relative residual of the guess, and then the method's estimate of it after each iteration.
  std::optional<History> history = std::nullopt;
  /// Whether reaching max_iterations ends the solve as `completed`, as suits an inner solve of a fixed length.
  bool cap_is_success = false;
  /// Whether the tolerance must also be met once each row of the system is divided by its largest entry. Set it where
  /// the rows' scales differ widely, as the largest rows then hide the residual of the others. Only Krylov methods can.
  bool test_scaled_residual = false;
  /// A solve that fails returns the iterate with the least true residual that it has seen. But a method can make
  /// progress while its residual rises, so at the cap it keeps its last iterate unless that is 100 times worse. Set
  /// this to have the least residual there too.
  bool least_residual_at_cap = false;
};

/// The options of a Krylov method are those that every linear solver has.
using StoppingOptions = KrylovOptions;

/// Returns `to` with the stopping options of `from`. Each may be the options of any linear solver.
template <class To, class From>
To with_stopping(To to, const From& from) {
  to.relative_tolerance = from.relative_tolerance;
  to.absolute_tolerance = from.absolute_tolerance;
  if (const std::optional<Index> cap = from.max_iterations) to.max_iterations = cap.value_or(0);
  if constexpr (requires { to.divergence_factor = from.divergence_factor; })
    to.divergence_factor = from.divergence_factor;
  to.history = from.history;
  to.cap_is_success = from.cap_is_success;
  if constexpr (requires { to.test_scaled_residual = from.test_scaled_residual; })
    to.test_scaled_residual = from.test_scaled_residual;
  if constexpr (requires { to.least_residual_at_cap = from.least_residual_at_cap; })
    to.least_residual_at_cap = from.least_residual_at_cap;
  return to;
}

/// Throws UsageError, naming the option, if one is out of range.
void check_stopping(const StoppingOptions& options);

/// A solver can work on the system scaled by the power of two that brings |b| near 1. That is exact, and keeps its dot
/// products in range.
struct SolverUnits {
  double from_system;
  double to_system;
  /// Turns a norm in the solver's units into a share of |b|.
  double to_relative;

  /// Turns a value of the system into a share of |b|.
  GRAPHLOOP_FUNCTION double relative(double value) const { return value * from_system * to_relative; }
};

/// The test for stagnation, which one thread of a solver's step applies to each residual in turn.
struct StagnationTest {
  double best = INFINITY;  ///< The latest residual that counted as an improvement.
  Index idle = 0;          ///< The iterations since then.
  Index iterations = 0;    ///< All the iterations so far.

  /// Notes the residual after `elapsed` more iterations, which is an improvement if it is below `gain` times the best.
  /// Returns whether there has been none for `patience` iterations.
  GRAPHLOOP_FUNCTION bool stagnates(double residual, double gain, double patience, Index elapsed = 1) {
    iterations += elapsed;
    idle = residual < gain * best ? 0 : idle + elapsed;
    if (idle == 0) best = residual;
    return static_cast<double>(idle) >= patience;
  }
};

/// The Scalars and steps that end one solve. A solver appends these, in order:
///
///     a step that accumulates b into b_norm, and then start()
///     a step that writes the relative residual of the guess, and then record()
///     loop(), whose body calls give_up_if(), iterates, writes the relative residual and calls record()
///     restore_if_worse(), if it keeps a copy of its best iterate
class StoppingRule {
 public:
  /// The rule's own steps are named after the loop. `residual` is where the solver keeps its relative residual.
  StoppingRule(std::string_view loop_name, StoppingOptions options, Scalar<double> residual);

  /// Appends a step that sets the Scalars below, and clears `x` if b is zero. A relative tolerance
  /// that is given takes the option's place, and counts as zero if it is below that or NaN.
  template <Precision Real>
  void start(Sequence& steps, const Array<Real>& x,
             const std::optional<Scalar<const double>>& relative_tolerance = std::nullopt) const;

  /// Appends the relative residual to the options' history, if they have one.
  void record(Sequence& steps) const;

  /// Appends the loop, which runs until the relative residual meets the tolerance. `tuning` must have no cap.
  Loop loop(Sequence& steps, LoopOptions tuning, const Sequence::Body& body) const;

  /// Leaves the loop as `diverged` if the residual has grown too far, or else as `stagnated` if the condition holds.
  void give_up_if(Sequence& body, const Condition& stagnated) const;

  /// Appends a step that puts `best` in x, and least_residual in the relative residual, if the loop failed at a worse
  /// iterate. A cancelled solve keeps its last iterate.
  template <Precision Real>
  void restore_if_worse(Sequence& steps, const Loop& loop, const std::type_identity_t<Array<const Real>>& best,
                        const Array<Real>& x) const;

  const Scalar<double> relative_residual;
  /// That of the best iterate that the solver has kept. It starts as the largest double.
  const Scalar<double> least_residual{relative_residual.context(), DBL_MAX, "least_residual"};
  const SafeNorm b_norm{relative_residual.context()};
  const Scalar<SolverUnits> units{relative_residual.context(), {}, "units"};
  const Scalar<StagnationTest> improvement{relative_residual.context(), {}, "improvement"};
  /// Both are relative to |b|. The limit is the largest double if divergence_factor is infinite.
  const Scalar<double> tolerance{relative_residual.context(), 0, "tolerance"};
  const Scalar<double> divergence_limit{relative_residual.context(), DBL_MAX, "divergence_limit"};

 private:
  std::string name_;
  StoppingOptions options_;
};

}  // namespace graphloop
