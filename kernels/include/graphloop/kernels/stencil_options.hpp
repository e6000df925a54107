// The options of a stencil sweep, and the arguments that only its update can take.
#pragma once

#include <concepts>
#include <optional>
#include <utility>
#include <variant>

#include <graphloop/count.hpp>
#include <graphloop/history.hpp>
#include <graphloop/kernels/boundary.hpp>
#include <graphloop/scalar.hpp>

namespace graphloop {

/// The most steps that graphloop takes in one pass over memory.
inline constexpr int max_stencil_depth = 20;

struct StencilOptions {
  /// What lies past the edges of the grid.
  Boundaries boundary = Boundary::zero;
  /// The value of every cell past a `fixed` boundary.
  double boundary_value = 0;
  /// The most steps in one pass over memory; 0 leaves it to graphloop, which assumes an update of a few operations. It
  /// changes speed only. An update that costs far more, with a division or an exponential, does best at 4 to 8.
  int max_depth = 0;
};

/// How many steps to take: an integer, or a Scalar that is read when the sweep runs.
class StepCount {
 public:
  template <std::integral T>
  StepCount(T constant) : constant_(detail::saturated(constant)) {}
  StepCount(Scalar<const Index> scalar) : scalar_(std::move(scalar)) {}
  StepCount(const Scalar<Index>& scalar) : scalar_(scalar) {}

  operator Count() const { return scalar_ ? Count(*scalar_) : Count(constant_.value_or(0)); }

  /// Exactly one of constant() and scalar() has a value.
  const std::optional<Index>& constant() const { return constant_; }
  const std::optional<Scalar<const Index>>& scalar() const { return scalar_; }

 private:
  std::optional<Index> constant_;
  std::optional<Scalar<const Index>> scalar_;
};

/// A number, or a Scalar that is read when the sweep runs.
struct Tolerance {
  Tolerance(double constant) : value(constant) {}
  template <std::floating_point T>
  Tolerance(const Scalar<T>& scalar) : value(Scalar<const T>(scalar)) {}

  std::variant<double, Scalar<const float>, Scalar<const double>> value;
};

struct RelaxOptions {
  /// The loop has converged after the first step whose measure is at most this.
  Tolerance tolerance = 0;
  /// The cap, which must be set.
  std::optional<StepCount> max_iterations = std::nullopt;
  /// These three are as in StencilOptions.
  Boundaries boundary = Boundary::zero;
  double boundary_value = 0;
  int max_depth = 0;
  /// Receives the measure of every step.
  std::optional<History> history = std::nullopt;
  /// These three are as in LoopOptions.
  std::optional<bool> cancellable = std::nullopt;
  bool propagate_non_finite = true;
  bool cap_is_success = false;
};

/// The measures of the steps of one pass, as the judge of a StencilPasses receives them.
struct StepMeasures {
  GRAPHLOOP_FUNCTION double operator[](int step) const { return values[step]; }

  const double* values;
  int count;
  Index first;  ///< How many steps the loop had taken before this pass.
};

namespace detail {
struct StepNumber {};
}  // namespace detail

/// An argument that gives the update, as an Index, the number of the step within the sweep, from zero.
inline constexpr detail::StepNumber step_number;

}  // namespace graphloop
