#include "command.hpp"

namespace graphloop::testing {
namespace {

using ClusteringTest = BackendCommandTest;
using ClusteringUsageTest = CommandTest;

TEST_P(ClusteringTest, WritesEachNodeUnderItsOwnId) {
  save("graph.txt", "9000000000 5\n5 70\n70 9000000000\n5 5\n70 5\n70 8\n");
  const nlohmann::json json = result({"clustering", "graph.txt", "-o", "out.csv"});
  EXPECT_EQ(load("out.csv"),
            "node,clustering,triangles,degree\n9000000000,1,1,2\n5,1,1,2\n70,0.3333333333333333,1,3\n8,0,0,1\n");
  EXPECT_EQ(json["nodes"], 4);
  EXPECT_EQ(json["edges"], 4);
  EXPECT_EQ(json["self_loops_removed"], 1);
  EXPECT_EQ(json["triangles"], 1);
  EXPECT_DOUBLE_EQ(json["average_clustering"].get<double>(), 7.0 / 12);
  EXPECT_EQ(json["transitivity"], 0.6);
}

TEST_P(ClusteringTest, FollowsTheDirectionsOfAMatrixOnlyIfAsked) {
  save("graph.mtx", "%%MatrixMarket matrix coordinate pattern general\n4 4 3\n1 2\n1 3\n2 3\n");
  EXPECT_EQ(result({"clustering", "graph.mtx"})["average_clustering"], 0.75);
  const nlohmann::json directed = result({"clustering", "graph.mtx", "--directed"});
  EXPECT_EQ(directed["average_clustering"], 0.375);
  EXPECT_EQ(directed["transitivity"], 0.5);
}

GRAPHLOOP_TEST_ON_ALL_BACKENDS(ClusteringTest);

TEST_F(ClusteringUsageTest, RefusesBadFilesAndDestinations) {
  save("graph.csv", "1,2\n");
  expect_refusal({"clustering"}, "GRAPH");
  expect_refusal({"clustering", "missing.txt"}, "missing.txt");
  expect_refusal({"clustering", "graph.csv", "-o", "graph.csv"}, "would be overwritten");
  expect_refusal({"clustering", "graph.csv", "-o", "nowhere/out.csv"}, "nowhere/out.csv");
}

}  // namespace
}  // namespace graphloop::testing
