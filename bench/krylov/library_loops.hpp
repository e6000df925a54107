// The rivals: the same methods as host loops over cuSPARSE and cuBLAS.
#pragma once

#include <functional>
#include <vector>

#include <cuda_runtime_api.h>

namespace graphloop::bench::krylov {

enum class Method { product, cg, minres, bicgstab, gmres };

inline constexpr double tolerance = 1e-8;
inline constexpr int max_iterations = 20'000;
inline constexpr int restart = 30;
/// Method::product sets x = A b this many times.
inline constexpr int products = 100;

/// Everything is in device memory.
struct DeviceSystem {
  int rows;
  int entries;
  const int* offsets;
  const int* columns;
  const double* values;
  const double* inverse_diagonal;  ///< Null for no preconditioner.
  const double* b;
  double* x;
  cudaStream_t stream;
};

/// Runs to the end, and returns the number of iterations.
using Solve = std::function<int()>;

/// Each way to write the loop that might be the fastest: with its scalars on the host or on the device, and with either
/// of cuSPARSE's algorithms. Handles, workspace and the analysis of the matrix are all made here.
std::vector<Solve> library_loops(Method method, const DeviceSystem& system);

}  // namespace graphloop::bench::krylov
