// Edge lists: text with one edge a row.
#pragma once

#include <graphloop/io/graph.hpp>

#include "common/line_reader.hpp"

namespace graphloop::io {

/// Reads from the current line, which is not a comment, to the end.
EdgeList read_edge_list(LineReader& lines, const GraphOptions& options);

}  // namespace graphloop::io
