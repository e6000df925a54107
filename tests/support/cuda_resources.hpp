// CUDA objects that a user would own.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>
#include <thread>

#include <cuda_runtime_api.h>

namespace graphloop::testing {

inline void require(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

inline std::shared_ptr<CUstream_st> make_user_stream() {
  cudaStream_t stream = nullptr;
  require(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return {stream, cudaStreamDestroy};
}

inline std::shared_ptr<CUevent_st> make_user_event() {
  cudaEvent_t event = nullptr;
  require(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  return {event, cudaEventDestroy};
}

/// A graph of the application's, which is instantiated when it is first launched.
class UserGraph {
 public:
  UserGraph() {
    cudaGraph_t graph = nullptr;
    require(cudaGraphCreate(&graph, 0));
    graph_.reset(graph, cudaGraphDestroy);
  }

  /// Captures what `enqueue` puts on the stream. Throws if that spoils the capture.
  UserGraph(cudaStream_t stream, const std::function<void()>& enqueue,
            cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal) {
    cudaGraph_t graph = nullptr;
    require(cudaStreamBeginCapture(stream, mode));
    enqueue();
    require(cudaStreamEndCapture(stream, &graph));
    graph_.reset(graph, cudaGraphDestroy);
  }

  cudaGraph_t get() const { return graph_.get(); }

  cudaGraphExec_t instance(cudaStream_t stream) {
    if (exec_) return exec_.get();
    cudaGraphExec_t exec = nullptr;
    require(cudaGraphInstantiate(&exec, get(), 0));
    exec_.reset(exec, cudaGraphExecDestroy);
    require(cudaGraphUpload(exec, stream));
    return exec;
  }

  void launch(cudaStream_t stream) { require(cudaGraphLaunch(instance(stream), stream)); }
  /// Destroys the graph, and keeps its instance.
  void drop_source() { graph_.reset(); }

 private:
  std::shared_ptr<CUgraph_st> graph_;
  std::shared_ptr<CUgraphExec_st> exec_;
};

inline std::shared_ptr<int> make_pinned(int value) {
  void* memory = nullptr;
  require(cudaMallocHost(&memory, sizeof(int)));
  *static_cast<int*>(memory) = value;
  return {static_cast<int*>(memory), cudaFreeHost};
}

inline std::int64_t free_device_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  require(cudaMemGetInfo(&free, &total));
  return static_cast<std::int64_t>(free);
}

/// Holds up a stream until it is opened, so that what follows is certainly in flight. It gives way by itself after
/// `patience`, so a call that wrongly waits for the stream fails its test and does not hang it.
class Gate {
 public:
  explicit Gate(cudaStream_t stream, std::chrono::milliseconds patience = std::chrono::seconds(3))
      : stream_(stream), patience_(patience) {
    require(cudaLaunchHostFunc(stream, hold, this));
  }
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() {
    open();
    cudaStreamSynchronize(stream_);
  }

  void open() { open_ = true; }
  bool is_closed() const { return !open_; }

 private:
  static void hold(void* self) {
    auto& gate = *static_cast<Gate*>(self);
    const auto deadline = std::chrono::steady_clock::now() + gate.patience_;
    while (gate.is_closed() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
    gate.open();
  }

  cudaStream_t stream_;
  std::chrono::milliseconds patience_;
  std::atomic<bool> open_ = false;
};

}  // namespace graphloop::testing
