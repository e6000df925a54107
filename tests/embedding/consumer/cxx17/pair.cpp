// The one file that includes graphloop, and so the only one that is compiled as C++20.
#include "pair.hpp"

#include <cstdint>

#include <graphloop/solvers/jacobi.hpp>

namespace gl = graphloop;

std::vector<double> solve_pair(const std::vector<double>& b) {
  const gl::Context context;
  const gl::CsrMatrix<double> matrix(context, {2, 2}, std::vector<std::int32_t>{0, 2, 4},
                                     std::vector<std::int32_t>{0, 1, 0, 1}, std::vector<double>{2, -1, -1, 2});
  const gl::Array<double> x(context, 2, std::vector<double>{0, 0});
  gl::Jacobi<double>(matrix).solve(gl::Array<double>(context, 2, b), x);
  return x.to_host();
}
