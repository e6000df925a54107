#include <cmath>

#include <graphloop/solvers/poisson_grid.hpp>

#include "support/checks.hpp"

namespace graphloop::testing {
namespace {

TEST(PoissonGridTest, FillsTheUnitSquareUnlessGivenASpacing) {
  const PoissonGrid<2> square({48, 3});
  EXPECT_EQ(square.size(), 144);
  EXPECT_EQ(square.spacing(1), 0.25);
  EXPECT_EQ(square.weight(0), 49 * 49);
  EXPECT_EQ(square.diagonal(), 2 * (49 * 49 + 16));

  const PoissonGrid<3> box({2, 3, 4}, {0.5, 1, 2});
  EXPECT_EQ(box.spacing(2), 2);
  EXPECT_EQ(box.diagonal(), 2 * (4 + 1 + 0.25));
}

TEST(PoissonGridTest, RefusesExtentsAndSpacingsOutOfRange) {
  EXPECT_THAT([] { PoissonGrid<2>({5, 0}); }, is_refused("extent along axis 1 is 0"));
  EXPECT_THAT([] { PoissonGrid<2>({(1 << 30) + 1, 1}); }, is_refused("extent along axis 0"));
  EXPECT_THAT([] { PoissonGrid<3>({1 << 30, 1 << 30, 1 << 30}); }, is_refused("more than 2^56 unknowns"));
  for (const double spacing : {0.0, -1.0, 1e16, double{NAN}}) {
    EXPECT_THAT([=] { PoissonGrid<2>({5, 5}, {1, spacing}); }, is_refused("spacing along axis 1"));
  }
}

}  // namespace
}  // namespace graphloop::testing
