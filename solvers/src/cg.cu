#include <cmath>
#include <limits>
#include <utility>

#include <graphloop/solvers/cg.hpp>

#include "krylov_method.hpp"
#include "operator_steps.cuh"

namespace graphloop {
namespace detail {
namespace {

template <class Real>
class CgMethod : public KrylovMethod<Real> {
 public:
  using KrylovMethod<Real>::KrylovMethod;

  typename KrylovMethod<Real>::Facts facts() const final {
    return {"CG", "cg",
            "CG needs a symmetric positive definite matrix and preconditioner, and found that one of them is not "
            "positive definite. Use GMRES or BiCGSTAB."};
  }
};

template <class Real>
struct TurnDirection {
  GRAPHLOOP_FUNCTION void operator()(Index row, double rho, double previous_rho, View<const Real> z,
                                     View<Real> direction) const {
    const auto beta = static_cast<Real>(rho / previous_rho);
    // At the start of a cycle the direction holds anything, even NaN.
    direction(row) = beta == 0 ? z(row) : z(row) + beta * direction(row);
  }
};

template <class Real>
struct TakeStep {
  GRAPHLOOP_FUNCTION void operator()(Index row, double rho, double curvature, Units units, View<const Real> direction,
                                     View<const Real> product, View<Real> x, View<Real> residual, double& previous_rho,
                                     Sum<double>& squares, Norm<double>& estimate) const {
    const double alpha = rho / curvature;
    const double moved = x(row) + alpha * direction(row) * units.to_system;
    const double remainder = residual(row) - alpha * product(row);
    x(row) = static_cast<Real>(moved);
    residual(row) = static_cast<Real>(remainder);
    squares.add(remainder * remainder);
    estimate.add(remainder * units.to_relative);
    if (row == 0) previous_rho = rho;
  }
};

/// The textbook's recurrence (Saad, Iterative Methods for Sparse Linear Systems, algorithm 9.1), for any operator and
/// preconditioner. The preconditioned residual is spent before the product is made, so one vector serves for both.
template <class Real>
class PlainCg final : public CgMethod<Real> {
 public:
  using CgMethod<Real>::CgMethod;

  void append_cycle(Sequence& steps, const Cycle<Real>& cycle) const override {
    const Preconditioner<Real>& inverse = this->preconditioner();
    const CombineSteps& hook = this->hook();
    const Scalar<double> rho = this->scalar("rho"), previous_rho = this->scalar("previous_rho");
    const Scalar<double> curvature = this->scalar("curvature");
    const Array<const Real> z = inverse.is_identity() ? cycle.residual : product_;

    steps.fill(previous_rho, std::numeric_limits<double>::infinity());
    if (inverse.is_identity()) {
      dot<Real>(steps, z, z, rho);
      combine(steps, hook, {rho});
    }
    steps.cycle_until("cycle", cycle.is_over, {}, [&](Sequence& body) {
      if (!inverse.is_identity()) {
        inverse.apply_and_dot(body, cycle.residual, product_, rho);
        combine(body, hook, {rho});
      }
      body.for_each("turn", all(z), TurnDirection<Real>{}, rho, previous_rho, z, direction_);
      this->a().apply_and_dot(body, direction_, product_, curvature);
      combine(body, hook, {curvature});
      body.break_if(curvature <= 0 || rho <= 0, StopReason::breakdown);
      body.for_each("step", all(z), TakeStep<Real>{}, rho, curvature, cycle.units, direction_, product_, cycle.x,
                    cycle.residual, out(previous_rho), sum_into(rho), norm_into(cycle.estimate));
      combine(body, hook, {rho}, {cycle.estimate});
      cycle.record(body);
    });
  }

 private:
  Array<Real> direction_ = this->vector("direction");
  Array<Real> product_ = this->vector("product");
};

}  // namespace
}  // namespace detail

template <Precision Real>
Cg<Real>::Cg(LinearOperator<Real> a, Preconditioner<Real> preconditioner, KrylovOptions options)
    : KrylovSolver<Real>(std::move(a), std::move(preconditioner), std::move(options)) {
  this->template use<detail::PlainCg<Real>>();
}

template class Cg<float>;
template class Cg<double>;

}  // namespace graphloop
