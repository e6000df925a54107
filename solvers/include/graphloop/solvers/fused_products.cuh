// Products with any LinearOperator that are fused with the work around them wherever the operator is a matrix.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include <graphloop/kernels/row_products.cuh>
#include <graphloop/solvers/krylov_method.hpp>

namespace graphloop {

/// A quotient that is zero where there is nothing to divide by.
GRAPHLOOP_FUNCTION inline double ratio_or_zero(double numerator, double denominator) {
  const double result = numerator / denominator;
  return denominator == 0 ? 0 : result;
}

/// An element of a diagonal preconditioner, which is the identity if `factors` is empty.
template <class Real>
GRAPHLOOP_FUNCTION Real diagonal_factor(Index row, View<const Real> factors) {
  return factors.empty() ? 1 : factors(row);
}

namespace detail {

template <class Real, class Function, class Parameters = Drop<2, ParametersOf<Function>>>
struct WithStoredProduct;

/// Does for products that are in memory what the kernel of for_each_row_product does for its own.
template <class Real, class Function, class... Parameters>
struct WithStoredProduct<Real, Function, Types<Parameters...>> {
  static constexpr bool has_once = requires { &Function::once; };

  Function function;

  /// The products are writable so that `function` may overwrite them.
  GRAPHLOOP_FUNCTION void operator()(Index row, View<Real> products, Parameters... parameters) const {
    if constexpr (has_once) {
      if (row == 0) function.once(parameters...);
      if (products.empty()) return;
    }
    function(static_cast<typename ParametersOf<Function>::template At<0>>(row), products(row), parameters...);
  }
};

template <class Real, class Function, class... Arguments>
void use_products(Sequence& steps, std::string_view name, const Array<Real>& products, Function function,
                  const Arguments&... arguments) {
  using Wrapper = WithStoredProduct<Real, Function>;
  steps.for_each(name, range(std::max<Index>(products.size(), Wrapper::has_once)), Wrapper{std::move(function)},
                 products, arguments...);
}

}  // namespace detail

/// Works as for_each_row_product does for a matrix. An operator that has none leaves its product in `scratch` first.
template <Precision Real, class Function, class... Arguments>
void for_each_row_product(Sequence& steps, std::string_view name, const LinearOperator<Real>& a,
                          const std::type_identity_t<Array<const Real>>& x, const Array<Real>& scratch,
                          Function function, const Arguments&... arguments) {
  if (const auto& matrix = a.matrix()) return for_each_row_product(steps, name, *matrix, x, function, arguments...);
  a.apply(steps, x, scratch);
  detail::use_products(steps, name, scratch, function, arguments...);
}

}  // namespace graphloop
