// Runs control code at the entry of a kernel.
#pragma once

#include <cstddef>

#include <graphloop/detail/control/combine.cuh>
#include <graphloop/detail/control/interpreter.hpp>

namespace graphloop::detail {

/// The shared memory that control code works in.
template <class Code>
struct Workspace {
  /// A step copies its ops here if they must run, which is after the segments are joined.
  __device__ Op* ops() { return reinterpret_cast<Op*>(room_for_ops); }

  uint4 descriptors[Code::max_slots];  ///< A copy of the code's slots.
  Word slots[Code::max_slots];
  double numbers[Code::max_slots];  ///< The slots as the shortcut compares them.
  union {
    Word segments[max_reductions << max_segments_log2];
    alignas(Op) std::byte room_for_ops[sizeof(Code::ops)];  // Shared memory cannot run Op's constructor.
  };
};

/// Waits until the previous kernel is complete, if this one started early, and then lets the next one start. The other
/// order would let a whole trip of waiting kernels crowd the device.
__device__ __forceinline__ void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

__device__ __forceinline__ bool is_first_block() { return (blockIdx.x | blockIdx.y | blockIdx.z) == 0; }

template <class Code>
__device__ __forceinline__ void report_fault(const Code& code, Fault fault, Word step) {
  if (fault == Fault::none) return;
  post(*code.fault, fault_word(fault, step));
  post(code.mailbox->fault, fault_word(fault, step));
}

/// What the interpreter needs of a step's control code, from the copies in a Workspace.
struct CopiedCode {
  struct Slots {
    __device__ Slot operator[](SlotIndex index) const { return cuda::std::bit_cast<Slot>(descriptors[index]); }

    const uint4* descriptors;
  };

  int op_count;
  const Op* ops;
  Slots slots;
  LoopRecord* records;
};

/// The ops seldom run, and a copy of them in every step would be a tenth of the time to compile it.
///
/// This must not take the address of the kernel's parameters. In the body of a conditional node, compute-sanitizer
/// reports a load through that address as out of bounds, and ends the program.
template <class Code>
__device__ __noinline__ void interpret_out_of_line(Workspace<Code>& workspace, int op_count, LoopRecord* records,
                                                   bool commits) {
  __builtin_assume(__isShared(&workspace));
  const CopiedCode code{op_count, workspace.ops(), {workspace.descriptors}, records};
  Interpreter<CopiedCode, false>(code, workspace.slots, commits, Poll::not_due).run();
}

/// The poller of a step, whose code has no `poll` op. The control kernel has one that looks at the mailbox.
struct NeverPolls {
  __device__ static bool is_due() { return false; }
};

/// One thread's part in running control code. Lane i of the first warp looks after slot i, and the warps share out the
/// reductions. What follows the wait is on the critical path of every iteration.
template <int BlockThreads, bool Full, class Code>
class ControlRunner {
 public:
  __device__ __forceinline__ ControlRunner(const Code& code, Workspace<Code>& workspace)
      : code_(code), workspace_(workspace) {}

  /// Every thread of the block must call this before it touches memory. Returns whether the step should do its work.
  /// The slots then hold the results.
  ///
  /// The compiler may move a load on the read-only path above the wait, but not above a branch that decides whether it
  /// happens. So in every form the result comes from a load or a barrier after the wait, even where it is always true.
  template <class Poller = NeverPolls>
  __device__ __forceinline__ bool run(const Poller& poller = {}) {
    if (code_.form != Form::general) {
      await_previous_kernel();
      if (code_.form == Form::empty) return !vote(code_.slot_count != 0);
      return load_as<std::int32_t>(cuda::std::bit_cast<void*>(code_.slots[0].source)) == code_.run_if;
    }
    copy_descriptors();
    if (warps > 1 && threadIdx.x >= warp_size) {
      combine_segments();
      meet();
      return !vote(false);
    }

    const Slot slot = threadIdx.x < code_.slot_count ? descriptor(threadIdx.x) : Slot{};
    const bool is_reduced = threadIdx.x - 1 < code_.reduction_count;
    const bool commits = is_first_block();
    if (warps == 1) combine_segments();
    if (warps > 1) await_previous_kernel();
    const Word loaded =
        slot.bytes == 0 ? slot.source : widen(load_raw(cuda::std::bit_cast<void*>(slot.source), slot.bytes), slot.type);
    Word value = loaded + slot.lane.increment;
    if (threadIdx.x < code_.slot_count && !is_reduced) publish(threadIdx.x, value, slot.type);
    const bool skipping = __shfl_sync(whole_warp, static_cast<int>(loaded), 0) != 0;
    meet();
    if (code_.segments_log2 > 0) join_segments(slot, is_reduced);
    if (is_reduced) value = workspace_.slots[threadIdx.x];

    const double a = workspace_.numbers[slot.lane.a];
    const double b = workspace_.numbers[slot.lane.b];
    const bool needs_ops = ends_shortcut(slot.lane, a, b) || poller.is_due();
    if (__any_sync(whole_warp, needs_ops) || skipping || code_.shortcut == Shortcut::none) {
      // Take back the increments, and the reductions of a step that was skipped.
      value = run_ops(is_reduced && !skipping ? value : loaded, skipping, commits, poller);
    } else if (commits && slot.lane.holds_if == Lane::appends) {
      append(slot, a, b);
    } else if (slot.lane.holds_if == Lane::assigns) {
      value = workspace_.slots[threadIdx.x] = workspace_.slots[slot.lane.a];
    }
    if (commits && (slot.move != 0 || value != loaded))
      store_word(cuda::std::bit_cast<Word*>(slot.source) + slot.move, slot.type, value);
    return !vote(threadIdx.x == 0 && static_cast<int>(value) != code_.run_if);
  }

  /// The conditional body to enter, which only thread 0 knows.
  __device__ __forceinline__ unsigned decision() const { return decision_; }

 private:
  static constexpr unsigned warps = BlockThreads / warp_size;
  static constexpr unsigned combining_warps = warps > 1 ? warps - 1 : 1;

  // The first warp and the others reach these barriers at different places, which __syncthreads() does not allow.
  __device__ __forceinline__ static void meet() { asm volatile("barrier.sync 0;" ::: "memory"); }
  __device__ __forceinline__ static bool vote(bool yes) {
    unsigned any = 0;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; barrier.red.or.pred p, 0, p; selp.u32 %0, 1, 0, p; }"
                 : "=r"(any)
                 : "r"(static_cast<unsigned>(yes))
                 : "memory");
    return any != 0;
  }

  /// Kernel parameters are read at one address a warp. Indexing them by lane would replay every read for each lane.
  __device__ __forceinline__ void copy_descriptors() const {
#pragma unroll
    for (unsigned first = 0; first < Code::max_slots; first += warps) {
      const unsigned index = first + threadIdx.x / warp_size;
      if (index < code_.slot_count && threadIdx.x % warp_size == 0) {
        workspace_.descriptors[index] = *reinterpret_cast<const uint4*>(&code_.slots[index]);
      }
    }
    __syncthreads();
  }

  __device__ __forceinline__ Slot descriptor(unsigned index) const {
    const uint4 bits = workspace_.descriptors[index];
    return cuda::std::bit_cast<Slot>(bits);
  }

  __device__ __forceinline__ void publish(unsigned slot, Word value, ValueType type) const {
    workspace_.slots[slot] = value;
    workspace_.numbers[slot] = as_number(value, type);
  }

  __device__ __forceinline__ void combine_segments() const {
    const unsigned count = static_cast<unsigned>(code_.reduction_count) << code_.segments_log2;
    const unsigned lane = threadIdx.x % warp_size;
#pragma unroll 1
    for (unsigned index = warps - 1 - threadIdx.x / warp_size; index < count; index += combining_warps) {
      const unsigned number = index >> code_.segments_log2;
      const Slot target = descriptor(1 + number);
      const auto first = static_cast<int>((index - (number << code_.segments_log2)) * batch_size + lane);
      const Segment segment(code_.partials + (Index{number} * code_.partial_count + first), code_.partial_count - first,
                            target.reduction, target.type);
      await_previous_kernel();
      const Word result = segment.combine_all(code_.segments_log2 == 0);
      if (lane != 0) continue;
      workspace_.segments[index] = result;
      if (code_.segments_log2 == 0) publish(1 + number, result, segment.type());
    }
    await_previous_kernel();
  }

  __device__ __forceinline__ void join_segments(const Slot& slot, bool is_reduced) const {
    if (is_reduced) {
      const Combine how = combine_of(slot.reduction, slot.type);
      const Word* results = workspace_.segments + ((threadIdx.x - 1) << code_.segments_log2);
      Word combined = results[0];
#pragma unroll 1
      for (int i = 1; i < 1 << code_.segments_log2; ++i) combined = combine(how, combined, results[i]);
      publish(threadIdx.x, finish_reduction(how, slot.reduction, slot.type, combined), slot.type);
    }
    __syncwarp();
  }

  /// Runs the ops. It takes this lane's value before them, and returns the value after them.
  template <class Poller>
  __device__ __forceinline__ Word run_ops(Word value, bool skipping, bool commits,
                                          [[maybe_unused]] const Poller& poller) {
    decision_ = 0;
    const bool has_slot = threadIdx.x < code_.slot_count;
    if (has_slot) workspace_.slots[threadIdx.x] = value;
    const bool interprets = !skipping || code_.shortcut != Shortcut::always;
    if (!Full && interprets && threadIdx.x < code_.op_count) workspace_.ops()[threadIdx.x] = code_.ops[threadIdx.x];
    __syncwarp();
    if (threadIdx.x == 0 && interprets) {
      if constexpr (Full) decision_ = Interpreter<Code, true>(code_, workspace_.slots, commits, poller.poll()).run();
      if constexpr (!Full) interpret_out_of_line(workspace_, code_.op_count, code_.records, commits);
    }
    __syncwarp();
    return has_slot ? workspace_.slots[threadIdx.x] : value;
  }

  const Code& code_;
  Workspace<Code>& workspace_;
  unsigned decision_ = 1;  // If the shortcut holds, no jump is under way, and a `decide` op enters its node.
};

}  // namespace graphloop::detail
