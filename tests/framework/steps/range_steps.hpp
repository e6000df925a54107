// Steps that exercise the kernels beneath for_each and reduce. Each step has its function's name.
#pragma once

#include <graphloop/sequence.hpp>

namespace graphloop::testing {

/// A visit to a cell of `frame` is counted in row-major order, and any other visit in the last element of `counts`.
template <class Coordinate, int Rank>
void count_visits(Sequence& steps, const Range<Rank>& visited, const Range<Rank>& frame, const Array<int>& counts);

/// The same as a reduction, which also adds up the cells' places in `counts`.
template <int Rank>
void sum_visits(Sequence& steps, const LimitedRange<Rank>& visited, const Range<Rank>& frame, const Array<int>& counts,
                const Scalar<Index>& total);

template <class T>
struct Statistics {
  explicit Statistics(const Context& context)
      : sum(context, T{1}), norm(context, T{1}), max(context, T{1}), min(context, T{1}) {}

  Scalar<T> sum;   ///< Not for bool.
  Scalar<T> norm;  ///< For reals only.
  Scalar<T> max;
  Scalar<T> min;
};

/// Every reduction that T has, in one pass.
template <class T>
void summarise(Sequence& steps, const Array<T>& values, const Statistics<T>& results);

/// A lopsided stencil over the interior, which also adds up a tenth of each result.
void weigh_neighbours(Sequence& steps, const DoubleBuffer<unsigned, 3>& u, const Scalar<double>& total);

/// One result more than a step can have.
void sum_too_many(Sequence& steps);

void sum_rows(Sequence& steps, const LimitedRange<2>& cells, const Array<double, 2>& table, const Array<double>& sums);
void max_of_planes(Sequence& steps, const Range<3>& cells, const Array<int, 3>& block, const Array<int>& maxima);

enum class IntoInt { sum, max, min };

/// Reduces values of Index or double into a narrower result.
template <class T>
void reduce_to_int(Sequence& steps, IntoInt how, const Array<T>& values, const Scalar<int>& result);
void sum_rows_to_int(Sequence& steps, const Array<double, 2>& table, const Array<int>& sums);

/// A Jacobi sweep from current() to next(), and the Euclidean norm of the change.
void sweep(Sequence& steps, const DoubleBuffer<float, 2>& field, const Scalar<float>& change);

}  // namespace graphloop::testing
