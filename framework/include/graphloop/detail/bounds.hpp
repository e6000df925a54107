// The index check that views make when GRAPHLOOP_CHECK_BOUNDS is defined.
#pragma once

#include <cstdio>

#include <graphloop/types.hpp>

namespace graphloop::detail {

// Not inline: each source file has its own setting.
#ifdef GRAPHLOOP_CHECK_BOUNDS
constexpr bool checks_bounds = true;
#else
constexpr bool checks_bounds = false;
#endif

/// Throws StepError.
[[noreturn]] void throw_out_of_bounds(Index index, Index extent, int dimension);

GRAPHLOOP_FUNCTION inline void check_bounds(Index index, Index extent, int dimension) {
  if (index >= 0 && index < extent) return;
#ifdef __CUDA_ARCH__
  printf("graphloop: index %lld is outside dimension %d of a view, whose extent is %lld\n",
         static_cast<long long>(index), dimension, static_cast<long long>(extent));
  __trap();
#else
  throw_out_of_bounds(index, extent, dimension);
#endif
}

}  // namespace graphloop::detail
