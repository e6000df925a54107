// How the hand-written rivals launch their kernels and graphs.
#pragma once

#include <memory>
#include <stdexcept>

#include <graphloop/detail/toolkit.hpp>

#include "harness.hpp"

namespace graphloop::bench {

inline void require(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), int blocks, int threads, cudaStream_t stream, bool dependent,
            Arguments... arguments) {
  cudaLaunchAttribute early{cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{
      static_cast<unsigned>(blocks), static_cast<unsigned>(threads), 0, stream, &early, dependent ? 1U : 0U};
  require(cudaLaunchKernelEx(&config, kernel, arguments...));
}

/// Adds a WHILE node that is entered at every launch. Sets `handle` to its condition, and returns its body.
inline cudaGraph_t add_while_node(cudaGraph_t graph, cudaGraphConditionalHandle& handle) {
  require(cudaGraphConditionalHandleCreate(&handle, graph, 1, cudaGraphCondAssignDefault));
  cudaGraphNodeParams loop{cudaGraphNodeTypeConditional};
  loop.conditional = cudaConditionalNodeParams{.handle = handle, .type = cudaGraphCondTypeWhile, .size = 1};
  cudaGraphNode_t node = nullptr;
  require(graphloop::detail::add_graph_node(&node, graph, nullptr, nullptr, 0, &loop));
  return loop.conditional.phGraph_out[0];
}

/// Takes the graph over, and keeps `state` alive with it.
inline Work graph_launcher(cudaGraph_t graph, cudaStream_t stream, const std::shared_ptr<void>& state = {}) {
  cudaGraphExec_t exec = nullptr;
  require(cudaGraphInstantiate(&exec, graph, 0));
  require(cudaGraphUpload(exec, stream));
  return [graph = std::shared_ptr<CUgraph_st>(graph, cudaGraphDestroy),
          exec = std::shared_ptr<CUgraphExec_st>(exec, cudaGraphExecDestroy), stream, state] {
    require(cudaGraphLaunch(exec.get(), stream));
    require(cudaStreamSynchronize(stream));
  };
}

}  // namespace graphloop::bench
