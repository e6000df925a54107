#include <algorithm>
#include <array>
#include <cstdlib>

#include <graphloop/context.hpp>
#include <graphloop/error.hpp>

#include "data/availability.hpp"
#include "data/context_state.hpp"

namespace graphloop {

namespace {

constexpr std::array<std::string_view, 4> backend_names{"auto", "graph", "stream", "host"};

void open_gpu(const ContextOptions& options, detail::ContextState& state) {
  detail::check(cudaGetDevice(&state.device), "finding the current device");
  state.device = options.device.value_or(state.device);
  const DeviceInfo device = detail::describe_device(state.device);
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

Context::Context(const ContextOptions& options) {
  auto state = std::make_shared<detail::ContextState>();
  const char* checked = std::getenv("GRAPHLOOP_CHECKED");
  state->checked = options.checked || (checked && *checked != 0 && std::string_view(checked) != "0");
  state->backend = detail::choose_backend(options);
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
