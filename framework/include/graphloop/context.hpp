// Where programs run and their data lives: a back end, a device and a stream.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <cuda_runtime_api.h>

#include <graphloop/detail/shared.hpp>
#include <graphloop/memory_resource.hpp>
#include <graphloop/types.hpp>

namespace graphloop {

enum class Backend {
  automatic,  ///< What GRAPHLOOP_BACKEND names, if it is set; otherwise the first available of those below.
  graph,      ///< One CUDA graph, whose loops and branches run on the device.
  stream,     ///< Plain launches, with every test made by the host. Gives the same bits as `graph`.
  host,       ///< The CPU. Agrees with the other two to rounding.
};

/// Returns "auto", "graph", "stream" or "host".
std::string_view to_string(Backend backend);

/// The inverse of to_string. Throws UsageError for any other text.
Backend parse_backend(std::string_view name);

/// The back ends that work on this machine and in this build, fastest first. It opens no GPU, and so can list those
/// that gpu_problem() would still rule out.
std::vector<Backend> available_backends();

/// Says why this build cannot use the machine's driver or GPU, and what to do about it. Returns nothing if it can, or
/// if there is no GPU at all. It opens the GPU, which by default is the calling thread's current one.
std::optional<std::string> gpu_problem(std::optional<int> device = std::nullopt);

/// How many threads the host back end uses for a program that the calling thread runs, or 0 if it was not built.
int host_threads();

/// One GPU. Its ordinal is what ContextOptions::device takes.
struct DeviceInfo {
  int ordinal = 0;
  std::string name;
  int compute_capability = 0;  ///< Ten times the major version plus the minor: 90 for 9.0.
  int multiprocessors = 0;
  std::size_t memory_bytes = 0;
};

/// The GPUs that CUDA can see. Empty when there is none, or no driver.
std::vector<DeviceInfo> devices();

struct ContextOptions {
  Backend backend = Backend::automatic;
  /// The GPU's ordinal. By default, the calling thread's current device.
  std::optional<int> device = std::nullopt;
  /// The stream that runs and transfers are ordered on. By default the context creates one, which is also ordered with
  /// CUDA's legacy default stream. Data and programs may be destroyed after your stream is, but not used. The host back
  /// end ignores it.
  std::optional<cudaStream_t> stream = std::nullopt;
  /// Runs step by step, poisons fresh memory, fences owned arrays and names the step at fault. Setting
  /// GRAPHLOOP_CHECKED=1 has the same effect. On a GPU it implies the stream back end.
  bool checked = false;
  /// Where the device memory of arrays, Scalars and programs comes from. By default, a pool that all the contexts on
  /// one GPU share. The host back end ignores it.
  std::shared_ptr<MemoryResource> memory_resource = nullptr;
};

namespace detail {
struct Access;
struct ContextState;
}  // namespace detail

/// A handle: copies are the same context. Data and programs keep their context alive. Safe to use from any thread.
/// After cudaDeviceReset(), it and all that was made from it can only be destroyed.
class Context {
 public:
  /// Throws DeviceError if a back end or a device is asked for by name and is unavailable. If `automatic` falls back to
  /// the CPU because of a gpu_problem(), that is printed to standard error, once in a process.
  explicit Context(const ContextOptions& options = {});
  explicit Context(Backend backend) : Context(ContextOptions{.backend = backend}) {}

  /// Returns the back end that was chosen, which is never `automatic`.
  Backend backend() const;
  bool on_gpu() const { return backend() != Backend::host; }
  bool checked() const;
  /// The GPU's ordinal, or -1 on the host back end.
  int device() const;
  /// The GPU's name, or "CPU".
  const std::string& device_name() const;
  /// Returns the stream that runs and transfers are ordered on, or null on the host back end.
  cudaStream_t stream() const;
  /// Waits for everything on the context's stream.
  void synchronize() const;
  /// Gives back all the memory that graphloop holds on this GPU but is not using. It may wait for all work on the GPU.
  void release_idle_memory() const;

  friend bool operator==(const Context&, const Context&) = default;

 private:
  friend detail::Access;

  detail::Shared<const detail::ContextState> state_;
};

}  // namespace graphloop
