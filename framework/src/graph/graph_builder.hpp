// Translates a part of a plan that needs no host into the nodes of a CUDA graph.
#pragma once

#include <cstddef>
#include <span>

#include "cuda/leftovers.hpp"
#include "graph/recordings.hpp"

namespace graphloop::detail {

struct BuiltGraph {
  Graph graph;
  /// A key that is equal for two graphs that differ only in their kernels' arguments. It is empty if the graph cannot
  /// be updated, or holds a capture step's recording, whose contents graphloop does not know.
  Leftovers::Key shape;
  std::size_t kernels = 0;
  std::size_t conditionals = 0;
  bool is_steered = false;  ///< Whether the graph has device-updatable nodes.
};

BuiltGraph build_graph(Image& image, const Recordings& recordings, std::span<const plan::Node> nodes);

/// Adds the nodes to a graph of the application's, after `dependencies`. Returns the one kernel node that ends them.
cudaGraphNode_t extend_graph(Image& image, const Recordings& recordings, std::span<const plan::Node> nodes,
                             cudaGraph_t graph, std::span<const cudaGraphNode_t> dependencies);

}  // namespace graphloop::detail
