// Thin owners and calls of cuSPARSE and cuBLAS, for one system.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include <cublas_v2.h>
#include <cusparse.h>

#include "library_loops.hpp"

namespace graphloop::bench::krylov {

template <class Status>
void must(Status status) {
  if (status != 0) throw std::runtime_error("a call of CUDA, cuBLAS or cuSPARSE failed with " + std::to_string(status));
}

/// The scalars of any of the loops. cuBLAS takes each by address.
struct Coefficients {
  double one = 1, zero = 0, minus_one = -1;
  double rho = 0, previous_rho = 0, sigma = 0, t_s = 0, t_t = 0, squares = 0;
  double alpha = 0, minus_alpha = 0, beta = 0, omega = 0, minus_omega = 0;
  /// These are for MINRES. The last six multiply its vectors.
  double phi = 0, cosine = 0, sine = 0, delta_bar = 0, epsilon = 0;
  double inverse_beta = 0, minus_beta = 0, w_of_v = 0, w_of_last = 0, w_of_older = 0, tau = 0;
};

template <class Function>
__global__ void derive_on_device(Function function, Coefficients* coefficients) {
  function(*coefficients);
}

class Library {
 public:
  Library(const DeviceSystem& system, bool scalars_on_device, cusparseSpMVAlg_t algorithm)
      : system_(system), on_device_(scalars_on_device), algorithm_(algorithm) {
    must(cublasCreate(&blas_));
    own(blas_, cublasDestroy);
    must(cublasSetStream(blas_, system.stream));
    set_blas_pointers(on_device_);
    must(cusparseCreate(&sparse_));
    own(sparse_, cusparseDestroy);
    must(cusparseSetStream(sparse_, system.stream));
    must(cusparseCreateConstCsr(&matrix_, system.rows, system.rows, system.entries, system.offsets, system.columns,
                                system.values, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO,
                                CUDA_R_64F));
    own(matrix_, cusparseDestroySpMat);
    for (cusparseDnVecDescr_t* const vector : {&input_, &output_}) {
      must(cusparseCreateDnVec(vector, system.rows, allocate<double>(system.rows), CUDA_R_64F));
      own(*vector, cusparseDestroyDnVec);
    }
    std::size_t bytes = 0;
    must(call_sparse(cusparseSpMV_bufferSize, &bytes));
    workspace_ = allocate<char>(bytes + 1);
    must(call_sparse(cusparseSpMV_preprocess, workspace_));

    host_ = &(*pinned<Coefficients>(1) = {});
    scalars_ = on_device_ ? allocate<Coefficients>(1) : host_;
    if (on_device_) must(cudaMemcpy(scalars_, host_, sizeof(Coefficients), cudaMemcpyDefault));
  }

  const DeviceSystem& system() const { return system_; }
  cublasHandle_t blas() const { return blas_; }
  /// Take addresses from it, but no values.
  Coefficients& scalars() const { return *scalars_; }

  template <class T, class Count>
  T* allocate(Count count) {
    T* data = nullptr;
    must(cudaMalloc(&data, static_cast<std::size_t>(count) * sizeof(T)));
    return own(data, cudaFree);
  }
  template <class T>
  T* pinned(std::size_t count) {
    T* data = nullptr;
    must(cudaMallocHost(&data, count * sizeof(T)));
    return own(data, cudaFreeHost);
  }
  double* vector() { return allocate<double>(system_.rows); }

  void set_blas_pointers(bool on_device) const {
    must(cublasSetPointerMode(blas_, on_device ? CUBLAS_POINTER_MODE_DEVICE : CUBLAS_POINTER_MODE_HOST));
  }
  void wait() const { must(cudaStreamSynchronize(system_.stream)); }

  template <class Function>
  void derive(Function function) const {
    if (on_device_) {
      derive_on_device<<<1, 1, 0, system_.stream>>>(function, scalars_);
    } else {
      function(*scalars_);
    }
  }
  const Coefficients& read() const {
    if (!on_device_) return *host_;
    must(cudaMemcpyAsync(host_, scalars_, sizeof(Coefficients), cudaMemcpyDeviceToHost, system_.stream));
    wait();
    return *host_;
  }

  void multiply(const double* input, double* output) const {
    must(cusparseDnVecSetValues(input_, const_cast<double*>(input)));
    must(cusparseDnVecSetValues(output_, output));
    must(call_sparse(cusparseSpMV, workspace_));
  }
  /// Returns `input` itself if there is no preconditioner.
  const double* precondition(const double* input, double* output) const {
    if (!system_.inverse_diagonal) return input;
    const int n = system_.rows;
    must(cublasDdgmm(blas_, CUBLAS_SIDE_LEFT, n, 1, input, n, system_.inverse_diagonal, 1, output, n));
    return output;
  }
  void dot(const double* x, const double* y, double& result) const {
    must(cublasDdot(blas_, system_.rows, x, 1, y, 1, &result));
  }
  /// y += a x.
  void add(const double& a, const double* x, double* y) const {
    must(cublasDaxpy(blas_, system_.rows, &a, x, 1, y, 1));
  }
  /// y = x + b y, in one pass.
  void add_to_scaled(const double* x, const double& b, double* y) const { combine(b, y, scalars_->one, x, y); }
  /// z = a x + b y, in one pass. z may be x or y.
  void combine(const double& a, const double* x, const double& b, const double* y, double* z) const {
    const int n = system_.rows;
    must(cublasDgeam(blas_, CUBLAS_OP_N, CUBLAS_OP_N, n, 1, &a, x, n, &b, y, n, z, n));
  }
  void scale(const double& a, double* x) const { must(cublasDscal(blas_, system_.rows, &a, x, 1)); }
  void clear(double* x) const {
    must(cudaMemsetAsync(x, 0, static_cast<std::size_t>(system_.rows) * sizeof(double), system_.stream));
  }
  void copy(const double* from, double* to) const { must(cublasDcopy(blas_, system_.rows, from, 1, to, 1)); }

 private:
  template <class T, class Destroy>
  T* own(T* resource, Destroy destroy) {
    owned_.emplace_back(resource, destroy);
    return resource;
  }

  template <class Function, class Last>
  cusparseStatus_t call_sparse(Function function, Last last) const {
    const double one = 1;
    const double zero = 0;
    return function(sparse_, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix_, input_, &zero, output_, CUDA_R_64F,
                    algorithm_, last);
  }

  DeviceSystem system_;
  bool on_device_;
  cusparseSpMVAlg_t algorithm_;
  std::vector<std::shared_ptr<const void>> owned_;
  cublasHandle_t blas_ = nullptr;
  cusparseHandle_t sparse_ = nullptr;
  cusparseConstSpMatDescr_t matrix_ = nullptr;
  cusparseDnVecDescr_t input_ = nullptr;
  cusparseDnVecDescr_t output_ = nullptr;
  void* workspace_ = nullptr;
  Coefficients* host_ = nullptr;
  Coefficients* scalars_ = nullptr;
};

}  // namespace graphloop::bench::krylov
