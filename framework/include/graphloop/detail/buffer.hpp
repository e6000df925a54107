// The untyped storage behind an Array or a Scalar.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include <graphloop/context.hpp>
#include <graphloop/detail/control/word.hpp>
#include <graphloop/types.hpp>

namespace graphloop::detail {

struct ElementType {
  std::size_t bytes;
  std::size_t alignment;
  ValueType value_type;
};

template <class T>
inline constexpr ElementType element_type_of{sizeof(T), alignof(T), value_type_of<T>()};

/// Memory seen as `rows` runs of `columns` elements, `pitch` elements apart. Rank 0 is a Scalar.
struct Layout {
  /// Throws UsageError for a negative extent, a size that overflows or a pitch that does not fit. A `pitch_bytes` of
  /// zero means contiguous.
  Layout(ElementType type, std::span<const Index> shape, std::size_t pitch_bytes = 0);

  Index size() const { return rows * columns; }
  bool contiguous() const { return pitch == columns; }
  std::size_t row_bytes() const { return static_cast<std::size_t>(columns) * element.bytes; }
  std::size_t pitch_bytes() const { return static_cast<std::size_t>(pitch) * element.bytes; }
  /// The bytes from the first element to the end of the last.
  std::size_t span_bytes() const {
    return size() == 0 ? 0 : static_cast<std::size_t>(rows - 1) * pitch_bytes() + row_bytes();
  }
  /// Whether an address lies within that span, if the first element is at `first`.
  bool spans(const std::byte* first, std::uintptr_t address) const {
    return address - reinterpret_cast<std::uintptr_t>(first) < span_bytes();
  }

  ElementType element;
  int rank;
  std::array<Index, max_rank> extents{};
  Index rows = 1;
  Index columns = 1;
  Index pitch = 1;
};

class Allocation;
class Buffer;

using BufferPointer = std::shared_ptr<Buffer>;

/// The buffer that has the memory: the argument, unless it is a reshaped one. Programs know only these.
BufferPointer storage_of(const BufferPointer& buffer);

class Buffer {
 public:
  enum class Origin {
    owned,
    wrapped,
    program,   ///< A loop's counter or the like: its program places it, and only that program's steps can reach it.
    reshaped,  ///< Another buffer's memory and name, in a layout of its own.
  };

  /// A buffer's memory cannot both change with every run and be part of a graph of the application's.
  enum class Tenancy { free, moving, in_graph };

  Buffer(Context context, const Layout& layout, Origin origin, const void* wrapped = nullptr);
  /// Gives the memory of `source` another layout, which must cover the same bytes.
  Buffer(const BufferPointer& source, const Layout& layout);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  const Context& context() const { return context_; }
  const Layout& layout() const { return layout_; }
  Origin origin() const { return origin_; }
  std::byte* address() const { return storage().address_; }
  Tenancy tenancy() const { return tenancy_; }
  void set_tenancy(Tenancy tenancy) { tenancy_ = tenancy; }
  const Allocation* allocation() const { return allocation_.get(); }

  /// Returns the address for use outside a step. Throws where the buffer's contents may be somewhere else.
  void* user_address() const;
  /// Returns that address to the application, which may then use the memory in work that graphloop cannot see.
  void* expose() const;
  /// Points a wrapped buffer at other memory. Throws if steps could not use that memory.
  void point_at(const void* address);
  /// Points it at memory that is known to be good, with no check.
  void place(const void* address) noexcept { address_ = static_cast<std::byte*>(const_cast<void*>(address)); }
  /// Exchanges memory with a buffer of the same size and origin.
  void swap_memory(Buffer& other) noexcept;

  /// Copies from and to contiguous host memory, in stream order. The host memory is free for other use on return.
  void upload(const void* source, std::size_t count) const;
  void download(void* target, std::size_t count) const;
  void fill(const void* element) const;
  /// Throws UsageError unless the buffer has `count` elements.
  void check_count(std::size_t count) const;

  void set_name(std::string name) { (storage_ ? storage_->name_ : name_) = std::move(name); }
  const std::string& name() const { return storage().name_; }
  /// Names the buffer for messages, as in `array "u" (3 x 4)`.
  std::string describe() const;

 private:
  friend BufferPointer storage_of(const BufferPointer& buffer);

  const Buffer& storage() const { return storage_ ? *storage_ : *this; }

  Context context_;
  Layout layout_;
  Origin origin_;
  std::atomic<Tenancy> tenancy_ = Tenancy::free;
  std::unique_ptr<Allocation> allocation_;
  std::byte* address_ = nullptr;
  std::string name_;
  BufferPointer storage_;  // The buffer that has the memory, if this one is reshaped.
};

/// Allocates a buffer. This is out of line so that the many places that make data compile quickly.
BufferPointer make_buffer(const Context& context, ElementType type, std::span<const Index> shape,
                          std::size_t pitch_bytes = 0);

/// These return the memory of `source` in another shape, or with another type of element. They throw UsageError if it
/// does not fit.
BufferPointer reshaped(const BufferPointer& source, std::span<const Index> shape);
BufferPointer reinterpreted(const BufferPointer& source, ElementType type);

/// Whether two buffers share memory. This is exact for two windows side by side in one pitched block; otherwise it goes
/// by the span of each.
bool overlap(const Buffer& first, const Buffer& second);

/// Lets the library reach the insides of its public handles.
struct Access {
  template <class Handle>
  static const BufferPointer& buffer(const Handle& handle) {
    return handle.buffer_;
  }
  template <class Handle>
  static const BufferPointer& values(const Handle& history) {
    return buffer(history.values_);
  }
  template <class Handle>
  static const BufferPointer& count(const Handle& history) {
    return buffer(history.count_);
  }
  static const ContextState& state(const Context& context) { return *context.state_; }
  template <class Handle>
  static Index offset(const Handle& position) {
    return position.offset_;
  }
  template <class Handle>
  static const auto& limits(const Handle& range) {
    return range.limits_;
  }
  template <class Handle, class... Arguments>
  static Handle make(Arguments&&... arguments) {
    return Handle(std::forward<Arguments>(arguments)...);
  }
};

}  // namespace graphloop::detail
