// Graphs from edge lists and Matrix Market files.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace graphloop::io {

/// Edge i runs from sources[i] to targets[i], which index names. Self-loops and repeated edges are kept.
struct EdgeList {
  std::vector<std::string> names;  ///< Each node's id as the file spells it.
  std::vector<std::int32_t> sources;
  std::vector<std::int32_t> targets;

  bool operator==(const EdgeList&) const = default;
};

/// Reads an edge list or a square Matrix Market matrix, plain or gzipped; the content decides which. Weights are
/// dropped.
///
/// An edge list numbers its nodes in order of first appearance. A matrix has a node for each row, named from "1", and
/// an edge for each entry that is not zero; a symmetric one has each edge in both directions.
EdgeList read_graph(const std::string& path);

}  // namespace graphloop::io
