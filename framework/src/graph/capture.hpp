// Records a capture step into a graph of its own, and turns each way in which that can go wrong into a clear error.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <graphloop/detail/binding/step.hpp>

#include "cuda/support.hpp"
#include "plan/tree.hpp"

namespace graphloop::detail {

/// Records into a new graph, never into a conditional node's body, where a spoiled capture crashes the process.
Graph record(CaptureStep& step, const StepTraits& traits, const Invocation& invocation);

/// Returns the kernel nodes of a recording, if switching those off from the device would skip all of it.
std::optional<std::vector<cudaGraphNode_t>> kernels_to_switch(cudaGraph_t recording);

/// Throws in the step's name if CUDA will not instantiate the recording inside a WHILE node.
void check_fits_in_loop(const std::string& step, cudaGraph_t recording);

}  // namespace graphloop::detail
