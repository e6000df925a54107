// Files that other people made, against what SciPy, NetworkX, pypng and tifffile find in them.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>
#include <set>
#include <sstream>
#include <utility>

#include <graphloop/io/graph.hpp>
#include <graphloop/io/image.hpp>
#include <graphloop/io/matrix.hpp>

#include "files.hpp"

namespace graphloop::io {
namespace {

struct Row {
  std::map<std::string, std::string> cells;

  double operator[](const char* column) const { return std::stod(cells.at(column)); }
};

class PublicData : public testing::Test {
 protected:
  void SetUp() override {
    const char* folder = std::getenv("GRAPHLOOP_TEST_DATA");
    if (folder == nullptr) GTEST_SKIP() << "GRAPHLOOP_TEST_DATA is not set";
    folder_ = std::string(folder) + "/";
  }

  // Calls `check` with the path and the row of each file in the table of the folder's name.
  void for_each_file(const std::string& name, const std::function<void(const std::string&, const Row&)>& check) const {
    std::istringstream table(load(folder_ + "reference/" + name + ".tsv"));
    std::vector<std::string> columns;
    int files = 0;
    for (std::string line; std::getline(table, line);) {
      if (line.starts_with('#')) continue;
      std::vector<std::string> cells;
      std::istringstream stream(line);
      for (std::string cell; std::getline(stream, cell, '\t');) cells.push_back(cell);
      if (columns.empty()) {
        columns = cells;
        continue;
      }
      Row row;
      for (std::size_t i = 0; i < columns.size(); ++i) row.cells[columns[i]] = cells.at(i);
      SCOPED_TRACE(cells[0]);
      check(folder_ + name + "/" + cells[0], row);
      ++files;
    }
    EXPECT_GT(files, 0);
  }

  std::string folder_;
};

std::map<std::pair<std::int32_t, std::int32_t>, double> nonzeros_of(const CsrMatrix& matrix) {
  std::map<std::pair<std::int32_t, std::int32_t>, double> entries;
  std::size_t next = 0;
  for (std::int32_t row = 0; row < matrix.rows; ++row) {
    for (; std::cmp_less(next, matrix.row_offsets[static_cast<std::size_t>(row) + 1]); ++next) {
      if (matrix.values[next] != 0) entries[{row, matrix.column_indices[next]}] = matrix.values[next];
    }
  }
  return entries;
}

TEST_F(PublicData, MatrixMarketForms) {
  for_each_file("mtx-format", [](const std::string& file, const Row& row) {
    const bool is_complex = row.cells.at("banner").find("complex") != std::string::npos;
    if (is_complex || row.cells.at("error") != "-") {
      const std::string cause = is_complex ? ":1: complex matrices" : ":1: the banner's object is \"vector\"";
      EXPECT_TRUE(has_prefix(error_of([&] { read_matrix(file); }), "input: " + file + cause));
      return;
    }
    const CsrMatrix matrix = read_matrix(file);
    double sum = 0;
    double absolute_sum = 0;
    for (const double value : matrix.values) {
      sum += value;
      absolute_sum += std::abs(value);
    }
    EXPECT_EQ(matrix.rows, row["rows"]);
    EXPECT_EQ(matrix.columns, row["cols"]);
    EXPECT_EQ(nonzeros_of(matrix).size(), row["nonzero"]);
    EXPECT_NEAR(sum, row["sum"], 1e-12);
    EXPECT_NEAR(absolute_sum, row["sum_abs"], 1e-12);
  });
}

TEST_F(PublicData, Matrices) {
  for_each_file("matrices", [](const std::string& file, const Row& row) {
    const CsrMatrix matrix = read_matrix(file);
    const auto entries = nonzeros_of(matrix);
    int zero_diagonals = matrix.rows;
    double largest = 0;
    double asymmetry = 0;
    for (const auto& [position, value] : entries) {
      const auto mirror = entries.find({position.second, position.first});
      asymmetry = std::max(asymmetry, std::abs(value - (mirror == entries.end() ? 0 : mirror->second)));
      largest = std::max(largest, std::abs(value));
      if (position.first == position.second) --zero_diagonals;
    }
    EXPECT_EQ(matrix.rows, row["n"]);
    EXPECT_EQ(matrix.values.size(), row["nnz"]);
    EXPECT_EQ(entries.size(), row["nonzero"]);
    EXPECT_EQ(zero_diagonals, row["zero_diagonal"]);
    EXPECT_NEAR(asymmetry / largest, row["asymmetry"], 0.05 * row["asymmetry"]);  // The table has two digits.
  });
}

TEST_F(PublicData, Graphs) {
  for_each_file("graphs", [](const std::string& file, const Row& row) {
    const EdgeList graph = read_graph(file);
    std::set<std::pair<std::int32_t, std::int32_t>> edges;
    for (std::size_t i = 0; i < graph.sources.size(); ++i)
      edges.insert(std::minmax(graph.sources[i], graph.targets[i]));
    const std::size_t self_loops = std::erase_if(edges, [](const auto& edge) { return edge.first == edge.second; });
    EXPECT_EQ(graph.names.size(), row["nodes"]);
    EXPECT_EQ(edges.size(), row["edges"]);
    EXPECT_EQ(self_loops, row["self_loops_removed"]);
  });
}

TEST_F(PublicData, Images) {
  for_each_file("images", [](const std::string& file, const Row& row) {
    const Image<float> image = read_image<float>(file);
    double sum = 0;
    for (std::size_t i = 0; i < image.samples.size(); i += static_cast<std::size_t>(image.format.channels)) {
      sum += image.samples[i];
    }
    EXPECT_EQ(image.format.frames, row["frames"]);
    EXPECT_EQ(image.format.height, row["height"]);
    EXPECT_EQ(image.format.width, row["width"]);
    EXPECT_DOUBLE_EQ(sum / (row["frames"] * row["height"] * row["width"]), row["first_channel_mean"]);
  });
}

// Each projection of an image holds its whole mass.
TEST_F(PublicData, Sinograms) {
  for_each_file("sinograms", [&](const std::string& file, const Row& row) {
    const Image<double> sinogram = read_image<double>(file);
    double projected = 0;
    double mass = 0;
    for (const double value : sinogram.samples) projected += value;
    for (const double value : read_npy<double>(folder_ + "sinograms/phantom_truth.npy").values) mass += value;
    EXPECT_EQ(sinogram.format.height, row["angles"]);
    EXPECT_EQ(sinogram.format.width, row["detectors"]);
    EXPECT_NEAR(projected / row["angles"] / mass, 1, 1e-3);
  });
}

}  // namespace
}  // namespace graphloop::io
