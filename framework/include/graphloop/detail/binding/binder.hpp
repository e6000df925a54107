// The rules that pair each argument of a step with its callable's parameter. A broken rule is a static_assert, and
// makes its binder's `fits` false, so that the step is not compiled and no further errors bury the message.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include <graphloop/arguments.hpp>
#include <graphloop/detail/binding/local.hpp>
#include <graphloop/detail/binding/signature.hpp>
#include <graphloop/detail/binding/step.hpp>
#include <graphloop/double_buffer.hpp>
#include <graphloop/reduction.hpp>
#include <graphloop/view.hpp>

namespace graphloop::detail {

/// Whether graphloop's own code calls the callable, and so can read a Scalar for it.
constexpr bool is_managed(StepKind kind) { return kind == StepKind::portable || kind == StepKind::host; }

template <class Parameter>
concept ReadOnlyParameter = !std::is_reference_v<Parameter> || std::is_const_v<std::remove_reference_t<Parameter>>;

template <class Wide, class Narrow>
concept Holds = requires(Narrow narrow) { Wide{narrow}; };

/// Whether a value's bytes are all that a GPU needs of it. Only nvcc's device pass sees a marked lambda as it is.
template <class T>
concept SelfContained =
#ifdef __CUDA_ARCH__
    std::is_trivially_destructible_v<T>;
#else
    true;
#endif

/// Notes what an argument uses when the step is described; `bind` then gives its form for one copy of the step. This
/// general case is a plain value.
template <StepKind Kind, class Parameter, class Argument>
class Binder {
  using Value = std::remove_cvref_t<Parameter>;
  static constexpr bool converts = std::is_convertible_v<const Argument&, Value>;
  static constexpr bool reaches_device = Kind != StepKind::portable || SelfContained<Value>;
  static_assert(reaches_device, "graphloop: a step cannot read a host container; put the values in an Array");
  static_assert(converts, "graphloop: an argument does not convert to its parameter");
  static_assert(ReadOnlyParameter<Parameter>,
                "graphloop: a plain value is frozen, so take it by value; to write one, pass out(scalar)");

 public:
  static constexpr bool fits = converts && reaches_device && ReadOnlyParameter<Parameter>;

  Binder(const Argument& argument, Inventory& inventory) : value_(static_cast<Value>(argument)) {
    inventory.freeze(value_);
  }
  Value bind(const Invocation& /*invocation*/) const { return value_; }

 private:
  Value value_;
};

/// The base of binders that use one buffer.
class BufferBinder {
 protected:
  BufferBinder(Inventory& inventory, const BufferPointer& buffer, const Usage& usage)
      : layout_(buffer->layout()), index_(inventory.add(buffer, usage)) {}

  const Layout& layout() const { return layout_; }
  const Binding& binding(const Invocation& invocation) const { return invocation.bindings[index_]; }
  template <class T>
  T* address(const Invocation& invocation) const {
    return static_cast<T*>(binding(invocation).address);
  }

  /// A view of the buffer's last dimensions.
  template <class Target>
  Target view(const Invocation& invocation) const {
    cuda::std::array<Index, Target::rank()> extents{};
    const std::size_t skipped = static_cast<std::size_t>(layout_.rank) - extents.size();
    for (std::size_t i = 0; i < extents.size(); ++i) extents[i] = layout_.extents[skipped + i];
    return {address<typename Target::element_type>(invocation),
            typename Target::mapping_type(typename Target::extents_type(extents), layout_.pitch)};
  }

 private:
  Layout layout_;  // The argument's own layout, which differs from its storage's if it is reshaped.
  std::size_t index_;
};

template <StepKind Kind, class Parameter, class T, int Rank>
class Binder<Kind, Parameter, Array<T, Rank>> : BufferBinder {
  using Value = std::remove_cvref_t<Parameter>;
  using Element = std::remove_const_t<T>;
  static constexpr bool reads = std::same_as<Value, View<const Element, Rank>> || std::same_as<Value, const Element*>;
  static constexpr bool writes = std::same_as<Value, View<Element, Rank>> || std::same_as<Value, Element*>;
  static constexpr bool is_view_or_pointer = (reads || writes) && ReadOnlyParameter<Parameter>;
  static constexpr bool keeps_const = !writes || !std::is_const_v<T>;
  static_assert(is_view_or_pointer,
                "graphloop: take an Array<T, Rank> as View<const T, Rank>, View<T, Rank>, const T* or T*");
  static_assert(keeps_const, "graphloop: take an Array<const T> as View<const T> or const T*");

 public:
  static constexpr bool fits = is_view_or_pointer && keeps_const;

  Binder(const Array<T, Rank>& array, Inventory& inventory, UseKind kind = writes ? UseKind::write : UseKind::read,
         bool write_only = false)
      : BufferBinder(inventory, Access::buffer(array), {kind, {}, std::is_pointer_v<Value>, write_only}) {}

  Value bind(const Invocation& invocation) const {
    if constexpr (std::is_pointer_v<Value>) {
      return address<Element>(invocation);
    } else {
      return view<Value>(invocation);
    }
  }
};

template <StepKind Kind, class Parameter, class T, int Rank>
class Binder<Kind, Parameter, InPlace<T, Rank>> : public Binder<Kind, Parameter, Array<T, Rank>> {
  static_assert(std::is_pointer_v<Parameter>, "graphloop: take in_place(array) as a pointer");

 public:
  Binder(const InPlace<T, Rank>& argument, Inventory& inventory)
      : Binder<Kind, Parameter, Array<T, Rank>>(argument.array, inventory, UseKind::write) {}
};

template <StepKind Kind, class Parameter, class T, int Rank>
class Binder<Kind, Parameter, WriteOnly<T, Rank>> : public Binder<Kind, Parameter, Array<T, Rank>> {
  using Value = std::remove_cvref_t<Parameter>;
  static_assert(Kind == StepKind::host && (std::same_as<Value, View<T, Rank>> || std::same_as<Value, T*>),
                "graphloop: write_only(array) is for a host step, which takes it as View<T, Rank> or T*");

 public:
  Binder(const WriteOnly<T, Rank>& argument, Inventory& inventory)
      : Binder<Kind, Parameter, Array<T, Rank>>(argument.array, inventory, UseKind::write, true) {}
};

template <StepKind Kind, class Parameter, class T, int Rank>
class Binder<Kind, Parameter, DoubleBuffer<T, Rank>> {
  static_assert(never<T>, "graphloop: pass a DoubleBuffer's halves, buffer.current() and buffer.next()");

 public:
  static constexpr bool fits = false;
};

template <StepKind Kind, class Parameter, class T>
class Binder<Kind, Parameter, Scalar<T>> : BufferBinder {
  using Value = std::remove_cvref_t<Parameter>;
  using Element = std::remove_const_t<T>;
  static constexpr bool by_address = std::same_as<Value, const Element*>;
  static constexpr bool only_reads = ReadOnlyParameter<Parameter> && !std::same_as<Value, Element*>;
  static constexpr bool stays_current = Kind != StepKind::capture || by_address || std::same_as<Value, Element*>;
  /// A kernel of the user's gets the value's bytes, so it cannot have a constructor called for it.
  static constexpr bool holds_it = is_managed(Kind) ? Holds<Value, Element> : std::same_as<Value, Element>;
  static constexpr bool converts = std::is_pointer_v<Value> && !holds_it
                                       ? by_address || std::same_as<Value, Element*>
                                       : holds_it || ConvertsWithCheck<Element, Value>;
  static_assert(only_reads, "graphloop: pass a Scalar that the step writes as out(scalar)");
  static_assert(stays_current,
                "graphloop: a capture step takes a Scalar as const T*; by value it would be frozen at build time");
  static_assert(
      converts,
      "graphloop: take a Scalar<T> as T, as const T* or as another type of number, but no real as an integer");

 public:
  static constexpr bool fits = only_reads && stays_current && converts;

  Binder(const Scalar<T>& scalar, Inventory& inventory)
      : BufferBinder(inventory, Access::buffer(scalar), {by_address ? UseKind::read : UseKind::value}) {
    if constexpr (!by_address && !is_managed(Kind)) {
      inventory.feeds.push_back(
          {inventory.uses.size() - 1, inventory.argument_bytes.size(), conversion_between<Element, Value>()});
    }
  }

  auto bind(const Invocation& invocation) const {
    const BoundValue<Element> value{address<const Element>(invocation), binding(invocation).slot};
    if constexpr (by_address) {
      return value.address;
    } else if constexpr (!is_managed(Kind)) {
      return std::array<std::byte, sizeof(Value)>{};  // The back end writes over this before each launch.
    } else if constexpr (holds_it) {
      return value;
    } else {
      return BoundNarrowed<Value, Element>{value};
    }
  }
};

template <StepKind Kind, class Parameter, class T>
class Binder<Kind, Parameter, Out<T>> : BufferBinder {
  static constexpr bool by_address = std::same_as<Parameter, T*>;

 public:
  static constexpr bool fits = by_address || (is_managed(Kind) && std::same_as<Parameter, T&>);
  static_assert(fits,
                "graphloop: take out(scalar) as T&, or as T* in your own kernel; a copy would lose what is written");

  Binder(const Out<T>& argument, Inventory& inventory)
      : BufferBinder(inventory, Access::buffer(argument.scalar), {UseKind::write}) {}

  std::conditional_t<by_address, T*, BoundReference<T>> bind(const Invocation& invocation) const {
    return {address<T>(invocation)};
  }
};

template <StepKind Kind, class Parameter, class Accumulator, class Target>
class Binder<Kind, Parameter, Into<Accumulator, Target>> : BufferBinder {
  static_assert(Kind == StepKind::portable, "graphloop: only for_each, reduce and kernel steps can reduce");
  static_assert(is_scalar<Target>, "graphloop: a reduction into an Array must be the only result of a reduce step");
  static_assert(std::same_as<Parameter, Accumulator&>,
                "graphloop: take sum_into(scalar) as Sum<T>&, and likewise Norm<T>&, Max<T>& and Min<T>&");

 public:
  static constexpr bool fits = Kind == StepKind::portable && is_scalar<Target> && std::same_as<Parameter, Accumulator&>;

  Binder(const Into<Accumulator, Target>& argument, Inventory& inventory)
      : BufferBinder(inventory, Access::buffer(argument.target), {UseKind::reduce, Accumulator::reduction}),
        number_(inventory.reductions++) {}

  BoundSink<Accumulator> bind(const Invocation& invocation) const { return {address<Word>(invocation), number_}; }

 private:
  int number_;
};

template <StepKind Kind, class Parameter>
class Binder<Kind, Parameter, Pitch> {
  using Value = std::remove_cvref_t<Parameter>;
  static_assert(std::integral<Value>, "graphloop: take a pitch as an integer");

 public:
  static constexpr bool fits = std::integral<Value>;

  Binder(const Pitch& pitch, Inventory& inventory) : value_(pitch.bytes / pitch.unit) {
    if (!std::in_range<Value>(value_)) refuse(inventory.step, "takes a pitch in too narrow a type. Use std::size_t.");
    inventory.pitches_given.push_back(pitch.bytes);
  }
  Value bind(const Invocation& /*invocation*/) const { return static_cast<Value>(value_); }

 private:
  std::size_t value_;
};

template <StepKind Kind, class Parameter>
class Binder<Kind, Parameter, GuardRequest> {
  static_assert(!is_managed(Kind), "graphloop: only launch and capture steps take the guard; the others need none");
  static_assert(std::same_as<std::remove_cvref_t<Parameter>, Guard>, "graphloop: take the guard as graphloop::Guard");

 public:
  static constexpr bool fits = !is_managed(Kind) && std::same_as<std::remove_cvref_t<Parameter>, Guard>;

  Binder(const GuardRequest& /*request*/, Inventory& inventory) { inventory.takes_guard = true; }
  Guard bind(const Invocation& invocation) const { return Access::make<Guard>(invocation.halt); }
};

/// Whether every rule holds. The compiler reports each that does not.
template <StepKind Kind, class Parameters, class... Arguments>
struct Match : std::false_type {
  static_assert(never<Parameters>, "graphloop: the step's callable needs exactly one parameter for each argument");
};

template <StepKind Kind, class... Parameters, class... Arguments>
  requires(sizeof...(Parameters) == sizeof...(Arguments))
struct Match<Kind, Types<Parameters...>, Arguments...>
    : std::bool_constant<(Binder<Kind, Parameters, Arguments>::fits && ...)> {};

template <class Binder>
using BoundBy = decltype(std::declval<const Binder&>().bind(Invocation{}));

template <StepKind Kind, class Parameter, class Argument>
class KeptArgument final : public AnyArgument {
  using Bound = BoundBy<Binder<Kind, Parameter, Argument>>;

 public:
  KeptArgument(const Argument& argument, Inventory& inventory) : binder_(argument, inventory) {}

  [[gnu::noinline]] static void add_to(Step& step, const Argument& argument) {
    step.add_argument(std::unique_ptr<AnyArgument>(new KeptArgument(argument, step.inventory())), sizeof(Bound));
  }

  void* bind(const Invocation& invocation) override { return std::addressof(bound_.emplace(binder_.bind(invocation))); }

 private:
  Binder<Kind, Parameter, Argument> binder_;
  std::optional<Bound> bound_;
};

/// Pairs a step's arguments with its parameters. They must Match.
template <StepKind Kind, class Parameters, class... Arguments>
struct Pairing;

template <StepKind Kind, class... Parameters, class... Arguments>
struct Pairing<Kind, Types<Parameters...>, Arguments...> {
  /// The types that Step::bind returns the addresses of.
  using Bound = Types<BoundBy<Binder<Kind, Parameters, Arguments>>...>;
  using Binders = Pack<Binder<Kind, Parameters, Arguments>...>;

  [[gnu::noinline]] static void add_to([[maybe_unused]] Step& step, const Arguments&... arguments) {
    (KeptArgument<Kind, Parameters, Arguments>::add_to(step, arguments), ...);
  }

  /// Makes the binders for the parts of one argument.
  static Binders binders(const Pack<Arguments...>& parts, [[maybe_unused]] Inventory& inventory) {
    return parts.apply(
        [&](const Arguments&... part) { return Binders{{Binder<Kind, Parameters, Arguments>(part, inventory)}...}; });
  }
};

}  // namespace graphloop::detail
