// Checked CUDA calls, and owners for CUDA's handles.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include <cuda_runtime_api.h>

#include "cuda/driver_context.hpp"

namespace graphloop::detail {

/// Throws DeviceError, whose message is `<doing> failed: <CUDA's description>`, and clears CUDA's last error.
[[noreturn]] void throw_cuda_error(cudaError_t status, std::string_view doing);

inline void check(cudaError_t status, std::string_view doing) {
  if (status != cudaSuccess) throw_cuda_error(status, doing);
}

/// Checks a call whose failure is expected or cannot be reported. Clears the error, so that the user never sees it.
inline bool succeeded(cudaError_t status) noexcept {
  if (status != cudaSuccess) cudaGetLastError();
  return status == cudaSuccess;
}

/// Whether a failure to load a kernel says that it is not one for this GPU, and not that the GPU is full or has
/// faulted.
bool is_fault_of_kernel(cudaError_t status);

/// Destroys a handle in the context that it was made in, unless a reset of the GPU has already done so.
template <auto Destroy>
struct Destroyer {
  template <class Handle>
  void operator()(Handle handle) const noexcept {
    if (const DeviceScope scope{context, std::nothrow}) succeeded(Destroy(handle));
  }

  DriverContext context;
};

template <class Handle, auto Destroy>
using Owner = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Destroy>>;

using Stream = Owner<cudaStream_t, cudaStreamDestroy>;
using Event = Owner<cudaEvent_t, cudaEventDestroy>;
using Graph = Owner<cudaGraph_t, cudaGraphDestroy>;
using GraphExec = Owner<cudaGraphExec_t, cudaGraphExecDestroy>;
using Pinned = Owner<void*, cudaFreeHost>;

/// Wraps a handle of the current CUDA context in its Owner.
template <class AnyOwner>
AnyOwner own(typename AnyOwner::pointer handle) {
  return {handle, {DriverContext::current()}};
}

Stream make_stream(unsigned flags, int priority = 0);
Event make_event(unsigned flags);
Graph make_graph();
GraphExec instantiate(cudaGraph_t graph);
/// Allocates pinned host memory that the GPU can also reach, at the same address.
Pinned make_pinned(std::size_t bytes);

/// Whether work on the stream is being recorded into a graph, and not run.
bool is_capturing(cudaStream_t stream) noexcept;

/// Waits for all work on the current GPU. Unlike cudaDeviceSynchronize, it cannot spoil another thread's stream
/// capture.
void wait_for_gpu() noexcept;

/// Formats a size for a message, rounded up to whole MiB.
std::string mebibytes(std::size_t bytes);

/// Raises a kernel's limit on dynamic shared memory to at least `bytes`. Returns false if the device has too little.
bool allow_shared_memory(const void* kernel, std::size_t bytes);

/// While an OutsideCapture exists, this thread may free memory even if it or another thread is capturing a stream.
/// Destructors need that: they can run at any time, and CUDA would otherwise refuse their calls and spoil the capture.
class OutsideCapture {
 public:
  OutsideCapture() noexcept { succeeded(cudaThreadExchangeStreamCaptureMode(&mode_)); }
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;
  ~OutsideCapture() { succeeded(cudaThreadExchangeStreamCaptureMode(&mode_)); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

}  // namespace graphloop::detail
