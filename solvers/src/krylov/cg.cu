// Preconditioned conjugate gradients (Saad, Iterative Methods for Sparse Linear Systems, algorithm 9.1). With z = M^-1
// r and rho = r . z, an iteration of PlainCg is:
//
//     p = z + (rho / previous rho) p        curvature = p . A p        alpha = rho / curvature
//     x += alpha p                          r -= alpha A p
//
// FusedCg does an iteration in one kernel. It keeps z in place of r, and q = M^-1 A p. Two more dots then predict the
// next rho, so the new direction can be computed wherever the product reads it:
//
//     z' = z - alpha q                      predicted rho' = rho - 2 alpha (z . A p) + alpha^2 (q . A p)
//     p' = z' + (predicted rho' / rho) p    q' = M^-1 A p'
//
// The same kernel takes the true rho', which replaces the prediction in the next iteration.
#include <cmath>
#include <cstdint>
#include <memory>
#include <utility>

#include <graphloop/solvers/cg.hpp>
#include <graphloop/solvers/fused_products.cuh>

namespace graphloop {
namespace {

constexpr KrylovFacts cg_facts{
    .name = "CG",
    .loop_name = "cg",
    .breakdown =
        "CG needs a symmetric positive definite matrix and preconditioner, and found that one of them is not "
        "positive definite. Use GMRES, or MINRES if only the matrix is indefinite.",
    .needs_symmetry = true};

template <class Real>
struct TakeStep {
  GRAPHLOOP_FUNCTION void operator()(Index row, double rho, double curvature, SolverUnits units,
                                     View<const Real> direction, View<const Real> product, View<Real> x,
                                     View<Real> residual, double& previous_rho, Sum<double>& squares,
                                     Norm<double>& estimate) const {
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

/// This form takes any operator and preconditioner. z is spent before A p is made, so one vector serves for both.
template <class Real>
class PlainCg final : public KrylovMethod<Real> {
 public:
  using KrylovMethod<Real>::KrylovMethod;

  KrylovFacts facts() const override { return cg_facts; }

  void append_cycle(Sequence& steps, const KrylovCycle<Real>& cycle) const override {
    const LinearOperator<Real>& a = this->a();
    const Preconditioner<Real>& inverse = this->preconditioner();
    const Scalar<double> rho = this->scalar("rho"), previous_rho = this->scalar("previous_rho");
    const Scalar<double> curvature = this->scalar("curvature");
    const Array<const Real> z = inverse.is_identity() ? cycle.residual : product_;

    // An infinite previous rho makes z the first direction.
    steps.fill(previous_rho, INFINITY);
    if (inverse.is_identity()) this->dot(steps, z, z, rho);
    steps.cycle_until("cycle", cycle.is_over, {}, [&](Sequence& body) {
      if (!inverse.is_identity()) {
        inverse.apply_and_dot(body, cycle.residual, product_, rho);
        a.combine(body, {rho});
      }
      axpby(body, 1, z, quotient(rho, previous_rho), direction_);
      a.apply_and_dot(body, direction_, product_, curvature);
      a.combine(body, {curvature});
      body.break_if(curvature <= 0 || rho <= 0, StopReason::breakdown);
      body.for_each("step", all(z), TakeStep<Real>{}, rho, curvature, cycle.units, direction_, product_, cycle.x,
                    cycle.residual, out(previous_rho), sum_into(rho), norm_into(cycle.estimate));
      a.combine(body, {rho}, {cycle.estimate});
      cycle.record(body);
    });
  }

 private:
  Array<Real> direction_ = this->vector("direction");
  Array<Real> product_ = this->vector("product");
};

/// FusedCg keeps z, p and q as the rows of one array.
enum StateRow : std::uint8_t { z_row, p_row, q_row, state_rows };

/// The dots of an iteration. The last two are z . A p and q . A p.
template <class T>
struct CgDots {
  T rho, curvature, z_q, q_q;
};

/// Zero dots make the first iteration take no step, and make z its direction. The residual's memory is cleared, because
/// it goes on to gather the correction.
template <class Real>
struct StartFusedCg {
  GRAPHLOOP_FUNCTION void operator()(Index row, View<Real> residual, View<const Real> factors, View<Real, 2> state,
                                     double& rho, double& curvature) const {
    state(z_row, row) = residual(row) * diagonal_factor(row, factors);
    state(p_row, row) = state(q_row, row) = residual(row) = 0;
    if (row == 0) rho = curvature = 0;
  }
};

/// The computed vector p'.
template <class Real>
struct CgDirection {
  struct Advanced {
    double step;  ///< What x gains.
    Real z;
    Real p;
  };

  CgDots<double> dots;
  View<const Real, 2> state;

  GRAPHLOOP_FUNCTION Advanced advance(Index row) const {
    const double alpha = ratio_or_zero(dots.rho, dots.curvature);
    const double beta = fmax(ratio_or_zero(dots.rho + alpha * (alpha * dots.q_q - 2 * dots.z_q), dots.rho), 0.0);
    const double p = state(p_row, row);
    const auto z = static_cast<Real>(state(z_row, row) - alpha * state(q_row, row));
    return {alpha * p, z, static_cast<Real>(z + beta * p)};
  }
  GRAPHLOOP_FUNCTION Real operator()(Index row) const { return advance(row).p; }
};

template <class Real, int BlockThreads>
struct FinishCgRow {
  static constexpr int block_threads = BlockThreads;

  GRAPHLOOP_FUNCTION void operator()(Index row, double product, const CgDirection<Real>& direction, SolverUnits units,
                                     View<const Real> factors, View<Real, 2> next, View<Real> correction,
                                     CgDots<Sum<double>&> dots, Norm<double>& estimate) const {
    const double gathered = correction(row);
    const double factor = diagonal_factor(row, factors);
    const auto [step, z, p] = direction.advance(row);
    const double residual = factors.empty() ? z : z / factor;
    const auto q = static_cast<Real>(product * factor);
    correction(row) = static_cast<Real>(gathered + step);
    next(z_row, row) = z;
    next(p_row, row) = p;
    next(q_row, row) = q;
    dots.rho.add(residual * z);
    dots.curvature.add(product * p);
    dots.z_q.add(product * z);
    dots.q_q.add(product * q);
    estimate.add(residual * units.to_relative);
  }
};

/// This form needs a matrix and a diagonal preconditioner. Beside the matrix, it reads and writes four vectors.
template <class Real>
class FusedCg final : public KrylovMethod<Real> {
 public:
  FusedCg(const LinearOperator<Real>& a, const Preconditioner<Real>& preconditioner, const CsrMatrix<Real>& matrix,
          const Array<const Real>& factors)
      : KrylovMethod<Real>(a, preconditioner),
        matrix_(matrix),
        factors_(factors),
        state_(a.context(), {int{state_rows}, a.rows()}) {
    state_.set_name("state");
  }

  KrylovFacts facts() const override { return cg_facts; }

  void append_cycle(Sequence& steps, const KrylovCycle<Real>& cycle) const override {
    const Scalar<double> rho = this->scalar("rho"), curvature = this->scalar("curvature");
    const Scalar<double> z_q = this->scalar("z_q"), q_q = this->scalar("q_q");
    const auto dots = group<CgDots<double>>(rho, curvature, z_q, q_q);
    const auto sums = group<CgDots<Sum<double>&>>(sum_into(rho), sum_into(curvature), sum_into(z_q), sum_into(q_q));
    const auto iterate = [&](Sequence& sequence, const Array<Real, 2>& from, const Array<Real, 2>& to) {
      const auto multiply = [&](auto finish) {
        for_each_row_product(sequence, "iterate", matrix_, group<CgDirection<Real>>(dots, from), finish, cycle.units,
                             factors_, to, cycle.residual, sums, norm_into(cycle.estimate));
      };
      matrix_.rows() < rows_for_wide_blocks ? multiply(FinishCgRow<Real, 256>{}) : multiply(FinishCgRow<Real, 512>{});
    };

    steps.for_each("start", all(cycle.x), StartFusedCg<Real>{}, cycle.residual, factors_, state_.next(), out(rho),
                   out(curvature));
    iterate(steps, state_.next(), state_.current());
    steps.cycle_until("cycle", cycle.is_over, {}, [&](Sequence& body) {
      body.break_if(curvature <= 0 || rho <= 0, StopReason::breakdown);
      iterate(body, state_.current(), state_.next());
      body.swap(state_);
      cycle.record(body);
    });
    cycle.add_correction(steps, cycle.residual);
  }

 private:
  /// Narrow blocks spread a small matrix over more multiprocessors. From this size on, wide ones fill a large GPU, and
  /// they leave fewer partial results, all of which every block of the next kernel reads.
  static constexpr Index rows_for_wide_blocks = 65536;

  CsrMatrix<Real> matrix_;
  Array<const Real> factors_;
  DoubleBuffer<Real, 2> state_;
};

template <class Real>
std::shared_ptr<const KrylovMethod<Real>> make_cg(const LinearOperator<Real>& a, const Preconditioner<Real>& inverse) {
  const auto& matrix = a.matrix();
  const auto factors = fusible_factors(a, inverse);
  if (matrix && factors) return std::make_shared<FusedCg<Real>>(a, inverse, *matrix, *factors);
  return std::make_shared<PlainCg<Real>>(a, inverse);
}

}  // namespace

template <Precision Real>
Cg<Real>::Cg(LinearOperator<Real> a, Preconditioner<Real> preconditioner, KrylovOptions options)
    : KrylovSolver<Real>(make_cg(a, preconditioner), std::move(options)) {}

template class Cg<float>;
template class Cg<double>;

}  // namespace graphloop
