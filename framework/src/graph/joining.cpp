#include "graph/joining.hpp"

#include <vector>

#include <graphloop/detail/toolkit.hpp>
#include <graphloop/error.hpp>

#include "cuda/support.hpp"

namespace graphloop::detail {

void check_can_join(const Description& description) {
  if (!description.context().on_gpu()) {
    throw UsageError("a Program on the host back end cannot join a CUDA graph. Build it from a Context on a GPU.");
  }
  for (const StepTraits& step : description.tree().steps) {
    if (step.kind != StepKind::host) continue;
    refuse(step.name,
           "is a host step, so its program cannot join a CUDA graph. Split the program there, and do that work between "
           "launches of the graph.");
  }
  for (const BufferPointer& buffer : description.buffers()) {
    if (buffer->tenancy() != Buffer::Tenancy::moving) continue;
    throw UsageError(buffer->describe() +
                     " is swapped by a Program with lasting_swaps, which a CUDA graph's addresses would not follow. "
                     "Leave that option unset.");
  }
}

void extend_capture(cudaStream_t stream, const Extension& extend) {
  cudaStreamCaptureStatus status{};
  cudaGraph_t graph = nullptr;
  const cudaGraphNode_t* first = nullptr;
  // The program waits for all that comes before it to end, whatever kind of edge the capture would have made.
  const cudaGraphEdgeData* edges = nullptr;
  std::size_t count = 0;
  check(get_capture_info(stream, &status, nullptr, &graph, &first, &edges, &count), "inspecting a capture");
  if (status == cudaStreamCaptureStatusNone) {
    throw UsageError("append_to was given a stream that is not being captured. Call cudaStreamBeginCapture first.");
  }
  if (status != cudaStreamCaptureStatusActive) {
    throw CaptureError("the stream's capture was spoiled by an earlier call, so nothing can join it. End the capture.");
  }
  cudaGraphNode_t last = extend(graph, std::vector(first, first + count));
  check(update_capture_dependencies(stream, &last, nullptr, 1, cudaStreamSetCaptureDependencies), "joining a capture");
}

}  // namespace graphloop::detail
