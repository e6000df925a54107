// Graphs from edge lists and Matrix Market files.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <graphloop/io/samples.hpp>

namespace graphloop::io {

/// Edge i runs from sources[i] to targets[i], which index names. Self-loops and repeated edges are kept.
struct EdgeList {
  std::vector<std::string> names;  ///< Each node's id as the file spells it.
  std::vector<std::int32_t> sources;
  std::vector<std::int32_t> targets;
  /// How many comments look like rows whose first id starts with # or %, and the line of the first of them.
  std::int64_t commented_rows = 0;
  std::int64_t first_commented_line = 0;
  /// Signs that the file may not mean what it was read as, each with its remedy.
  std::vector<std::string> doubts;

  bool operator==(const EdgeList&) const = default;
};

struct GraphOptions {
  /// Whether # and % start a comment below the first row too. If not, they can start an id there.
  bool has_comments = true;
};

/// Reads an edge list or a square Matrix Market matrix, plain or gzipped; the content decides which. Weights are
/// dropped, and any other format of graph is refused.
///
/// An edge list numbers its nodes in order of first appearance, and ids that Unicode takes for the same text are one
/// node. A matrix has a node for each row, named from "1", and an edge for each entry that is not zero; a symmetric one
/// has each edge in both directions.
EdgeList read_graph(const std::string& path, const GraphOptions& options = {});

}  // namespace graphloop::io
