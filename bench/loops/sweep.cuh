// The hand-tuned Jacobi sweep: float4 accesses, rows reused in registers, and one atomic for each block's norm.
#pragma once

#include <algorithm>
#include <vector>

#include "hand_written.hpp"
#include "support/launching.cuh"

namespace graphloop::bench::loops {

inline constexpr int sweep_threads = 256;

template <NormKind Norm>
__device__ float merge(float a, float b) {
  return Norm == NormKind::max ? fmaxf(a, b) : a + b;
}

/// Returns this thread's share of the largest change, or of the sum of its squares. `side` is a power of two.
template <NormKind Norm, int Rows>
__device__ float sweep_cells(const float* from, float* to, int side) {
  const int quads = side / 4;
  const int shift = __ffs(quads) - 1;
  float norm = 0;
  for (int task = static_cast<int>(blockIdx.x * sweep_threads + threadIdx.x); task < quads * (side / Rows);
       task += static_cast<int>(gridDim.x * sweep_threads)) {
    const int top = (task >> shift) * Rows;
    const int x = (task & (quads - 1)) * 4;
    float4 line[Rows + 2];
    float left[Rows];
    float right[Rows];
#pragma unroll
    for (int i = 0; i < Rows + 2; ++i) {
      const int offset = min(max(top + i - 1, 0), side - 1) * side + x;
      line[i] = *reinterpret_cast<const float4*>(from + offset);
      if (i == 0 || i > Rows) continue;
      left[i - 1] = x > 0 ? from[offset - 1] : 0;
      right[i - 1] = x + 4 < side ? from[offset + 4] : 0;
    }
#pragma unroll
    for (int i = 0; i < Rows; ++i) {
      const int y = top + i;
      if (y == 0 || y == side - 1) continue;
      const float4 up = line[i];
      const float4 old = line[i + 1];
      const float4 down = line[i + 2];
      const float4 next{x > 0 ? 0.25f * (up.x + down.x + left[i] + old.y) : old.x,
                        0.25f * (up.y + down.y + old.x + old.z), 0.25f * (up.z + down.z + old.y + old.w),
                        x + 4 < side ? 0.25f * (up.w + down.w + old.z + right[i]) : old.w};
      const int offset = y * side + x;
      *reinterpret_cast<float4*>(to + offset) = next;
      const float changes[] = {next.x - old.x, next.y - old.y, next.z - old.z, next.w - old.w};
      for (const float change : changes)
        norm = merge<Norm>(norm, Norm == NormKind::max ? fabsf(change) : change * change);
    }
  }
  return norm;
}

template <NormKind Norm>
__device__ float merge_in_warp(float norm) {
#if __CUDA_ARCH__ >= 800
  constexpr bool in_one_instruction = Norm == NormKind::max;
  if constexpr (in_one_instruction) norm = __uint_as_float(__reduce_max_sync(~0U, __float_as_uint(norm)));
#else
  constexpr bool in_one_instruction = false;
#endif
  if constexpr (!in_one_instruction) {
    for (int distance = 16; distance > 0; distance /= 2) {
      norm = merge<Norm>(norm, __shfl_xor_sync(~0U, norm, distance));
    }
  }
  return norm;
}

template <NormKind Norm>
__device__ void add_block_norm(float norm, float* total) {
  __shared__ float warps[sweep_threads / 32];
  norm = merge_in_warp<Norm>(norm);
  if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = norm;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int warp = 1; warp < sweep_threads / 32; ++warp) norm = merge<Norm>(norm, warps[warp]);
  if constexpr (Norm == NormKind::max) {
    atomicMax(reinterpret_cast<unsigned*>(total), __float_as_uint(norm));
  } else {
    atomicAdd(total, norm);
  }
}

/// Adds to `norm`, and zeroes `next_norm` so that no loop needs a memset.
template <NormKind Norm, int Rows>
__device__ void sweep(const float* from, float* to, int side, float* norm, float* next_norm) {
  if (blockIdx.x == 0 && threadIdx.x == 0) *next_norm = 0;
  add_block_norm<Norm>(sweep_cells<Norm, Rows>(from, to, side), norm);
}

/// The two calls do nothing unless the kernel is launched as a programmatic dependent.
template <NormKind Norm, int Rows>
__global__ void __launch_bounds__(sweep_threads)
    sweep_kernel(const float* from, float* to, int side, float* norm, float* next_norm) {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
  cudaGridDependencySynchronize();
#endif
  sweep<Norm, Rows>(from, to, side, norm, next_norm);
}

inline int blocks_to_cover(int side, int rows) {
  return (side / 4 * (side / rows) + sweep_threads - 1) / sweep_threads;
}

template <class Function>
int resident_blocks(Function* kernel) {
  int device = 0;
  int multiprocessors = 0;
  int each = 0;
  require(cudaGetDevice(&device));
  require(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device));
  require(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, sweep_threads, 0));
  return each * multiprocessors;
}

/// Calls `add.operator()<Norm, Rows>()` for each tuning of the sweep.
template <class Add>
void for_each_tuning(NormKind norm, Add add) {
  if (norm == NormKind::max) {
    add.template operator()<NormKind::max, 1>();
    add.template operator()<NormKind::max, 4>();
  } else {
    add.template operator()<NormKind::l2, 1>();
    add.template operator()<NormKind::l2, 4>();
  }
}

/// The grids worth trying: a thread for every task, and as many blocks as the device holds.
template <class Function>
std::vector<int> grids_for(Function* kernel, int side, int rows) {
  const int all = blocks_to_cover(side, rows);
  const int resident = resident_blocks(kernel);
  return all > resident ? std::vector{all, resident} : std::vector{all};
}

}  // namespace graphloop::bench::loops
