// Reads a matrix from a file, and solves with the method that suits it.
#include <fstream>
#include <vector>

#include <graphloop/io/matrix.hpp>
#include <graphloop/solvers/linear_solver.hpp>

namespace gl = graphloop;

int main() {
  std::ofstream("system.mtx") << "%%MatrixMarket matrix coordinate real symmetric\n2 2 3\n1 1 4\n2 1 1\n2 2 3\n";
  const gl::io::CsrMatrix file = gl::io::read_matrix("system.mtx");
  const std::vector<double> right_side{6, 7};

  const gl::Context context;
  const gl::CsrMatrix<double> matrix(context, {file.rows, file.columns}, file.row_offsets, file.column_indices,
                                     file.values);
  const gl::Array<double> b(context, 2, right_side), x(context, 2, std::vector<double>{0, 0});
  gl::solve_linear(matrix, b, x);
  return gl::io::relative_residual(file, right_side, x.to_host()) < 1e-8 ? 0 : 1;
}
