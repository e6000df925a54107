#include "graph/capture.hpp"

#include <algorithm>
#include <exception>
#include <iterator>
#include <vector>

#include <graphloop/detail/toolkit.hpp>
#include <graphloop/error.hpp>

namespace graphloop::detail {
namespace {

bool is_pageable(const void* address) {
  cudaPointerAttributes attributes{};
  return !succeeded(cudaPointerGetAttributes(&attributes, address)) || attributes.type == cudaMemoryTypeUnregistered;
}

void check_copy(const std::string& step, bool is_conditional, cudaGraphNode_t node) {
  cudaMemcpy3DParms copy{};
  check(cudaGraphMemcpyNodeGetParams(node, &copy), "inspecting a recorded copy");
  if (is_conditional && (copy.srcArray || copy.dstArray)) {
    refuse(step,
           "copied to or from a CUDA array, which CUDA does not allow inside a loop or a branch. Use a kernel and a "
           "surface object, or copy before or after.");
  }
  if ((!copy.srcArray && is_pageable(copy.srcPtr.ptr)) || (!copy.dstArray && is_pageable(copy.dstPtr.ptr))) {
    refuse(step,
           "copied to or from pageable host memory, which a capture step cannot do. Use memory from cudaMallocHost, a "
           "Scalar, or a host step.");
  }
}

struct WorkNode {
  cudaGraphNode_t node;
  cudaGraphNodeType type;
};

/// Returns the nodes that do any work, those of child graphs included.
std::vector<WorkNode> work_in(cudaGraph_t graph) {
  std::size_t count = 0;
  check(cudaGraphGetNodes(graph, nullptr, &count), "inspecting a recording");
  std::vector<cudaGraphNode_t> nodes(count);
  if (count > 0) check(cudaGraphGetNodes(graph, nodes.data(), &count), "inspecting a recording");

  std::vector<WorkNode> work;
  for (cudaGraphNode_t node : nodes) {
    cudaGraphNodeType type{};
    check(cudaGraphNodeGetType(node, &type), "inspecting a recording");
    if (type == cudaGraphNodeTypeGraph) {
      cudaGraph_t child = nullptr;
      check(cudaGraphChildGraphNodeGetGraph(node, &child), "inspecting a recording");
      std::ranges::copy(work_in(child), std::back_inserter(work));
    } else if (type != cudaGraphNodeTypeEmpty) {
      work.push_back({node, type});
    }
  }
  return work;
}

/// Throws UsageError for a node that a capture step may not record, or if there is none.
void check_nodes(const StepTraits& traits, cudaGraph_t graph) {
  const std::string& step = traits.name;
  const std::vector<WorkNode> work = work_in(graph);
  if (work.empty()) {
    refuse(step,
           "enqueued nothing on the stream that it was given. Pass that stream to every launch and library call.");
  }
  for (const auto [node, type] : work) {
    switch (type) {
      case cudaGraphNodeTypeMemcpy:
        check_copy(step, traits.is_conditional, node);
        [[fallthrough]];
      case cudaGraphNodeTypeMemset:
        if (traits.takes_guard) {
          refuse(step,
                 "takes the guard and recorded a copy or a memset, which cannot check it and would run after the "
                 "loop has stopped. Use Sequence::copy or Sequence::fill, or drop the guard.");
        }
        [[fallthrough]];
      case cudaGraphNodeTypeKernel:
        break;
      case cudaGraphNodeTypeMemAlloc:
      case cudaGraphNodeTypeMemFree:
        refuse(
            step,
            "called cudaMallocAsync or cudaFreeAsync, which a capture step cannot do. Allocate before "
            "building the program and pass the buffer in. For cuBLAS, call cublasSetWorkspace after cublasSetStream.");
      case cudaGraphNodeTypeHost:
        refuse(step,
               "enqueued a host function, which a capture step cannot do. Use a host step. NCCL does this "
               "too, and also belongs in a host step.");
      case cudaGraphNodeTypeConditional:
        refuse(step,
               "added a conditional node, which cannot be nested this way. Describe its loops and branches with the "
               "Sequence.");
      default:
        refuse(step,
               "recorded or awaited an external event or semaphore, which a capture step cannot do. Use "
               "ordinary events to fork and join within the step, or a host step.");
    }
  }
}

[[noreturn]] void throw_spoiled(const std::string& step, cudaError_t status) {
  if (status == cudaErrorStreamCaptureUnjoined) {
    refuse(step,
           "forked work to another stream and did not join it. Record an event there, and make the given stream wait "
           "for it.");
  }
  throw CaptureError("step \"" + step + "\" could not be recorded: " + cudaGetErrorString(status) +
                     ". A capture step must put all its work on the stream that it is given, and must not synchronise, "
                     "allocate or free. Look for a launch without the stream argument (unless it is compiled with "
                     "--default-stream per-thread), cudaDeviceSynchronize, cudaMalloc, "
                     "cudaMemcpy, or Thrust without par_nosync. If another thread synchronised the device or used the "
                     "default stream just then, build the program again.");
}

std::string message_of(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an exception of unknown type";
  }
}

}  // namespace

Graph record(CaptureStep& step, const StepTraits& traits, const Invocation& invocation) {
  // Recording uses the per-thread stream, where a launch that omits its stream argument spoils the capture or joins it.
  // On a non-blocking stream, that launch would run once, now, and be missing from the graph.
  cudaStream_t stream = cudaStreamPerThread;
  if (is_capturing(stream)) {
    refuse(step.name(),
           "has to be recorded on cudaStreamPerThread, which this thread is already capturing. Capture another stream, "
           "or use Program::append_to with a graph.");
  }
  cudaGetLastError();
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal),
        "beginning to record step \"" + step.name() + '"');
  std::exception_ptr thrown;
  try {
    step.enqueue(invocation, stream);
  } catch (...) {
    thrown = std::current_exception();
  }
  const cudaError_t last_call = cudaGetLastError();
  cudaGraph_t captured = nullptr;
  const cudaError_t ended = cudaStreamEndCapture(stream, &captured);
  auto graph = own<Graph>(succeeded(ended) ? captured : nullptr);

  if (ended != cudaSuccess)
    throw_spoiled(step.name(),
                  ended == cudaErrorStreamCaptureInvalidated && last_call != cudaSuccess ? last_call : ended);
  if (thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (...) {
      std::throw_with_nested(
          UsageError("step \"" + step.name() +
                     "\" threw while it was being recorded, so the program was not built: " + message_of(thrown)));
    }
  }
  if (last_call == cudaErrorMemoryAllocation) throw_cuda_error(last_call, "recording step \"" + step.name() + '"');
  if (last_call != cudaSuccess) {
    refuse(step.name(), std::string("made a CUDA call that failed: ") + cudaGetErrorString(last_call) +
                            ". Check each launch's grid, block and shared memory.");
  }
  check_nodes(traits, graph.get());
  return graph;
}

std::optional<std::vector<cudaGraphNode_t>> kernels_to_switch(cudaGraph_t recording) {
  std::vector<cudaGraphNode_t> kernels;
  for (const auto [node, type] : work_in(recording)) {
    if (type != cudaGraphNodeTypeKernel || kernels.size() == max_kernels_in_switched_capture) return std::nullopt;
    // A cooperative kernel hangs in a device-updatable node (seen with driver 580).
    cudaKernelNodeAttrValue value{};
    check(cudaGraphKernelNodeGetAttribute(node, cudaLaunchAttributeCooperative, &value),
          "inspecting a recorded kernel");
    if (value.cooperative != 0) return std::nullopt;
    kernels.push_back(node);
  }
  return kernels;
}

void check_fits_in_loop(const std::string& step, cudaGraph_t recording) {
  const Graph trial = make_graph();
  cudaGraphNodeParams loop{cudaGraphNodeTypeConditional};
  loop.conditional.type = cudaGraphCondTypeWhile;
  loop.conditional.size = 1;
  cudaGraphNode_t node = nullptr;
  check(cudaGraphConditionalHandleCreate(&loop.conditional.handle, trial.get()), "creating a conditional handle");
  check(add_graph_node(&node, trial.get(), nullptr, nullptr, 0, &loop), "adding a conditional node");
  cudaGraphExec_t exec = nullptr;
  const bool fits =
      succeeded(cudaGraphAddChildGraphNode(&node, loop.conditional.phGraph_out[0], nullptr, 0, recording)) &&
      succeeded(cudaGraphInstantiate(&exec, trial.get(), 0));
  const auto owner = own<GraphExec>(exec);
  if (!fits) {
    refuse(step,
           "recorded work that CUDA does not allow inside a loop, such as dynamic parallelism or work on a second "
           "GPU. Move that work to a host step.");
  }
}

}  // namespace graphloop::detail
