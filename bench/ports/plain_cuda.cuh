// What the ports' hand-written loops share.
#pragma once

#include <memory>

#include <graphloop/graphloop.cuh>

#include "port.hpp"
#include "support/launching.cuh"
#include "support/programs.hpp"

namespace graphloop::bench::ports {

inline constexpr unsigned block_threads = 256;

__host__ __device__ inline unsigned blocks_over(int items) {
  return (static_cast<unsigned>(items) + block_threads - 1) / block_threads;
}

__device__ inline int thread_index() { return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); }

/// Raises `*largest` to the block's largest value, which is not negative. Every thread must call it.
__device__ inline void raise_to_block_max(float value, float* largest) {
  __shared__ float warps[block_threads / 32];
  for (int distance = 16; distance > 0; distance /= 2) value = fmaxf(value, __shfl_xor_sync(~0U, value, distance));
  if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = value;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (const float other : warps) value = fmaxf(value, other);
  atomicMax(reinterpret_cast<unsigned*>(largest), __float_as_uint(value));
}

/// A WHILE node's own kernels call this first, so that they can be launched as programmatic dependents.
__device__ inline void await_previous() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
}

/// Reads one value back, and waits for it.
template <class T>
class Readback {
 public:
  Readback() {
    T* memory = nullptr;
    require(cudaMallocHost(&memory, sizeof(T)));
    pinned_.reset(memory, cudaFreeHost);
  }

  T operator()(const T* value, cudaStream_t stream) const {
    require(cudaMemcpyAsync(pinned_.get(), value, sizeof(T), cudaMemcpyDeviceToHost, stream));
    require(cudaStreamSynchronize(stream));
    return *pinned_;
  }

 private:
  std::shared_ptr<T> pinned_;
};

/// Launches a kernel into a capture as a device-updatable node, and returns its handle.
template <class... Parameters, class... Arguments>
cudaGraphDeviceNode_t launch_updatable(void (*kernel)(Parameters...), unsigned blocks, cudaStream_t stream,
                                       Arguments... arguments) {
  cudaLaunchAttribute updatable{cudaLaunchAttributeDeviceUpdatableKernelNode};
  updatable.val.deviceUpdatableKernelNode = {1, nullptr};
  const cudaLaunchConfig_t config{blocks, block_threads, 0, stream, &updatable, 1};
  require(cudaLaunchKernelEx(&config, kernel, arguments...));
  return updatable.val.deviceUpdatableKernelNode.devNode;
}

/// Builds a graph of one WHILE node, whose body is what `enqueue_trip(handle)` puts on the stream. The last trip must
/// leave any parameters that it sets as the first trip needs them.
template <class Trip>
Work while_node_of(cudaStream_t stream, const Trip& enqueue_trip) {
  cudaGraph_t graph = nullptr;
  cudaGraphConditionalHandle handle = 0;
  require(cudaGraphCreate(&graph, 0));
  cudaGraph_t body = add_while_node(graph, handle);
  require(cudaStreamBeginCaptureToGraph(stream, body, nullptr, nullptr, 0, cudaStreamCaptureModeThreadLocal));
  enqueue_trip(handle);
  require(cudaStreamEndCapture(stream, &body));
  return graph_launcher(graph, stream);
}

}  // namespace graphloop::bench::ports
