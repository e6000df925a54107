// Makes an orthonormal basis of a null space, and removes that space from a vector.
#pragma once

#include <cfloat>
#include <cmath>
#include <string>
#include <vector>

#include <graphloop/graphloop.cuh>
#include <graphloop/solvers/operator.hpp>

#include "common/options.hpp"

namespace graphloop::detail {

template <class Real>
struct DotWithBasis {
  GRAPHLOOP_FUNCTION double operator()(Index k, Index row, View<const double, 2> basis, View<const Real> vector) const {
    return basis(k, row) * vector(row);
  }
};

template <class Real>
struct SubtractBasis {
  GRAPHLOOP_FUNCTION void operator()(Index row, View<const double, 2> basis, View<const double> dots,
                                     View<Real> vector) const {
    double value = vector(row);
    for (Index k = 0; k < dots.extent(0); ++k) value -= dots(k) * basis(k, row);
    vector(row) = static_cast<Real>(value);
  }
};

/// The rows of `basis` are orthonormal or zero. Returns their dots with the vector as it was.
template <class Real>
Array<const double> project_out(Sequence& steps, const Array<const double, 2>& basis, const CombineSteps& combine,
                                const Array<Real>& vector) {
  const Array<double> dots(steps.context(), basis.extent(0));
  steps.reduce("null_space_dots", all(basis), sum_into(dots), DotWithBasis<Real>{}, basis, vector);
  if (combine) combine(steps, dots);
  steps.for_each("project", all(vector), SubtractBasis<Real>{}, basis, dots, vector);
  return dots;
}

/// Gram-Schmidt, twice for each vector. One pass would leave nearly parallel vectors far from orthogonal.
template <class Real>
Array<const double, 2> orthonormal_basis(const LinearOperator<Real>& a, const NullSpace& null_space) {
  // A vector that keeps less of its length than this is a combination of the earlier ones, as far as a file can say.
  constexpr double least_remainder = 1e-10;
  const Context& context = a.context();
  const std::optional<Array<const double, 2>>& given = null_space.vectors;
  const Index count = given ? given->extent(0) : 1;
  require_option(count > 0, "the number of vectors in the null space", count, "one or more");
  if (given) {
    require_option(given->extent(1) == a.rows(), "the length of the null space's vectors", given->extent(1),
                   "the number of rows, " + std::to_string(a.rows()));
  }
  const Array<double, 2> basis(context, {count, a.rows()});
  const Array<double> vector(context, a.rows()), zeros(context, a.rows());
  const History lengths(context, count), remainders(context, count);
  const Scalar<double> length(context), one(context, 1);
  Program(context, [&](Sequence& steps) {
    steps.fill(basis, 0);
    steps.fill(zeros, 0);
    steps.repeat("null_space", count, {.unroll = 1}, [&](Sequence& body) {
      const auto normalize = [&](const History& norms) {
        norm(body, vector, length);
        a.combine(body, {}, {length});
        axpby(body, 0, zeros, quotient(one, length), vector);
        body.record(norms, length);
      };
      given ? body.copy(row(*given, body.iteration()), vector) : body.fill(vector, 1);
      normalize(lengths);
      for (int pass = 0; pass < 2; ++pass) project_out<double>(body, basis, a.options().combine, vector);
      normalize(remainders);
      body.copy(vector, row(basis, body.iteration()));
    });
  }).run();

  const std::vector<double> before = lengths.to_host(), after = remainders.to_host();
  for (std::size_t k = 0; k < before.size(); ++k) {
    if (after[k] >= least_remainder) continue;
    throw UsageError("vector " + std::to_string(k + 1) + " of the null space, counting from 1, " +
                     (before[k] == 0             ? "is zero. Leave it out."
                      : std::isfinite(before[k]) ? "is a combination of those before it. Leave it out."
                                                 : "is not finite."));
  }
  return basis;
}

}  // namespace graphloop::detail
