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
    // A View of const elements lets the compiler share loads, and start them before stores.
    const View<const T> row(memory.row(plan, at.frame, plan.z.near(at.z, dz), plan.y.near(at.y, dy)), plan.x.extent);
    return after_wait(row)(plan.x.near(at.x, dx));
  }

  const PassPlan& plan;
  const Fields& fields;
  GridCell at;
};

/// Reads around a cell whose stencil lies within the grid, and which is at a constant `offset` from a patch's first
/// cell. It loads whole strips. The compiler makes each load once for all the cells of the patch.
template <int Columns, class Fields>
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
    // With strides in bytes, each address takes one addition.
    const Index row_bytes = memory.pitch * Index{sizeof(T)};
    const char* const plane = reinterpret_cast<const char*>(memory.row(plan, first.frame, first.z, first.y) + first.x) +
                              (offset.z + dz) * (plan.y.extent * row_bytes);
    const auto* const row = reinterpret_cast<const T*>(plane + (offset.y + dy) * row_bytes);
#ifdef __CUDA_ARCH__
    if constexpr (Columns > 1) {
      // The compiler would split the load of a struct into one for each element.
      constexpr int columns = sizeof(T) * Columns > sizeof(uint4) ? Columns / 2 : Columns;
      using Whole = Strip<T, columns>;
      using Bits = std::conditional_t<
          sizeof(Whole) == sizeof(uint4), uint4,
          std::conditional_t<sizeof(Whole) == sizeof(uint2), uint2,
                             std::conditional_t<sizeof(Whole) == sizeof(unsigned), unsigned, unsigned short>>>;
      const int column = (offset.x + dx) & (columns - 1);
      const Bits bits = __ldg(reinterpret_cast<const Bits*>(row + (offset.x + dx - column)));
      return cuda::std::bit_cast<Whole>(bits)[column];
    }
#endif
    return row[offset.x + dx];
  }

  const PassPlan& plan;
  const Fields& fields;
  GridCell first;
  GridCell offset{};
};

}  // namespace graphloop::detail
