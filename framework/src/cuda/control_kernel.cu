// Control code that has no step to run in gets this kernel.
#include <algorithm>

#include <cuda/std/array>

#include <graphloop/detail/control/prologue.cuh>

#include "cuda/control_kernel.hpp"

namespace graphloop::detail {
namespace {

// A poll crosses the bus twice and runs the ops, which takes about 3 us. At this interval that costs nothing to speak
// of.
constexpr std::uint64_t poll_interval_nanoseconds = 1'000'000;

/// Decides whether the code's `poll` ops do anything. Only thread 0 ever finds one due.
class Poller {
 public:
  /// These loads come before the wait, so that they overlap with the previous kernel.
  __device__ __forceinline__ Poller(const Interlude& code, const ControlDuties& duties)
      : cancel_(code.mailbox->cancel), polled_at_(duties.polled_at), polls_(duties.polls && threadIdx.x == 0) {
    if (!polls_) return;
    loaded_ = peek(polled_at_ ? *polled_at_ : cancel_);
    if (polled_at_) asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now_));
  }

  __device__ __forceinline__ bool is_due() const {
    return polls_ && (!polled_at_ || now_ - static_cast<std::uint64_t>(loaded_) >= poll_interval_nanoseconds);
  }

  __device__ __forceinline__ Poll poll() const {
    if (!is_due()) return Poll::not_due;
    return (polled_at_ ? peek(cancel_) : loaded_) != 0 ? Poll::cancel : Poll::go_on;
  }

  /// Notes the time of the poll. Call it only if the loop goes on, so that the first poll of its next entry is due.
  __device__ __forceinline__ void finish() const {
    if (polled_at_ && is_due()) *polled_at_ = static_cast<Word>(now_);
  }

 private:
  const Word& cancel_;
  Word* polled_at_;
  bool polls_;
  Word loaded_ = 0;
  std::uint64_t now_ = 0;
};

__device__ void send_records(const Interlude& code, int loops) {
  constexpr int words = sizeof(LoopRecord) / sizeof(Word);
  for (int index = static_cast<int>(threadIdx.x); index < loops * words; index += control_kernel_threads) {
    const Word value = peek(reinterpret_cast<const Word*>(code.records)[index]);
    reinterpret_cast<Word*>(&code.loop_mail[index / words].record)[index % words] = value;
  }
}

template <bool ForGraph>
__global__ void __launch_bounds__(control_kernel_threads)
    run_interlude(const __grid_constant__ Interlude code, ControlDuties duties) {
  using enum ControlDuties::Decision;
  __shared__ Workspace<Interlude> workspace;
  const Poller poller(code, duties);
  // This load may be too early to see the last step's fault, which the next trip then sees.
  const Word fault = ForGraph && threadIdx.x == 0 ? peek(*code.fault) : 0;
  ControlRunner<control_kernel_threads, true, Interlude> runner(code, workspace);
  if (runner.run(poller)) poller.finish();
  const unsigned decision = fault == 0 ? runner.decision() : 0;
  if (threadIdx.x == 0) {
    if (duties.decision == to_mailbox) post(code.mailbox->decision, decision);
    if constexpr (ForGraph) {
      // A SWITCH counts its bodies from zero, and runs none for a value out of range.
      if (duties.decision >= to_if_or_while)
        cudaGraphSetConditional(duties.handle, decision - (duties.decision == to_switch));
    }
  }
  if (duties.loops_to_report > 0) send_records(code, duties.loops_to_report);
}

/// Returns a copy in registers, which the compiler cannot put off loading.
template <class T>
__device__ __forceinline__ T loaded_now(const T& value) {
  auto words = cuda::std::bit_cast<cuda::std::array<Word, sizeof(T) / sizeof(Word)>>(value);
  for (Word& word : words) asm volatile("" : "+l"(word));
  return cuda::std::bit_cast<T>(words);
}

/// Reads and converts a feed, and passes it to its kernel if it is a parameter. Returns what went wrong, if anything.
__device__ __forceinline__ Fault pass_on(const Steering::Feed& feed, const Word* slots, Word& result) {
  const Conversion& conversion = feed.conversion;
  const void* value = feed.address;
  if (conversion.from != ValueType::opaque) {
    result = feed.lead + (feed.slot ? slots[feed.slot] : load_word(feed.address, conversion.from));
    if (!conversion.apply(result)) return Fault::conversion;
    value = &result;
  }
  if (conversion.is_for_grid()) return Fault::none;
  const cudaError_t status = cudaGraphKernelNodeSetParam(feed.node, feed.offset, value, conversion.bytes);
  return status == cudaSuccess ? Fault::none : Fault::steering;
}

/// Gives a node its grid, and switches it on or off. `known` is what `word` held. Returns whether CUDA agreed.
__device__ __forceinline__ bool switch_node(const Steering::Node& node, bool runs, const Word* results, Word known,
                                            Word& word) {
  if (runs && node.has_live_grid) {
    const auto size = [&](int axis) {
      const std::int8_t feed = node.feed_of_axis[axis];
      return feed == Steering::none ? node.grid[axis] : static_cast<unsigned>(results[feed]);
    };
    const dim3 grid(size(0), size(1), size(2));
    runs = grid.x != 0 && grid.y != 0 && grid.z != 0;
    if (runs && cudaGraphKernelNodeSetGridDim(node.handle, grid) != cudaSuccess) return false;
  }
  const auto handle = cuda::std::bit_cast<Word>(node.handle);
  if (runs && known == handle) return true;
  word = runs ? handle : 0;
  return cudaGraphKernelNodeSetEnabled(node.handle, runs) == cudaSuccess;
}

/// Calls into CUDA that differ take turns within a warp. So the feeds are dealt out to different warps, and the nodes
/// go to the last threads.
__global__ void __launch_bounds__(control_kernel_threads)
    run_interlude_and_steer(const __grid_constant__ Interlude code, ControlDuties duties,
                            const __grid_constant__ Steering steering) {
  __shared__ Workspace<Interlude> workspace;
  __shared__ Word results[max_feeds];
  const unsigned node = control_kernel_threads - 1 - threadIdx.x;
  const unsigned feed = threadIdx.x / warp_size + threadIdx.x % warp_size * (control_kernel_threads / warp_size);
  // Loading these now takes the cache misses off the critical path.
  const Steering::Node own_node = node < steering.node_count ? loaded_now(steering.nodes[node]) : Steering::Node{};
  const Steering::Feed own_feed = feed < steering.feed_count ? loaded_now(steering.feeds[feed]) : Steering::Feed{};
  // Only this thread ever writes its node's handle there, so the load can come before the wait.
  const Word known = node < steering.node_count ? peek(steering.known_to_be_on[node]) : 0;
  const Poller poller(code, duties);
  bool runs = ControlRunner<control_kernel_threads, true, Interlude>(code, workspace).run(poller);
  if (runs) poller.finish();

  if (runs && steering.feed_count > 0) {
    Fault fault = Fault::none;
    if (feed < steering.feed_count) {
      fault = pass_on(own_feed, workspace.slots, results[feed]);
      report_fault(code, fault, own_feed.step);
    }
    runs = __syncthreads_and(fault == Fault::none) != 0;
  }
  if (node < steering.node_count && !switch_node(own_node, runs, results, known, steering.known_to_be_on[node])) {
    report_fault(code, Fault::steering, steering.first_step);
  }
}

__global__ void keep_apart() { await_previous_kernel(); }

}  // namespace

const void* steering_kernel() { return reinterpret_cast<const void*>(&run_interlude_and_steer); }

const void* spacer_kernel() { return reinterpret_cast<const void*>(&keep_apart); }

int lowest_compiled_architecture() {
#ifdef __NVCC__
  return std::min({__CUDA_ARCH_LIST__}) / 10;
#else
  return 0;
#endif
}

const void* control_kernel(bool for_graph) {
  return reinterpret_cast<const void*>(for_graph ? &run_interlude<true> : &run_interlude<false>);
}

}  // namespace graphloop::detail
