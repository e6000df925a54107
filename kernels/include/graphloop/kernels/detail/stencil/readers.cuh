// Reads the fields and the side fields around a cell, straight from global memory.
#pragma once

#include <type_traits>

#include <cuda/std/bit>

#include <graphloop/kernels/detail/stencil/patch.cuh>
#include <graphloop/view.hpp>

namespace graphloop::detail {

/// Reads around any cell. A side field is mirrored past a boundary, and a field follows the boundary's rule.
template <int Rank, class Fields>
struct BoundedReader {
  GRAPHLOOP_FUNCTION auto operator()(int field, int dz, int dy, int dx) const {
    const auto value = plan.x.bounded(at.x, dx, nearest(fields[field], dz, dy, dx));
    return plan.z.bounded(at.z, dz, plan.y.bounded(at.y, dy, value));
  }

  template <IsSideField Side>
  GRAPHLOOP_FUNCTION auto operator()(const Side& side, int dz, int dy, int dx) const {
    return nearest(side.memory, dz, dy, dx);
  }

  GRAPHLOOP_FUNCTION bool is_kept() const {
    return plan.x.keeps(at.x) || plan.y.keeps(at.y) || (Rank == 3 && plan.z.keeps(at.z));
  }

  template <class T>
  GRAPHLOOP_FUNCTION T nearest(const GridMemory<const T>& memory, int dz, int dy, int dx) const {
    // The compiler finds the cell's own address once. A View of const elements lets it start loads before stores.
    const T* const cell = memory.row(plan, at.frame, at.z, at.y) + at.x +
                          (plan.z.near(at.z, dz) - at.z) * (plan.y.extent * memory.pitch) +
                          (plan.y.near(at.y, dy) - at.y) * memory.pitch + (plan.x.near(at.x, dx) - at.x);
    return after_wait(View<const T>(cell, 1))(0);
  }

  const PassPlan& plan;
  const Fields& fields;
  GridCell at;
};

/// Reads around a cell of the host whose stencil lies within the grid.
template <class Fields>
struct InnerReader {
  GRAPHLOOP_FUNCTION auto operator()(int field, int dz, int dy, int dx) const {
    return read(fields[field], dz, dy, dx);
  }

  template <IsSideField Side>
  GRAPHLOOP_FUNCTION auto operator()(const Side& side, int dz, int dy, int dx) const {
    return read(side.memory, dz, dy, dx);
  }

  template <class T>
  GRAPHLOOP_FUNCTION T read(const GridMemory<const T>& memory, int dz, int dy, int dx) const {
    return memory.row(plan, at.frame, at.z + dz, at.y + dy)[at.x + dx];
  }

  const PassPlan& plan;
  const Fields& fields;
  GridCell at;
};

/// Reads around a cell at a constant `offset` from a patch's first cell, whose stencil lies within the grid in y and z.
/// It loads whole strips, each of which must be wholly inside in x or wholly outside. The compiler makes each load once
/// for all the cells of the patch.
template <int Columns, class Fields>
struct StripReader {
  /// With strides of 32 bits, each address takes one instruction. See suits_strips().
  using Stride = std::conditional_t<(Columns > 1), int, Index>;

  GRAPHLOOP_FUNCTION auto operator()(int field, int dz, int dy, int dx) const {
    const int x = offset.x + dx;
    const auto value = read(fields[field], dz, dy, dx);
    if (x < 0) return plan.x.low.ghost(value, first.x + strip_of<Columns>(x) < 0);
    return x < Columns ? value : plan.x.high.ghost(value, first.x + strip_of<Columns>(x) >= plan.x.extent);
  }

  template <IsSideField Side>
  GRAPHLOOP_FUNCTION auto operator()(const Side& side, int dz, int dy, int dx) const {
    return read(side.memory, dz, dy, dx);
  }

  template <int Width>
  GRAPHLOOP_FUNCTION static constexpr int strip_of(int x) {
    return x & ~(Width - 1);
  }

  template <class T>
  GRAPHLOOP_FUNCTION T read(const GridMemory<const T>& memory, int dz, int dy, int dx) const {
    constexpr int width = sizeof(T) * Columns > sizeof(uint4) ? Columns / 2 : Columns;
    const auto row_bytes = static_cast<Stride>(memory.pitch * Index{sizeof(T)});
    const auto plane_bytes = static_cast<Stride>(plan.y.extent * (memory.pitch * Index{sizeof(T)}));
    const char* const plane = reinterpret_cast<const char*>(memory.row(plan, first.frame, first.z, first.y) + first.x) +
                              Index{offset.z + dz} * plane_bytes;
    const auto* const row = reinterpret_cast<const T*>(plane + Index{offset.y + dy} * row_bytes);
    const int x = offset.x + dx, strip = strip_of<width>(x), column = x - strip;
    if (x >= 0 && x < Columns) return load<width>(row + strip)[column];

    // A mirrored strip starts at the image of its last cell, and runs backwards.
    const int start = first.x + strip, near = x < 0 ? plan.x.raised(start) : plan.x.lowered(start);
    const bool is_mirrored = plan.x.direction < 0 && near != start;
    const Strip<T, width> cells = load<width>(row + (near - first.x - (is_mirrored ? width - 1 : 0)));
    const T forwards = cells[column], backwards = cells[width - 1 - column];
    return is_mirrored ? backwards : forwards;
  }

  template <int Width, class T>
  GRAPHLOOP_FUNCTION static Strip<T, Width> load(const T* cells) {
    using Whole = Strip<T, Width>;
#ifdef __CUDA_ARCH__
    if constexpr (Width > 1) {
      // The compiler would split the load of a struct into one for each element.
      using Bits = std::conditional_t<
          sizeof(Whole) == sizeof(uint4), uint4,
          std::conditional_t<sizeof(Whole) == sizeof(uint2), uint2,
                             std::conditional_t<sizeof(Whole) == sizeof(unsigned), unsigned, unsigned short>>>;
      return cuda::std::bit_cast<Whole>(__ldg(reinterpret_cast<const Bits*>(cells)));
    }
#endif
    return Whole{{*cells}};
  }

  const PassPlan& plan;
  const Fields& fields;
  GridCell first;
  GridCell offset;
};

/// Whether a StripReader can take `Columns` cells at once from this memory.
template <int Columns, int Rank, class T>
__device__ __forceinline__ bool suits_strips(const PassPlan& plan, const GridMemory<T>& memory) {
  return is_aligned_for<Columns>(memory) &&
         (Rank == 3 ? plan.y.extent : 1) * memory.pitch <= INT32_MAX / Index{sizeof(T)};
}

}  // namespace graphloop::detail
