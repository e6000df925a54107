// Groups the nodes of a level into aggregates, and makes the tentative prolongator from them. A node is a block of
// rows.
//
// The roots of the aggregates are a maximal set of nodes that are over two strong links apart (Bell, Dalton and Olson,
// SIAM Journal on Scientific Computing 34, 2012). Ties go by a hash of the node's number, so every run gives the same.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>

#include "amg/product.cuh"

namespace graphloop::detail::amg {

/// Mixes the numbers below 2^31 among themselves, so that no two are alike.
GRAPHLOOP_FUNCTION inline std::uint32_t scrambled(Index number) {
  auto bits = static_cast<std::uint32_t>(number);
  for (const std::uint32_t odd : {0x2C1B3C6DU, 0x297A2D39U}) bits = (bits ^ bits >> 15) * odd & INT32_MAX;
  return bits ^ bits >> 15;
}

struct Nodes {
  Rows rows;
  View<const double> values;
  int size;

  GRAPHLOOP_FUNCTION std::int32_t begin(Index node) const { return rows.offsets(node * size); }
  GRAPHLOOP_FUNCTION std::int32_t end(Index node) const { return rows.offsets((node + 1) * size); }
  GRAPHLOOP_FUNCTION std::int32_t beyond(std::int32_t entry) const {
    return size == 1 ? rows.columns(entry) : rows.columns(entry) / size;
  }
};

/// A node's state while the roots are chosen. That of an undecided node lies between these two.
inline constexpr std::uint32_t no_root = 0, root = UINT32_MAX;

/// Writes one over the square root of the magnitude of each diagonal entry, or zero for a zero.
struct ScaleByDiagonal {
  GRAPHLOOP_FUNCTION void operator()(Index row, Rows rows, View<const double> values, View<double> scales) const {
    const double diagonal = fabs(diagonal_entry(row, rows.offsets, rows.columns, values));
    scales(row) = diagonal > 0 ? 1 / sqrt(diagonal) : 0;
  }
};

/// A link is strong if, scaled by the diagonal, it is near the strongest of its node. A node with none joins no
/// aggregate, and is left to the smoother.
struct MarkLinks {
  /// From 0.1 to 0.5 the iterations fall by a tenth, but the levels of elasticity grow by half.
  static constexpr double least_share = 0.25;
  /// A row whose other entries come to less than this share of its diagonal needs no coarse level.
  static constexpr double least_coupling = 0.05;

  bool keeps_weak;
  Index longest_node;  ///< A node of more entries would make the coarse matrix dense.

  GRAPHLOOP_FUNCTION void operator()(Index node, Nodes nodes, View<const double> scales, View<std::uint8_t> marks,
                                     View<std::uint32_t> states) const {
    const auto for_each_entry = [&](const auto& visit) {
      for (Index row = node * nodes.size; row < (node + 1) * nodes.size; ++row) {
        for (std::int32_t entry = nodes.rows.offsets(row); entry < nodes.rows.offsets(row + 1); ++entry)
          visit(row, entry, nodes.beyond(entry) == node ? 0 : fabs(nodes.values(entry)) * scales(row));
      }
    };
    double strongest = 0, coupling = 0;
    for_each_entry([&](Index row, std::int32_t entry, double link) {
      strongest = fmax(strongest, link * scales(nodes.rows.columns(entry)));
      coupling += link * scales(row);
    });
    const bool joins =
        strongest > 0 && coupling >= least_coupling && nodes.end(node) - nodes.begin(node) <= longest_node;
    for_each_entry([&](Index row, std::int32_t entry, double link) {
      const std::int32_t column = nodes.rows.columns(entry);
      const bool is_strong = link * scales(column) >= least_share * strongest;
      marks(entry) = !joins || column == row ? 0 : is_strong ? strong | kept : keeps_weak ? kept : 0;
    });
    states(node) = joins ? scrambled(node) + 1 : no_root;
  }
};

struct StrongLinks {
  Nodes nodes;
  View<const std::uint8_t> marks;

  GRAPHLOOP_FUNCTION std::uint32_t highest_around(Index node, View<const std::uint32_t> states) const {
    std::uint32_t highest = states(node);
    for (std::int32_t entry = nodes.begin(node); entry < nodes.end(node) && highest != root; ++entry) {
      const std::uint32_t state = (marks(entry) & strong) != 0 ? states(nodes.beyond(entry)) : no_root;
      highest = state > highest ? state : highest;
    }
    return highest;
  }
};

struct SpreadStates {
  GRAPHLOOP_FUNCTION void operator()(Index node, StrongLinks links, View<const std::uint32_t> states,
                                     View<std::uint32_t> near) const {
    if (near(node) != root) near(node) = links.highest_around(node, states);
  }
};

/// Returns whether the node is still undecided.
struct DecideRoots {
  GRAPHLOOP_FUNCTION int operator()(Index node, StrongLinks links, View<const std::uint32_t> near,
                                    View<std::uint32_t> states, View<std::int32_t> is_root) const {
    const std::uint32_t own = states(node);
    if (own == root || own == no_root) return 0;
    const std::uint32_t highest = links.highest_around(node, near);
    if (highest != own && highest != root) return 1;
    states(node) = highest == own ? root : no_root;
    is_root(node) = highest == own ? 1 : 0;
    return 0;
  }
};

/// Puts a node that has no aggregate in that of its most strongly linked neighbour. In the first of the two passes,
/// `from` counts the roots before each node. Returns the number of aggregates that the node knows of.
struct JoinAggregates {
  bool is_first;

  GRAPHLOOP_FUNCTION int operator()(Index node, StrongLinks links, Indices from, View<std::int32_t> aggregates) const {
    const auto aggregate_of = [&](Index other) {
      return is_first && from(other) == from(other + 1) ? -1 : from(other);
    };
    std::int32_t chosen = aggregate_of(node);
    double strongest = 0;
    for (std::int32_t entry = links.nodes.begin(node), end = chosen < 0 ? links.nodes.end(node) : 0; entry < end;
         ++entry) {
      const std::int32_t other = links.nodes.beyond(entry);
      if ((links.marks(entry) & strong) == 0 || aggregate_of(other) < 0) continue;
      const double link = fabs(links.nodes.values(entry)) * (1 + 0x1p-51 * scrambled(other));
      if (link <= strongest) continue;
      strongest = link;
      chosen = aggregate_of(other);
    }
    return (aggregates(node) = chosen) + 1;
  }
};

/// Counts the entries of each row of the tentative prolongator into `offsets` or, if there is room, writes its columns.
struct ListAggregates {
  int node_size;
  int vectors;

  GRAPHLOOP_FUNCTION Index operator()(Index row, Indices aggregates, View<std::int32_t> offsets,
                                      View<std::int32_t> columns) const {
    const std::int32_t aggregate = aggregates(row / node_size), count = aggregate < 0 ? 0 : vectors;
    if (columns.empty()) return offsets(row) = count;
    for (int k = 0; k < count; ++k) columns(offsets(row) + k) = aggregate * vectors + k;
    return count;
  }
};

/// Orthogonalises the near null space on one aggregate, by Gram-Schmidt. The result is that aggregate's columns of the
/// tentative prolongator, whose mean squares are 1, and their coefficients are the near null space of the next level.
struct FitVectors {
  /// A vector that keeps less than this share of its size depends on the earlier ones there, and gets a column of
  /// zeros.
  static constexpr double least_remainder = 1e-10;

  int vectors;
  int node_size;

  /// With no `fine` vectors, each is 1 in one row of every node.
  GRAPHLOOP_FUNCTION void operator()(Index aggregate, Rows members, Indices sources, View<const double, 2> fine,
                                     View<double> values, View<double, 2> coarse) const {
    const std::int32_t begin = members.offsets(aggregate * vectors), end = members.offsets(aggregate * vectors + 1);
    const auto mean_product = [&](int first, int second) {
      double sum = 0;
      for (std::int32_t member = begin; member < end; ++member)
        sum += values(sources(member) + first) * values(sources(member) + second);
      return sum / (end - begin);
    };
    for (int k = 0; k < vectors; ++k) {
      for (std::int32_t member = begin; member < end; ++member) {
        const std::int32_t row = members.columns(member);
        values(sources(member) + k) = fine.empty() ? (row % node_size == k ? 1 : 0) : fine(k, row);
      }
      const double before = mean_product(k, k);
      for (int earlier = 0; earlier < vectors; ++earlier) {
        const double share = coarse(k, aggregate * vectors + earlier) = earlier < k ? mean_product(earlier, k) : 0;
        for (std::int32_t member = begin; member < end && earlier < k; ++member)
          values(sources(member) + k) -= share * values(sources(member) + earlier);
      }
      const double after = mean_product(k, k),
                   size = after > least_remainder * least_remainder * before ? sqrt(after) : 0;
      coarse(k, aggregate * vectors + k) = size;
      for (std::int32_t member = begin; member < end; ++member) values(sources(member) + k) *= size > 0 ? 1 / size : 0;
    }
  }
};

/// The vectors that a level's matrix nearly takes to zero. If `values` is empty, they are the constants of FitVectors.
struct NearNullSpace {
  int node_size;
  Array<const double, 2> values;

  int vectors() const { return values.size() == 0 ? node_size : static_cast<int>(values.extent(0)); }
};

struct Aggregation {
  Array<const std::uint8_t> marks;
  Matrix tentative;
  Transpose members;
  NearNullSpace coarse;
};

/// Returns nothing if there would be no coarse rows, or more than `most_coarse_rows`. Dropping weak links from the
/// smoothing keeps the prolongator sparse, but preserves only the constant; so other vectors need `keeps_weak`.
inline std::optional<Aggregation> aggregate(const LeftFactor& a, const NearNullSpace& near_null, bool keeps_weak,
                                            Index most_coarse_rows) {
  const Context& context = a.pattern.context();
  const Index rows = a.pattern.rows(), count = rows / near_null.node_size;
  const int vectors = near_null.vectors();
  const Array<std::uint8_t> marks(context, a.pattern.entries());
  const Array<std::int32_t> aggregates(context, count), offsets(context, rows + 1);
  const Scalar<int> found(context);
  const Scalar<Index> entries(context);
  const auto list = [&](Sequence& steps, const Array<std::int32_t>& columns) {
    steps.reduce("list", range(rows), sum_into(entries), ListAggregates{near_null.node_size, vectors}, aggregates,
                 offsets, columns);
  };

  run_now(context, [&](Sequence& steps) {
    const Array<double> scales(context, rows);
    const Array<std::uint32_t> states(context, count), near(context, count);
    const Array<std::int32_t> roots(context, count + 1), first_pass(context, count);
    const Scalar<int> undecided(context);
    const auto nodes = group<Nodes>(a.pattern.argument(), a.values, near_null.node_size);
    const auto links = group<StrongLinks>(nodes, marks);
    const Index longest_node = std::max(Index{256} * near_null.node_size, 16 * a.pattern.entries() / count);
    steps.for_each("scale", range(rows), ScaleByDiagonal{}, a.pattern.argument(), a.values, scales);
    steps.for_each("mark", range(count), MarkLinks{keeps_weak, longest_node}, nodes, scales, marks, states);
    steps.fill(near, no_root);
    steps.fill(roots, 0);
    steps.fill(offsets, 0);
    // Every round decides at least the highest undecided node, and about a dozen rounds decide them all.
    steps.loop_until("roots", undecided == 0, {.max_iterations = count, .unroll = 1}, [&](Sequence& body) {
      body.for_each("spread", range(count), SpreadStates{}, links, states, near);
      body.reduce("decide", range(count), max_into(undecided), DecideRoots{}, links, near, states, roots);
    });
    append_scan(steps, roots);
    steps.reduce("join", range(count), max_into(found), JoinAggregates{true}, links, roots, first_pass);
    steps.reduce("join", range(count), max_into(found), JoinAggregates{false}, links, first_pass, aggregates);
    list(steps, Array<std::int32_t>(context, 0));
    append_scan(steps, offsets);
  });
  const Index width = Index{found.to_host()} * vectors, size = entries.to_host();
  if (width == 0 || width > most_coarse_rows || size > INT32_MAX) return std::nullopt;

  const Array<std::int32_t> columns(context, size);
  run_now(context, [&](Sequence& steps) { list(steps, columns); });
  const Matrix tentative{{width, offsets, columns}, Array<double>(context, size)};
  const Transpose members = transpose_of(tentative.pattern);
  const Array<double, 2> coarse(context, {vectors, width});
  run_now(context, [&](Sequence& steps) {
    steps.for_each("fit", range(width / vectors), FitVectors{vectors, near_null.node_size}, members.pattern.argument(),
                   members.sources, near_null.values, tentative.values, coarse);
  });
  return Aggregation{marks, tentative, members, {vectors, coarse}};
}

}  // namespace graphloop::detail::amg
