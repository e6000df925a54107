// The pattern of a sparse matrix in the context's memory, and that of its transpose.
#pragma once

#include <bit>
#include <cstdint>

#include <thrust/binary_search.h>
#include <thrust/execution_policy.h>

#include <graphloop/graphloop.cuh>
#include <graphloop/kernels/csr_matrix.hpp>

#include "common/algorithms.hpp"
#include "common/system.cuh"

namespace graphloop::detail::amg {

using Indices = View<const std::int32_t>;

/// A Pattern as a step takes it.
struct Rows {
  Indices offsets;
  Indices columns;

  GRAPHLOOP_FUNCTION std::int32_t length(Index row) const { return offsets(row + 1) - offsets(row); }
};

struct Pattern {
  Index width;
  Array<const std::int32_t> offsets;
  Array<const std::int32_t> columns;

  Index rows() const { return offsets.size() - 1; }
  Index entries() const { return columns.size(); }
  const Context& context() const { return offsets.context(); }
  auto argument() const { return group<Rows>(offsets, columns); }

  template <class Real>
  CsrMatrix<Real> with(const Array<const Real>& values) const {
    return CsrMatrix<Real>::wrap_trusted({rows(), width}, offsets, columns, values);
  }
};

struct Matrix {
  Pattern pattern;
  Array<double> values;
};

/// Set-up needs the size of each result before it can allocate the next, so it is many short programs.
inline void run_now(const Context& context, const Sequence::Body& body) { Program(context, body).run(); }

/// Entry e of the transpose is entry `sources[e]` of the matrix. Its rows are sorted.
struct Transpose {
  Pattern pattern;
  Array<const std::int32_t> sources;
};

/// A key is an entry's column above its number.
struct PackEntries {
  GRAPHLOOP_FUNCTION void operator()(Index row, Rows rows, View<std::uint64_t> keys, View<std::int32_t> owners) const {
    for (std::int32_t entry = rows.offsets(row); entry < rows.offsets(row + 1); ++entry) {
      keys(entry) = static_cast<std::uint64_t>(rows.columns(entry)) << 32 | static_cast<std::uint64_t>(entry);
      owners(entry) = static_cast<std::int32_t>(row);
    }
  }
};

/// Unpacks entry i, and finds where row i begins.
struct UnpackEntries {
  GRAPHLOOP_FUNCTION void operator()(Index i, View<const std::uint64_t> sorted, Indices owners,
                                     View<std::int32_t> offsets, View<std::int32_t> columns,
                                     View<std::int32_t> sources) const {
    if (i < sorted.extent(0)) columns(i) = owners(sources(i) = static_cast<std::int32_t>(sorted(i) & INT32_MAX));
    if (i >= offsets.extent(0)) return;
    const std::uint64_t* const keys = sorted.data_handle();
    const auto* const begin =
        thrust::lower_bound(thrust::seq, keys, keys + sorted.extent(0), static_cast<std::uint64_t>(i) << 32);
    offsets(i) = static_cast<std::int32_t>(begin - keys);
  }
};

inline Transpose transpose_of(const Pattern& pattern) {
  const Context& context = pattern.context();
  const Index entries = pattern.entries();
  const Array<std::uint64_t> keys(context, entries), sorted(context, entries);
  const Array<std::int32_t> owners(context, entries), offsets(context, pattern.width + 1);
  const Array<std::int32_t> columns(context, entries), sources(context, entries);
  run_now(context, [&](Sequence& steps) {
    steps.for_each("pack", range(pattern.rows()), PackEntries{}, pattern.argument(), keys, owners);
    append_sort(steps, keys, sorted, 32,
                32 + static_cast<int>(std::bit_width(static_cast<std::uint64_t>(pattern.width))));
    steps.for_each("unpack", range(std::max(entries, offsets.size())), UnpackEntries{}, sorted, owners, offsets,
                   columns, sources);
  });
  return {{pattern.rows(), offsets, columns}, sources};
}

}  // namespace graphloop::detail::amg
