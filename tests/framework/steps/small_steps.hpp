// Portable steps behind plain functions, so that the tests need no nvcc. Each step has its function's name.
#pragma once

#include <cstddef>

#include <graphloop/sequence.hpp>

#include "framework/steps/mixed.hpp"

namespace graphloop::testing {

void increment(Sequence& steps, const Scalar<int>& counter);
void add(Sequence& steps, const Scalar<Index>& total, const Scalar<const Index>& amount);
void remainder(Sequence& steps, const Scalar<int>& value, const Scalar<int>& divisor, const Scalar<int>& rest);
/// Takes `value` as an int and `factor` as a float.
void narrow_product(Sequence& steps, const Scalar<const Index>& value, const Scalar<double>& factor,
                    const Scalar<double>& product);
void scale(Sequence& steps, const Scalar<double>& value, double factor);
/// trace = 10 * trace + digit, which shows which steps ran, and in what order.
void mark(Sequence& steps, const Scalar<Index>& trace, int digit);
/// Appends `value`, and then twice and three times it.
void record_multiples(Sequence& steps, const History& history, const Scalar<const Index>& value);
/// -1, 0 or 1.
void compare(Sequence& steps, const Scalar<double>& left, const Scalar<double>& right, const Scalar<int>& sign);

void mix(Sequence& steps, const Array<const int>& from, const Array<int>& to);
/// Mixes one row of a table into another.
void mix_rows(Sequence& steps, const Array<int, 2>& table, const Position& from, const Position& to);
void subtract_mean(Sequence& steps, const Array<double>& values, const Scalar<double>& mean);

/// Through a bare pointer, which nothing checks.
void write_at(Sequence& steps, const Array<int>& array, Index index);
/// Through a view whose bounds are checked.
void read_at(Sequence& steps, const Array<int, 2>& array, Index y, Index x, const Scalar<int>& value);
void read_address(Sequence& steps, const int* address, const Scalar<int>& value);

/// A `kernel` step that passes its products through dynamic shared memory.
void dot(Sequence& steps, const Array<double>& x, const Array<double>& y, const Scalar<double>& result, dim3 grid,
         std::size_t shared_bytes = 1024);

}  // namespace graphloop::testing
