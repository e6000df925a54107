// A grid whose size is read from Scalars each time its kernel is launched, as a worklist needs.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <utility>

#include <vector_types.h>

#include <graphloop/condition.hpp>

namespace graphloop {
namespace detail {
class KernelStep;
}

/// The number of blocks along one axis of a grid: an integer, an integer Scalar, or the result of blocks_for().
class Blocks {
 public:
  template <std::integral T>
  Blocks(T constant) : items_(detail::saturated(constant)) {}
  template <std::integral T>
  Blocks(const Scalar<T>& scalar) : items_(scalar) {}

 private:
  friend detail::KernelStep;
  friend detail::Access;

  Blocks(detail::Value items, Index per_block, Index most)
      : items_(std::move(items)), per_block_(per_block), most_(most) {}

  detail::Value items_;
  Index per_block_ = 1;
  Index most_ = INT64_MAX;
};

/// Enough blocks for `items`, at `per_block` each, but no more than `most`, which is for a kernel that strides over its
/// grid. A Scalar below zero counts as zero.
template <std::integral T>
Blocks blocks_for(const Scalar<T>& items, Index per_block, Index most = INT64_MAX) {
  return detail::Access::make<Blocks>(items, per_block, most);
}

/// One to three Blocks, of which at least one is not a plain integer. If any is zero, the kernel is not launched. One
/// that is beyond CUDA's limit makes the run throw StepError.
class LiveGrid {
 public:
  template <std::convertible_to<Blocks> X, std::convertible_to<Blocks> Y = int, std::convertible_to<Blocks> Z = int>
    requires(!(std::integral<X> && std::integral<Y> && std::integral<Z>))
  LiveGrid(const X& x, const Y& y = 1, const Z& z = 1) : axes_{x, y, z} {}

 private:
  friend detail::KernelStep;

  std::array<Blocks, 3> axes_;
};

/// A LaunchShape whose grid is read from Scalars: `{blocks_for(live, 256), 256}`.
struct LiveLaunchShape {
  LiveGrid grid;
  dim3 block;
  std::size_t shared_bytes = 0;
};

}  // namespace graphloop
