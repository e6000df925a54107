// Kernels as a user would already have them, for launch and capture steps.
#pragma once

#include <cstdint>

#include <cuda_runtime_api.h>

#include <graphloop/arguments.hpp>
#include <graphloop/view.hpp>

namespace graphloop::testing {

struct MixArguments {
  const int* from;
  int* to;
  int count;
};

__global__ void increment_kernel(int* counter);
__global__ void guarded_increment_kernel(Guard guard, int* counter);
__global__ void indirect_increment_kernel(int* const* counter);
__global__ void add_kernel(Index* total, const Index* amount);
/// A thread for each element, doing what `mix` does.
__global__ void mix_kernel(const int* from, int* to, int count);
__global__ void mix_struct_kernel(MixArguments arguments);
/// A block for each row and a thread for each column, which writes 10 * row + column.
__global__ void number_pitched_kernel(int* table, int pitch);
__global__ void number_view_kernel(View<int, 2> table);
/// Writes 7 to the last int of its dynamic shared memory, and copies that out.
__global__ void shared_memory_kernel(int* result, int ints);

/// Adds the product of its two values to `*total`, from every thread.
__global__ void add_product_kernel(float factor, double* total, int number);
/// Writes its arguments to `seen`, as doubles in their order.
__global__ void echo_kernel(bool flag, short little, float2 pair, std::uint64_t large, unsigned char byte, double real,
                            double* seen);
/// Counts its launches, and its threads in all, and notes the size of its grid.
struct Census {
  int launches;
  Index threads;
  uint3 grid;
};
__global__ void census_kernel(Census* census);

struct LargerOnDevice {
#ifdef __CUDA_ARCH__
  int only_there;
#endif
  int value;
};
__global__ void copy_value_kernel(LargerOnDevice from, int* to);

/// kernel<<<1, threads, 0, stream>>>(arguments...), with its status left for cudaGetLastError.
template <class... Parameters>
void enqueue(cudaStream_t stream, void (*kernel)(Parameters...), unsigned threads,
             std::type_identity_t<Parameters>... arguments) {
  void* addresses[] = {&arguments...};
  cudaLaunchKernel(reinterpret_cast<const void*>(kernel), 1, threads, addresses, 0, stream);
}

}  // namespace graphloop::testing
