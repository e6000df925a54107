// The V-cycle of algebraic multigrid, on copies of the hierarchy's matrices in the type that it is held in.
#include <array>
#include <cmath>
#include <concepts>
#include <functional>
#include <limits>
#include <string>
#include <utility>

#include <graphloop/solvers/amg.hpp>

#include "amg/cycle_steps.cuh"
#include "amg/hierarchy.cuh"

namespace graphloop {
namespace detail::amg {

/// The part of a cycle that does not depend on the type that it is held in.
template <class Real>
class Cycle {
 public:
  Cycle(const CsrMatrix<Real>& matrix, const AmgOptions& options)
      : matrix_(matrix),
        widened_(matrix.context(), std::same_as<Real, double> ? 0 : matrix.entries()),
        hierarchy_({matrix.columns(), matrix.row_offsets(), matrix.column_indices()}, values_in_double(), options) {}
  Cycle(const Cycle&) = delete;
  Cycle& operator=(const Cycle&) = delete;
  virtual ~Cycle() = default;

  const CsrMatrix<Real>& matrix() const { return matrix_; }
  const Hierarchy& hierarchy() const { return hierarchy_; }

  void refresh(Sequence& steps) const {
    widen(steps);
    hierarchy_.append_values(steps);
    prepare(steps);
  }

  /// Appends what a solve needs if there has been no refresh, to keep the cycle positive definite.
  virtual void follow_matrix(Sequence& steps) const = 0;
  virtual void apply(Sequence& steps, const Array<const Real>& f, const Array<Real>& u,
                     const Scalar<double>& dot) const = 0;

 private:
  /// Appends the steps that bring what the cycle reads up to date with the hierarchy.
  virtual void prepare(Sequence& steps) const = 0;

  void widen([[maybe_unused]] Sequence& steps) const {
    if constexpr (std::same_as<Real, float>) {
      steps.for_each("widen", all(widened_), CopyValues<float, double>{}, matrix_.values(),
                     Array<std::int32_t>(steps.context(), 0), widened_);
    }
  }

  Array<const double> values_in_double() const {
    if constexpr (std::same_as<Real, double>) {
      return matrix_.values();
    } else {
      run_now(matrix_.context(), [&](Sequence& steps) { widen(steps); });
      return widened_;
    }
  }

  CsrMatrix<Real> matrix_;
  Array<double> widened_;
  Hierarchy hierarchy_;
};

namespace {

template <class Real, class Stored>
class StoredCycle final : public Cycle<Real> {
 public:
  StoredCycle(const CsrMatrix<Real>& matrix, const AmgOptions& options) : Cycle<Real>(matrix, options) {
    const Hierarchy& hierarchy = this->hierarchy();
    const Context& context = hierarchy.context();
    for (const LeftFactor& a : hierarchy.matrices()) {
      const auto vector = [&] { return Array<Stored>(context, a.pattern.rows()); };
      levels_.push_back({levels_.empty() ? finest(a) : stored(a), vector(), levels_.empty() ? nothing_ : vector(),
                         vector(), vector()});
    }
    for (const Coarsening& next : hierarchy.coarsenings())
      transfers_.push_back({stored({next.prolongator.pattern, next.prolongator.values}), stored(next.restrictor)});
    if (const Index rows = levels_.back().a.rows(); levels_.size() > 1 && rows <= Hierarchy::most_dense_rows) {
      std::vector<std::int32_t> offsets, columns;
      for (Index row = 0; row <= rows; ++row) offsets.push_back(static_cast<std::int32_t>(row * rows));
      for (Index entry = 0; entry < rows * rows; ++entry) columns.push_back(static_cast<std::int32_t>(entry % rows));
      dense_ = Array<double, 2>(context, {rows, rows});
      inverse_ = stored(
          {{rows, Array<std::int32_t>(context, rows + 1, offsets), Array<std::int32_t>(context, rows * rows, columns)},
           dense_.flatten()});
    }
    run_now(context, [&](Sequence& steps) { prepare(steps); });
  }

  // Unless it holds a copy, the finest level smooths with the matrix's present values, and must divide by those.
  void follow_matrix([[maybe_unused]] Sequence& steps) const override {
    if constexpr (std::same_as<Real, Stored>) {
      steps.for_each("factors0", all(levels_[0].factors), InvertRowSums<Real, Stored>{},
                     this->hierarchy().matrices()[0].pattern.argument(), this->matrix().values(), levels_[0].factors);
    }
  }

  void apply(Sequence& steps, const Array<const Real>& f, const Array<Real>& u,
             const Scalar<double>& dot) const override {
    const Level& level = levels_[0];
    const double weight = this->hierarchy().is_symmetric() ? finest_weight : wind_weight;
    steps.for_each("start0", all(f), StartSmoothing<Real, Stored>{weight}, f, level.factors, level.x);
    correct(steps, 0, f, level.x, level.y);
    for_each_row_product(steps, "finish0", level.a, level.x,
                         FinishCycle<Real, Stored>{weight, this->hierarchy().is_negative() ? -1.0 : 1.0}, f,
                         level.factors, level.x, u, sum_into(dot));
  }

 private:
  // The finest level takes one step of the smoother each way. The others are cheap, and take two, whose weights are
  // Chebyshev's for eigenvalues from 0.2 to 1. An unsymmetric matrix has complex eigenvalues, and needs a lower weight.
  static constexpr double finest_weight = 1.6;
  static constexpr std::array coarse_weights{1.1327, 3.1530};
  static constexpr double wind_weight = 1.4;

  /// `f` is the right-hand side, and the solution ends in `y`.
  struct Level {
    CsrMatrix<Stored> a;
    Array<Stored> factors, f, x, y;
  };
  struct Transfer {
    CsrMatrix<Stored> prolongator, restrictor;
  };

  double coarse_weight(std::size_t step) const {
    return this->hierarchy().is_symmetric() ? coarse_weights.at(step) : wind_weight;
  }

  /// Returns the values as the cycle reads them. They are copied only if their type or their order differs.
  Array<const Stored> stored_values(const LeftFactor& matrix) {
    if constexpr (std::same_as<Stored, double>) {
      if (matrix.sources.size() == 0) return matrix.values;
    }
    return copies_.emplace_back(matrix, Array<Stored>(matrix.pattern.context(), matrix.pattern.entries())).second;
  }
  CsrMatrix<Stored> stored(const LeftFactor& matrix) {
    return matrix.pattern.template with<Stored>(stored_values(matrix));
  }
  CsrMatrix<Stored> finest([[maybe_unused]] const LeftFactor& a) {
    if constexpr (std::same_as<Real, Stored>) {
      return this->matrix();
    } else {
      return this->matrix().with_values(stored_values(a));
    }
  }

  void prepare(Sequence& steps) const override {
    const std::vector<LeftFactor>& matrices = this->hierarchy().matrices();
    for (std::size_t level = 0; level < levels_.size(); ++level) {
      steps.for_each("factors" + std::to_string(level), all(levels_[level].factors), InvertRowSums<double, Stored>{},
                     matrices[level].pattern.argument(), matrices[level].values, levels_[level].factors);
    }
    if (inverse_) {
      // The rounding of every fine row adds to what is left of a pivot that should be zero.
      const double least_pivot =
          32 * std::numeric_limits<Real>::epsilon() * std::sqrt(static_cast<double>(levels_[0].a.rows()));
      for_each_team(steps, "invert", {1, 3 * Hierarchy::most_dense_rows}, InvertDense{least_pivot},
                    matrices.back().pattern.argument(), matrices.back().values, dense_);
    }
    for (const auto& [from, to] : copies_)
      steps.for_each("store", all(to), CopyValues<double, Stored>{}, from.values, from.sources, to);
  }

  /// Adds to `x` the correction from the levels below this one, if there are any.
  template <class Source>
  void correct(Sequence& steps, std::size_t depth, const Array<const Source>& f, const Array<Stored>& x,
               const Array<Stored>& spare) const {
    if (depth == transfers_.size()) return;
    const Level &level = levels_[depth], &coarse = levels_[depth + 1];
    const auto& [prolongator, restrictor] = transfers_[depth];
    const std::string number = std::to_string(depth), below = std::to_string(depth + 1);
    const auto smooth = [&](std::size_t step, const Array<Stored>& from, const Array<Stored>& to) {
      for_each_row_product(steps, "smooth" + below, coarse.a, from, SmoothRow<Stored, Stored>{coarse_weight(step)},
                           coarse.f, coarse.factors, from, to);
    };
    for_each_row_product(steps, "residual" + number, level.a, x, SmoothRow<Source, Stored>{0}, f, level.factors, x,
                         spare);
    for_each_row_product(steps, "restrict" + number, restrictor, spare, TransferRow<Stored>{false, coarse_weight(0)},
                         coarse.f, coarse.factors, coarse.x);
    if (inverse_ && depth + 1 == transfers_.size()) {
      for_each_row_product(steps, "solve" + below, *inverse_, coarse.f, TransferRow<Stored>{false}, coarse.y, nothing_,
                           unused_);
    } else {
      smooth(1, coarse.x, coarse.y);
      correct<Stored>(steps, depth + 1, coarse.f, coarse.y, coarse.x);
      smooth(1, coarse.y, coarse.x);
      smooth(0, coarse.x, coarse.y);
    }
    for_each_row_product(steps, "prolong" + number, prolongator, coarse.y, TransferRow<Stored>{true}, x, nothing_,
                         unused_);
  }

  Array<Stored> nothing_{this->matrix().context(), 0}, unused_{this->matrix().context(), 0};
  std::vector<Level> levels_;
  std::vector<Transfer> transfers_;
  std::vector<std::pair<LeftFactor, Array<Stored>>> copies_;
  Array<double, 2> dense_{this->matrix().context(), {0, 0}};
  std::optional<CsrMatrix<Stored>> inverse_;
};

struct ReadVectors {
  GRAPHLOOP_FUNCTION double operator()(Index k, Index row, View<const double, 2> vectors) const {
    return vectors(k, row);
  }
};

template <class Real>
std::shared_ptr<const Cycle<Real>> make_cycle(const CsrMatrix<Real>& matrix, const AmgOptions& options) {
  constexpr int most_vectors = 32;
  check_square("AMG", matrix);
  require_between("block_size", options.block_size, 1, most_vectors);
  require_option(matrix.rows() % options.block_size == 0, "block_size", options.block_size,
                 "a divisor of the number of rows, " + std::to_string(matrix.rows()));
  if (const auto& vectors = options.near_null_space) {
    require_between("the number of vectors in near_null_space", vectors->extent(0), 1, most_vectors);
    require_option(vectors->extent(1) == matrix.rows(), "the length of the vectors in near_null_space",
                   vectors->extent(1), "the number of rows, " + std::to_string(matrix.rows()));
    const Array<double> sizes(matrix.context(), vectors->extent(0));
    run_now(matrix.context(),
            [&](Sequence& steps) { steps.reduce("check", all(*vectors), norm_into(sizes), ReadVectors{}, *vectors); });
    for (int k = 0; const double size : sizes.to_host()) {
      require_option(std::isfinite(size), "the norm of vector " + std::to_string(k++) + " of near_null_space", size,
                     "finite");
    }
  }
  if (options.in_float) return std::make_shared<StoredCycle<Real, float>>(matrix, options);
  return std::make_shared<StoredCycle<Real, Real>>(matrix, options);
}

}  // namespace
}  // namespace detail::amg

template <Precision Real>
Amg<Real>::Amg(const CsrMatrix<Real>& matrix, const AmgOptions& options)
    : cycle_(detail::amg::make_cycle(matrix, options)), refreshes_every_solve_(options.refresh_every_solve) {}

template <Precision Real>
Preconditioner<Real> Amg<Real>::preconditioner() const {
  PreconditionerOptions<Real> options;
  options.rows = cycle_->matrix().rows();
  options.apply_and_dot = std::bind_front(&detail::amg::Cycle<Real>::apply, cycle_);
  using Cycle = detail::amg::Cycle<Real>;
  options.set_up = std::bind_front(refreshes_every_solve_ ? &Cycle::refresh : &Cycle::follow_matrix, cycle_);
  return Preconditioner<Real>(detail::without_dot(options.apply_and_dot), options);
}

template <Precision Real>
void Amg<Real>::refresh(Sequence& steps) const {
  cycle_->refresh(steps);
}

template <Precision Real>
std::vector<AmgLevelSize> Amg<Real>::levels() const {
  std::vector<AmgLevelSize> sizes;
  for (const detail::amg::LeftFactor& a : cycle_->hierarchy().matrices())
    sizes.push_back({a.pattern.rows(), a.pattern.entries()});
  return sizes;
}

template <Precision Real>
double Amg<Real>::operator_complexity() const {
  double entries = 0;
  for (const AmgLevelSize& level : levels()) entries += static_cast<double>(level.entries);
  return entries > 0 ? entries / static_cast<double>(cycle_->matrix().entries()) : 1;
}

template <Precision Real>
Preconditioner<Real> Preconditioner<Real>::amg(const CsrMatrix<Real>& matrix, const AmgOptions& options) {
  return Amg<Real>(matrix, options).preconditioner();
}

template class Amg<float>;
template class Amg<double>;
template Preconditioner<float> Preconditioner<float>::amg(const CsrMatrix<float>&, const AmgOptions&);
template Preconditioner<double> Preconditioner<double>::amg(const CsrMatrix<double>&, const AmgOptions&);

}  // namespace graphloop
