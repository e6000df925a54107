// A row-major array in a context's memory, owned by graphloop or wrapping yours.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <graphloop/context.hpp>
#include <graphloop/detail/buffer.hpp>
#include <graphloop/types.hpp>

namespace graphloop {

/// The distance between the starts of two rows, as cudaMallocPitch reports it.
struct PitchBytes {
  std::size_t value = 0;
};

namespace detail {

/// The pitch of memory with these extents and strides. Throws UsageError unless it is rows at a constant distance.
PitchBytes pitch_from_strides(std::span<const Index> extents, std::span<const Index> strides,
                              std::size_t element_bytes);

/// Unwraps thrust::device_ptr and the like.
template <class Pointer>
auto* raw_pointer(Pointer pointer) {
  if constexpr (std::is_pointer_v<Pointer>) {
    return pointer;
  } else {
    return pointer.get();
  }
}

/// A std::vector<bool> for an array of bool. It packs its bits, so no span can see it.
template <class Values, class T>
concept PackedBools = std::same_as<const T, const bool> && std::same_as<Values, std::vector<bool>>;

void upload_bools(const Buffer& buffer, const std::vector<bool>& values);
std::vector<bool> download_bools(const Buffer& buffer);

}  // namespace detail

/// A handle: copies name the same memory, which lives as long as any handle or program that uses it. `Array<const T>`
/// can only be read. Transfers are ordered on the context's stream.
template <class T, int Rank = 1>
class Array {
  static_assert(std::is_trivially_copyable_v<T>, "graphloop: an Array's elements must be trivially copyable");

 public:
  using value_type = std::remove_const_t<T>;
  static constexpr int rank = Rank;

  /// Allocates contiguous memory. Its contents are unspecified until they are written.
  Array(const Context& context, const Shape<Rank>& shape)
      : buffer_(detail::make_buffer(context, detail::element_type_of<T>, shape.extents())) {}

  /// Allocates, and copies `values` from the host in row-major order.
  Array(const Context& context, const Shape<Rank>& shape, std::span<const value_type> values) : Array(context, shape) {
    buffer_->upload(values.data(), values.size());
  }
  template <detail::PackedBools<T> Bools>
  Array(const Context& context, const Shape<Rank>& shape, const Bools& values) : Array(context, shape) {
    detail::upload_bools(*buffer_, values);
  }

  /// Allocates an array with the shape and the pitch of `other`, so that the two can be swapped.
  static Array like(const Array& other) {
    return Array(detail::make_buffer(other.context(), detail::element_type_of<T>, other.shape().extents(),
                                     other.buffer_->layout().pitch_bytes()));
  }

  /// A writable array converts to a read-only one.
  template <class Writable>
    requires std::is_same_v<const Writable, T> && (!std::is_const_v<Writable>)
  Array(const Array<Writable, Rank>& other) : buffer_(detail::Access::buffer(other)) {}

  /// Uses your memory, which must outlive every run that touches it.
  static Array wrap(const Context& context, T* data, const Shape<Rank>& shape, PitchBytes pitch = {}) {
    return Array(
        std::make_shared<detail::Buffer>(context, layout(shape, pitch), detail::Buffer::Origin::wrapped, data));
  }

  /// Uses the memory of a thrust::device_vector or another contiguous container, which must not be resized meanwhile.
  template <class Container>
    requires requires(Container& container) { detail::raw_pointer(container.data()); }
  static Array wrap(const Context& context, Container& container, const Shape<Rank>& shape) {
    Array array = wrap(context, detail::raw_pointer(container.data()), shape);
    array.buffer_->check_count(container.size());
    return array;
  }

  template <class Container>
    requires(Rank == 1) && requires(Container& container) { detail::raw_pointer(container.data()); }
  static Array wrap(const Context& context, Container& container) {
    return wrap(context, container, container.size());
  }

  /// Uses the memory of an mdspan whose innermost stride is one and whose rows are evenly spaced.
  template <class Mdspan>
    requires requires(const Mdspan& span) { span.data_handle(); } && (Mdspan::rank() == Rank)
  static Array wrap(const Context& context, const Mdspan& span) {
    std::array<Index, Rank> extents{};
    std::array<Index, Rank> strides{};
    for (std::size_t dimension = 0; dimension < extents.size(); ++dimension) {
      extents[dimension] = static_cast<Index>(span.extent(dimension));
      strides[dimension] = static_cast<Index>(span.stride(dimension));
    }
    return wrap(context, span.data_handle(), extents, detail::pitch_from_strides(extents, strides, sizeof(T)));
  }

  /// Copies exactly size() values from the host, in row-major order.
  void assign(std::span<const value_type> values) const
    requires(!std::is_const_v<T>)
  {
    buffer_->upload(values.data(), values.size());
  }
  template <detail::PackedBools<T> Bools>
    requires(!std::is_const_v<T>)
  void assign(const Bools& values) const {
    detail::upload_bools(*buffer_, values);
  }

  /// Sets every element now. Sequence::fill is the step that does so in a program.
  void fill(value_type value) const
    requires(!std::is_const_v<T>)
  {
    buffer_->fill(&value);
  }

  /// Waits for earlier work on the stream, and copies exactly size() values to the host.
  void copy_to(std::span<value_type> values) const { buffer_->download(values.data(), values.size()); }

  /// Works as copy_to() does, into a new vector.
  std::vector<value_type> to_host() const {
    if constexpr (std::same_as<value_type, bool>) {
      return detail::download_bools(*buffer_);
    } else {
      std::vector<value_type> values(static_cast<std::size_t>(size()));
      copy_to(values);
      return values;
    }
  }

  /// Returns these elements in another shape, uncopied. The result is this array in every other way: it has its name,
  /// and swapping or rebinding either does so to both. Throws UsageError if the size differs or this array is pitched.
  template <int NewRank>
  Array<T, NewRank> reshape(const Shape<NewRank>& shape) const {
    return detail::Access::make<Array<T, NewRank>>(detail::reshaped(buffer_, shape.extents()));
  }
  template <int NewRank>
  Array<T, NewRank> reshape(const Index (&extents)[NewRank]) const {
    return reshape(Shape<NewRank>(std::to_array(extents)));
  }
  /// reshape() to one dimension.
  Array<T> flatten() const { return reshape(Shape<1>(size())); }

  /// Returns these bytes as elements of another type, as an in-place FFT needs. The last extent changes to suit, and in
  /// every other way the result is this array, as with reshape(). Throws UsageError unless each row is a whole number
  /// of the new elements, and is aligned for them.
  template <class Other>
  auto reinterpret() const {
    using Element = std::conditional_t<std::is_const_v<T>, const Other, Other>;
    return detail::Access::make<Array<Element, Rank>>(detail::reinterpreted(buffer_, detail::element_type_of<Other>));
  }

  Shape<Rank> shape() const {
    std::array<Index, Rank> extents{};
    std::copy_n(buffer_->layout().extents.begin(), Rank, extents.begin());
    return extents;
  }
  Index extent(int dimension) const { return shape()[dimension]; }
  Index size() const { return buffer_->layout().size(); }
  /// The number of elements between the starts of two rows.
  Index pitch() const { return buffer_->layout().pitch; }
  /// The address, for work outside a program. Give steps the Array itself, so that they follow swaps and rebinding.
  T* data() const { return static_cast<T*>(buffer_->expose()); }
  const Context& context() const { return buffer_->context(); }

  /// Names the array in messages and printed plans.
  void set_name(std::string name) const { buffer_->set_name(std::move(name)); }

 private:
  friend detail::Access;

  explicit Array(detail::BufferPointer buffer) : buffer_(std::move(buffer)) {}

  static detail::Layout layout(const Shape<Rank>& shape, PitchBytes pitch) {
    return {detail::element_type_of<T>, shape.extents(), pitch.value};
  }

  detail::Shared<detail::Buffer> buffer_;
};

/// Whether two arrays share any memory.
template <class T, int Rank, class OtherT, int OtherRank>
bool overlap(const Array<T, Rank>& first, const Array<OtherT, OtherRank>& second) {
  return detail::overlap(*detail::Access::buffer(first), *detail::Access::buffer(second));
}

}  // namespace graphloop
