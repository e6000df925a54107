// Preconditioned MINRES (Paige and Saunders, SIAM Journal on Numerical Analysis 12, 1975). Lanczos's process makes
// vectors v with z = M^-1 v and z . v = 1, and a column (alpha, beta') of a tridiagonal matrix:
//
//     alpha = z . A z        beta' v' = A z - alpha v - beta (the v before)
//
// Reflections turn that column into (epsilon, delta, gamma), and the iterate and its residual then follow:
//
//     w = (z - epsilon (the w before last) - delta (the last w)) / gamma        y += tau w
//     r' = sine^2 r - phi cosine v'
//
// FusedMinres does an iteration in one kernel. That computes a multiple u of the next v wherever the product reads it,
// and takes the dots from which the next kernel finds alpha and beta. So y lags two kernels behind the products.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <memory>
#include <utility>

#include <graphloop/solvers/fused_products.cuh>
#include <graphloop/solvers/minres.hpp>

namespace graphloop {
namespace {

constexpr KrylovFacts minres_facts{
    .name = "MINRES",
    .loop_name = "minres",
    .breakdown =
        "MINRES needs a positive definite preconditioner, and found that this one is not. Use Jacobi's or none.",
    .minimizes_residual = true,
    .needs_symmetry = true};

/// The QR factorisation of the tridiagonal matrix, as far as the next column needs it. `phi` is the residual's norm.
struct Reflection {
  double phi = 0, cosine = -1, sine = 0, delta_bar = 0, epsilon = 0;
  double largest_squares = 0;  ///< Those of the largest column so far, which estimate the square of the matrix's norm.
};

/// The vectors that a column updates. The rows of `w` are the last w and the one before.
template <class Real>
struct MinresVectors {
  View<Real, 2> w;
  View<Real> y, r;
};

/// What one column of the tridiagonal matrix does. By default that is nothing.
template <class Real>
struct MinresStep {
  /// Once |A r| is this small beside |A| |r|, the residual is the least that a singular system allows, and further
  /// steps would only amplify rounding.
  static constexpr double noise = std::max(1e-8, 8.0 * std::numeric_limits<Real>::epsilon());

  Reflection next;
  double epsilon = 0, delta = 0, inverse_gamma = 0, tau = 0, of_r = 1, of_v = 0;
  bool is_exhausted = false;

  GRAPHLOOP_FUNCTION static MinresStep of_column(const Reflection& last, double alpha, double beta) {
    const double gamma_bar = last.sine * last.delta_bar - last.cosine * alpha, delta_bar = -last.cosine * beta;
    const double largest = fmax(last.largest_squares, alpha * alpha + beta * beta);
    if (gamma_bar * gamma_bar + delta_bar * delta_bar <= noise * noise * largest)
      return {.next = last, .is_exhausted = true};
    const double inverse_gamma = 1 / sqrt(gamma_bar * gamma_bar + beta * beta);
    const double cosine = gamma_bar * inverse_gamma, sine = beta * inverse_gamma, phi = sine * last.phi;
    return {.next = {phi, cosine, sine, delta_bar, last.sine * beta, largest},
            .epsilon = last.epsilon,
            .delta = last.cosine * last.delta_bar + last.sine * alpha,
            .inverse_gamma = inverse_gamma,
            .tau = cosine * last.phi,
            .of_r = sine * sine,
            .of_v = -phi * cosine};
  }

  /// Updates a row, given its z and its next v. Returns its residual.
  GRAPHLOOP_FUNCTION double take(Index row, double z, double next_v, const MinresVectors<Real>& vectors) const {
    const Real last_w = vectors.w(0, row);
    const double w = (z - epsilon * vectors.w(1, row) - delta * last_w) * inverse_gamma;
    const double y = vectors.y(row) + tau * w, residual = of_r * vectors.r(row) + of_v * next_v;
    vectors.w(1, row) = last_w;
    vectors.w(0, row) = static_cast<Real>(w);
    vectors.y(row) = static_cast<Real>(y);
    vectors.r(row) = static_cast<Real>(residual);
    return residual;
  }
};

/// What both forms hold.
template <class Real>
class MinresMethod : public KrylovMethod<Real> {
 public:
  using KrylovMethod<Real>::KrylovMethod;

  KrylovFacts facts() const override { return minres_facts; }

 protected:
  auto vectors(const KrylovCycle<Real>& cycle) const { return group<MinresVectors<Real>>(w_, y_, cycle.residual); }
  const Array<Real>& y() const { return y_; }

 private:
  Array<Real, 2> w_{this->a().context(), {2, this->a().rows()}};
  Array<Real> y_ = this->vector("y");
};

template <class Real>
struct ScaleByMagnitudes {
  GRAPHLOOP_FUNCTION double operator()(Index row, View<const Real> u, View<const Real> factors, View<Real> z) const {
    return static_cast<double>(z(row) = u(row) * fabs(diagonal_factor(row, factors))) * u(row);
  }
};

/// Writes beta' v' over the v before.
template <class Real>
struct ExtendLanczos {
  GRAPHLOOP_FUNCTION void operator()(Index row, double alpha, double squares, View<const Real> product,
                                     View<const Real> v, View<Real> before) const {
    before(row) = static_cast<Real>(product(row) - alpha * v(row) - sqrt(squares) * before(row));
  }
};

/// Normalises the next v and z, and takes a step unless this `is_start`. The range has a row even if the vectors do
/// not.
template <class Real>
struct AdvanceMinres {
  bool is_start;

  GRAPHLOOP_FUNCTION double operator()(Index row, double alpha, double squares, Reflection last, SolverUnits units,
                                       View<const Real> next_z, View<Real> next_v, View<Real> z,
                                       MinresVectors<Real> vectors, Reflection& next, bool& is_exhausted) const {
    const double beta = sqrt(squares), inverse = ratio_or_zero(1, beta);
    const auto step =
        is_start ? MinresStep<Real>{.next = Reflection{.phi = beta}} : MinresStep<Real>::of_column(last, alpha, beta);
    if (row == 0) {
      next = step.next;
      is_exhausted = step.is_exhausted;
    }
    if (z.empty()) return 0;
    if (is_start) z(row) = vectors.w(0, row) = vectors.w(1, row) = vectors.y(row) = 0;
    const double v = next_v(row) * inverse, residual = step.take(row, z(row), v, vectors);
    next_v(row) = static_cast<Real>(v);
    z(row) = static_cast<Real>(next_z(row) * inverse);
    return residual * units.to_relative;
  }
};

/// This form takes any operator and preconditioner.
template <class Real>
class PlainMinres final : public MinresMethod<Real> {
 public:
  using MinresMethod<Real>::MinresMethod;

  void append_cycle(Sequence& steps, const KrylovCycle<Real>& cycle) const override {
    const LinearOperator<Real>& a = this->a();
    const Preconditioner<Real>& inverse = this->preconditioner();
    const Scalar<double> alpha = this->scalar("alpha"), squares = this->scalar("squares");
    const Scalar<Reflection> last(a.context()), next(a.context());
    const Scalar<bool> is_exhausted(a.context(), false, "is_exhausted");
    const auto advance = [&](Sequence& sequence, const Array<Real>& u, const Scalar<Reflection>& to, bool is_start) {
      if (inverse.is_identity() || inverse.options().factors) {
        sequence.reduce("scale", all(u), sum_into(squares), ScaleByMagnitudes<Real>{}, u,
                        inverse.options().factors.value_or(this->vector("factors", false)), product_);
      } else {
        inverse.apply_and_dot(sequence, u, product_, squares);
      }
      a.combine(sequence, {squares});
      sequence.break_if(is_start ? squares <= 0 : squares < 0, StopReason::breakdown);
      sequence.reduce("advance", range(std::max<Index>(a.rows(), 1)), norm_into(cycle.estimate),
                      AdvanceMinres<Real>{is_start}, alpha, squares, is_start ? next : last, cycle.units, product_, u,
                      z_, this->vectors(cycle), out(to), out(is_exhausted));
    };

    steps.copy(cycle.residual, v_);
    steps.fill(before_, 0);
    advance(steps, v_, last, true);
    steps.cycle_until("cycle", cycle.is_over || is_exhausted, {}, [&](Sequence& body) {
      a.apply_and_dot(body, z_, product_, alpha);
      a.combine(body, {alpha});
      body.for_each("lanczos", all(v_), ExtendLanczos<Real>{}, alpha, squares, product_, v_, before_);
      advance(body, before_, next, false);
      a.combine(body, {}, {cycle.estimate});
      body.swap(v_, before_);
      body.swap(last, next);
      cycle.record(body);
    });
    cycle.add_correction(steps, this->y());
  }

 private:
  Array<Real> v_ = this->vector("v"), before_ = this->vector("v_before"), z_ = this->vector("z");
  Array<Real> product_ = this->vector("product");
};

/// FusedMinres keeps u, the v before it, and q = A M^-1 u as the rows of one array.
enum LanczosRow : std::uint8_t { u_row, before_row, product_row, lanczos_rows };

/// The dots of an iteration, each with M^-1 in the middle.
template <class T>
struct LanczosDots {
  T u_u, u_q, q_q, u_before;
};

/// What one kernel of FusedMinres passes to the next.
struct LanczosCarry {
  Reflection reflection;
  double alpha = 0;  ///< That of the v before u.
  double scale = 0;  ///< This times u is beta v. It keeps u near 1, whatever the scale of the matrix.
  int kernels = 0;   ///< How many have run in this cycle.
};

/// These values make the first u the residual.
template <class Real>
struct StartFusedMinres {
  GRAPHLOOP_FUNCTION void operator()(Index row, View<Real, 2> state, MinresVectors<Real> vectors,
                                     LanczosDots<double&> dots, LanczosCarry& carry) const {
    state(product_row, row) = vectors.r(row);
    state(u_row, row) = state(before_row, row) = vectors.w(0, row) = vectors.w(1, row) = vectors.y(row) = 0;
    if (row != 0) return;
    dots.u_u = dots.q_q = 1;
    dots.u_q = dots.u_before = 0;
    carry = {};
  }
};

/// The computed vector M^-1 u, for the next u.
template <class Real>
struct NextLanczos {
  LanczosDots<double> dots;
  LanczosCarry carry;
  View<const Real, 2> state;
  View<const Real> factors;

  GRAPHLOOP_FUNCTION static double inverse_root(double squares) {
#ifdef __CUDA_ARCH__
    const double inverse = rsqrt(squares);
#else
    const double inverse = 1 / sqrt(squares);
#endif
    return squares == 0 ? 0 : inverse;
  }
  GRAPHLOOP_FUNCTION double inverse_length() const { return inverse_root(dots.u_u); }
  GRAPHLOOP_FUNCTION double beta() const { return carry.scale * (dots.u_u * inverse_length()); }
  /// This is as if the v before had been subtracted from the product first, which keeps neighbours more orthogonal.
  GRAPHLOOP_FUNCTION double alpha() const {
    return (dots.u_q * inverse_length() - beta() * dots.u_before) * inverse_length();
  }
  GRAPHLOOP_FUNCTION double scale() const { return dots.q_q * inverse_root(dots.q_q) * inverse_length(); }

  GRAPHLOOP_FUNCTION Real factor(Index row) const { return fabs(diagonal_factor(row, factors)); }
  GRAPHLOOP_FUNCTION Real u(Index row) const {
    const double of_before = carry.scale * dots.u_u;
    return static_cast<Real>(
        (state(product_row, row) - alpha() * state(u_row, row) - of_before * state(before_row, row)) *
        inverse_root(dots.q_q));
  }
  GRAPHLOOP_FUNCTION Real operator()(Index row) const { return u(row) * factor(row); }

  /// The step of the v before u. The first two kernels have none, and the second finds the residual's norm.
  GRAPHLOOP_FUNCTION MinresStep<Real> step() const {
    const auto step = MinresStep<Real>::of_column(carry.reflection, carry.alpha, beta());
    return carry.kernels < 2 ? MinresStep<Real>{.next = Reflection{.phi = beta()}} : step;
  }
};

template <class Real>
struct FinishMinresRow {
  using Sums = LanczosDots<Sum<double>&>;

  GRAPHLOOP_FUNCTION void operator()(Index row, double product, const NextLanczos<Real>& lanczos, SolverUnits units,
                                     View<Real, 2> next, MinresVectors<Real> vectors, Sums dots, Norm<double>& estimate,
                                     LanczosCarry& /*carry*/, bool& /*is_exhausted*/) const {
    const double factor = lanczos.factor(row), z = lanczos(row);
    const Real u = lanczos.u(row);
    const auto v = static_cast<Real>(lanczos.state(u_row, row) * lanczos.inverse_length());
    estimate.add(lanczos.step().take(row, lanczos.state(before_row, row) * factor, v, vectors) * units.to_relative);
    next(u_row, row) = u;
    next(before_row, row) = v;
    next(product_row, row) = static_cast<Real>(product);
    dots.u_u.add(z * u);
    dots.u_q.add(z * product);
    dots.q_q.add(product * factor * product);
    dots.u_before.add(z * v);
  }

  GRAPHLOOP_FUNCTION void once(const NextLanczos<Real>& lanczos, SolverUnits /*units*/, View<Real, 2> /*next*/,
                               MinresVectors<Real> /*vectors*/, Sums /*dots*/, Norm<double>& /*estimate*/,
                               LanczosCarry& carry, bool& is_exhausted) const {
    const MinresStep<Real> step = lanczos.step();
    carry = {step.next, lanczos.alpha(), lanczos.scale(), lanczos.carry.kernels < 2 ? lanczos.carry.kernels + 1 : 2};
    is_exhausted = step.is_exhausted;
  }
};

/// This form needs a matrix and a diagonal preconditioner. Beside the matrix, it reads and writes seven vectors.
template <class Real>
class FusedMinres final : public MinresMethod<Real> {
 public:
  FusedMinres(const LinearOperator<Real>& a, const Preconditioner<Real>& preconditioner, const CsrMatrix<Real>& matrix,
              const Array<const Real>& factors)
      : MinresMethod<Real>(a, preconditioner),
        matrix_(matrix),
        factors_(factors),
        state_(a.context(), {int{lanczos_rows}, a.rows()}) {
    state_.set_name("state");
  }

  void append_cycle(Sequence& steps, const KrylovCycle<Real>& cycle) const override {
    const Scalar<double> u_u = this->scalar("u_u"), u_q = this->scalar("u_q"), q_q = this->scalar("q_q");
    const Scalar<double> u_before = this->scalar("u_before");
    const Scalar<LanczosCarry> carry(steps.context()), next_carry(steps.context());
    const Scalar<bool> is_exhausted(steps.context(), false, "is_exhausted");
    const auto iterate = [&](Sequence& sequence) {
      const auto dots = group<LanczosDots<double>>(u_u, u_q, q_q, u_before);
      const auto sums =
          group<LanczosDots<Sum<double>&>>(sum_into(u_u), sum_into(u_q), sum_into(q_q), sum_into(u_before));
      for_each_row_product(sequence, "iterate", matrix_,
                           group<NextLanczos<Real>>(dots, carry, state_.current(), factors_), FinishMinresRow<Real>{},
                           cycle.units, state_.next(), this->vectors(cycle), sums, norm_into(cycle.estimate),
                           out(next_carry), out(is_exhausted));
      sequence.swap(state_);
      sequence.swap(carry, next_carry);
    };

    steps.for_each("start", all(cycle.x), StartFusedMinres<Real>{}, state_.current(), this->vectors(cycle),
                   group<LanczosDots<double&>>(out(u_u), out(u_q), out(q_q), out(u_before)), out(carry));
    iterate(steps);
    iterate(steps);
    steps.cycle_until("cycle", cycle.is_over || is_exhausted, {}, [&](Sequence& body) {
      iterate(body);
      cycle.record(body);
    });
    cycle.add_correction(steps, this->y());
  }

 private:
  CsrMatrix<Real> matrix_;
  Array<const Real> factors_;
  DoubleBuffer<Real, 2> state_;
};

template <class Real>
std::shared_ptr<const KrylovMethod<Real>> make_minres(const LinearOperator<Real>& a,
                                                      const Preconditioner<Real>& inverse) {
  const auto& matrix = a.matrix();
  const auto factors = fusible_factors(a, inverse);
  if (matrix && factors) return std::make_shared<FusedMinres<Real>>(a, inverse, *matrix, *factors);
  return std::make_shared<PlainMinres<Real>>(a, inverse);
}

}  // namespace

template <Precision Real>
Minres<Real>::Minres(LinearOperator<Real> a, Preconditioner<Real> preconditioner, KrylovOptions options)
    : KrylovSolver<Real>(make_minres(a, preconditioner), std::move(options)) {}

template class Minres<float>;
template class Minres<double>;

}  // namespace graphloop
