#include "cuda/gpu.hpp"

#include <map>

#include "cuda/loans.hpp"

namespace graphloop::detail {
namespace {

// While programs run, Leftovers may hold one part in this many of the GPU's memory. Past that, it waits and frees.
constexpr std::size_t leftover_share = 16;

}  // namespace

std::shared_ptr<Gpu> Gpu::open(const DeviceInfo& device) {
  static std::mutex mutex;
  static std::map<unsigned long long, std::weak_ptr<Gpu>> by_context;
  const DriverContext context = DriverContext::open(device.ordinal);
  const DeviceScope scope(context);
  const std::scoped_lock lock(mutex);
  std::weak_ptr<Gpu>& known = by_context[context.id()];
  std::shared_ptr<Gpu> gpu = known.lock();
  if (!gpu) known = gpu = std::make_shared<Gpu>(device, context);
  return gpu;
}

Gpu::Gpu(const DeviceInfo& device, const DriverContext& context)
    : ordinal_(device.ordinal),
      context_(context),
      idle_stream_(make_stream(cudaStreamNonBlocking)),
      leftovers_(context, device.memory_bytes / leftover_share) {}

// The driver can crash if a pool is destroyed while a stream that is gone still has a free to do. Releasing the
// leftovers waits for every stream, even if nothing is kept.
Gpu::~Gpu() {
  if (pool_) leftovers_.release();
}

MemoryPool& Gpu::pool() {
  const std::scoped_lock lock(pool_mutex_);
  return pool_ ? *pool_ : pool_.emplace(ordinal_, idle_stream());
}

void Gpu::release_idle_memory() {
  release_returned_loans();
  leftovers_.release();
  const std::scoped_lock lock(pool_mutex_);
  if (pool_) pool_->trim();
}

}  // namespace graphloop::detail
