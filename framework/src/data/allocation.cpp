#include "data/allocation.hpp"

#include <algorithm>
#include <cstring>
#include <new>
#include <string>
#include <vector>

#include <graphloop/detail/toolkit.hpp>
#include <graphloop/error.hpp>

#include "data/callback_scope.hpp"
#include "data/context_state.hpp"

namespace graphloop::detail {
namespace {

// Host memory is aligned as a GPU's is, so that code which works on one back end works on the other.
constexpr std::align_val_t host_alignment{MemoryResource::alignment};
// Pinned memory is rounded up to whole pages, so that most programs can reuse the mailbox of an earlier one.
constexpr std::size_t page_bytes = 4096;

// The checked mode fills new memory with `poison_byte` and fences with `fence_pattern`. Both are NaN as a float and as
// a double, so a read of either shows in the results. They differ so that copying poison into a fence is noticed.
constexpr int poison_byte = 0xFF;
constexpr std::byte fence_pattern[] = {std::byte{0xA5}, std::byte{0xA5}, std::byte{0xF5}, std::byte{0x7F}};

std::shared_ptr<std::byte> allocate_on_host(std::size_t bytes) {
  auto* memory = static_cast<std::byte*>(::operator new(bytes, host_alignment, std::nothrow));
  if (!memory) throw OutOfMemory("there is not enough host memory for " + mebibytes(bytes) + " more.");
  return {memory, [](std::byte* unused) { ::operator delete(unused, host_alignment); }};
}

std::shared_ptr<std::byte> allocate_pinned(Leftovers& leftovers, std::size_t wanted) {
  const std::size_t bytes = round_up(wanted, page_bytes);
  // The size alone serves as the key. It cannot clash with a graph's key, which is never a single number.
  const Leftovers::Key key{bytes};
  std::shared_ptr<void> memory = leftovers.take(key);
  if (!memory) memory = leftovers.making_room([&] { return make_pinned(bytes); });
  const auto owner = std::make_shared<Recycled>(leftovers, key, bytes, std::move(memory));
  return {owner, static_cast<std::byte*>(owner->get())};
}

std::vector<std::byte> fence_of(std::size_t bytes) {
  std::vector<std::byte> fence(bytes);
  for (std::size_t index = 0; index < bytes; ++index) fence[index] = fence_pattern[index % std::size(fence_pattern)];
  return fence;
}

}  // namespace

void copy_bytes(const Context& context, void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  if (context.on_gpu()) {
    const DeviceScope scope = enter(context);
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, context.stream()), "copying memory");
    memory_of(context).note_work();
  } else {
    std::memcpy(to, from, bytes);
  }
}

void copy_rows(const Context& context, Rows<std::byte> to, Rows<const std::byte> from, std::size_t row_bytes,
               Index rows) {
  const auto count = static_cast<std::size_t>(rows);
  if (count <= 1 || row_bytes == 0 || (to.pitch == row_bytes && from.pitch == row_bytes)) {
    copy_bytes(context, to.first, from.first, count * row_bytes);
  } else if (context.on_gpu()) {
    const DeviceScope scope = enter(context);
    check(cudaMemcpy2DAsync(to.first, to.pitch, from.first, from.pitch, row_bytes, count, cudaMemcpyDefault,
                            context.stream()),
          "copying pitched memory");
    memory_of(context).note_work();
  } else {
    for (std::size_t row = 0; row < count; ++row)
      std::memcpy(to.first + row * to.pitch, from.first + row * from.pitch, row_bytes);
  }
}

void set_bytes(const Context& context, void* to, int value, std::size_t bytes) {
  if (context.on_gpu()) {
    const DeviceScope scope = enter(context);
    check(cudaMemsetAsync(to, value, bytes, context.stream()), "setting memory");
    memory_of(context).note_work();
  } else {
    std::memset(to, value, bytes);
  }
}

Allocation::Allocation(const Context& context, Space space, std::size_t bytes, std::size_t fence_bytes)
    : memory_(allocate(context, space, std::max<std::size_t>(bytes + 2 * fence_bytes, 1))),
      bytes_(bytes),
      fence_bytes_(fence_bytes) {
  if (fence_bytes == 0) return;
  set_bytes(context, data(), poison_byte, bytes);
  build_fences(context);
}

std::shared_ptr<std::byte> Allocation::allocate(const Context& context, Space space, std::size_t bytes) {
  if (!context.on_gpu()) return allocate_on_host(bytes);
  // If a capture step allocated memory, its recording would go on using that memory after the owner had gone.
  constexpr const char* call = "the constructor of an Array, a Scalar or a Program";
  CallbackScope::refuse_if_recording(call);
  refuse_if_capturing(context, call);
  const DeviceScope scope = enter(context);
  if (space == Space::mapped) return allocate_pinned(leftovers_of(context), bytes);
  DeviceMemory& source = memory_of(context);
  return {static_cast<std::byte*>(source.allocate(bytes)),
          [this, &source, bytes](std::byte* unused) { source.release(unused, bytes, exposed_); }};
}

void Allocation::build_fences(const Context& context) const {
  const std::vector<std::byte> fence = fence_of(fence_bytes_);
  for (std::byte* band : {memory_.get(), data() + bytes_}) copy_bytes(context, band, fence.data(), fence.size());
}

std::optional<Index> Allocation::find_breach(const Context& context) const {
  const std::vector<std::byte> fence = fence_of(fence_bytes_);
  std::vector<std::byte> found(fence_bytes_);
  for (const std::byte* band : {data() + bytes_, memory_.get()}) {
    copy_bytes(context, found.data(), band, found.size());
    context.synchronize();
    const auto first = std::ranges::mismatch(found, fence).in1;
    if (first == found.end()) continue;
    build_fences(context);
    return (band - data()) + (first - found.begin());
  }
  return std::nullopt;
}

}  // namespace graphloop::detail
