#include <algorithm>
#include <array>
#include <cstdlib>

#include <graphloop/context.hpp>
#include <graphloop/error.hpp>

#include "backend/parallel.hpp"
#include "data/context_state.hpp"

namespace graphloop {

namespace {

constexpr std::array<std::string_view, 4> backend_names{"auto", "graph", "stream", "host"};

// SWITCH nodes arrived in 12.8, and older drivers hang on an empty conditional body.
constexpr int graph_driver_version = 12080;

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

/// Returns why the back end is unavailable, or an empty string if it is available.
std::string obstacle_to(Backend backend) {
  if (backend == Backend::host) {
    return detail::has_host_backend() ? "" : "graphloop was built with GRAPHLOOP_WITH_KOKKOS=OFF";
  }
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); !detail::succeeded(status) || count == 0) {
    return std::string("CUDA finds no usable GPU (") + cudaGetErrorString(status) + ")";
  }
  int driver = 0;
  detail::check(cudaDriverGetVersion(&driver), "reading the driver's version");
  return backend == Backend::graph && driver < graph_driver_version ? "it needs a driver for CUDA 12.8 or later" : "";
}

Backend choose(Backend wanted) {
  if (const std::string_view name = environment("GRAPHLOOP_BACKEND"); wanted == Backend::automatic && !name.empty()) {
    wanted = parse_backend(name);
  }
  if (wanted == Backend::automatic) {
    if (const std::vector<Backend> available = available_backends(); !available.empty()) return available.front();
    throw DeviceError("no back end is available: " + obstacle_to(Backend::stream) + ", and " +
                      obstacle_to(Backend::host) + ".");
  }
  if (const std::string obstacle = obstacle_to(wanted); !obstacle.empty()) {
    throw DeviceError("the " + std::string(to_string(wanted)) + " back end is unavailable: " + obstacle + ".");
  }
  return wanted;
}

DeviceInfo describe_device(int ordinal) {
  cudaDeviceProp properties{};
  detail::check(cudaGetDeviceProperties(&properties, ordinal), "opening GPU " + std::to_string(ordinal));
  return {ordinal, properties.name, properties.major * 10 + properties.minor, properties.multiProcessorCount,
          properties.totalGlobalMem};
}

void open_gpu(const ContextOptions& options, detail::ContextState& state) {
  detail::check(cudaGetDevice(&state.device), "finding the current device");
  state.device = options.device.value_or(state.device);
  const DeviceInfo device = describe_device(state.device);
  state.device_name = device.name;
  state.gpu = detail::Gpu::open(device);
  const detail::DeviceScope scope(state.gpu->driver_context());
  if (options.stream) {
    state.stream = *options.stream;
    int owner = 0;
    detail::check(cudaStreamGetDevice(state.stream, &owner), "inspecting the given stream");
    if (owner != state.device) {
      throw UsageError("the given stream belongs to GPU " + std::to_string(owner) +
                       ". Set ContextOptions::device to that.");
    }
  } else {
    state.owned_stream = detail::make_stream(cudaStreamDefault);
    state.stream = state.owned_stream.get();
  }
  const bool stream_may_go = !state.owned_stream && state.stream != nullptr && state.stream != cudaStreamLegacy;
  state.memory =
      std::make_unique<detail::DeviceMemory>(*state.gpu, state.stream, stream_may_go, options.memory_resource);
}

}  // namespace

void detail::refuse_if_capturing(const Context& context, const char* call) {
  if (!context.on_gpu()) return;
  const DeviceScope scope = enter(context);
  if (!is_capturing(context.stream())) return;
  throw UsageError(
      std::string(call) +
      " was called while the context's stream is being captured, and cannot be part of a graph. Call it "
      "before or after the capture. To capture a step or a solver, put it in a Program and call launch().");
}

std::string_view to_string(Backend backend) { return backend_names.at(static_cast<std::size_t>(backend)); }

Backend parse_backend(std::string_view name) {
  const auto* found = std::ranges::find(backend_names, name);
  if (found != backend_names.end()) return static_cast<Backend>(found - backend_names.begin());
  throw UsageError("there is no back end called \"" + std::string(name) + "\". Choose auto, graph, stream or host.");
}

std::vector<Backend> available_backends() {
  std::vector<Backend> backends{Backend::graph, Backend::stream, Backend::host};
  std::erase_if(backends, [](Backend backend) { return !obstacle_to(backend).empty(); });
  return backends;
}

std::vector<DeviceInfo> devices() {
  int count = 0;
  std::vector<DeviceInfo> found;
  if (!detail::succeeded(cudaGetDeviceCount(&count))) return found;
  found.reserve(static_cast<std::size_t>(count));
  for (int ordinal = 0; ordinal < count; ++ordinal) found.push_back(describe_device(ordinal));
  return found;
}

Context::Context(const ContextOptions& options) {
  auto state = std::make_shared<detail::ContextState>();
  const std::string_view checked = environment("GRAPHLOOP_CHECKED");
  state->checked = options.checked || (!checked.empty() && checked != "0");
  state->backend = choose(options.backend);
  if (state->checked && state->backend == Backend::graph) state->backend = Backend::stream;
  if (state->backend != Backend::host) open_gpu(options, *state);
  state_ = {std::move(state)};
}

Backend Context::backend() const { return state_->backend; }
bool Context::checked() const { return state_->checked; }
int Context::device() const { return state_->device; }
const std::string& Context::device_name() const { return state_->device_name; }
cudaStream_t Context::stream() const { return state_->stream; }

void Context::synchronize() const {
  if (!on_gpu()) return;
  const detail::DeviceScope scope = detail::enter(*this);
  detail::refuse_if_capturing(*this, "synchronize()");
  state_->memory->return_held();
  detail::check(cudaStreamSynchronize(stream()), "waiting for the stream");
}

void Context::release_idle_memory() const {
  if (!on_gpu()) return;
  const detail::DeviceScope scope = detail::enter(*this);
  detail::refuse_if_capturing(*this, "release_idle_memory()");
  state_->memory->return_held();
  state_->gpu->release_idle_memory();
}

}  // namespace graphloop
