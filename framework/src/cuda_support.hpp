// Checked CUDA calls, and owners for CUDA's handles.
#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <type_traits>

#include <cuda_runtime_api.h>

namespace graphloop::detail {

/// Throws DeviceError, whose message is `<doing> failed: <CUDA's description>`, and clears CUDA's last error.
[[noreturn]] void throw_cuda_error(cudaError_t status, std::string_view doing);

inline void check(cudaError_t status, std::string_view doing) {
  if (status != cudaSuccess) throw_cuda_error(status, doing);
}

/// For a call whose failure is expected or cannot be reported. It keeps the error from reaching the user's next check.
inline bool succeeded(cudaError_t status) noexcept {
  if (status != cudaSuccess) cudaGetLastError();
  return status == cudaSuccess;
}

template <auto Destroy>
struct Destroyer {
  template <class Handle>
  void operator()(Handle handle) const noexcept {
    succeeded(Destroy(handle));
  }
};

template <class Handle, auto Destroy>
using Owner = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Destroy>>;

using Stream = Owner<cudaStream_t, cudaStreamDestroy>;
using Event = Owner<cudaEvent_t, cudaEventDestroy>;
using Graph = Owner<cudaGraph_t, cudaGraphDestroy>;
using GraphExec = Owner<cudaGraphExec_t, cudaGraphExecDestroy>;

Event make_event(unsigned flags);
Graph make_graph();
GraphExec instantiate(cudaGraph_t graph);

/// Raises a kernel's limit on dynamic shared memory to at least `bytes`. Returns false if the device has too little.
bool allow_shared_memory(const void* kernel, std::size_t bytes);

/// Makes a device current for a scope. A negative ordinal, which is the host's, does nothing.
class DeviceScope {
 public:
  explicit DeviceScope(int device);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  int previous_ = -1;
};

}  // namespace graphloop::detail
