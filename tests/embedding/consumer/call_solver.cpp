// Calls a bundled solver from plain C++. It first prints the back ends, and stops there if it has none.
#include <cmath>
#include <cstdint>
#include <iostream>
#include <vector>

#include <graphloop/graphloop.hpp>
#include <graphloop/solvers/jacobi.hpp>

namespace gl = graphloop;

int main() {
  const std::vector<gl::Backend> backends = gl::available_backends();
  for (const gl::Backend backend : backends) std::cout << "back end: " << to_string(backend) << '\n';
  if (backends.empty()) return 77;

  // 4x + y = 6 and x + 3y = 7.
  const gl::Context context;
  const gl::CsrMatrix<double> matrix(context, {2, 2}, std::vector<std::int32_t>{0, 2, 4},
                                     std::vector<std::int32_t>{0, 1, 0, 1}, std::vector<double>{4, 1, 1, 3});
  const gl::Array<double> b(context, 2, std::vector<double>{6, 7});
  const gl::Array<double> x(context, 2, std::vector<double>{0, 0});
  std::cout << gl::Jacobi<double>(matrix).solve(b, x);

  const std::vector<double> solution = x.to_host();
  return std::abs(solution[0] - 1) < 1e-6 && std::abs(solution[1] - 2) < 1e-6 ? 0 : 1;
}
