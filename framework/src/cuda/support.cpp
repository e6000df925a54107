#include "cuda/support.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include <graphloop/error.hpp>

namespace graphloop::detail {

void throw_cuda_error(cudaError_t status, std::string_view doing) {
  cudaGetLastError();
  std::string message =
      std::string(doing) + " failed: " + cudaGetErrorString(status) + " (" + cudaGetErrorName(status) + ").";
  if (status == cudaErrorMemoryAllocation)
    throw OutOfMemory(message + " Free some of the memory that this or another process holds.");
  if (status == cudaErrorIllegalAddress || status == cudaErrorMisalignedAddress || status == cudaErrorLaunchFailure ||
      status == cudaErrorAssert || status == cudaErrorIllegalInstruction) {
    message += " A kernel faulted, which ends the CUDA context. The checked mode (GRAPHLOOP_CHECKED=1) names the step.";
  }
  throw DeviceError(message);
}

bool is_fault_of_kernel(cudaError_t status) {
  constexpr std::array faults{cudaErrorInvalidDeviceFunction,
                              cudaErrorInvalidResourceHandle,
                              cudaErrorInvalidValue,
                              cudaErrorNoKernelImageForDevice,
                              cudaErrorSymbolNotFound,
                              cudaErrorInvalidKernelImage,
                              cudaErrorInvalidPtx,
                              cudaErrorUnsupportedPtxVersion};
  return std::ranges::count(faults, status) > 0;
}

Stream make_stream(unsigned flags, int priority) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithPriority(&stream, flags, priority), "creating a stream");
  return own<Stream>(stream);
}

Event make_event(unsigned flags) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, flags), "creating an event");
  return own<Event>(event);
}

Graph make_graph() {
  cudaGraph_t graph = nullptr;
  check(cudaGraphCreate(&graph, 0), "creating a graph");
  return own<Graph>(graph);
}

GraphExec instantiate(cudaGraph_t graph) {
  cudaGraphExec_t exec = nullptr;
  check(cudaGraphInstantiate(&exec, graph, 0), "instantiating a graph");
  return own<GraphExec>(exec);
}

Pinned make_pinned(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaHostAlloc(&memory, bytes, cudaHostAllocMapped), "pinning " + mebibytes(bytes) + " of host memory");
  return own<Pinned>(memory);
}

bool is_capturing(cudaStream_t stream) noexcept {
  cudaStreamCaptureStatus status{};
  return succeeded(cudaStreamIsCapturing(stream, &status)) && status != cudaStreamCaptureStatusNone;
}

// Freeing pinned memory waits for the whole GPU, as cudaDeviceSynchronize does, so this pins a byte and frees it.
void wait_for_gpu() noexcept {
  void* token = nullptr;
  succeeded(succeeded(cudaMallocHost(&token, 1)) ? cudaFreeHost(token) : cudaDeviceSynchronize());
}

std::string mebibytes(std::size_t bytes) { return std::to_string((bytes >> 20) + (bytes % (1U << 20) != 0)) + " MiB"; }

bool allow_shared_memory(const void* kernel, std::size_t bytes) {
  if (bytes == 0) return true;
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel), "inspecting a kernel");
  if (std::cmp_less_equal(bytes, attributes.maxDynamicSharedSizeBytes)) return true;
  // Other programs share the kernel and its limit, so the limit is always raised to the device's maximum.
  int device = 0;
  int most = 0;
  check(cudaGetDevice(&device), "finding the current device");
  check(cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, device), "inspecting the GPU");
  most -= static_cast<int>(attributes.sharedSizeBytes);
  if (std::cmp_greater(bytes, most)) return false;
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most),
        "raising a kernel's shared memory");
  return true;
}

}  // namespace graphloop::detail
