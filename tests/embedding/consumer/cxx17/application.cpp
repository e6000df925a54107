// An application in C++17, which reaches graphloop only through pair.hpp.
#include <cmath>
#include <vector>

#include "pair.hpp"

static_assert(__cplusplus == 201703L, "linking graphloop has changed the application's standard");

// 2x - y = 1 and 2y - x = 4 have the solution (2, 3).
int main() {
  const std::vector<double> x = solve_pair({1, 4});
  return std::abs(x[0] - 2) + std::abs(x[1] - 3) < 1e-4 ? 0 : 1;
}
