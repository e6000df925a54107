// Restarted GMRES (Saad, Iterative Methods for Sparse Linear Systems, algorithm 9.5) on B = A M^-1. With the
// orthonormal basis v_0 ... v_j and w = B v_j, an iteration is three kernels:
//
//     dots:           d_k = v_k . w and o_kj = v_k . v_j, for every k up to j, in one pass over the basis
//     orthogonalize:  h_k = d_k - (the sum over i other than k of o_ki d_i)        u = w - (the sum of h_k v_k)
//     multiply:       v_j+1 = u / |u|        w = B v_j+1        and one thread rotates (h, |u|) into a triangular
//     system
//
// The overlaps o show how far the basis is from orthogonal, and correcting for them does what a second Gram-Schmidt
// pass would, to first order. The basis holds each u as it is, beside one over its norm. A cycle ends by solving the
// triangular system for c, and adding M^-1 (the sum of c_k v_k) to x.
#include <algorithm>
#include <memory>
#include <utility>

#include <graphloop/solvers/gmres.hpp>
#include <graphloop/solvers/right_preconditioned.cuh>

#include "common/options.hpp"
#include "krylov/orthogonalize.cuh"

namespace graphloop {
namespace detail::gmres {
namespace {

// A large GPU holds about this many blocks at once.
constexpr Index max_blocks = 1024;
// A part of a dot is at least one batch of rows a thread, and the next kernel adds a dot's parts one after another.
constexpr Index rows_per_part = Index{dot_batch} * team_block_threads;
constexpr Index max_parts = 128;
// Up to this length, a cycle is written out in full, and needs no trip.
constexpr int max_unrolled_restart = 64;

int blocks_for(Index rows, Index rows_per_block, Index most) {
  return static_cast<int>(std::clamp<Index>((rows + rows_per_block - 1) / rows_per_block, 1, most));
}

template <class Real>
struct StartBasis {
  GRAPHLOOP_FUNCTION double operator()(Index row, View<const Real> residual, View<Real, 2> basis) const {
    return basis(0, row) = residual(row);
  }
};

/// The computed vector u / |u|.
template <class Real>
struct Normalized {
  double norm;
  View<const Real> u;

  GRAPHLOOP_FUNCTION Real operator()(Index row) const { return static_cast<Real>(u(row) * ratio_or_zero(1, norm)); }
};

template <class Real>
struct StoreAndClose {
  bool is_start;

  GRAPHLOOP_FUNCTION void operator()(Index row, double product, const Normalized<Real>& /*v*/, View<Real> w,
                                     LeastSquares<Real> /*problem*/) const {
    w(row) = static_cast<Real>(product);
  }
  GRAPHLOOP_FUNCTION void once(const Normalized<Real>& v, View<Real> /*w*/, LeastSquares<Real> problem) const {
    is_start ? problem.start(v.norm) : problem.close_column(v.norm);
  }
};

template <class Real>
class GmresMethod final : public RightPreconditioned<Real> {
 public:
  GmresMethod(const LinearOperator<Real>& a, const Preconditioner<Real>& preconditioner, int restart)
      : RightPreconditioned<Real>(a, preconditioner),
        // A basis cannot have more vectors than the whole system has rows.
        restart_(a.options().combine ? restart : static_cast<int>(std::clamp<Index>(a.rows(), 1, restart))),
        basis_(a.context(), {restart_, a.rows()}),
        overlaps_(a.context(), {restart_, restart_}),
        triangle_(a.context(), {restart_, restart_}),
        entries_(a.context(), restart_ + 1) {
    basis_.set_name("basis");
  }

  KrylovFacts facts() const override {
    return {
        .name = "GMRES",
        .loop_name = "gmres",
        .breakdown = "GMRES has no breakdown of its own.",
        .minimizes_residual = true,
        .stagnation =
            "no longer lowers the residual. Raise restart or the tolerance, or check that the system has a solution."};
  }

  void append_cycle(Sequence& steps, const KrylovCycle<Real>& cycle) const override {
    const Context& context = steps.context();
    const Index rows = this->a().rows();
    const Array<Real>& latest = cycle.residual;
    const Scalar<double> norm = this->scalar("norm");
    const Scalar<int> columns(context, 0, "columns");
    const Scalar<bool> is_exhausted(context, false, "is_exhausted");
    const int row_blocks = blocks_for(rows, team_block_threads, max_blocks);
    const RowShares shares{rows, row_blocks};
    const auto length = static_cast<std::size_t>(restart_);

    const auto problem =
        group<LeastSquares<Real>>(cycle.units, entries_, out(columns), out(is_exhausted), out(cycle.estimate));
    const auto multiply = [&](Sequence& sequence, bool is_start) {
      this->a().combine(sequence, {}, {norm});
      this->multiply(sequence, "multiply", group<Normalized<Real>>(norm, latest), StoreAndClose<Real>{is_start}, w_,
                     problem);
    };

    steps.reduce("start", all(latest), norm_into(norm), StartBasis<Real>{}, latest, basis_);
    multiply(steps, true);
    const bool is_short = fusible_factors(this->a(), this->preconditioner()) && restart_ <= max_unrolled_restart;
    const LoopOptions tuning = is_short ? LoopOptions{.unroll = 1, .peel = restart_} : LoopOptions{};
    steps.cycle_until("cycle", cycle.is_over || is_exhausted || columns == restart_, tuning, [&](Sequence& body) {
      const auto [split, dots] = take_dots(body, columns, latest);
      for_each_team(body, "orthogonalize", {row_blocks + 1, Orthogonalize<Real>::scratch_doubles(length)},
                    Orthogonalize<Real>{split, shares}, columns, dots, w_, basis_, latest, overlaps_, triangle_,
                    entries_, norm_into(norm));
      multiply(body, false);
      cycle.record(body);
    });
    for_each_team(steps, "combine_basis", {row_blocks, CombineBasis<Real>::scratch_doubles(length)},
                  CombineBasis<Real>{shares}, columns, triangle_, entries_, basis_, w_);
    this->correct(steps, cycle, w_);
  }

 private:
  std::pair<DotSplit, Array<double>> take_dots(Sequence& steps, const Scalar<int>& column,
                                               const Array<const Real>& latest) const {
    const int parts = blocks_for(latest.size(), rows_per_part, max_parts);
    const DotSplit split{static_cast<int>(std::min(Index{parts} * restart_, max_blocks)), parts};
    const Array<double> dots(steps.context(), 2 * std::max(split.blocks, restart_));
    for_each_team(steps, "dots", split.blocks, TakeDots<Real>{split}, column, basis_, latest, w_, dots);
    const CombineSteps& combine = this->a().options().combine;
    if (!combine) return {split, dots};

    const Array<double> joined(steps.context(), 2 * restart_);
    steps.for_each("join_parts", range(restart_), JoinParts{split}, column, dots, joined);
    combine(steps, joined);
    return {{1, 1}, joined};
  }

  int restart_;
  Array<Real, 2> basis_;
  Array<Real> w_ = this->vector("w");
  /// The dots of different vectors of the basis, which exact arithmetic would make zero.
  Array<double, 2> overlaps_;
  /// Row j holds column j of the rotated Hessenberg matrix, above its diagonal.
  Array<double, 2> triangle_;
  Array<ArnoldiEntry> entries_;
};

template <class Real>
std::shared_ptr<const KrylovMethod<Real>> make(const LinearOperator<Real>& a, const Preconditioner<Real>& inverse,
                                               int restart) {
  require_between("restart", restart, 1, GmresOptions::max_restart);
  return std::make_shared<GmresMethod<Real>>(a, inverse, restart);
}

}  // namespace
}  // namespace detail::gmres

template <Precision Real>
Gmres<Real>::Gmres(LinearOperator<Real> a, Preconditioner<Real> preconditioner, GmresOptions options)
    : KrylovSolver<Real>(detail::gmres::make(a, preconditioner, options.restart), detail::stopping_of(options)) {}

template class Gmres<float>;
template class Gmres<double>;

}  // namespace graphloop
