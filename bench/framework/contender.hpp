// One way of running a fixed number of Jacobi iterations on a square float grid, with a norm of the change in each.
#pragma once

#include <functional>
#include <vector>

#include <cuda_runtime_api.h>

namespace graphloop::bench {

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

/// Runs all the iterations and waits for them. The result is in `first`.
using Contender = std::function<void()>;

/// The hand-written loops. Each comes in several tunings, of which the benchmark takes the fastest.
std::vector<Contender> host_loops(const Problem& problem, int check_every);
std::vector<Contender> one_iteration_while_nodes(const Problem& problem);
std::vector<Contender> cooperative_kernels(const Problem& problem);
std::vector<Contender> flat_graphs(const Problem& problem, bool dependent_launch);

}  // namespace graphloop::bench
