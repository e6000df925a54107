// Sorting and scanning as steps, for the set-up of a solver: by CUB on a GPU, and by Thrust on the CPU.
#pragma once

#include <cstdint>

#include <graphloop/sequence.hpp>

namespace graphloop::detail {

/// Appends a step that sorts `keys` into `sorted`, by their bits from `first_bit` up to `end_bit`. The higher bits must
/// be zero, and keys that are equal in these bits must already be in order.
void append_sort(Sequence& steps, const Array<std::uint64_t>& keys, const Array<std::uint64_t>& sorted, int first_bit,
                 int end_bit);

/// Appends a step that replaces each count by the sum of those before it.
void append_scan(Sequence& steps, const Array<std::int32_t>& counts);

}  // namespace graphloop::detail
