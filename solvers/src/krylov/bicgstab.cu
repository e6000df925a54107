// Van der Vorst's BiCGSTAB (Saad, Iterative Methods for Sparse Linear Systems, algorithm 7.7) on B = A M^-1. It is
// rearranged so that each half of an iteration is one product. With v = B p, rho = shadow . r and sigma = shadow . v:
//
//     half:  alpha = rho / sigma            s = r - alpha v                  t = B s
//     turn:  omega = (t . s) / (t . t)      y += alpha p + omega s           r = s - omega t
//            beta = (shadow . s - omega shadow . t) / (sigma omega)          p = r + beta (p - omega v)        v = B p
//
// The numerator of beta is the next rho. It comes from the dots of the half, so the new p need not wait for the new r.
#include <cmath>
#include <limits>
#include <memory>
#include <utility>

#include <graphloop/solvers/bicgstab.hpp>
#include <graphloop/solvers/right_preconditioned.cuh>

namespace graphloop {
namespace {

/// The dots that a half takes, and the turn uses.
template <class T>
struct HalfDots {
  T t_s, t_t, shadow_s, shadow_t;
};

template <class Vector>
struct HalfVectors {
  Vector s, t;
};

template <class Vector>
struct SearchDirection {
  Vector p, v;
};

/// What a turn reduces, apart from the estimate.
struct TurnSums {
  Sum<double>&rho, &sigma;
  Norm<double>& v_norm;
};

/// Zeros in t, p, v, sigma and t . t make the first turn take no step, and make the residual its direction.
template <class Real>
struct StartBicgstab {
  GRAPHLOOP_FUNCTION void operator()(Index row, View<const Real> r, View<Real> shadow, HalfVectors<View<Real>> half,
                                     SearchDirection<View<Real>> direction, View<Real> y, double& sigma,
                                     double& t_t) const {
    shadow(row) = half.s(row) = r(row);
    half.t(row) = direction.p(row) = direction.v(row) = y(row) = 0;
    if (row == 0) sigma = t_t = 0;
  }
};

/// The computed vector s.
template <class Real>
struct HalfResidual {
  double rho, sigma;
  View<const Real> r, v;

  GRAPHLOOP_FUNCTION Real operator()(Index row) const {
    return static_cast<Real>(r(row) - ratio_or_zero(rho, sigma) * v(row));
  }
};

template <class Real>
struct FinishHalf {
  GRAPHLOOP_FUNCTION void operator()(Index row, double t, const HalfResidual<Real>& residual, View<const Real> shadow,
                                     HalfVectors<View<Real>> half, HalfDots<Sum<double>&> dots) const {
    const Real s = residual(row);
    const double test = shadow(row);
    half.s(row) = s;
    half.t(row) = static_cast<Real>(t);
    dots.t_s.add(t * s);
    dots.t_t.add(t * t);
    dots.shadow_s.add(test * s);
    dots.shadow_t.add(test * t);
  }
};

/// The computed vector that is the next p.
template <class Real>
struct NextDirection {
  double rho, sigma;
  HalfDots<double> dots;
  HalfVectors<View<const Real>> half;
  SearchDirection<View<const Real>> last;

  GRAPHLOOP_FUNCTION double omega() const { return ratio_or_zero(dots.t_s, dots.t_t); }
  GRAPHLOOP_FUNCTION Real operator()(Index row) const {
    const double beta = ratio_or_zero(dots.shadow_s - omega() * dots.shadow_t, sigma * omega());
    return static_cast<Real>(half.s(row) - omega() * half.t(row) + beta * (last.p(row) - omega() * last.v(row)));
  }
};

template <class Real>
struct FinishTurn {
  GRAPHLOOP_FUNCTION void operator()(Index row, double v, const NextDirection<Real>& turn, SolverUnits units,
                                     View<const Real> shadow, SearchDirection<View<Real>> next, View<Real> r,
                                     View<Real> y, TurnSums sums, Norm<double>& estimate) const {
    const Real p = turn(row);
    const double alpha = ratio_or_zero(turn.rho, turn.sigma), omega = turn.omega();
    const double test = shadow(row);
    const double residual = turn.half.s(row) - omega * turn.half.t(row);
    y(row) = static_cast<Real>(y(row) + (alpha * turn.last.p(row) + omega * turn.half.s(row)));
    r(row) = static_cast<Real>(residual);
    next.p(row) = p;
    next.v(row) = static_cast<Real>(v);
    sums.rho.add(test * residual);
    sums.sigma.add(test * v);
    sums.v_norm.add(v);
    estimate.add(residual * units.to_relative);
  }
};

struct TestFirstStep {
  double epsilon;

  /// Nothing can be gained along r if B r is at a right angle to it.
  GRAPHLOOP_FUNCTION void operator()(double rho, double sigma, double v_norm, bool& impossible) const {
    impossible = fabs(sigma) <= epsilon * sqrt(rho) * v_norm;
  }
};

template <class Real>
class BicgstabMethod final : public RightPreconditioned<Real> {
 public:
  using RightPreconditioned<Real>::RightPreconditioned;

  KrylovFacts facts() const override {
    return {"BiCGSTAB", "bicgstab",
            "BiCGSTAB cannot take a step, as the matrix turns the residual by a right angle. Use GMRES."};
  }

  void append_cycle(Sequence& steps, const KrylovCycle<Real>& cycle) const override {
    using In = View<const Real>;
    using Out = View<Real>;
    const Array<Real>& r = cycle.residual;
    const Scalar<double> rho = this->scalar("rho"), sigma = this->scalar("sigma"), v_norm = this->scalar("v_norm");
    const Scalar<double> t_s = this->scalar("t_s"), t_t = this->scalar("t_t");
    const Scalar<double> shadow_s = this->scalar("shadow_s"), shadow_t = this->scalar("shadow_t");
    const Scalar<bool> impossible(steps.context(), false, "impossible");

    const auto half = [&](Sequence& sequence) {
      const auto s = group<HalfResidual<Real>>(rho, sigma, r, latest_.v);
      const auto sums =
          group<HalfDots<Sum<double>&>>(sum_into(t_s), sum_into(t_t), sum_into(shadow_s), sum_into(shadow_t));
      this->multiply(sequence, "half", s, FinishHalf<Real>{}, shadow_, group<HalfVectors<Out>>(s_, t_), sums);
      this->a().combine(sequence, {t_s, t_t, shadow_s, shadow_t});
    };
    const auto turn = [&](Sequence& sequence, const Direction& from, const Direction& to) {
      const auto p =
          group<NextDirection<Real>>(rho, sigma, group<HalfDots<double>>(t_s, t_t, shadow_s, shadow_t),
                                     group<HalfVectors<In>>(s_, t_), group<SearchDirection<In>>(from.p, from.v));
      const auto sums = group<TurnSums>(sum_into(rho), sum_into(sigma), norm_into(v_norm));
      this->multiply(sequence, "turn", p, FinishTurn<Real>{}, cycle.units, shadow_,
                     group<SearchDirection<Out>>(to.p, to.v), r, y_, sums, norm_into(cycle.estimate));
      this->a().combine(sequence, {rho, sigma}, {v_norm, cycle.estimate});
    };

    steps.for_each("start", all(r), StartBicgstab<Real>{}, r, shadow_, group<HalfVectors<Out>>(s_, t_),
                   group<SearchDirection<Out>>(other_.p, other_.v), y_, out(sigma), out(t_t));
    turn(steps, other_, latest_);
    steps.compute("test", TestFirstStep{std::numeric_limits<Real>::epsilon()}, rho, sigma, v_norm, out(impossible));
    steps.break_if(impossible, StopReason::breakdown);
    steps.cycle_until("cycle", cycle.is_over || rho == 0 || sigma == 0, {}, [&](Sequence& body) {
      half(body);
      turn(body, latest_, other_);
      body.swap(latest_.p, other_.p);
      body.swap(latest_.v, other_.v);
      cycle.record(body);
    });
    this->correct(steps, cycle, y_);
  }

 private:
  using Direction = SearchDirection<Array<Real>>;

  Direction latest_{this->vector("p"), this->vector("v")};
  Direction other_{this->vector("p'"), this->vector("v'")};
  Array<Real> shadow_ = this->vector("shadow");
  Array<Real> s_ = this->vector("s");
  Array<Real> t_ = this->vector("t");
  Array<Real> y_ = this->vector("y");
};

}  // namespace

template <Precision Real>
Bicgstab<Real>::Bicgstab(LinearOperator<Real> a, Preconditioner<Real> preconditioner, KrylovOptions options)
    : KrylovSolver<Real>(std::make_shared<BicgstabMethod<Real>>(a, preconditioner), std::move(options)) {}

template class Bicgstab<float>;
template class Bicgstab<double>;

}  // namespace graphloop
