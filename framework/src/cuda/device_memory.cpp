#include "cuda/device_memory.hpp"

#include <cstdint>
#include <new>
#include <string>
#include <utility>

#include <graphloop/error.hpp>

namespace graphloop::detail {

DeviceMemory::DeviceMemory(Gpu& gpu, cudaStream_t stream, bool stream_may_go, std::shared_ptr<MemoryResource> resource)
    : gpu_(gpu),
      stream_(stream),
      applications_(std::move(resource)),
      resource_(applications_ ? *applications_ : gpu.pool()) {
  if (!stream_may_go) return;
  last_work_ = make_event(cudaEventDisableTiming);
  stand_in_ = make_stream(cudaStreamNonBlocking);
}

DeviceMemory::~DeviceMemory() {
  const DeviceScope scope(gpu_.driver_context(), std::nothrow);
  if (!scope || !applications_) return;
  const OutsideCapture outside_capture;
  if (!held_.empty()) wait_for_gpu();
  for (const auto& [memory, bytes] : held_) resource_.deallocate(memory, bytes, gpu_.idle_stream());
  // The allocator may destroy a pool next, which is safe only once its frees are done. It cannot wait for them itself,
  // because their streams are about to go.
  succeeded(cudaStreamSynchronize(gpu_.idle_stream()));
  if (const auto stream = stream_for_release(false)) succeeded(cudaStreamSynchronize(*stream));
}

void* DeviceMemory::try_to_allocate(std::size_t bytes) try {
  return resource_.allocate(bytes, stream_);
} catch (const std::bad_alloc&) {
  return nullptr;
}

void* DeviceMemory::allocate(std::size_t bytes) {
  return_held();
  void* memory = try_to_allocate(bytes);
  if (!memory) {
    // Memory that has been released becomes free only when the work that uses it has ended, so wait and try again.
    gpu_.release_idle_memory();
    memory = try_to_allocate(bytes);
  }
  if (!memory) {
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "measuring free memory");
    throw OutOfMemory(std::string(applications_ ? "the context's memory_resource" : "the GPU") + " could not supply " +
                      mebibytes(bytes) + " more. The GPU has " + mebibytes(free) + " of memory free.");
  }
  if (reinterpret_cast<std::uintptr_t>(memory) % MemoryResource::alignment != 0) {
    resource_.deallocate(memory, bytes, stream_);
    throw UsageError("the context's memory_resource returned memory that is not aligned to " +
                     std::to_string(MemoryResource::alignment) + " bytes. Raise its alignment.");
  }
  if (applications_) note_work();
  return memory;
}

void DeviceMemory::note_work() {
  if (!last_work_) return;
  const std::scoped_lock lock(mutex_);
  check(cudaEventRecord(last_work_.get(), stream_), "marking the last use of memory");
  // cudaStreamPerThread is a different stream in each thread, so the next record might not cover this one.
  if (stream_ == cudaStreamPerThread)
    check(cudaStreamWaitEvent(stand_in_.get(), last_work_.get()), "marking the last use of memory");
}

std::optional<cudaStream_t> DeviceMemory::stream_for_release(bool exposed) const noexcept {
  // The application may use exposed memory from the pool on any stream, as it could memory from cudaMalloc. Memory from
  // its own allocator is ordered on the context's stream, but `stand_in_` follows only graphloop's work there.
  if (exposed && (!applications_ || stand_in_)) return std::nullopt;
  if (stand_in_) {
    if (!succeeded(cudaStreamWaitEvent(stand_in_.get(), last_work_.get()))) return std::nullopt;
    return stand_in_.get();
  }
  cudaStreamCaptureStatus capture{};
  if (!succeeded(cudaStreamIsCapturing(stream_, &capture)) || capture != cudaStreamCaptureStatusNone)
    return std::nullopt;
  return stream_;
}

void DeviceMemory::release(void* memory, std::size_t bytes, bool exposed) noexcept {
  if (const DeviceScope scope{gpu_.driver_context(), std::nothrow}) {
    const OutsideCapture outside_capture;
    if (const auto stream = stream_for_release(exposed)) return resource_.deallocate(memory, bytes, *stream);
  }
  if (applications_) {
    const std::scoped_lock lock(mutex_);
    held_.emplace_back(memory, bytes);
    return;
  }
  const auto give_back = [&gpu = gpu_, &pool = gpu_.pool(), bytes](void* unused) {
    if (gpu.driver_context().alive()) return pool.deallocate(unused, bytes, gpu.idle_stream());
    pool.free_after_reset(unused);
  };
  gpu_.leftovers().keep({}, bytes, {memory, give_back});
}

void DeviceMemory::return_held() noexcept {
  Blocks blocks;
  {
    const std::scoped_lock lock(mutex_);
    blocks.swap(held_);
  }
  for (const auto& [memory, bytes] : blocks) resource_.deallocate(memory, bytes, stream_);
}

}  // namespace graphloop::detail
