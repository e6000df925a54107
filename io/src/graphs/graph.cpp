#include <graphloop/io/graph.hpp>

#include "common/text.hpp"
#include "graphs/edge_list.hpp"
#include "matrices/matrix_market.hpp"

namespace graphloop::io {
namespace {

EdgeList read_adjacency_matrix(LineReader& lines) {
  MatrixMarketParser parser(lines);
  if (parser.rows() != parser.columns()) {
    lines.fail(concat("the matrix is ", parser.rows(), " x ", parser.columns(), ", but a graph's must be square"));
  }
  parser.refuse_hollow_matrix();
  require_memory(lines.file().path(), product(parser.mirrored_count(), 2, sizeof(std::int32_t)) +
                                          product(parser.rows(), sizeof(std::string)));
  EdgeList graph;
  graph.sources.reserve(static_cast<std::size_t>(parser.mirrored_count()));
  graph.targets.reserve(graph.sources.capacity());
  const auto add_edge = [&](std::int32_t source, std::int32_t target) {
    graph.sources.push_back(source);
    graph.targets.push_back(target);
  };
  for (MatrixEntry entry; parser.next(entry);) {
    if (entry.value == 0) continue;
    add_edge(entry.row, entry.column);
    if (parser.is_mirrored(entry)) add_edge(entry.column, entry.row);
  }
  graph.names.reserve(static_cast<std::size_t>(parser.rows()));
  for (std::int32_t row = 0; row < parser.rows(); ++row) graph.names.push_back(concat(row + 1));
  return graph;
}

}  // namespace

EdgeList read_graph(const std::string& path, const GraphOptions& options) {
  InputFile file(path);
  LineReader lines(file);
  return find_banner(lines) ? read_adjacency_matrix(lines) : read_edge_list(lines, options);
}

}  // namespace graphloop::io
