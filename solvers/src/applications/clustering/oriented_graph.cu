// Each link is packed into one key, so three sorts do the work: of the edges, the nodes and the ranked links.
#include <algorithm>
#include <bit>
#include <cmath>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <thrust/binary_search.h>
#include <thrust/execution_policy.h>

#include <graphloop/program.hpp>

#include "applications/clustering/oriented_graph.hpp"
#include "applications/tally.cuh"
#include "common/algorithms.hpp"
#include "common/options.hpp"

namespace graphloop::detail {
namespace {

using Key = std::uint64_t;

/// Packs two numbers up to `nodes`, and two bits of directions. A link that is dropped has `nodes` at both ends, so
/// that it sorts last.
struct Packing {
  Key nodes;
  int bits = static_cast<int>(std::bit_width(nodes));

  GRAPHLOOP_FUNCTION Key pack(Key first, Key second, Key directions = 0) const {
    return (first << bits | second) << 2 | directions;
  }
  /// Packs a link with the lower of its ends first.
  GRAPHLOOP_FUNCTION Key ascending(Key from, Key to, Key directions) const {
    return from <= to ? pack(from, to, directions) : pack(to, from, (directions & 1) << 1 | directions >> 1);
  }
  GRAPHLOOP_FUNCTION Key dropped() const { return pack(nodes, nodes); }
  GRAPHLOOP_FUNCTION std::int32_t first(Key key) const { return static_cast<std::int32_t>(key >> (bits + 2)); }
  GRAPHLOOP_FUNCTION std::int32_t second(Key key) const {
    return static_cast<std::int32_t>(key >> 2 & ~(~Key{0} << bits));
  }
  GRAPHLOOP_FUNCTION static std::uint8_t directions(Key key) { return key & 3; }
};

struct Neighbours {
  std::uint32_t all, out, in;
};

/// Keeps one key for each link, with the directions of all its edges, and counts the neighbours of its two ends.
struct MergeRepeats {
  Packing packing;

  GRAPHLOOP_FUNCTION void operator()(Index i, View<const Key> sorted, View<Key> links, View<Neighbours> counts) const {
    // The edges of a link that run from second to first sort after the others. So the last of the others stands for the
    // link, and sees whether they follow. If there are no others, their own first does.
    Key key = sorted(i);
    const bool is_backward = Packing::directions(key) == second_to_first;
    const Index beside = is_backward ? i - 1 : i + 1;
    const bool is_same_link = beside >= 0 && beside < sorted.extent(0) && sorted(beside) >> 2 == key >> 2;
    const bool is_repeat = is_same_link && (is_backward || sorted(beside) == key);
    if (is_same_link) key |= sorted(beside);
    links(i) = is_repeat ? packing.dropped() : key;
    if (is_repeat) return;
    const auto count = [](Neighbours& of, bool out, bool in) {
      add_atomically(of.all, 1);
      if (out) add_atomically(of.out, 1);
      if (in) add_atomically(of.in, 1);
    };
    count(counts(packing.first(key)), key & first_to_second, key & second_to_first);
    count(counts(packing.second(key)), key & second_to_first, key & first_to_second);
  }
};

/// Writes what is known of a node, and its key for ranking. Returns its neighbours, degree and ordered pairs of edges.
struct DescribeNode {
  Packing packing;
  bool directed;

  GRAPHLOOP_FUNCTION cuda::std::array<Index, 3> operator()(Index node, View<const Neighbours> counts,
                                                           View<Index> degrees, View<Index> possible_triangles,
                                                           View<Key> keys) const {
    const Neighbours count = counts(node);
    const Index out = count.out, degree = directed ? out + count.in : count.all, both_ways = degree - count.all;
    degrees(node) = degree;
    possible_triangles(node) = directed ? degree * (degree - 1) - 2 * both_ways : degree * (degree - 1) / 2;
    keys(node) = packing.pack(count.all, static_cast<Key>(node));
    return {count.all, degree, out * (out - 1)};
  }
};

struct RankNode {
  Packing packing;

  GRAPHLOOP_FUNCTION void operator()(Index rank, View<const Key> sorted, View<std::int32_t> ranks) const {
    ranks(packing.second(sorted(rank))) = static_cast<std::int32_t>(rank);
  }
};

struct RankLink {
  Packing packing;

  GRAPHLOOP_FUNCTION void operator()(Index i, View<const std::int32_t> ranks, View<Key> links) const {
    const Key key = links(i);
    if (key == packing.dropped()) return;
    links(i) = packing.ascending(static_cast<Key>(ranks(packing.first(key))),
                                 static_cast<Key>(ranks(packing.second(key))), Packing::directions(key));
  }
};

/// Unpacks link i, and finds where the links of rank i begin.
struct UnpackLinks {
  Packing packing;

  GRAPHLOOP_FUNCTION void operator()(Index i, View<const Key> sorted, View<std::int32_t> firsts,
                                     View<std::int32_t> seconds, View<std::uint8_t> directions,
                                     View<std::int32_t> offsets) const {
    if (i < sorted.extent(0)) {
      firsts(i) = packing.first(sorted(i));
      seconds(i) = packing.second(sorted(i));
      directions(i) = Packing::directions(sorted(i));
    }
    if (i >= offsets.extent(0)) return;
    const Key* const keys = sorted.data_handle();
    const Key* const begin =
        thrust::lower_bound(thrust::seq, keys, keys + sorted.extent(0), packing.pack(static_cast<Key>(i), 0));
    offsets(i) = static_cast<std::int32_t>(begin - keys);
  }
};

std::vector<Key> keys_without_loops(Index nodes, std::span<const std::int32_t> sources,
                                    std::span<const std::int32_t> targets, bool directed) {
  require_option(nodes >= 0 && std::in_range<std::int32_t>(nodes), "nodes", nodes, "from 0 to 2^31 - 1");
  require_option(std::in_range<std::int32_t>(sources.size()), "the number of edges", sources.size(), "below 2^31");
  require_option(targets.size() == sources.size(), "the number of targets", targets.size(),
                 "that of the sources, " + std::to_string(sources.size()));
  const Packing packing{static_cast<Key>(nodes)};
  const Key directions = directed ? first_to_second : first_to_second | second_to_first;
  std::vector<Key> keys;
  keys.reserve(sources.size());
  for (std::size_t edge = 0; edge < sources.size(); ++edge) {
    const auto from = static_cast<Key>(sources[edge]), to = static_cast<Key>(targets[edge]);
    if (from >= packing.nodes || to >= packing.nodes) {
      throw UsageError("edge " + std::to_string(edge) + " joins " + std::to_string(sources[edge]) + " to " +
                       std::to_string(targets[edge]) + ". Each end must be at least 0 and below the number of nodes, " +
                       std::to_string(nodes) + ".");
    }
    if (from != to) keys.push_back(packing.ascending(from, to, directions));
  }
  return keys;
}

}  // namespace

OrientedGraph orient(const Context& context, Index nodes, std::span<const std::int32_t> sources,
                     std::span<const std::int32_t> targets, bool directed) {
  const std::vector<Key> edges = keys_without_loops(nodes, sources, targets, directed);
  const Index count = std::ssize(edges);
  const Packing packing{static_cast<Key>(nodes)};
  OrientedGraph graph{{context, count},     {context, count}, {context, count},
                      {context, nodes + 1}, {context, nodes}, {context, nodes},
                      {context, nodes},     directed,         std::ssize(sources) - count};
  const Array<Key> links(context, count, edges), sorted_links(context, count);
  const Array<Key> node_keys(context, nodes), sorted_nodes(context, nodes);
  const Array<Neighbours> counts(context, nodes);
  const Scalar<Index> neighbours(context), degrees(context), triples(context);

  Program(context, [&](Sequence& steps) {
    steps.fill(counts, {});
    append_sort(steps, links, sorted_links, 0, 2 * packing.bits + 2);
    steps.for_each("merge_repeats", all(links), MergeRepeats{packing}, sorted_links, links, counts);
    steps.reduce("describe_nodes", all(counts), std::tuple(sum_into(neighbours), sum_into(degrees), sum_into(triples)),
                 DescribeNode{packing, directed}, counts, graph.degrees, graph.possible_triangles, node_keys);
    append_sort(steps, node_keys, sorted_nodes, 0, 2 * packing.bits + 2);
    steps.for_each("rank_nodes", all(counts), RankNode{packing}, sorted_nodes, graph.ranks);
    steps.for_each("rank_links", all(links), RankLink{packing}, graph.ranks, links);
    append_sort(steps, links, sorted_links, 0, 2 * packing.bits + 2);
    steps.for_each("unpack_links", range(std::max(count, nodes + 1)), UnpackLinks{packing}, sorted_links, graph.firsts,
                   graph.seconds, graph.directions, graph.offsets);
  }).run();
  graph.links = neighbours.to_host() / 2;
  graph.edges = degrees.to_host() / 2;
  graph.open_or_closed_triples = triples.to_host();
  return graph;
}

template <Precision Real>
OrientedGraph orient(const CsrMatrix<Real>& adjacency, bool directed) {
  if (adjacency.rows() != adjacency.columns()) {
    throw UsageError("a graph needs a square matrix, and this one is " +
                     to_string(Shape<2>(adjacency.rows(), adjacency.columns())) + ".");
  }
  const std::vector<std::int32_t> offsets = adjacency.row_offsets().to_host();
  const std::vector<std::int32_t> columns = adjacency.column_indices().to_host();
  const std::vector<Real> values = adjacency.values().to_host();
  std::vector<std::int32_t> sources, targets;
  for (std::size_t row = 0, entry = 0; row + 1 < offsets.size(); ++row) {
    for (; std::cmp_less(entry, offsets[row + 1]); ++entry) {
      if (std::isnan(values[entry]))
        throw UsageError("the graph's matrix has a NaN in row " + std::to_string(row) + ".");
      if (values[entry] == 0) continue;
      sources.push_back(static_cast<std::int32_t>(row));
      targets.push_back(columns[entry]);
    }
  }
  return orient(adjacency.context(), adjacency.rows(), sources, targets, directed);
}

template OrientedGraph orient(const CsrMatrix<float>&, bool);
template OrientedGraph orient(const CsrMatrix<double>&, bool);

}  // namespace graphloop::detail
