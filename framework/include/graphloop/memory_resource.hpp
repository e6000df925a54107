// The hook through which an application gives graphloop its own allocator of device memory.
#pragma once

#include <cstddef>

#include <cuda_runtime_api.h>

namespace graphloop {

/// A stream-ordered allocator, for ContextOptions::memory_resource. Every thread that uses the context may call it,
/// with the context's GPU current. Once the context and all that was made from it are gone, it is not called again, and
/// the work that it queued has finished.
class MemoryResource {
 public:
  /// The alignment in bytes that allocate() must provide, which is the one that cudaMalloc guarantees.
  static constexpr std::size_t alignment = 256;

  virtual ~MemoryResource() = default;

  /// Returns device memory that later work on `stream` may use. `bytes` is never zero. If there is not enough, it
  /// returns null or throws std::bad_alloc.
  virtual void* allocate(std::size_t bytes, cudaStream_t stream) = 0;

  /// Takes back memory that earlier work on `stream` may still be using, so an allocator that knows no streams must
  /// synchronise it first. The stream need not be the one that allocate() was given.
  virtual void deallocate(void* memory, std::size_t bytes, cudaStream_t stream) noexcept = 0;
};

}  // namespace graphloop
