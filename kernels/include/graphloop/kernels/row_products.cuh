// The sparse matrix-vector product, fused with whatever is to be done with each row's result.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include <graphloop/error.hpp>
#include <graphloop/kernels/csr_matrix.hpp>
#include <graphloop/sequence.hpp>

namespace graphloop {
namespace detail {

template <class Real, class Function, class Call = decltype(&Function::operator())>
struct RowProductKernel {
  static_assert(sizeof(Real) == 0,
                "graphloop: the callable must be const, return void and begin with (Index row, double product)");
};

/// A group of neighbouring lanes shares each row. Reads an index, a value and an element of x for each entry.
template <class Real, class Function, class... Parameters>
struct RowProductKernel<Real, Function, void (Function::*)(Index, double, Parameters...) const> {
  using Indices = View<const std::int32_t>;
  static constexpr int block_threads = 256;
  static constexpr Index widest_group = 32;
  /// A lane's share of an average row. This many loads overlap, and a five-point row needs no shuffle.
  static constexpr Index entries_per_lane = 4;

  Function function;
  Index rows;
  Index entries;
  int lanes_log2 = 0;

  KernelShape shape(const Occupancy& occupancy) {
    const Index lanes = std::clamp<Index>(entries / std::max<Index>(rows, 1) / entries_per_lane, 1, widest_group);
    lanes_log2 = static_cast<int>(std::bit_width(static_cast<unsigned>(lanes))) - 1;
    const Index blocks = ((rows << lanes_log2) + block_threads - 1) / block_threads;
    return {.grid = static_cast<unsigned>(std::min<Index>(blocks, occupancy.resident_blocks())), .host_items = rows};
  }

  __device__ __forceinline__ void on_device(Indices offsets, Indices columns, View<const Real> values,
                                            View<const Real> x, Parameters... parameters) const {
    const int lanes = 1 << lanes_log2;
    const int lane = static_cast<int>(threadIdx.x) & (lanes - 1);
    const Index rows_per_block = block_threads >> lanes_log2;
    // The bounds are the same for the whole block, so every lane of a warp reaches the shuffles.
    for (Index first = blockIdx.x * rows_per_block; first < rows; first += gridDim.x * rows_per_block) {
      const Index row = first + (threadIdx.x >> lanes_log2);
      double product = row < rows ? sum(Index{offsets(row)} + lane, offsets(row + 1), lanes, columns, values, x) : 0;
      for (int distance = lanes / 2; distance > 0; distance /= 2) product += __shfl_xor_sync(~0U, product, distance);
      if (row < rows && lane == 0) function(row, product, parameters...);
    }
  }

  void on_host(Index begin, Index end, Indices offsets, Indices columns, View<const Real> values, View<const Real> x,
               Parameters... parameters) const {
    for (Index row = begin; row < end; ++row) {
      function(row, sum(offsets(row), offsets(row + 1), 1, columns, values, x), parameters...);
    }
  }

  /// Unsigned positions can step past the last of 2^31 - 1 entries, and keep the loop's arithmetic in 32 bits.
  GRAPHLOOP_FUNCTION static double sum(Index begin, Index end, int stride, Indices columns, View<const Real> values,
                                       View<const Real> x) {
    double total = 0;
    for (auto entry = static_cast<std::uint32_t>(begin); entry < static_cast<std::uint32_t>(end);
         entry += static_cast<std::uint32_t>(stride)) {
      total += static_cast<double>(values(entry)) * static_cast<double>(x(columns(entry)));
    }
    return total;
  }
};

}  // namespace detail

/// Appends one step that calls `function(Index row, double product, arguments...)` for every row of `matrix`, where
/// `product` is that row times `x`. It is summed in double, in an order that is the same from run to run. The arguments
/// are those of any portable step, so `sum_into(scalar)` fuses a dot product or a norm with the product.
template <Precision Real, class Function, class... Arguments>
void for_each_row_product(Sequence& steps, std::string_view name, const CsrMatrix<Real>& matrix,
                          const std::type_identity_t<Array<const Real>>& x, Function function,
                          const Arguments&... arguments) {
  if (x.size() != matrix.columns()) {
    throw UsageError("step \"" + std::string(name) + "\" multiplies a matrix of " + std::to_string(matrix.columns()) +
                     " columns by a vector of " + std::to_string(x.size()) + ". The sizes must be equal.");
  }
  steps.kernel(name, detail::RowProductKernel<Real, Function>{std::move(function), matrix.rows(), matrix.entries()},
               matrix.row_offsets(), matrix.column_indices(), matrix.values(), x, arguments...);
}

}  // namespace graphloop
