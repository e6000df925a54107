// One value in a context's memory, which steps, conditions and counts use without a visit to the host.
#pragma once

#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include <graphloop/context.hpp>
#include <graphloop/detail/buffer.hpp>

namespace graphloop {

/// A handle, like Array. `Scalar<const T>` can only be read. Any trivially copyable type can be passed to steps;
/// conditions and reductions take bool, 32- and 64-bit integers, float, double and enumerations of those.
template <class T>
class Scalar {
  static_assert(std::is_trivially_copyable_v<T>, "graphloop: a Scalar's type must be trivially copyable");

 public:
  using value_type = std::remove_const_t<T>;

  explicit Scalar(const Context& context, value_type value = {})
      : buffer_(detail::make_buffer(context, detail::element_type_of<T>, {})) {
    buffer_->upload(&value, 1);
  }

  /// Makes a Scalar that has a name for messages and printed plans.
  Scalar(const Context& context, value_type value, std::string name) : Scalar(context, value) {
    set_name(std::move(name));
  }

  /// A writable Scalar converts to a read-only one.
  template <class Writable>
    requires std::is_same_v<const Writable, T> && (!std::is_const_v<Writable>)
  Scalar(const Scalar<Writable>& other) : buffer_(detail::Access::buffer(other)) {}

  /// Uses your memory, which must outlive every run that touches it.
  static Scalar wrap(const Context& context, T* data) {
    return Scalar(std::make_shared<detail::Buffer>(context, layout(), detail::Buffer::Origin::wrapped, data));
  }

  /// Takes effect after earlier launches and before later ones. No program needs rebuilding.
  void set(value_type value) const
    requires(!std::is_const_v<T>)
  {
    buffer_->upload(&value, 1);
  }

  /// Waits for earlier work on the stream, and returns the value.
  value_type to_host() const {
    value_type value{};
    buffer_->download(&value, 1);
    return value;
  }

  /// The address, for work outside a program. Give steps the Scalar itself.
  T* data() const { return static_cast<T*>(buffer_->expose()); }
  const Context& context() const { return buffer_->context(); }

  /// Names the Scalar in messages and printed plans.
  void set_name(std::string name) const { buffer_->set_name(std::move(name)); }

 private:
  friend detail::Access;

  explicit Scalar(detail::BufferPointer buffer) : buffer_(std::move(buffer)) {}

  static detail::Layout layout() { return {detail::element_type_of<T>, {}}; }

  detail::Shared<detail::Buffer> buffer_;
};

}  // namespace graphloop
