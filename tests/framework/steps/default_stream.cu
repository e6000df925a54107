#include <cuda_runtime.h>

#include "framework/steps/default_stream.hpp"

namespace graphloop::testing {
namespace {

__global__ void double_kernel(int* value) { *value *= 2; }

}  // namespace

void copy_and_double_with_no_stream(const int* from, int* to) {
  cudaMemcpyAsync(to, from, sizeof(int), cudaMemcpyDeviceToDevice);
  double_kernel<<<1, 1>>>(to);
}

}  // namespace graphloop::testing
