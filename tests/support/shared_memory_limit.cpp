// Makes the GPU seem to have only GRAPHLOOP_TEST_SHARED_KB of shared memory for a block, as smaller ones do.
//
// The linker sends every call of cudaDeviceGetAttribute here. The library raises a kernel's allowance no further than
// the answer, so a plan that ignores the limit fails as it would on such a GPU.
#include <algorithm>
#include <cstdlib>
#include <string>

#include <cuda_runtime_api.h>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker chooses these names.
extern "C" cudaError_t __real_cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device);

extern "C" cudaError_t __wrap_cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  const cudaError_t status = __real_cudaDeviceGetAttribute(value, attribute, device);
  const char* kibibytes = std::getenv("GRAPHLOOP_TEST_SHARED_KB");
  if (status == cudaSuccess && attribute == cudaDevAttrMaxSharedMemoryPerBlockOptin && kibibytes)
    *value = std::min(*value, std::stoi(kibibytes) * 1024);
  return status;
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
