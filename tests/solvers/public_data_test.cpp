// Public matrices and images, against what NumPy computes from them.
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <map>
#include <numeric>
#include <sstream>
#include <string>
#include <vector>

#include <graphloop/io/image.hpp>
#include <graphloop/io/matrix.hpp>

#include "checks.hpp"
#include "pictures.hpp"
#include "support/backend_test.hpp"
#include "systems.hpp"

namespace graphloop::testing {
namespace {

class PublicDataTest : public BackendTest {
 protected:
  using Row = std::map<std::string, std::string>;

  void SetUp() override {
    if (!std::getenv("GRAPHLOOP_TEST_DATA")) GTEST_SKIP() << "GRAPHLOOP_TEST_DATA is not set";
    BackendTest::SetUp();
  }

  static std::string path(const std::string& name) { return std::getenv("GRAPHLOOP_TEST_DATA") + ("/" + name); }

  static std::vector<Row> table(const std::string& name) {
    std::ifstream file(path("reference/" + name));
    std::string titles;
    while (std::getline(file, titles) && titles.starts_with('#')) continue;
    std::vector<Row> rows;
    for (std::string line; std::getline(file, line);) {
      std::istringstream keys(titles), cells(line);
      Row& row = rows.emplace_back();
      for (std::string key; keys >> key;) cells >> row[key];
    }
    EXPECT_FALSE(rows.empty()) << "cannot read " << name;
    return rows;
  }
};

/// The system whose solution is all ones.
System system_of(const io::CsrMatrix& matrix) {
  System system{{matrix.row_offsets.begin(), matrix.row_offsets.end()}, matrix.column_indices, matrix.values};
  for (std::size_t row = 0; row + 1 < system.offsets.size(); ++row) {
    const auto values = system.values.begin();
    system.b.push_back(std::accumulate(values + system.offsets[row], values + system.offsets[row + 1], 0.0));
  }
  return system;
}

TEST_P(PublicDataTest, JacobiTakesTheIterationsOfTheReference) {
  const std::map<std::string, StopReason> reasons{{"converges", StopReason::converged},
                                                  {"diverges", StopReason::diverged},
                                                  {"not_reached", StopReason::iteration_limit}};
  for (const Row& row : table("matrices.tsv")) {
    SCOPED_TRACE(row.at("file"));
    const System system = system_of(io::read_matrix(path("matrices/" + row.at("file"))));
    if (row.at("jacobi") == "zero_diagonal") {
      EXPECT_THAT([&] { solve(context(), system); }, is_refused("zero diagonal"));
      continue;
    }
    const Solved solved = solve(context(), system);
    EXPECT_EQ(solved.stop_reason, reasons.at(row.at("jacobi")));
    EXPECT_EQ(solved.iterations, std::stoll(row.at("jacobi_iterations")));
    EXPECT_NEAR(system.relative_residual(solved.x) / std::stod(row.at("jacobi_relres")), 1, 1e-3);
  }
}

TEST_P(PublicDataTest, DiffusionGivesTheImageOfTheReference) {
  for (const Row& row : table("denoise.tsv")) {
    SCOPED_TRACE(row.at("conductance") + " " + row.at("boundary"));
    const auto [format, before] = io::read_image<double>(path("images/" + row.at("file")));
    const std::vector<double> after =
        diffuse(context(), {format.height, format.width, before},
                {.conductance = row.at("conductance") == "rational" ? Conductance::rational : Conductance::exponential,
                 .boundary = row.at("boundary") == "zero" ? Boundary::zero : Boundary::reflect});
    const auto count = static_cast<double>(after.size());
    double squares = 0;
    for (std::size_t index = 0; index < after.size(); ++index) squares += std::pow(after[index] - before[index], 2);
    EXPECT_NEAR(std::reduce(after.begin(), after.end()) / count, std::stod(row.at("mean")), 1e-6);
    EXPECT_NEAR(std::sqrt(squares / count), std::stod(row.at("rms_change")), 1e-6);
    EXPECT_NEAR(after.front(), std::stod(row.at("corner")), 1e-6);
  }
}

GRAPHLOOP_TEST_ON_ALL_BACKENDS(PublicDataTest);

}  // namespace
}  // namespace graphloop::testing
