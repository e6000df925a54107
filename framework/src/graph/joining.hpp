// Adds a program to a graph that the application owns.
#pragma once

#include <functional>
#include <span>

#include "backend/image.hpp"

namespace graphloop::detail {

/// Throws UsageError if the program cannot be part of another graph. It makes no CUDA call, and so spoils no capture.
void check_can_join(const Description& description);

/// Adds nodes to a graph after the given ones, and returns the last.
using Extension = std::function<cudaGraphNode_t(cudaGraph_t graph, std::span<const cudaGraphNode_t> dependencies)>;

/// Extends the graph that `stream` is being captured into, as a launch on that stream would.
void extend_capture(cudaStream_t stream, const Extension& extend);

}  // namespace graphloop::detail
