#include "data/availability.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include <graphloop/detail/toolkit.hpp>
#include <graphloop/error.hpp>

#include "backend/parallel.hpp"
#include "cuda/control_kernel.hpp"
#include "cuda/support.hpp"

namespace graphloop {
namespace detail {
namespace {

std::string cuda_version_text(int version) {
  return "CUDA " + std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

/// A driver runs programs built with any toolkit of its own major version, or of an earlier one.
std::optional<std::string> version_problem(int driver) {
  const int needed = std::max(oldest_cuda, CUDART_VERSION / 1000 * 1000);
  if (driver >= needed) return std::nullopt;
  return "the NVIDIA driver is for " + cuda_version_text(driver) + ", and this build needs one for " +
         cuda_version_text(needed) + " or later. Update the driver" +
         (driver >= oldest_cuda ? ", or build graphloop with the toolkit of " + cuda_version_text(driver) : "");
}

/// Whether a search for problems may open the GPU, which takes time and some of its memory.
enum class Search { without_opening, thorough };

/// Whether one of the library's kernels loads. A GPU that cannot be opened, perhaps because it is full, counts as a
/// success: that is no reason to prefer the CPU, and making the Context will report it.
bool loads_a_kernel(int device) try {
  const DeviceScope scope(DriverContext::open(device));
  cudaFuncAttributes attributes{};
  const cudaError_t status = cudaFuncGetAttributes(&attributes, spacer_kernel());
  return succeeded(status) || !is_fault_of_kernel(status);
} catch (const DeviceError&) {
  return true;
}

std::optional<std::string> code_problem(int device, Search search) {
  int major = 0, minor = 0;
  if (!succeeded(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device)) ||
      !succeeded(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device)))
    return std::nullopt;
  const int architecture = 10 * major + minor;
  if (architecture >= lowest_compiled_architecture() && (search == Search::without_opening || loads_a_kernel(device)))
    return std::nullopt;
  const std::string gpu = "GPU " + std::to_string(device) + ", " + describe_device(device).name;
  if (architecture < oldest_architecture_of_cuda_12)
    return gpu + ", is too old. It needs compute capability 7.0 or later";
  return "this build has no code that runs on " + gpu + ". Build graphloop with " +
         (architecture < oldest_architecture ? "the toolkit of CUDA 12.8 or 12.9, and " : "") +
         "-DCMAKE_CUDA_ARCHITECTURES=" + std::to_string(architecture);
}

std::optional<std::string> find_gpu_problem(std::optional<int> device, Search search) {
  int driver = 0, count = 0, current = 0;
  if (!succeeded(cudaDriverGetVersion(&driver)) || driver == 0) return std::nullopt;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (!succeeded(status) && status == cudaErrorNoDevice) return std::nullopt;
  if (std::optional<std::string> problem = version_problem(driver)) return problem;
  if (status != cudaSuccess) {
    return std::string("the NVIDIA driver does not start (") + cudaGetErrorString(status) +
           "). See whether nvidia-smi works, and restart the machine if the driver was just updated";
  }
  succeeded(cudaGetDevice(&current));
  return code_problem(device.value_or(current), search);
}

/// Returns why the back end is unavailable, if it is.
std::optional<std::string> obstacle_to(Backend backend, std::optional<int> device = std::nullopt,
                                       Search search = Search::without_opening) {
  if (backend == Backend::host) {
    if (host_threads() > 0) return std::nullopt;
    return "graphloop was built with GRAPHLOOP_WITH_KOKKOS=OFF";
  }
  if (std::optional<std::string> problem = find_gpu_problem(device, search)) return problem;
  if (int count = 0; succeeded(cudaGetDeviceCount(&count)) && count > 0) return std::nullopt;
  return "CUDA finds no usable GPU";
}

void warn_of_fallback(const std::string& problem) {
  static std::once_flag warned;
  std::call_once(warned, [&] {
    std::fprintf(stderr,
                 "graphloop: warning: running on the CPU, because %s. To choose the CPU, set GRAPHLOOP_BACKEND=host.\n",
                 problem.c_str());
  });
}

}  // namespace

Backend choose_backend(const ContextOptions& options) {
  Backend wanted = options.backend;
  if (const char* name = std::getenv("GRAPHLOOP_BACKEND"); wanted == Backend::automatic && name && *name != 0)
    wanted = parse_backend(name);
  const std::optional<std::string> obstacle = obstacle_to(wanted, options.device, Search::thorough);
  if (!obstacle) return wanted == Backend::automatic ? Backend::graph : wanted;
  if (wanted != Backend::automatic)
    throw DeviceError("the " + std::string(to_string(wanted)) + " back end is unavailable: " + *obstacle + ".");
  if (const std::optional<std::string> on_host = obstacle_to(Backend::host))
    throw DeviceError("no back end is available: " + *on_host + ", and " + *obstacle + ".");
  if (const std::optional<std::string> problem = gpu_problem(options.device)) warn_of_fallback(*problem);
  return Backend::host;
}

DeviceInfo describe_device(int ordinal) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, ordinal), "opening GPU " + std::to_string(ordinal));
  return {ordinal, properties.name, properties.major * 10 + properties.minor, properties.multiProcessorCount,
          properties.totalGlobalMem};
}

}  // namespace detail

std::optional<std::string> gpu_problem(std::optional<int> device) {
  return detail::find_gpu_problem(device, detail::Search::thorough);
}

int host_threads() { return detail::available_host_threads(); }

std::vector<Backend> available_backends() {
  std::vector<Backend> backends{Backend::graph, Backend::stream, Backend::host};
  std::erase_if(backends, [](Backend backend) { return detail::obstacle_to(backend).has_value(); });
  return backends;
}

std::vector<DeviceInfo> devices() {
  int count = 0;
  std::vector<DeviceInfo> found;
  if (!detail::succeeded(cudaGetDeviceCount(&count))) return found;
  found.reserve(static_cast<std::size_t>(count));
  for (int ordinal = 0; ordinal < count; ++ordinal) found.push_back(detail::describe_device(ordinal));
  return found;
}

}  // namespace graphloop
