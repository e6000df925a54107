// Where a pass puts its measures: nowhere, into a reduction of the last step, or into a Meter of every step.
#pragma once

#include <cmath>
#include <concepts>
#include <type_traits>

#include <graphloop/kernels/detail/stencil/patch.cuh>
#include <graphloop/kernels/opaque.cuh>
#include <graphloop/reduction.hpp>

namespace graphloop::detail {

/// Takes the place of an accumulator in a sweep that measures nothing.
struct NoResult {
  template <class Real>
  GRAPHLOOP_FUNCTION void add(Real /*measure*/) const {}
};

/// Matches the accumulators of `sum_into(scalar)` and its kin.
template <class Sink>
concept ReducesLastStep = requires { std::remove_cvref_t<Sink>::reduction; };

/// Only the last pass of a sweep reduces a result. This makes the others give NaN, which a cancelled sweep reports.
template <class Sink>
GRAPHLOOP_FUNCTION void mark_unless_measured([[maybe_unused]] Sink& sink, [[maybe_unused]] const PassSteps& steps) {
  if constexpr (ReducesLastStep<Sink>) {
    if (!steps.ends_sweep) sink.add(NAN);
  }
}

/// A share of one step's measure. It has the arithmetic of an accumulator, but shares can also be merged, and it is
/// cheap enough to be finished in every step.
template <Reduction Kind, class Real>
struct MeasureShare {
  using Value = std::conditional_t<Kind == Reduction::max, Real, double>;

  GRAPHLOOP_FUNCTION void add(Real measure) {
    const Value wide = measure;
    merge(Kind == Reduction::norm ? wide * wide : wide);
  }

  GRAPHLOOP_FUNCTION void merge(Value other) {
    if constexpr (Kind != Reduction::max) {
      value += other;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    } else if constexpr (std::same_as<Value, float>) {
      asm("max.NaN.f32 %0, %0, %1;" : "+f"(value) : "f"(other));
#endif
    } else if (other > value || other != other) {  // NOLINT(misc-redundant-expression)
      value = other;
    }
  }

  /// Merges the shares of each group of `Lanes` neighbouring lanes, in a fixed order.
  template <int Lanes>
  __device__ __forceinline__ void merge_lanes() {
#pragma unroll
    for (int distance = 1; distance < Lanes; distance *= 2) merge(__shfl_xor_sync(all_lanes, value, distance));
  }

  Value value = Kind == Reduction::max ? static_cast<Value>(-INFINITY) : 0;
};

/// The partial results of a pass: PassPlan::partials of them for each step.
template <Reduction Kind, class Real>
struct Meter {
  using Share = MeasureShare<Kind, Real>;
  double* partials;
};

template <class Sink>
concept IsMeter = requires { typename std::remove_cvref_t<Sink>::Share; };

/// Gathers a block's shares of each step in shared memory, and then writes its partial results. It uses the end of the
/// block's dynamic shared memory. Every thread of the block must make each call.
template <class Sink, PatchLayout Layout>
class BlockMeter {
 public:
  using Share = typename Sink::Share;

  __device__ __forceinline__ BlockMeter(const Sink& meter, const PassPlan& plan, int count)
      : meter_(meter),
        count_(count),
        first_(static_cast<int>(plan.shared_bytes / sizeof(Share)) - plan.depth * slots),
        own_(opaque(first_ + static_cast<int>(threadIdx.x) / fold)) {
    for (int step = 0; step < count; ++step) {
      if (threadIdx.x % fold == 0) own(step) = {};
    }
  }

  __device__ __forceinline__ void add(int step, Share share) const {
    share.template merge_lanes<fold>();
    if (threadIdx.x % fold == 0) own(step).merge(share.value);
  }

  __device__ __forceinline__ void finish() const {
    __syncthreads();
    const int lane = static_cast<int>(threadIdx.x) % 32;
    for (int step = static_cast<int>(threadIdx.x) / 32; step < count_; step += threads / 32) {
      Share total;
#pragma unroll
      for (int slot = 0; slot < slots; slot += 32) {
        if (slot + lane < slots) total.merge(shared_memory<Share>()[first_ + step * slots + slot + lane].value);
      }
      total.template merge_lanes<32>();
      if (lane == 0) meter_.partials[Index{step} * gridDim.x + blockIdx.x] = total.value;
    }
  }

 private:
  static constexpr int threads = Layout.threads;
  static constexpr int fold = Layout.meter_fold;
  static constexpr int slots = threads / fold;

  __device__ __forceinline__ Share& own(int step) const { return shared_memory<Share>()[own_ + step * slots]; }

  const Sink& meter_;
  int count_;
  /// Where the first step's shares begin, and this thread's among them.
  int first_;
  int own_;
};

}  // namespace graphloop::detail
