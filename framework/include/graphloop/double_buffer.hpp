// Two arrays of one shape, which an iteration reads and writes in turn.
#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include <graphloop/array.hpp>

namespace graphloop {

namespace detail {
/// Throws UsageError, whose message begins with `subject`, unless the buffers have one layout and do not overlap.
void check_swappable(const std::string& subject, const Buffer& first, const Buffer& second);
}  // namespace detail

/// A step reads current() and writes next(); Sequence::swap then exchanges their roles. After a run, the latest values
/// are in current(), whatever the number of swaps. Copies share the same arrays.
template <class T, int Rank = 1>
class DoubleBuffer {
 public:
  using value_type = T;
  static constexpr int rank = Rank;

  /// Allocates both halves. Their contents are unspecified until they are written.
  DoubleBuffer(const Context& context, const Shape<Rank>& shape) : current_(context, shape), next_(context, shape) {}

  /// Allocates, and copies `values` from the host into both halves.
  DoubleBuffer(const Context& context, const Shape<Rank>& shape, std::span<const T> values)
      : current_(context, shape, values), next_(context, shape, values) {}
  template <detail::PackedBools<T> Bools>
  DoubleBuffer(const Context& context, const Shape<Rank>& shape, const Bools& values)
      : current_(context, shape, values), next_(context, shape, values) {}

  /// Pairs two separate arrays of the same shape and pitch.
  DoubleBuffer(Array<T, Rank> current, Array<T, Rank> next) : current_(std::move(current)), next_(std::move(next)) {
    detail::check_swappable("a DoubleBuffer", *detail::Access::buffer(current_), *detail::Access::buffer(next_));
  }

  /// Uses two blocks of your memory. The result of a run is in `first`, unless the Program has `lasting_swaps`.
  static DoubleBuffer wrap(const Context& context, T* first, T* second, const Shape<Rank>& shape,
                           PitchBytes pitch = {}) {
    return {Array<T, Rank>::wrap(context, first, shape, pitch), Array<T, Rank>::wrap(context, second, shape, pitch)};
  }

  const Array<T, Rank>& current() const { return current_; }
  const Array<T, Rank>& next() const { return next_; }

  /// Writes both halves, so that both hold any boundary that the steps leave alone.
  void assign(std::span<const T> values) const {
    current_.assign(values);
    next_.assign(values);
  }
  template <detail::PackedBools<T> Bools>
  void assign(const Bools& values) const {
    current_.assign(values);
    next_.assign(values);
  }
  void fill(const T& value) const {
    current_.fill(value);
    next_.fill(value);
  }

  /// The contents of current().
  std::vector<T> to_host() const { return current_.to_host(); }
  void copy_to(std::span<T> values) const { current_.copy_to(values); }

  Shape<Rank> shape() const { return current_.shape(); }
  Index extent(int dimension) const { return current_.extent(dimension); }
  Index size() const { return current_.size(); }
  const Context& context() const { return current_.context(); }

  /// Gives current() this name, and next() the same name followed by an apostrophe.
  void set_name(const std::string& name) const {
    current_.set_name(name);
    next_.set_name(name + "'");
  }

 private:
  Array<T, Rank> current_;
  Array<T, Rank> next_;
};

}  // namespace graphloop
