// A base for Krylov methods that apply their preconditioner on the right, fused with the product where it can be.
#pragma once

#include <optional>
#include <string>

#include <graphloop/solvers/fused_products.cuh>

namespace graphloop {
namespace detail {

/// A computed vector times a diagonal preconditioner. A callable that takes the vector itself gets it by conversion.
template <class Real, class Vector>
struct Scaled {
  View<const Real> factors;
  Vector vector;

  GRAPHLOOP_FUNCTION Real operator()(Index row) const {
    const Real factor = diagonal_factor(row, factors);
    return vector(row) * factor;
  }
  GRAPHLOOP_FUNCTION operator const Vector&() const { return vector; }
};

}  // namespace detail

/// A base for methods that iterate on B = A M^-1, as BiCGSTAB and GMRES do. They solve B y = r, and add M^-1 y to x.
template <Precision Real>
class RightPreconditioned : public KrylovMethod<Real> {
 public:
  using KrylovMethod<Real>::KrylovMethod;

 protected:
  /// Multiplies B by a computed vector, and calls `function` as for_each_row_product does. That is one kernel if the
  /// method has fusible_factors().
  template <class Vector, class... Members, class Function, class... Arguments>
  void multiply(Sequence& steps, const std::string& name, const detail::Group<Vector, Members...>& x, Function function,
                const Arguments&... arguments) const {
    const auto& matrix = this->a().matrix();
    const auto scaled = group<detail::Scaled<Real, Vector>>(factors_.value_or(no_factors_), x);
    if (matrix && factors_) return for_each_row_product(steps, name, *matrix, scaled, function, arguments...);
    store_vector(steps, name + "_vector", scaled, vector_);
    this->a().apply(steps, precondition(steps, vector_), product_);
    detail::use_products(steps, name, product_, function, x, arguments...);
  }

  /// Appends x += M^-1 y.
  void correct(Sequence& steps, const KrylovCycle<Real>& cycle, const Array<const Real>& y) const {
    cycle.add_correction(steps, factors_ ? y : precondition(steps, y), factors_);
  }

 private:
  Array<const Real> precondition(Sequence& steps, const Array<const Real>& input) const {
    if (this->preconditioner().is_identity()) return input;
    this->preconditioner().apply(steps, input, preconditioned_);
    return preconditioned_;
  }

  std::optional<Array<const Real>> factors_ = fusible_factors(this->a(), this->preconditioner());
  Array<const Real> no_factors_ = this->vector("factors", false);
  Array<Real> vector_ = this->vector("vector", !factors_);
  Array<Real> preconditioned_ = this->vector("preconditioned", !factors_ && !this->preconditioner().is_identity());
  Array<Real> product_ = this->vector("product", !factors_);
};

}  // namespace graphloop
