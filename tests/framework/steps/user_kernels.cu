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

__global__ void indirect_increment_kernel(int* const* counter) { atomicAdd(*counter, 1); }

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

__global__ void add_product_kernel(float factor, double* total, int number) {
  atomicAdd(total, double{factor} * number);
}

__global__ void echo_kernel(bool flag, short little, float2 pair, std::uint64_t large, unsigned char byte, double real,
                            double* seen) {
  const double all[] = {flag ? 1.0 : 0.0,           static_cast<double>(little), pair.x, pair.y,
                        static_cast<double>(large), static_cast<double>(byte),   real};
  for (const double value : all) *seen++ = value;
}

__global__ void census_kernel(Census* census) {
  atomicAdd(reinterpret_cast<unsigned long long*>(&census->threads), 1ULL);
  if ((threadIdx.x | blockIdx.x | blockIdx.y | blockIdx.z) != 0) return;
  ++census->launches;
  census->grid = gridDim;
}

__global__ void copy_value_kernel(LargerOnDevice from, int* to) { *to = from.value; }

__global__ void shared_memory_kernel(int* result, int ints) {
  extern __shared__ int tile[];
  volatile int& last = tile[ints - 1];
  last = 7;
  *result = last;
}

}  // namespace graphloop::testing
