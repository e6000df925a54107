#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include <graphloop/array.hpp>
#include <graphloop/error.hpp>

#include "data/allocation.hpp"
#include "data/callback_scope.hpp"
#include "data/context_state.hpp"
#include "describe/body_watch.hpp"

namespace graphloop::detail {
namespace {

/// Returns a size of fence that catches a write one row too far, up to 64 KiB, and keeps cudaMalloc's alignment.
std::size_t fence_bytes_for(const Layout& layout) {
  constexpr std::size_t unit = 1024;
  constexpr std::size_t most = 64 * unit;
  return std::min((layout.rank > 1 ? layout.row_bytes() / unit + 1 : 1) * unit, most);
}

/// Returns why the context's steps cannot use this memory, or an empty string if they can.
std::string obstacle_to(const Context& context, const Layout& layout, const void* address) {
  if (layout.size() == 0) return {};
  if (!address) return "the pointer is null";
  if (reinterpret_cast<std::uintptr_t>(address) % layout.element.alignment != 0) {
    return "the pointer is not aligned to " + std::to_string(layout.element.alignment) + " bytes";
  }
  const DeviceScope scope = enter(context);
  // Ask the driver: the runtime would open a GPU, even for the host back end. For unknown memory, these stay zero.
  unsigned type = 0;
  unsigned is_managed = 0;
  int device = 0;
  std::array asked{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  std::array<void*, asked.size()> answers{&type, &is_managed, &device};
  if (const auto ask = driver().pointer_attributes)
    ask(asked.size(), asked.data(), answers.data(), reinterpret_cast<CUdeviceptr>(address));
  const bool on_device = type == CU_MEMORYTYPE_DEVICE && is_managed == 0;
  if (!context.on_gpu()) return on_device ? "it is device memory, and the host back end needs host memory" : "";
  if (type == 0) {
    return "it is ordinary host memory. Wrap memory from cudaMalloc, or copy the values into an Array with assign()";
  }
  if (on_device && device != context.device()) return "it is on GPU " + std::to_string(device);
  return {};
}

/// Guards against mistaking a transfer for a step: it happens once, now, even in a capture step or a loop's body.
void note_transfer(const Buffer& buffer, const char* call) {
  CallbackScope::refuse_if_recording(call);
  refuse_if_capturing(buffer.context(), call);
  BodyWatch::note_access(buffer, call);
}

}  // namespace

Buffer::Buffer(Context context, const Layout& layout, Origin origin, const void* wrapped)
    : context_(std::move(context)), layout_(layout), origin_(origin) {
  BodyWatch::note_made(*this);
  if (origin == Origin::wrapped) point_at(wrapped);
  if (origin != Origin::owned) return;
  allocation_ = std::make_unique<Allocation>(context_, Allocation::Space::device, layout.span_bytes(),
                                             context_.checked() ? fence_bytes_for(layout) : 0);
  address_ = allocation_->data();
}

Buffer::Buffer(const BufferPointer& source, const Layout& layout)
    : context_(source->context_), layout_(layout), origin_(Origin::reshaped), storage_(storage_of(source)) {}

Buffer::~Buffer() = default;

BufferPointer make_buffer(const Context& context, ElementType type, std::span<const Index> shape,
                          std::size_t pitch_bytes) {
  return std::make_shared<Buffer>(context, Layout(type, shape, pitch_bytes), Buffer::Origin::owned);
}

BufferPointer reshaped(const BufferPointer& source, std::span<const Index> shape) {
  const Layout layout(source->layout().element, shape);
  if (!source->layout().contiguous()) {
    throw UsageError(source->describe() + " is pitched, so it cannot be reshaped. Copy it to a contiguous Array.");
  }
  if (layout.size() != source->layout().size()) {
    throw UsageError(source->describe() + " has " + std::to_string(source->layout().size()) +
                     " elements, so it cannot take a shape of " + std::to_string(layout.size()) +
                     ". The sizes must be equal.");
  }
  return std::make_shared<Buffer>(source, layout);
}

BufferPointer reinterpreted(const BufferPointer& source, ElementType type) {
  const Layout& from = source->layout();
  const auto refusal = source->describe() + " cannot be seen as elements of " + std::to_string(type.bytes) + " bytes";
  if (from.row_bytes() % type.bytes != 0 || from.pitch_bytes() % type.bytes != 0) {
    throw UsageError(refusal + ", because its rows or their pitch are no whole number of those. Pad the rows.");
  }
  if (reinterpret_cast<std::uintptr_t>(source->address()) % type.alignment != 0) {
    throw UsageError(refusal + ", which must be aligned to " + std::to_string(type.alignment) +
                     ". Wrap memory that is.");
  }
  std::vector<Index> shape(from.extents.begin(), from.extents.begin() + from.rank);
  shape.back() = static_cast<Index>(from.row_bytes() / type.bytes);
  return std::make_shared<Buffer>(source, Layout(type, shape, from.pitch_bytes()));
}

BufferPointer storage_of(const BufferPointer& buffer) { return buffer->storage_ ? buffer->storage_ : buffer; }

void Buffer::point_at(const void* address) {
  if (origin_ == Origin::owned) {
    throw UsageError(describe() + " owns its memory, so it cannot be rebound. Make it with wrap().");
  }
  if (const std::string obstacle = obstacle_to(context_, layout_, address); !obstacle.empty()) {
    throw UsageError(describe() + " cannot wrap the given memory: " + obstacle + ".");
  }
  place(address);
}

void Buffer::swap_memory(Buffer& other) noexcept {
  std::swap(address_, other.address_);
  allocation_.swap(other.allocation_);
  // An address that the application took from one handle now belongs to the other.
  if (!allocation_ || allocation_->is_exposed() == other.allocation_->is_exposed()) return;
  allocation_->expose();
  other.allocation_->expose();
}

void* Buffer::user_address() const {
  if (origin_ == Origin::program) {
    throw UsageError(describe() + " exists only for the steps of its program. Pass it to a step, or read the Report.");
  }
  CallbackScope::check_access(storage());
  return address();
}

void* Buffer::expose() const {
  if (storage().allocation_) storage().allocation_->expose();
  return user_address();
}

void Buffer::check_count(std::size_t count) const {
  if (std::cmp_equal(count, layout_.size())) return;
  throw UsageError(describe() + " has " + std::to_string(layout_.size()) + " elements, but the other side has " +
                   std::to_string(count) + ". The sizes must be equal.");
}

void Buffer::upload(const void* source, std::size_t count) const {
  note_transfer(storage(), layout_.rank == 0 ? "set()" : "assign()");
  check_count(count);
  copy_rows(context_, {static_cast<std::byte*>(user_address()), layout_.pitch_bytes()},
            {static_cast<const std::byte*>(source), layout_.row_bytes()}, layout_.row_bytes(), layout_.rows);
  // A Scalar needs no wait: its source is on the stack, and CUDA has read pageable memory when the call returns.
  if (layout_.rank > 0) context_.synchronize();
}

void Buffer::download(void* target, std::size_t count) const {
  note_transfer(storage(), "to_host() or copy_to()");
  check_count(count);
  copy_rows(context_, {static_cast<std::byte*>(target), layout_.row_bytes()},
            {static_cast<const std::byte*>(user_address()), layout_.pitch_bytes()}, layout_.row_bytes(), layout_.rows);
  context_.synchronize();
}

// Doubling what is already filled takes a few dozen copies, and works for an element of any size.
void Buffer::fill(const void* element) const {
  note_transfer(storage(), "fill()");
  auto* first = static_cast<std::byte*>(user_address());
  if (layout_.size() == 0) return;
  const std::size_t row_bytes = layout_.row_bytes();
  const std::size_t pitch = layout_.pitch_bytes();
  copy_bytes(context_, first, element, layout_.element.bytes);
  for (std::size_t filled = layout_.element.bytes; filled < row_bytes; filled *= 2) {
    copy_bytes(context_, first + filled, first, std::min(filled, row_bytes - filled));
  }
  for (Index filled = 1; filled < layout_.rows; filled *= 2) {
    copy_rows(context_, {first + static_cast<std::size_t>(filled) * pitch, pitch}, {first, pitch}, row_bytes,
              std::min(filled, layout_.rows - filled));
  }
}

void upload_bools(const Buffer& buffer, const std::vector<bool>& values) {
  const std::vector<std::uint8_t> bytes(values.begin(), values.end());
  buffer.upload(bytes.data(), bytes.size());
}

std::vector<bool> download_bools(const Buffer& buffer) {
  std::vector<std::uint8_t> bytes(static_cast<std::size_t>(buffer.layout().size()));
  buffer.download(bytes.data(), bytes.size());
  return {bytes.begin(), bytes.end()};
}

std::string Buffer::describe() const {
  const char* kind = layout_.rank == 0 ? "Scalar" : "array";
  std::string text = name().empty() ? std::string("an unnamed ") + kind : std::string(kind) + " \"" + name() + '"';
  for (std::size_t dimension = 0; dimension < static_cast<std::size_t>(layout_.rank); ++dimension) {
    text += (dimension == 0 ? " (" : " x ") + std::to_string(layout_.extents[dimension]);
  }
  return layout_.rank == 0 ? text : text + ")";
}

}  // namespace graphloop::detail
