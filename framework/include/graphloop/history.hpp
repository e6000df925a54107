// A list of values that a program records on the device, such as the residual of every iteration.
#pragma once

#include <vector>

#include <graphloop/array.hpp>
#include <graphloop/scalar.hpp>

namespace graphloop {

/// Sequence::record appends to a History, and so can a step that takes it as a Recorder. Each launch of a program that
/// records into it empties it first. It is a handle, like Array, so copies share the same values.
class History {
 public:
  /// Keeps the first `capacity` values of a run, up to 2^31 - 1 of them.
  History(const Context& context, Index capacity);

  /// Waits for earlier work on the stream, and returns the values that were kept.
  std::vector<double> to_host() const;
  /// How many values the run recorded, including any past the capacity.
  Index recorded() const { return count_.to_host(); }
  Index capacity() const { return values_.size(); }

 private:
  friend detail::Access;

  Array<double> values_;
  Scalar<Index> count_;
};

/// What a step receives for a History. Only one of the step's threads may use it.
class Recorder {
 public:
  GRAPHLOOP_FUNCTION void add(double value) const { add(&value, 1); }

  /// Appends `count` values, which is much quicker on a GPU than adding them one by one.
  GRAPHLOOP_FUNCTION void add(const double* values, int count) const {
    const Index used = *count_;
    for (int index = 0; index < count && used + index < capacity_; ++index) values_[used + index] = values[index];
    *count_ = used + count;
  }

 private:
  friend detail::Access;

  Recorder(double* values, Index* count, Index capacity) : values_(values), count_(count), capacity_(capacity) {}

  double* values_;
  Index* count_;
  Index capacity_;
};

}  // namespace graphloop
