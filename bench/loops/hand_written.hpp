// Hand-written ways of running a fixed number of Jacobi iterations on a square float grid, each with a norm.
#pragma once

#include <vector>

#include <cuda_runtime_api.h>

#include "support/harness.hpp"

namespace graphloop::bench::loops {

enum class NormKind { max, l2 };

/// The grid's two halves are in device memory. The tolerance is zero, so every test is made and none ends the loop.
struct Problem {
  int side;
  int iterations;
  NormKind norm;
  float* first;
  float* second;
  cudaStream_t stream;
};

/// Each loop comes in several tunings, which leave their result in `first`.
std::vector<Work> host_loops(const Problem& problem, int check_every);
std::vector<Work> one_iteration_while_nodes(const Problem& problem);
std::vector<Work> cooperative_kernels(const Problem& problem);
std::vector<Work> flat_graphs(const Problem& problem, bool dependent_launch);

}  // namespace graphloop::bench::loops
