// A step whose every task is shared by a few neighbouring lanes, written once for the GPU and the CPU.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <string_view>
#include <utility>

#include <graphloop/sequence.hpp>

namespace graphloop::detail {

/// The lanes that share a task: a power of two up to a warp. On the CPU a team is one lane.
template <int Lanes>
struct Team {
  GRAPHLOOP_FUNCTION int size() const {
#ifdef __CUDA_ARCH__
    return Lanes;
#else
    return 1;
#endif
  }

  GRAPHLOOP_FUNCTION int lane() const {
#ifdef __CUDA_ARCH__
    return static_cast<int>(threadIdx.x % Lanes);
#else
    return 0;
#endif
  }

  /// Every lane must call these, and gets the result. The order is fixed.
  template <class T>
  GRAPHLOOP_FUNCTION T sum(T value) const {
    for (int distance = size() / 2; distance > 0; distance /= 2) value += from_partner(value, distance);
    return value;
  }

  GRAPHLOOP_FUNCTION double max(double value) const {
    for (int distance = size() / 2; distance > 0; distance /= 2) value = fmax(value, from_partner(value, distance));
    return value;
  }

 private:
  template <class T>
  GRAPHLOOP_FUNCTION static T from_partner(T value, [[maybe_unused]] int distance) {
#ifdef __CUDA_ARCH__
    return __shfl_xor_sync(~0U >> (32 - Lanes) << (threadIdx.x % 32 / Lanes * Lanes), value, distance);
#else
    return value;
#endif
  }
};

/// A counter that several tasks add to. Sums of integers are the same in any order.
using Tally = unsigned long long;

GRAPHLOOP_FUNCTION inline void add_atomically(Tally& tally, Tally amount) {
#ifdef __CUDA_ARCH__
  atomicAdd(&tally, amount);
#else
  std::atomic_ref(tally).fetch_add(amount, std::memory_order_relaxed);
#endif
}

/// Stores `value` if the tally is zero. Returns what it held before.
GRAPHLOOP_FUNCTION inline Tally claim_atomically(Tally& tally, Tally value) {
#ifdef __CUDA_ARCH__
  return atomicCAS(&tally, 0, value);
#else
  Tally before = 0;
  std::atomic_ref(tally).compare_exchange_strong(before, value, std::memory_order_relaxed);
  return before;
#endif
}

template <class Function, class Call = decltype(&Function::operator())>
struct TeamKernel;

template <class Function, int Lanes, class... Parameters>
struct TeamKernel<Function, void (Function::*)(Index, Team<Lanes>, Parameters...) const> {
  static constexpr int block_threads = 256;
  /// Allows 80 registers, with which the projectors overlap their loads in double too.
  static constexpr int min_blocks = 3;
  /// Tasks take unequal times, and blocks that start late even that out. It saves a tenth of a large reconstruction.
  static constexpr Index most_waves = 8;
  static constexpr Index teams_per_block = block_threads / Lanes;

  Function function;
  Index tasks;

  KernelShape shape(const Occupancy& occupancy) const {
    const Index blocks = (tasks + teams_per_block - 1) / teams_per_block;
    return {.grid = static_cast<unsigned>(std::min<Index>(blocks, most_waves * occupancy.resident_blocks())),
            .host_items = tasks};
  }

  __device__ __forceinline__ void on_device(Parameters... parameters) const {
    const Index stride = gridDim.x * teams_per_block;
#pragma unroll 1
    for (Index task = blockIdx.x * teams_per_block + threadIdx.x / Lanes; task < tasks; task += stride) {
      function(task, {}, parameters...);
    }
  }

  void on_host(Index begin, Index end, Parameters... parameters) const {
    for (Index task = begin; task < end; ++task) function(task, {}, parameters...);
  }
};

/// Appends one step in which each lane of a team calls `function(Index task, Team<Lanes> team, arguments...)`, for
/// every task below `tasks`.
template <class Function, class... Arguments>
void for_each_team(Sequence& steps, std::string_view name, Index tasks, Function function,
                   const Arguments&... arguments) {
  steps.kernel(name, TeamKernel<Function>{std::move(function), tasks}, arguments...);
}

}  // namespace graphloop::detail
