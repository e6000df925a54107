// The piece of a row that one thread of a pass holds, and how it moves to and from memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include <graphloop/kernels/detail/stencil/point_update.cuh>

namespace graphloop::detail {

inline constexpr unsigned all_lanes = ~0U;

/// Tells the compiler that a value is the same in every lane of a warp.
template <class T>
__device__ __forceinline__ T uniform(T value) {
  return __shfl_sync(all_lanes, value, 0);
}

/// Returns a mask of the bits from `begin` up to `end`, of those below `count`, which is less than 32.
__device__ __forceinline__ unsigned bits_between(int begin, int end, int count) {
  return ~0U << max(0, min(begin, count)) & ~(~0U << max(0, min(end, count)));
}

/// Returns `value` unchanged, but in a register of the compiler's choice, by an XOR with PassPlan::zero. Cells that are
/// loaded or stored four at a time are otherwise tied to registers that put opposite neighbours in one bank, which
/// makes adding them take twice as long.
__device__ __forceinline__ float detached(float value, int zero) {
  return __int_as_float(__float_as_int(value) ^ zero);
}
__device__ __forceinline__ double detached(double value, int /*zero*/) { return value; }

__device__ __forceinline__ bool is_inside(const TileAxis& axis, const TileSpan& span) {
  return span.origin >= 0 && span.origin + axis.size <= axis.extent;
}

/// Whether every row of `memory` is aligned for loads and stores of `Columns` cells at once.
template <int Columns, class T>
__device__ __forceinline__ bool is_aligned_for(const GridMemory<T>& memory) {
  return (reinterpret_cast<std::uintptr_t>(memory.data) | static_cast<std::size_t>(memory.pitch) * sizeof(T)) %
             (Columns * sizeof(T)) ==
         0;
}

template <class Real, int Columns>
struct alignas(Columns * sizeof(Real)) Strip {
  GRAPHLOOP_FUNCTION Real& operator[](int column) { return values[column]; }
  GRAPHLOOP_FUNCTION const Real& operator[](int column) const { return values[column]; }

  /// Whether the tile can move whole strips: they are aligned, and each lies wholly inside the grid or wholly outside.
  template <class T>
  __device__ __forceinline__ static bool move_whole(const PassPlan& plan, const Tile& tile,
                                                    const GridMemory<T>& memory) {
    return is_aligned_for<Columns>(memory) && (plan.x.extent % Columns == 0 || is_inside(plan.x, tile.x));
  }

  Real values[static_cast<std::size_t>(Columns)];
};

/// Yields successive indices along an axis without dividing. They wrap if it is periodic, and are otherwise clamped.
class AxisWalk {
 public:
  __device__ __forceinline__ AxisWalk(const TileAxis& axis, int first)
      : index_(axis.periodic() ? axis.locate(first) : first),
        last_(axis.extent - 1),
        wraps_at_(axis.periodic() ? last_ : INT32_MAX) {}

  __device__ __forceinline__ int next() { return max(0, min(advance(), last_)); }

  /// Mirrors an index that is up to one extent outside, before it is clamped.
  __device__ __forceinline__ int next_mirrored() {
    const int index = advance();
    return max(0, min(index < 0 ? -1 - index : index > last_ ? last_ + 1 - (index - last_) : index, last_));
  }

 private:
  __device__ __forceinline__ int advance() {
    const int result = index_;
    index_ = index_ == wraps_at_ ? 0 : index_ + 1;
    return result;
  }

  int index_;
  int last_;
  int wraps_at_;
};

/// The block's dynamic shared memory.
template <class T>
__device__ __forceinline__ T* shared_memory() {
  extern __shared__ uint4 dynamic_shared_memory[];
  return reinterpret_cast<T*>(dynamic_shared_memory);
}

}  // namespace graphloop::detail
