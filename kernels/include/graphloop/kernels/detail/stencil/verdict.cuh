// The step after a pass whose every step is measured. It finishes the measures, and has a judge say where to stop.
#pragma once

#include <cfloat>
#include <cmath>

#include <graphloop/kernel.hpp>
#include <graphloop/kernels/detail/stencil/meter.cuh>

namespace graphloop::detail {

/// Says how to turn a pass's partial results into the measure of each step.
struct MeterReading {
  int depth;
  int partials;
  Reduction reduction;
  bool is_float;  ///< Whether a measure is rounded as a Scalar<float> would round it.

  /// Merges every `Lanes`-th partial result of a step, from `first` on, and on a GPU the results of a warp's lanes.
  template <int Lanes>
  GRAPHLOOP_FUNCTION double measure(const double* all, int step, int first) const {
    const double* const own = all + Index{step} * partials;
    const double total = reduction == Reduction::max ? merged<Reduction::max, Lanes>(own, first)
                                                     : merged<Reduction::sum, Lanes>(own, first);
    // A maximum of nothing is the lowest finite value, as in any reduction.
    if (reduction == Reduction::max && total < -DBL_MAX) return is_float ? -FLT_MAX : -DBL_MAX;
    const double value = reduction == Reduction::norm ? sqrt(total) : total;
    return is_float ? static_cast<float>(value) : value;
  }

  template <Reduction Kind, int Lanes>
  GRAPHLOOP_FUNCTION double merged(const double* own, int first) const {
    MeasureShare<Kind, double> total;
#ifdef __CUDA_ARCH__
#pragma unroll 4
#endif
    for (int index = first; index < partials; index += Lanes) total.merge(own[index]);
#ifdef __CUDA_ARCH__
    total.template merge_lanes<Lanes>();
#endif
    return total.value;
  }
};

/// How much of a pass counts. If it is `cut_short`, the steps from `first` up to `end` must be taken again.
struct PassOutcome {
  int& taken;
  Index& first;
  Index& end;
  bool& cut_short;
};

template <class Judge, class Parameters>
struct Verdict;

template <class Judge, class... Parameters>
struct Verdict<Judge, Types<Parameters...>> {
  /// Each step has a warp.
  static constexpr int block_threads = 32 * max_stencil_depth;

  MeterReading reading;
  Judge judge;

  const Judge& captures() const { return judge; }
  KernelShape shape(const Occupancy& /*occupancy*/) const { return {.grid = 1}; }

  __device__ __forceinline__ void on_device(const double* partials, Index done, Index total, PassOutcome outcome,
                                            Parameters... parameters) const {
    __shared__ double measures[max_stencil_depth];
    const int count = PassSteps(reading.depth, done, total).count;
    if (const int step = static_cast<int>(threadIdx.x) / 32; step < count) {
      const double measure = reading.measure<32>(partials, step, static_cast<int>(threadIdx.x) % 32);
      if (threadIdx.x % 32 == 0) measures[step] = measure;
    }
    __syncthreads();
    if (threadIdx.x == 0) conclude(judge(StepMeasures{measures, count, done}, parameters...), count, done, outcome);
  }

  void on_host(Index /*begin*/, Index /*end*/, const double* partials, Index done, Index total, PassOutcome outcome,
               Parameters... parameters) const {
    double measures[max_stencil_depth];
    const int count = PassSteps(reading.depth, done, total).count;
    for (int step = 0; step < count; ++step) measures[step] = reading.measure<1>(partials, step, 0);
    conclude(judge(StepMeasures{measures, count, done}, parameters...), count, done, outcome);
  }

  GRAPHLOOP_FUNCTION static void conclude(int wanted, int count, Index done, const PassOutcome& outcome) {
    const int taken = wanted < 1 ? 1 : wanted > count ? count : wanted;
    outcome.taken = taken;
    outcome.first = done;
    outcome.end = done + taken;
    outcome.cut_short = taken < count;
  }
};

}  // namespace graphloop::detail
