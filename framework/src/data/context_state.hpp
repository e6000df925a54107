// The state that all copies of a Context share.
#pragma once

#include <memory>
#include <string>

#include <graphloop/context.hpp>
#include <graphloop/detail/buffer.hpp>

#include "cuda/device_memory.hpp"

namespace graphloop::detail {

struct ContextState {
  Backend backend = Backend::host;
  bool checked = false;
  int device = -1;
  std::string device_name = "CPU";
  // The members below are null on the host back end.
  std::shared_ptr<Gpu> gpu;
  cudaStream_t stream = nullptr;
  Stream owned_stream;
  std::unique_ptr<DeviceMemory> memory;
};

/// Makes the context's GPU, if it has one, current for a scope.
inline DeviceScope enter(const Context& context) {
  const std::shared_ptr<Gpu>& gpu = Access::state(context).gpu;
  return DeviceScope(gpu ? gpu->driver_context() : DriverContext());
}

/// Throws UsageError, and leaves the capture valid, if the context's stream is being captured. `call` names something
/// that has to happen now, which it would not.
void refuse_if_capturing(const Context& context, const char* call);

/// leftovers_of() and memory_of() may be called only for a context on a GPU.
inline Leftovers& leftovers_of(const Context& context) { return Access::state(context).gpu->leftovers(); }
inline DeviceMemory& memory_of(const Context& context) { return *Access::state(context).memory; }

}  // namespace graphloop::detail
