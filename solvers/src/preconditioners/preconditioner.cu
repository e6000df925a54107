#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

#include <graphloop/solvers/preconditioner.hpp>

#include "common/system.cuh"
#include "preconditioners/chebyshev.cuh"

namespace graphloop {
namespace detail {
namespace {

constexpr int max_chebyshev_steps = 64;

/// Returns 1 for a row whose diagonal is zero. With no matrix, `offsets` is empty and the diagonal is `values`.
template <class Real>
struct InvertDiagonal {
  GRAPHLOOP_FUNCTION double operator()(Index row, View<const std::int32_t> offsets, View<const std::int32_t> columns,
                                       View<const Real> values, View<Real> factors) const {
    const Real entry = offsets.empty() ? values(row) : diagonal_entry(row, offsets, columns, values);
    factors(row) = 1 / entry;
    return entry == 0 ? 1 : 0;
  }
};

template <class Real>
struct ScaleAndDot {
  GRAPHLOOP_FUNCTION double operator()(Index row, View<const Real> input, View<const Real> factors,
                                       View<Real> output) const {
    const Real result = input(row) * factors(row);
    output(row) = result;
    return static_cast<double>(input(row)) * result;
  }
};

/// The inverse of an operator's diagonal, which is empty if it has none, and the step that keeps it up to date.
template <class Real>
struct Diagonal {
  explicit Diagonal(const LinearOperator<Real>& of)
      : a(of),
        exists(a.matrix() || a.options().diagonal),
        factors(a.make_vector("inverse_diagonal", exists)),
        zeros(a.context(), 0, "zero_diagonals") {}

  void set_up(Sequence& steps) const {
    if (!exists) return;
    const auto take = [&](const Array<const std::int32_t>& offsets, const Array<const std::int32_t>& columns,
                          const Array<const Real>& values) {
      steps.reduce("diagonal", all(factors), sum_into(zeros), InvertDiagonal<Real>{}, offsets, columns, values,
                   factors);
    };
    if (const auto& matrix = a.matrix()) {
      take(matrix->row_offsets(), matrix->column_indices(), matrix->values());
    } else if (const auto& given = a.options().diagonal) {
      const Array<std::int32_t> nothing(a.context(), 0);
      take(nothing, nothing, *given);
    }
    a.combine(steps, {zeros});
  }

  LinearOperator<Real> a;
  bool exists;
  Array<Real> factors;
  Scalar<double> zeros;
};

template <class Real>
class Chebyshev {
 public:
  Chebyshev(const LinearOperator<Real>& a, const ChebyshevOptions& options)
      : a_(a),
        diagonal_(a),
        first_(a.make_vector("chebyshev_first")),
        second_(a.make_vector("chebyshev_second")),
        product_(a.make_vector("chebyshev_product")),
        tridiagonal_(a.context(), {options.estimation_steps, 2}),
        weights_(a.context(), {options.degree + 1, 2}) {
    // A process with no rows never writes it.
    tridiagonal_.fill(0);
  }

  const Scalar<double>& zeros() const { return diagonal_.zeros; }

  void set_up(Sequence& steps) const {
    const Scalar<double> squares(a_.context()), curvature(a_.context());
    const Array<const Real> factors = diagonal_.factors;
    Array<Real> current = first_, previous = second_;
    diagonal_.set_up(steps);
    steps.reduce("lanczos_start", all(current), sum_into(squares), StartLanczos<Real>{}, factors, current, previous);
    for (int step = 0; step < tridiagonal_.extent(0); ++step) {
      a_.apply_and_dot(steps, current, product_, curvature);
      a_.combine(steps, {squares, curvature});
      steps.reduce("lanczos", all(current), sum_into(squares), AdvanceLanczos<Real>{step}, factors, current, product_,
                   previous, squares, curvature, tridiagonal_);
      std::swap(current, previous);
    }
    steps.compute("chebyshev_weights", ChooseWeights{}, tridiagonal_, weights_);
  }

  void apply(Sequence& steps, const Array<const Real>& input, const Array<Real>& output) const {
    const Array<const Real> factors = diagonal_.factors;
    const auto degree = static_cast<int>(weights_.extent(0) - 1);
    // The iterates alternate between two arrays, and the last must land in the output.
    Array<Real> current = output, other = first_;
    if (degree % 2 != 0) std::swap(current, other);
    steps.for_each("chebyshev", all(input), FirstChebyshevStep<Real>{}, input, factors, weights_, current);
    for (int step = 1; step <= degree; ++step) {
      for_each_row_product(steps, "chebyshev", a_, current, product_, ChebyshevStep<Real>{step}, input, factors,
                           weights_, current, other);
      std::swap(current, other);
    }
  }

 private:
  LinearOperator<Real> a_;
  Diagonal<Real> diagonal_;
  Array<Real> first_;
  Array<Real> second_;
  Array<Real> product_;
  Array<double, 2> tridiagonal_;
  Array<double, 2> weights_;
};

}  // namespace
}  // namespace detail

template <Precision Real>
Preconditioner<Real>::Preconditioner(ApplySteps<Real> apply, PreconditionerOptions<Real> options)
    : apply_(std::move(apply)), options_(std::move(options)) {
  if (!apply_) throw UsageError("a Preconditioner was given an empty function. For none, use Preconditioner::none().");
  if (options_.factors) {
    const Index size = options_.factors->size();
    detail::require_option(size == options_.rows.value_or(size), "the number of factors", size, "the number of rows");
    options_.rows = size;
  }
}

template <Precision Real>
Preconditioner<Real> Preconditioner<Real>::jacobi(const LinearOperator<Real>& a) {
  const detail::Diagonal<Real> diagonal(a);
  if (!diagonal.exists) {
    throw UsageError("the Jacobi preconditioner needs the operator's diagonal. Set OperatorOptions::diagonal.");
  }
  const auto scale = [factors = Array<const Real>(diagonal.factors)](Sequence& steps, const Array<const Real>& input,
                                                                     const Array<Real>& output,
                                                                     const Scalar<double>& dot) {
    steps.reduce("scale", all(input), sum_into(dot), detail::ScaleAndDot<Real>{}, input, factors, output);
  };
  return Preconditioner(detail::without_dot<Real>(scale),
                        {.set_up = [diagonal](Sequence& steps) { diagonal.set_up(steps); },
                         .apply_and_dot = scale,
                         .factors = diagonal.factors,
                         .zero_divisors = diagonal.zeros});
}

template <Precision Real>
Preconditioner<Real> Preconditioner<Real>::chebyshev(const LinearOperator<Real>& a, const ChebyshevOptions& options) {
  detail::require_between("degree", options.degree, 1, detail::max_chebyshev_steps);
  detail::require_between("estimation_steps", options.estimation_steps, 1, detail::max_chebyshev_steps);
  const auto polynomial = std::make_shared<const detail::Chebyshev<Real>>(a, options);
  return Preconditioner(std::bind_front(&detail::Chebyshev<Real>::apply, polynomial),
                        {.set_up = [polynomial](Sequence& steps) { polynomial->set_up(steps); },
                         .rows = a.rows(),
                         .zero_divisors = polynomial->zeros()});
}

template <Precision Real>
void Preconditioner<Real>::set_up(Sequence& steps) const {
  if (options_.set_up) options_.set_up(steps);
}

template <Precision Real>
void Preconditioner<Real>::apply(Sequence& steps, const Array<const Real>& input, const Array<Real>& output) const {
  detail::check_vectors("the preconditioner", options_.rows.value_or(input.size()), input, output, {"input", "output"});
  if (is_identity()) return steps.copy(input, output);
  apply_(steps, input, output);
}

template <Precision Real>
void Preconditioner<Real>::apply_and_dot(Sequence& steps, const Array<const Real>& input, const Array<Real>& output,
                                         const Scalar<double>& dot) const {
  detail::check_vectors("the preconditioner", options_.rows.value_or(input.size()), input, output, {"input", "output"});
  if (options_.apply_and_dot) return options_.apply_and_dot(steps, input, output, dot);
  apply(steps, input, output);
  graphloop::dot(steps, input, output, dot);
}

template class Preconditioner<float>;
template class Preconditioner<double>;

}  // namespace graphloop
