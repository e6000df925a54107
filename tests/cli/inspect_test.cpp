#include <graphloop/io/image.hpp>

#include "command.hpp"

namespace graphloop::testing {
namespace {

class InspectTest : public CommandTest {
 protected:
  /// Expects these fields among the others.
  void expect_fields(const std::string& name, const char* fields) const {
    const nlohmann::json found = graphloop({"inspect", name, "--json"}).json();
    nlohmann::json expected = found;
    expected.update(nlohmann::json::parse(fields));
    EXPECT_EQ(found.dump(), expected.dump());
  }
};

TEST_F(InspectTest, DescribesMatrices) {
  save("symmetric", "%%MatrixMarket matrix coordinate real symmetric\n3 3 5\n1 1 2\n2 1 -3\n2 2 5\n3 1 0\n3 3 1\n");
  expect_fields("symmetric", R"({"kind": "matrix", "rows": 3, "columns": 3, "nonzeros": 5, "sum": 2.0,
                                 "symmetric": true, "zero_diagonals": 0, "suited_method": "cg"})");
  save("dominant", "%%MatrixMarket matrix coordinate real general\n2 2 3\n1 1 2\n1 2 1\n2 2 1\n");
  expect_fields("dominant", R"({"symmetric": false, "suited_method": "bicgstab"})");
  save("skew", "%%MatrixMarket matrix coordinate real skew-symmetric\n2 2 1\n2 1 1\n");
  expect_fields("skew", R"({"symmetric": false, "zero_diagonals": 2, "suited_method": "gmres"})");
  save("wide", "%%MatrixMarket matrix array real general\n1 2\n1\n2\n");
  expect_fields("wide", R"({"rows": 1, "columns": 2, "symmetric": false, "suited_method": "none"})");
}

TEST_F(InspectTest, DescribesImages) {
  io::write_image(path("a.png"), {.height = 1, .width = 2, .channels = 3, .sample_type = io::SampleType::uint8},
                  std::vector<float>{1, 50, 60, 4, 70, 80});
  expect_fields("a.png", R"({"kind": "image", "frames": 1, "height": 1, "width": 2, "channels": 3,
                             "sample_type": "uint8", "first_channel_mean": 2.5})");
}

TEST_F(InspectTest, TellsVectorsFromEdgeLists) {
  save("vector", "1\n2.5\n");
  expect_fields("vector", R"({"kind": "vector", "length": 2, "sum": 3.5})");
  save("edges", "1 2\n2 3\n");
  expect_fields("edges", R"({"kind": "edge_list", "nodes": 3, "listed_edges": 2})");
  save("neither", "1\n2 3\n4\n");
  expect_refusal({"inspect", "neither"}, "neither a vector nor an edge list");
}

}  // namespace
}  // namespace graphloop::testing
