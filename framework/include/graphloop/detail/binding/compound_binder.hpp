// The binding rules for arguments that are made of other arguments: assemble(), group() and a History.
#pragma once

#include <graphloop/detail/binding/position_binder.hpp>
#include <graphloop/history.hpp>

namespace graphloop::detail {

template <StepKind Kind, class Parameter, class Function, class... Arguments>
class Binder<Kind, Parameter, Assembled<Function, Arguments...>> {
  static_assert(never<Function>, "graphloop: assemble() needs a function whose parameter types are spelled out");

 public:
  static constexpr bool fits = false;
};

template <StepKind Kind, class Parameter, HasOneSignature Function, class... Arguments>
class Binder<Kind, Parameter, Assembled<Function, Arguments...>> {
 public:
  static constexpr bool fits = Match<StepKind::capture, ParametersOf<Function>, Arguments...>::value;

  Binder(const Assembled<Function, Arguments...>& argument, Inventory& inventory)
      : function_(argument.function), parts_(Parts::binders(argument.parts, inventory)) {
    inventory.freeze(function_);
  }
  std::remove_cvref_t<Parameter> bind(const Invocation& invocation) const {
    return parts_.apply([&](const auto&... part) { return function_(part.bind(invocation)...); });
  }

 private:
  using Parts = std::conditional_t<fits, Pairing<StepKind::capture, ParametersOf<Function>, Arguments...>,
                                   Pairing<StepKind::capture, Types<>>>;

  Function function_;
  typename Parts::Binders parts_;
};

template <StepKind Kind, class Parameter, class Struct, class... Arguments>
class Binder<Kind, Parameter, Group<Struct, Arguments...>> {
  using Members = decltype(members_of<sizeof...(Arguments)>(std::declval<Struct&>()));
  static constexpr bool is_taken_whole =
      is_managed(Kind) && std::same_as<std::remove_cvref_t<Parameter>, Struct> && ReadOnlyParameter<Parameter>;
  static_assert(is_taken_whole, "graphloop: a portable or host step takes group<T>() as T; for others use assemble()");

 public:
  static constexpr bool fits = is_taken_whole && Match<Kind, Members, Arguments...>::value;

  Binder(const Group<Struct, Arguments...>& group, Inventory& inventory)
      : parts_(Parts::binders(group.parts, inventory)) {}

  auto bind(const Invocation& invocation) const {
    return parts_.apply([&]<class... Part>(const Part&... part) {
      return BoundGroup<Struct, BoundBy<Part>...>{{{part.bind(invocation)}...}};
    });
  }

 private:
  using Parts = std::conditional_t<fits, Pairing<Kind, Members, Arguments...>, Pairing<Kind, Types<>>>;

  typename Parts::Binders parts_;
};

template <StepKind Kind, class Parameter>
class Binder<Kind, Parameter, History> {
 public:
  static constexpr bool fits = std::same_as<std::remove_cvref_t<Parameter>, Recorder> && ReadOnlyParameter<Parameter>;
  static_assert(fits, "graphloop: take a History as graphloop::Recorder");

  Binder(const History& history, Inventory& inventory)
      : values_(inventory.add(Access::values(history), {UseKind::write})),
        count_(inventory.add(Access::count(history), {.kind = UseKind::write, .starts_at_zero = true})),
        capacity_(history.capacity()) {}

  Recorder bind(const Invocation& invocation) const {
    return Access::make<Recorder>(static_cast<double*>(invocation.bindings[values_].address),
                                  static_cast<Index*>(invocation.bindings[count_].address), capacity_);
  }

 private:
  std::size_t values_;
  std::size_t count_;
  Index capacity_;
};

}  // namespace graphloop::detail
