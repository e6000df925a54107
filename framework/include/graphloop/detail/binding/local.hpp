// Arguments that take their final form only when a step runs, and the per-thread objects that give them that form.
#pragma once

#include <cstddef>

#include <graphloop/detail/binding/conversion.hpp>
#include <graphloop/detail/binding/signature.hpp>
#include <graphloop/detail/control/control.hpp>
#include <graphloop/range.hpp>
#include <graphloop/view.hpp>

namespace graphloop::detail {

/// Turns a bound argument into what the callable receives. `slots` are those of the step's prologue.
template <class Bound>
class Local {
 public:
  GRAPHLOOP_FUNCTION Local(const Bound& bound, const Word* /*slots*/) : bound_(bound) {}
  GRAPHLOOP_FUNCTION const Bound& get() const { return bound_; }

 private:
  const Bound& bound_;
};

template <AnyView Bound>
class Local<Bound> {
 public:
  GRAPHLOOP_FUNCTION Local(const Bound& bound, const Word* /*slots*/) : bound_(bound) {}
  GRAPHLOOP_FUNCTION Bound get() const { return after_wait(bound_); }

 private:
  const Bound& bound_;
};

template <class T>
struct BoundValue {
  const T* address;
  SlotIndex slot;
};

template <class T>
class Local<BoundValue<T>> {
 public:
  GRAPHLOOP_FUNCTION Local(const BoundValue<T>& bound, const Word* slots) : value_(read(bound, slots)) {}
  GRAPHLOOP_FUNCTION const T& get() const { return value_; }

 private:
  GRAPHLOOP_FUNCTION static T read(const BoundValue<T>& bound, [[maybe_unused]] const Word* slots) {
#ifdef __CUDA_ARCH__
    if constexpr (Testable<T>) {
      if (bound.slot) return from_word<T>(slots[bound.slot]);
    }
#endif
    return *bound.address;
  }

  T value_;
};

/// A Scalar that is taken as a type that cannot hold all its values.
template <class To, class From>
struct BoundNarrowed {
  BoundValue<From> source;
};

template <class To, class From>
class Local<BoundNarrowed<To, From>> {
 public:
  GRAPHLOOP_FUNCTION Local(const BoundNarrowed<To, From>& bound, const Word* slots) : source_(bound.source, slots) {}
  GRAPHLOOP_FUNCTION Fault fault() const {
    Word word = to_word(source_.get());
    return conversion_between<From, To>().apply(word) ? Fault::none : Fault::conversion;
  }
  GRAPHLOOP_FUNCTION To get() const { return static_cast<To>(source_.get()); }

 private:
  Local<BoundValue<From>> source_;
};

template <class T>
struct BoundReference {
  T* address;
};

template <class T>
class Local<BoundReference<T>> {
 public:
  GRAPHLOOP_FUNCTION Local(const BoundReference<T>& bound, const Word* /*slots*/) : address_(bound.address) {}
  GRAPHLOOP_FUNCTION T& get() const { return *address_; }

 private:
  T* address_;
};

template <class Accumulator>
struct BoundSink {
  Word* partials;
  int index;  ///< Its place among the step's reductions.
};

template <class Accumulator>
class Local<BoundSink<Accumulator>> {
 public:
  using accumulator_type = Accumulator;

  GRAPHLOOP_FUNCTION Local(const BoundSink<Accumulator>& bound, const Word* /*slots*/) : sink_(bound) {}
  GRAPHLOOP_FUNCTION Accumulator& get() { return accumulator_; }
  GRAPHLOOP_FUNCTION const BoundSink<Accumulator>& sink() const { return sink_; }

 private:
  BoundSink<Accumulator> sink_;
  Accumulator accumulator_;
};

template <class T>
concept Sink = requires { typename T::accumulator_type; };

struct BoundPosition {
  const void* address;  ///< This is null if the position is a constant.
  Index offset;
  ValueType type;
  SlotIndex slot;

  GRAPHLOOP_FUNCTION Index read([[maybe_unused]] const Word* slots) const {
#ifdef __CUDA_ARCH__
    if (slot) return index_of(slots[slot], type) + offset;
#endif
    return (address ? index_of(load_word(address, type), type) : 0) + offset;
  }
};

/// A view of the same shape, `offset` elements further on.
template <class RowView>
GRAPHLOOP_FUNCTION RowView shifted(const RowView& view, Index offset) {
  return after_wait(RowView{view.data_handle() + offset, view.mapping()});
}

template <class RowView>
struct BoundRow {
  RowView first;
  Index stride;
  Index rows;
  BoundPosition index;
};

template <class RowView>
class Local<BoundRow<RowView>> {
 public:
  GRAPHLOOP_FUNCTION Local(const BoundRow<RowView>& bound, const Word* slots)
      : bound_(bound), index_(bound.index.read(slots)) {}
  GRAPHLOOP_FUNCTION Fault fault() const { return index_ >= 0 && index_ < bound_.rows ? Fault::none : Fault::index; }
  GRAPHLOOP_FUNCTION RowView get() const { return shifted(bound_.first, index_ * bound_.stride); }

 private:
  const BoundRow<RowView>& bound_;
  Index index_;
};

template <int Rank>
struct BoundBox {
  Box<Rank> widest;
  BoundPosition begin[static_cast<std::size_t>(Rank)];
  BoundPosition end[static_cast<std::size_t>(Rank)];
};

template <int Rank>
class Local<BoundBox<Rank>> {
 public:
  GRAPHLOOP_FUNCTION Local(const BoundBox<Rank>& bound, const Word* slots) {
    for (int dimension = 0; dimension < Rank; ++dimension) {
      Index begin = bound.begin[dimension].read(slots);
      Index end = bound.end[dimension].read(slots);
      if (end <= begin) begin = end = bound.widest.begin[dimension];
      in_range_ = in_range_ && begin >= bound.widest.begin[dimension] && end <= bound.widest.end[dimension];
      box_.begin[dimension] = begin;
      box_.end[dimension] = end;
    }
  }
  GRAPHLOOP_FUNCTION Fault fault() const { return in_range_ ? Fault::none : Fault::index; }
  GRAPHLOOP_FUNCTION const Box<Rank>& get() const { return box_; }

 private:
  Box<Rank> box_;
  bool in_range_ = true;
};

/// Returns the first reason why a step cannot be given these arguments, if there is one.
template <class... Locals>
GRAPHLOOP_FUNCTION Fault fault_in(const Locals&... locals) {
  Fault fault = Fault::none;
  [[maybe_unused]] const auto look_at = [&]([[maybe_unused]] const auto& local) {
    if constexpr (requires { local.fault(); }) fault = fault == Fault::none ? local.fault() : fault;
  };
  (look_at(locals), ...);
  return fault;
}

/// Calls `visit` on the argument if it is a reduction, or on each reduction within it if it is a group.
template <class T, class Visit>
GRAPHLOOP_FUNCTION void visit_sinks([[maybe_unused]] T& local, [[maybe_unused]] const Visit& visit) {
  if constexpr (Sink<T>) {
    visit(local);
  } else if constexpr (requires { local.members; }) {
    local.members.apply([&](auto&... member) { (visit_sinks(member, visit), ...); });
  }
}

template <class Struct, class... Bound>
struct BoundGroup {
  Pack<Bound...> members;
};

template <class Struct, class... Bound>
class Local<BoundGroup<Struct, Bound...>> {
 public:
  GRAPHLOOP_FUNCTION Local(const BoundGroup<Struct, Bound...>& bound, const Word* slots)
      : members(bound.members.apply(
            [&](const Bound&... member) { return Pack<Local<Bound>...>{{Local<Bound>(member, slots)}...}; })) {}
  GRAPHLOOP_FUNCTION Fault fault() const {
    return members.apply([](const Local<Bound>&... member) { return fault_in(member...); });
  }
  GRAPHLOOP_FUNCTION Struct get() const {
    return members.apply([](Local<Bound>&... member) { return Struct{member.get()...}; });
  }

  Pack<Local<Bound>...> members;
};

/// Takes an address from Step::bind on the host, where there is no prologue.
template <class Bound>
Local<Bound> local_at(const void* bound) {
  return {*static_cast<const Bound*>(bound), nullptr};
}

/// How many reductions an argument holds.
template <class Bound>
inline constexpr int sinks_in = Sink<Local<Bound>>;
template <class Struct, class... Bound>
inline constexpr int sinks_in<BoundGroup<Struct, Bound...>> = (sinks_in<Bound> + ...);

}  // namespace graphloop::detail
