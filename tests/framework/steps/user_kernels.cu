#include "framework/steps/mixed.hpp"
#include "framework/steps/user_kernels.hpp"

namespace graphloop::testing {
namespace {

__device__ void mix_element(const int* from, int* to, int count) {
  const auto i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (i < count) to[i] = mixed(from[i], to[i]);
}

}  // namespace

__global__ void increment_kernel(int* counter) { atomicAdd(counter, 1); }

__global__ void guarded_increment_kernel(Guard guard, int* counter) {
  if (guard.skip()) return;
  atomicAdd(counter, 1);
}

__global__ void add_kernel(Index* total, const Index* amount) { *total += *amount; }

__global__ void mix_kernel(const int* from, int* to, int count) { mix_element(from, to, count); }

__global__ void mix_struct_kernel(MixArguments arguments) {
  mix_element(arguments.from, arguments.to, arguments.count);
}

__global__ void number_pitched_kernel(int* table, int pitch) {
  table[Index{blockIdx.x} * pitch + threadIdx.x] = static_cast<int>(10 * blockIdx.x + threadIdx.x);
}

__global__ void number_view_kernel(View<int, 2> table) {
  table(blockIdx.x, threadIdx.x) = static_cast<int>(10 * blockIdx.x + threadIdx.x);
}

__global__ void shared_memory_kernel(int* result, int ints) {
  extern __shared__ int tile[];
  volatile int& last = tile[ints - 1];
  last = 7;
  *result = last;
}

}  // namespace graphloop::testing
