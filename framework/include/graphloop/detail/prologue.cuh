// Runs control code at the entry of a kernel, and holds the warp reductions whose order makes results repeatable.
#pragma once

#include <cstdint>

#include <graphloop/detail/interpreter.hpp>
#include <graphloop/detail/partials.hpp>

namespace graphloop::detail {

inline constexpr int warp_size = 32;
inline constexpr unsigned whole_warp = ~0U;

/// Combines one value from each lane in a fixed order. Every lane gets the result.
__device__ __forceinline__ Word combine_in_warp(Combine how, Word value) {
#if __CUDA_ARCH__ >= 800
  if (how == Combine::largest) {
    const auto high = static_cast<int>(value >> 32);
    const int top = __reduce_max_sync(whole_warp, high);
    const unsigned low = __reduce_max_sync(whole_warp, high == top ? static_cast<unsigned>(value) : 0U);
    return static_cast<Word>(static_cast<std::uint64_t>(top) << 32 | low);
  }
#endif
#pragma unroll
  for (int distance = warp_size / 2; distance > 0; distance /= 2) {
    value = combine(how, value, __shfl_xor_sync(whole_warp, value, distance));
  }
  return value;
}

/// Partial results are finished in segments, a warp to each. The order depends on their number alone, so a result has
/// the same bits whichever kernel finishes it. A lane's 8 loads overlap, and 8 such segments cover any resident grid.
inline constexpr int loads_per_lane = 8;
inline constexpr int batch_size = loads_per_lane * warp_size;
inline constexpr int max_segments = 8;

template <Combine How>
__device__ __forceinline__ Word combine_segment(const Word* partials, int count, int segment) {
  const int lane = static_cast<int>(threadIdx.x) % warp_size;
  Word result = identity_of(How);
#pragma unroll 1
  for (int first = segment * batch_size; first < count; first += max_segments * batch_size) {
    Word values[loads_per_lane];
#pragma unroll
    for (int i = 0; i < loads_per_lane; ++i) {
      const int index = first + i * warp_size + lane;
      values[i] = index < count ? load_as<Word>(partials + index) : identity_of(How);
    }
#pragma unroll
    for (const Word value : values) result = combine(How, result, value);
  }
  return combine_in_warp(How, result);
}

__device__ __forceinline__ Word combine_segment(Combine how, const Word* partials, int count, int segment) {
  if (how == Combine::add_real) return combine_segment<Combine::add_real>(partials, count, segment);
  if (how == Combine::largest) return combine_segment<Combine::largest>(partials, count, segment);
  return combine_segment<Combine::add_integer>(partials, count, segment);
}

/// The shared memory that control code works in.
template <class Code>
struct Workspace {
  Word slots[Code::max_slots];
  Word segments[max_reductions][max_segments];
};

/// Waits until the previous kernel is complete, when the graph lets this one start early, then lets the next one start.
__device__ __forceinline__ void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

__device__ __forceinline__ bool is_first_block() { return (blockIdx.x | blockIdx.y | blockIdx.z) == 0; }

/// Every thread of a block calls this before it touches memory. Afterwards `workspace.slots` holds the results, unless
/// the code is empty. Returns the decision in thread 0.
template <int BlockThreads, bool Full, class Code>
__device__ __forceinline__ unsigned run_control(const Code& code, Workspace<Code>& workspace, bool cancelled = false) {
  const int thread = static_cast<int>(threadIdx.x);
  const bool has_slot = thread < code.slot_count;
  Slot slot;
  if (has_slot) slot = code.slots[thread];
  await_previous_kernel();
  if (code.slot_count == 0) return 0;

  void* home = same_bits<void*>(slot.source);
  const RawValue raw = load_raw(home, slot.bytes);

  const int segments = min((code.partial_count + batch_size - 1) / batch_size, max_segments);
  if (code.reduction_count > 0) {
#pragma unroll 1
    for (int task = thread / warp_size; task < code.reduction_count * max_segments; task += BlockThreads / warp_size) {
      // Rotating by the reduction spreads several short reductions over the warps.
      const int reduction = task / max_segments;
      const int segment = (task + max_segments - reduction % max_segments) % max_segments;
      if (segment >= segments) continue;
      const Slot& target = code.slots[1 + reduction];
      workspace.segments[reduction][segment] =
          combine_segment(combine_of(target.reduction, target.type),
                          code.partials + Index{reduction} * code.partial_count, code.partial_count, segment);
    }
    __syncthreads();
  }

  unsigned decision = 0;
  if (thread < warp_size) {
    const Word loaded = slot.bytes == 0 ? slot.source : widen(raw, slot.type);
    Word value = loaded;
    const bool previous_step_ran = __shfl_sync(whole_warp, static_cast<int>(loaded), 0) == 0;
    if (previous_step_ran && thread >= 1 && thread <= code.reduction_count) {
      const Combine how = combine_of(slot.reduction, slot.type);
      const Word* results = workspace.segments[thread - 1];
      value = results[0];
#pragma unroll 1
      for (int segment = 1; segment < segments; ++segment) value = combine(how, value, results[segment]);
      value = finish_reduction(slot.reduction, slot.type, value);
    }
    if (has_slot) workspace.slots[thread] = value;
    __syncwarp();
    if (thread == 0) decision = Interpreter<Code, Full>(code, workspace.slots, is_first_block(), cancelled).run();
    __syncwarp();
    if (has_slot && is_first_block()) {
      value = workspace.slots[thread];
      if (slot.move != 0 || value != loaded) store_word(static_cast<char*>(home) + slot.move * 8, slot.type, value);
    }
  }
  __syncthreads();
  return decision;
}

}  // namespace graphloop::detail
