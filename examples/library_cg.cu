// Conjugate gradients from cuSPARSE and cuBLAS calls, which capture steps record once for a loop that runs on the GPU.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <vector>

#include <cublas_v2.h>
#include <cusparse.h>

#include <graphloop/graphloop.cuh>

namespace gl = graphloop;

namespace {

constexpr int n = 10'000;

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

void check(cusparseStatus_t status) {
  if (status != CUSPARSE_STATUS_SUCCESS) throw std::runtime_error(cusparseGetErrorString(status));
}

// Calls `create(&handle, arguments...)`, and returns an owner for the handle.
template <class Status, class Object, class... Parameters, class Destroy, class... Arguments>
std::shared_ptr<Object> make(Status (*create)(Object**, Parameters...), Destroy destroy, Arguments... arguments) {
  Object* handle = nullptr;
  check(create(&handle, arguments...));
  return {handle, destroy};
}

// cuBLAS, set up so that a loop can hold its calls: scalars stay on the device, and it allocates nothing.
class Blas {
 public:
  explicit Blas(const gl::Context& context) : workspace_(context, workspace_bytes) {
    check(cublasSetPointerMode(handle_.get(), CUBLAS_POINTER_MODE_DEVICE));
  }

  cublasHandle_t on(cudaStream_t stream) const {
    check(cublasSetStream(handle_.get(), stream));  // This resets the workspace, so it comes first.
    check(cublasSetWorkspace(handle_.get(), workspace_.data(), workspace_bytes));
    return handle_.get();
  }

 private:
  static constexpr std::size_t workspace_bytes = std::size_t{32} << 20;  // What cuBLAS recommends for Hopper.

  gl::Array<std::byte> workspace_;
  std::shared_ptr<cublasContext> handle_ = make(cublasCreate, cublasDestroy);
};

struct StepLength {
  GRAPHLOOP_FUNCTION void operator()(double rho, double curvature, double& alpha, double& minus_alpha) const {
    alpha = rho / curvature;
    minus_alpha = -alpha;
  }
};

struct Conjugation {
  GRAPHLOOP_FUNCTION void operator()(double next_rho, double& rho, double& beta) const {
    beta = next_rho / rho;
    rho = next_rho;
  }
};

// Solves Ax = b to a residual of 1e-10, where `multiply(stream, x, y)` enqueues y = Ax.
template <class Multiply>
gl::Report conjugate_gradients(Multiply multiply, const gl::Array<double>& b, const gl::Array<double>& x) {
  const gl::Context& context = b.context();
  const gl::Array<double> r(context, n), p(context, n), q(context, n);
  const gl::Scalar<double> rho(context), next_rho(context), curvature(context);
  const gl::Scalar<double> alpha(context), minus_alpha(context), beta(context), one(context, 1);

  const Blas blas(context);
  const auto dot = [&](cudaStream_t stream, const double* u, const double* v, double* result) {
    check(cublasDdot(blas.on(stream), n, u, 1, v, 1, result));
  };
  const auto axpy = [&](cudaStream_t stream, const double* factor, const double* u, double* v) {
    check(cublasDaxpy(blas.on(stream), n, factor, u, 1, v, 1));
  };
  const auto scale = [&](cudaStream_t stream, const double* factor, double* v) {
    check(cublasDscal(blas.on(stream), n, factor, v, 1));
  };

  gl::Program cg(context, [&](gl::Sequence& steps) {
    steps.fill(x, 0.0);
    steps.fill(q, 0.0);  // cuSPARSE computes Ap + 0 q.
    steps.copy(b, r);
    steps.copy(b, p);
    steps.capture("rho = r.r", dot, r, r, gl::out(rho));
    steps.loop_while("cg", rho > 1e-20, {.max_iterations = 1000}, [&](gl::Sequence& body) {
      body.capture("q = Ap", multiply, p, q);
      body.capture("curvature = p.q", dot, p, q, gl::out(curvature));
      body.compute("alpha", StepLength{}, rho, curvature, gl::out(alpha), gl::out(minus_alpha));
      body.capture("x += alpha p", axpy, alpha, p, x);
      body.capture("r -= alpha q", axpy, minus_alpha, q, r);
      body.capture("next rho = r.r", dot, r, r, gl::out(next_rho));
      body.compute("beta", Conjugation{}, next_rho, gl::out(rho), gl::out(beta));
      body.capture("p *= beta", scale, beta, p);
      body.capture("p += r", axpy, one, r, p);
    });
  });
  return cg.run();
}

}  // namespace

int main() {
  if (gl::devices().empty()) {
    std::cout << "skipped: this example needs a GPU\n";
    return 77;
  }

  // A tridiagonal matrix, and the right-hand side whose solution is x[i] = sin(i).
  std::vector<int> offsets{0}, columns;
  std::vector<double> values, right_side;
  for (int row = 0; row < n; ++row) {
    right_side.push_back(0);
    for (int column = std::max(row - 1, 0); column <= std::min(row + 1, n - 1); ++column) {
      columns.push_back(column);
      values.push_back(column == row ? 2.01 : -1);
      right_side.back() += values.back() * std::sin(column);
    }
    offsets.push_back(static_cast<int>(columns.size()));
  }

  const gl::Context context;
  const gl::Array<int> row_offsets(context, n + 1, offsets), column_indices(context, columns.size(), columns);
  const gl::Array<double> entries(context, values.size(), values), b(context, n, right_side), x(context, n);

  const auto sparse = make(cusparseCreate, cusparseDestroy);
  const auto matrix = make(cusparseCreateConstCsr, cusparseDestroySpMat, n, n, entries.size(), row_offsets.data(),
                           column_indices.data(), entries.data(), CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                           CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F);
  // cusparseSpMV and its size query differ only in their last argument.
  const auto spmv = [&](auto function, const double* u, double* v, auto last) {
    const double one = 1, zero = 0;
    const auto from = make(cusparseCreateConstDnVec, cusparseDestroyDnVec, n, u, CUDA_R_64F);
    const auto to = make(cusparseCreateDnVec, cusparseDestroyDnVec, n, v, CUDA_R_64F);
    check(function(sparse.get(), CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix.get(), from.get(), &zero, to.get(),
                   CUDA_R_64F, CUSPARSE_SPMV_ALG_DEFAULT, last));
  };
  std::size_t workspace_bytes = 0;
  spmv(cusparseSpMV_bufferSize, b.data(), x.data(), &workspace_bytes);
  const gl::Array<std::byte> workspace(context, workspace_bytes);

  const auto multiply = [&](cudaStream_t stream, const double* u, double* v) {
    check(cusparseSetStream(sparse.get(), stream));
    spmv(cusparseSpMV, u, v, workspace.data());
  };
  const gl::Report report = conjugate_gradients(multiply, b, x);
  std::cout << report;

  bool correct = report.success();
  for (int i = 0; const double value : x.to_host()) correct &= std::abs(value - std::sin(i++)) < 1e-7;
  return correct ? 0 : 1;
}
