// What all the contexts on one GPU share.
#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include <graphloop/context.hpp>

#include "cuda/leftovers.hpp"
#include "cuda/memory_pool.hpp"

namespace graphloop::detail {

/// A Gpu lives as long as any Context on that GPU, and then frees all that it holds.
class Gpu {
 public:
  static std::shared_ptr<Gpu> open(const DeviceInfo& device);

  /// `context` must be current on the calling thread.
  Gpu(const DeviceInfo& device, const DriverContext& context);
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  ~Gpu();

  const DriverContext& driver_context() const { return context_; }
  /// A stream that is never given any work.
  cudaStream_t idle_stream() const { return idle_stream_.get(); }
  Leftovers& leftovers() { return leftovers_; }
  /// Returns the pool, which is made on the first call because an application with its own allocator needs none.
  MemoryPool& pool();

  void release_idle_memory();

 private:
  int ordinal_;
  DriverContext context_;
  Stream idle_stream_;
  std::mutex pool_mutex_;
  std::optional<MemoryPool> pool_;
  Leftovers leftovers_;  // This comes last so that it is destroyed first: it may hold memory from the pool.
};

}  // namespace graphloop::detail
