// Measures b - Ax between the cycles of a Krylov method, less any null space, and with its rows scaled if that is
// asked.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>

#include <graphloop/solvers/fused_products.cuh>

#include "common/system.cuh"

namespace graphloop::detail {

template <class Real>
struct SubtractProduct {
  /// The products of floats are exact in double, so only doubles need more precision.
  static constexpr bool compensated = std::is_same_v<Real, double>;

  GRAPHLOOP_FUNCTION void operator()(Index row, double product, View<const Real> b, SolverUnits units,
                                     View<Real> residual, Norm<double>& relative_residual) const {
    const double difference = (b(row) - product) * units.from_system;
    residual(row) = static_cast<Real>(difference);
    relative_residual.add(difference * units.to_relative);
  }
};

/// Returns an element of the scaled b. With no matrix, `offsets` is empty and the diagonal is `values`.
template <class Real>
struct TakeRowScales {
  GRAPHLOOP_FUNCTION double operator()(Index row, View<const std::int32_t> offsets, View<const Real> values,
                                       View<const Real> b, SolverUnits units, View<Real> scales) const {
    const double scale = !offsets.empty()   ? row_scale(row, offsets, values)
                         : values(row) == 0 ? 1
                                            : fabs(double{values(row)});
    scales(row) = static_cast<Real>(scale);
    return b(row) * units.from_system / scale;
  }
};

struct ResidualNorms {
  Norm<double>&plain, &scaled, &left;
};

/// Measures a stored residual, which is also scaled unless `scales` is empty. Once the plain residual meets the
/// tolerance, it clears the rows that hold only the rounding of x. No cycle could lower those, and in a large row they
/// would outweigh all that it could.
template <class Real>
struct WeighResidual {
  double noise;

  GRAPHLOOP_FUNCTION void operator()(Index row, View<const Real> scales, View<const Real> x, SolverUnits units,
                                     double plain, double tolerance, View<Real> residual, ResidualNorms norms) const {
    const double value = residual(row);
    norms.plain.add(value * units.to_relative);
    if (scales.empty()) return;
    const double scaled = value / scales(row);
    norms.scaled.add(scaled);
    if (plain <= tolerance && fabs(scaled) < noise * fabs(x(row) * units.from_system)) {
      residual(row) = 0;
    } else {
      norms.left.add(value * units.to_relative);
    }
  }
};

struct TakeWorseResidual {
  GRAPHLOOP_FUNCTION void operator()(double plain, double scaled_b, double& scaled, double& worse) const {
    scaled = ratio_or_zero(scaled, scaled_b);
    worse = scaled > plain ? scaled : plain;
  }
};

/// If the operator is not symmetric, the residual too has a part in the null space, which adds to that of b.
struct FindLostShare {
  GRAPHLOOP_FUNCTION void operator()(View<const double> of_b, View<const double> of_residual, SafeNorm::Value rest_of_b,
                                     SolverUnits units, double& share) const {
    double lost = 0, whole = rest_of_b.norm();
    for (Index k = 0; k < of_b.extent(0); ++k) {
      lost = hypot(lost, of_b(k) + of_residual(k) * units.to_system);
      whole = hypot(whole, of_b(k));
    }
    share = ratio_or_zero(lost, whole);
  }
};

/// The Scalars that a KrylovSolver reports.
struct ResidualReport {
  Scalar<double> relative, scaled, null_space_share;
};

/// The steps of one solve that concern its true residual.
template <class Real>
class TrueResidual {
 public:
  TrueResidual(const LinearOperator<Real>& a, const Array<const Real>& b, const Array<Real>& x,
               const Array<Real>& residual, const ResidualReport& report, bool is_scaled)
      : a_(a), b_(b), x_(x), residual_(residual), report_(report), is_scaled_(is_scaled) {}

  /// What must meet the tolerance: the relative residual, or the scaled one if that is tested and is larger.
  const Scalar<double>& tested() const { return tested_; }
  /// The relative norm of the vector that the next cycle is given.
  const Scalar<double>& left() const { return left_; }

  /// Appends the rule's start, and the residual of the guess.
  void start(Sequence& steps, const std::string& name, const StoppingRule& rule,
             const std::optional<Scalar<const double>>& relative_tolerance) {
    if (a_.null_space()) {
      const Array<Real> rest = a_.make_vector("projected_b");
      steps.copy(b_, rest);
      dots_of_b_ = a_.project(steps, rest);
      b_ = rest;
    }
    rule.b_norm.measure(steps, name + "_measure_b", b_);
    a_.combine(steps, {rule.b_norm.plain, rule.b_norm.enlarged, rule.b_norm.shrunk});
    rule.start(steps, x_, relative_tolerance);
    if (is_scaled_) {
      const auto& matrix = a_.matrix();
      steps.reduce(name + "_row_scales", all(b_), norm_into(scaled_b_), TakeRowScales<Real>{},
                   matrix ? matrix->row_offsets() : Array<std::int32_t>(a_.context(), 0),
                   matrix ? matrix->values() : a_.options().diagonal.value_or(b_), b_, rule.units, scales_);
      a_.combine(steps, {}, {scaled_b_});
    }
    project_and_measure(steps, name + "_first_residual", rule);
  }

  /// Appends the steps that take the null space out of x, and set the residual and its norms.
  void project_and_measure(Sequence& steps, const std::string& name, const StoppingRule& rule) const {
    a_.project(steps, x_);
    measure(steps, name, rule);
  }

  /// Appends what the report still lacks once the loop has ended and x is final.
  void finish(Sequence& steps, const std::string& name, const StoppingRule& rule) const {
    if (!is_scaled_ && !a_.null_space()) return;
    const Array<const double> dots = measure(steps, name + "_last_residual", rule);
    if (!a_.null_space()) return;
    steps.compute(name + "_lost_share", FindLostShare{}, dots_of_b_, dots, rule.b_norm.value(), rule.units,
                  out(report_.null_space_share));
  }

 private:
  /// Returns the residual's dots with the null space.
  Array<const double> measure(Sequence& steps, const std::string& name, const StoppingRule& rule) const {
    for_each_row_product(steps, name, a_, x_, residual_, SubtractProduct<Real>{}, b_, rule.units, residual_,
                         norm_into(report_.relative));
    if (is_scaled_) a_.combine(steps, {}, {report_.relative});
    const Array<const double> dots = a_.project(steps, residual_);
    if (is_scaled_ || a_.null_space()) {
      // Clearing rows would undo the projection.
      const double noise = a_.null_space() ? 0 : std::numeric_limits<Real>::epsilon();
      const Scalar<double> scaled = is_scaled_ ? report_.scaled : Scalar<double>(a_.context());
      const Scalar<double> left = is_scaled_ ? left_ : Scalar<double>(a_.context());
      steps.for_each(name + "_norms", all(x_), WeighResidual<Real>{noise}, scales_, x_, rule.units, report_.relative,
                     rule.tolerance, residual_,
                     group<ResidualNorms>(norm_into(report_.relative), norm_into(scaled), norm_into(left)));
    }
    if (is_scaled_) {
      a_.combine(steps, {}, {report_.relative, report_.scaled, left_});
      steps.compute(name + "_worse", TakeWorseResidual{}, report_.relative, scaled_b_, out(report_.scaled),
                    out(tested_));
    } else {
      a_.combine(steps, {}, {report_.relative});
    }
    return dots;
  }

  LinearOperator<Real> a_;
  Array<const Real> b_;
  Array<Real> x_;
  Array<Real> residual_;
  ResidualReport report_;
  bool is_scaled_;
  Array<Real> scales_ = a_.make_vector("row_scales", is_scaled_);
  Array<const double> dots_of_b_ = Array<double>(a_.context(), 0);
  Scalar<double> scaled_b_{a_.context(), 0, "scaled_b"};
  Scalar<double> tested_ = is_scaled_ ? Scalar<double>(a_.context(), 0, "worse_residual") : report_.relative;
  Scalar<double> left_ = is_scaled_ ? Scalar<double>(a_.context(), 0, "left") : report_.relative;
};

}  // namespace graphloop::detail
