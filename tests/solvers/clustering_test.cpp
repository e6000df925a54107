#include <numeric>
#include <random>

#include <graphloop/solvers/clustering.hpp>

#include "support/backend_test.hpp"
#include "support/checks.hpp"

namespace graphloop::testing {
namespace {

class ClusteringTest : public BackendTest {
 protected:
  using Ends = std::vector<std::int32_t>;

  Clustering solved(Index nodes, const Ends& sources, const Ends& targets, bool directed = false) {
    const Clustering clustering(context(), nodes, sources, targets, {.directed = directed});
    clustering.solve();
    return clustering;
  }

  /// The first few nodes get many more edges than the rest.
  static Ends skewed_ends(std::size_t nodes, unsigned seed) {
    std::mt19937 random(seed);
    Ends ends(nodes * 14);
    for (std::int32_t& end : ends) end = static_cast<std::int32_t>(random() % nodes * (random() % nodes) / nodes);
    return ends;
  }
};

TEST_P(ClusteringTest, IgnoresSelfLoopsAndRepeatedEdges) {
  const Clustering triangle = solved(3, {0, 1, 2, 1, 1, 0}, {1, 2, 0, 1, 0, 1});
  EXPECT_EQ(triangle.coefficients().to_host(), (std::vector<double>{1, 1, 1}));
  EXPECT_EQ(triangle.edges(), 3);
  EXPECT_EQ(triangle.self_loops(), 1);
  EXPECT_EQ(triangle.triangles().to_host(), 1);
  EXPECT_EQ(triangle.transitivity().to_host(), 1);
}

// Fagiolo's formula, from the cube of A + A'. It gives the undirected coefficient for a symmetric A.
TEST_P(ClusteringTest, EqualsTheDenseFormulasDirectedOrNot) {
  constexpr std::size_t nodes = 60;
  const Ends sources = skewed_ends(nodes, 1), targets = skewed_ends(nodes, 2);
  for (const bool directed : {false, true}) {
    int a[nodes][nodes] = {};
    for (std::size_t edge = 0; edge < sources.size(); ++edge) {
      a[sources[edge]][targets[edge]] = sources[edge] != targets[edge];
      if (!directed) a[targets[edge]][sources[edge]] = sources[edge] != targets[edge];
    }
    std::vector<double> coefficients;
    std::vector<Index> triangles, degrees;
    double closed = 0, triples = 0;
    for (std::size_t u = 0; u < nodes; ++u) {
      int walks = 0, degree = 0, both_ways = 0;
      for (std::size_t v = 0; v < nodes; ++v) {
        degree += a[u][v] + a[v][u];
        both_ways += a[u][v] * a[v][u];
        for (std::size_t w = 0; w < nodes; ++w) {
          walks += (a[u][v] + a[v][u]) * (a[v][w] + a[w][v]) * (a[w][u] + a[u][w]);
          triples += v == w ? 0 : a[u][v] * a[u][w];
          closed += a[u][v] * a[u][w] * a[v][w];
        }
      }
      coefficients.push_back(walks == 0 ? 0 : walks / (2.0 * (degree * (degree - 1) - 2 * both_ways)));
      triangles.push_back(walks / (directed ? 2 : 16));
      degrees.push_back(degree / (directed ? 1 : 2));
    }
    const Clustering graph = solved(nodes, sources, targets, directed);
    EXPECT_EQ(graph.coefficients().to_host(), coefficients);
    EXPECT_EQ(graph.node_triangles().to_host(), triangles);
    EXPECT_EQ(graph.degrees().to_host(), degrees);
    EXPECT_EQ(graph.edges() * 2, std::reduce(degrees.begin(), degrees.end()));
    EXPECT_EQ(graph.triangles().to_host() * 3, std::reduce(triangles.begin(), triangles.end()));
    EXPECT_NEAR(graph.average_clustering().to_host(), std::reduce(coefficients.begin(), coefficients.end()) / nodes,
                1e-14);
    EXPECT_EQ(graph.transitivity().to_host(), closed / triples);
  }
}

TEST_P(ClusteringTest, DoesNotDependOnTheNumbering) {
  constexpr std::int32_t nodes = 200;
  Ends sources = skewed_ends(nodes, 3), targets = skewed_ends(nodes, 4);
  std::vector<double> coefficients = solved(nodes, sources, targets, true).coefficients().to_host();
  for (Ends* ends : {&sources, &targets}) {
    for (std::int32_t& end : *ends) end = nodes - 1 - end;
  }
  std::ranges::reverse(coefficients);
  EXPECT_EQ(solved(nodes, sources, targets, true).coefficients().to_host(), coefficients);
}

TEST_P(ClusteringTest, AHubOfDegree70000DoesNotOverflow) {
  constexpr std::int32_t rim = 70'000;
  Ends sources, targets;
  for (std::int32_t node = 1; node <= rim; ++node) {
    sources.insert(sources.end(), {0, node});
    targets.insert(targets.end(), {node, node % rim + 1});
  }
  const Clustering wheel = solved(rim + 1, sources, targets);
  const std::vector<double> coefficients = wheel.coefficients().to_host();
  EXPECT_DOUBLE_EQ(coefficients[0], 2.0 / (rim - 1));
  EXPECT_EQ(std::ranges::count(coefficients, 2.0 / 3), rim);
  EXPECT_EQ(wheel.triangles().to_host(), rim);
  EXPECT_DOUBLE_EQ(wheel.transitivity().to_host(), 3 / ((rim - 1) / 2.0 + 3));
}

TEST_P(ClusteringTest, AGraphWithNoEdgesOrNoNodesGivesZeros) {
  for (const Index nodes : {0, 1, 5}) {
    const Clustering graph = solved(nodes, {}, {});
    EXPECT_EQ(graph.coefficients().to_host(), std::vector<double>(static_cast<std::size_t>(nodes)));
    EXPECT_EQ(graph.average_clustering().to_host(), 0);
    EXPECT_EQ(graph.transitivity().to_host(), 0);
  }
}

TEST_P(ClusteringTest, TakesAMatrixAndCanRunAgain) {
  const Ends offsets{0, 3, 4, 5, 5}, columns{2, 1, 3, 2, 3};
  const Clustering graph(CsrMatrix<float>(context(), {4, 4}, offsets, columns, std::vector<float>{5, -1, 0, 1, 1}));
  Program(context(), [&](Sequence& steps) {
    steps.repeat("again", 3, [&](Sequence& body) { graph.append_to(body); });
  }).run();
  EXPECT_EQ(graph.coefficients().to_host(), (std::vector<double>{1, 1, 1.0 / 3, 0}));
}

TEST_P(ClusteringTest, RefusesArraysThatDisagree) {
  EXPECT_THAT([&] { solved(3, {0, 1}, {1}); }, is_refused("number of targets is 1"));
  EXPECT_THAT([&] { solved(3, {0, 1}, {1, 3}); }, is_refused("edge 1 joins 1 to 3"));
  EXPECT_THAT([&] { solved(3, {-1}, {1}); }, is_refused("edge 0 joins -1 to 1"));
  EXPECT_THAT([&] { solved(-1, {}, {}); }, is_refused("nodes is -1"));
  const auto from_matrix = [&](Index columns, double value) {
    return
        [=, this] { Clustering(CsrMatrix<double>(context(), {1, columns}, Ends{0, 1}, Ends{0}, std::vector{value})); };
  };
  EXPECT_THAT(from_matrix(2, 1), is_refused("square"));
  EXPECT_THAT(from_matrix(1, NAN), is_refused("NaN in row 0"));
}

GRAPHLOOP_TEST_ON_ALL_BACKENDS(ClusteringTest);

}  // namespace
}  // namespace graphloop::testing
