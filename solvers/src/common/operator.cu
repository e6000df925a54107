#include <cmath>
#include <utility>

#include <graphloop/kernels/row_products.cuh>
#include <graphloop/solvers/operator.hpp>

#include "common/null_space.cuh"
#include "common/system.cuh"

namespace graphloop {
namespace detail {
namespace {

template <class Real>
struct StoreProduct {
  GRAPHLOOP_FUNCTION void operator()(Index row, double product, View<Real> output) const {
    output(row) = static_cast<Real>(product);
  }
};

template <class Real>
struct StoreProductAndDot {
  GRAPHLOOP_FUNCTION void operator()(Index row, double product, View<const Real> input, View<Real> output,
                                     Sum<double>& dot) const {
    output(row) = static_cast<Real>(product);
    dot.add(product * input(row));
  }
};

/// Moves one Scalar into an array of sums, or back. A norm travels as its square.
struct Carry {
  Index position;
  bool is_norm;
  bool back;

  GRAPHLOOP_FUNCTION void operator()(double& value, View<double> sums) const {
    if (back) {
      value = is_norm ? sqrt(sums(position)) : sums(position);
    } else {
      sums(position) = is_norm ? value * value : value;
    }
  }
};

}  // namespace
}  // namespace detail

template <Precision Real>
LinearOperator<Real>::LinearOperator(CsrMatrix<Real> matrix)
    : context_(matrix.context()), rows_(matrix.rows()), matrix_(matrix) {
  detail::check_square("a LinearOperator", matrix);
  apply_ = [matrix](Sequence& steps, const Array<const Real>& input, const Array<Real>& output) {
    for_each_row_product(steps, "multiply", matrix, input, detail::StoreProduct<Real>{}, output);
  };
  options_.apply_and_dot = [matrix](Sequence& steps, const Array<const Real>& input, const Array<Real>& output,
                                    const Scalar<double>& dot) {
    for_each_row_product(steps, "multiply", matrix, input, detail::StoreProductAndDot<Real>{}, input, output,
                         sum_into(dot));
  };
}

template <Precision Real>
LinearOperator<Real>::LinearOperator(Context context, Index rows, ApplySteps<Real> apply, OperatorOptions<Real> options)
    : context_(std::move(context)), rows_(rows), apply_(std::move(apply)), options_(std::move(options)) {
  detail::require_count("rows", rows);
  if (!apply_) throw UsageError("a LinearOperator was given an empty function. Give it one that appends steps.");
  if (options_.diagonal) {
    detail::require_option(options_.diagonal->size() == rows, "the size of the diagonal", options_.diagonal->size(),
                           "the number of rows, " + std::to_string(rows));
  }
}

template <Precision Real>
void LinearOperator<Real>::apply(Sequence& steps, const Array<const Real>& input, const Array<Real>& output) const {
  detail::check_vectors("the operator", rows_, input, output, {"input", "output"});
  apply_(steps, input, output);
}

template <Precision Real>
void LinearOperator<Real>::apply_and_dot(Sequence& steps, const Array<const Real>& input, const Array<Real>& output,
                                         const Scalar<double>& dot) const {
  detail::check_vectors("the operator", rows_, input, output, {"input", "output"});
  if (options_.apply_and_dot) return options_.apply_and_dot(steps, input, output, dot);
  apply_(steps, input, output);
  graphloop::dot(steps, input, output, dot);
}

template <Precision Real>
void LinearOperator<Real>::combine(Sequence& steps, std::initializer_list<Scalar<double>> sums,
                                   std::initializer_list<Scalar<double>> norms) const {
  if (!options_.combine) return;
  const Array<double> packed(steps.context(), sums.size() + norms.size());
  const auto carry_all = [&](std::string_view name, bool back) {
    using detail::Carry;
    Index position = 0;
    for (const Scalar<double>& sum : sums) steps.compute(name, Carry{position++, false, back}, out(sum), packed);
    for (const Scalar<double>& norm : norms) steps.compute(name, Carry{position++, true, back}, out(norm), packed);
  };
  carry_all("pack", false);
  options_.combine(steps, packed);
  carry_all("unpack", true);
}

template <Precision Real>
LinearOperator<Real> LinearOperator<Real>::with_null_space(const NullSpace& null_space) const {
  LinearOperator result = *this;
  result.null_space_ = {detail::orthonormal_basis(*this, null_space), null_space.is_exact};
  return result;
}

template <Precision Real>
Array<const double> LinearOperator<Real>::project(Sequence& steps, const Array<Real>& vector) const {
  detail::require_option(vector.size() == rows_, "the size of the vector to project", vector.size(),
                         "the number of rows, " + std::to_string(rows_));
  if (!null_space_ || !null_space_->vectors) return Array<double>(context_, 0);
  return detail::project_out(steps, *null_space_->vectors, options_.combine, vector);
}

template <Precision Real>
LinearOperator<Real> LinearOperator<Real>::projected() const {
  if (!null_space_ || null_space_->is_exact) return *this;
  const auto multiply = [a = *this](Sequence& steps, const Array<const Real>& input, const Array<Real>& output) {
    a.apply(steps, input, output);
    a.project(steps, output);
  };
  OperatorOptions<Real> options = options_;
  options.apply_and_dot = nullptr;
  options.may_be_singular = false;
  return LinearOperator(context_, rows_, multiply, options);
}

template <Precision Real>
Array<Real> LinearOperator<Real>::make_vector(const std::string& name, bool needed) const {
  const Array<Real> vector(context_, needed ? rows_ : 0);
  vector.set_name(name);
  return vector;
}

template class LinearOperator<float>;
template class LinearOperator<double>;

}  // namespace graphloop
