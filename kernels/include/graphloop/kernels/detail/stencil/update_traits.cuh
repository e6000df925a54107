// Checks a stencil's update against its grid and its arguments, and works out how a pass takes each of those.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <functional>
#include <type_traits>
#include <utility>

#include <graphloop/detail/binding/signature.hpp>
#include <graphloop/kernels/detail/stencil/point_update.cuh>

namespace graphloop::detail {

/// The rank of T if it is an Array, and otherwise zero.
template <class T>
inline constexpr int array_rank = 0;
template <class T, int Rank>
inline constexpr int array_rank<Array<T, Rank>> = Rank;

template <class T>
concept IsNeighbourhood = Reach<T>::radius > 0;

/// Whether a parameter takes one cell of an array of T, or a stencil of `Rank` dimensions.
template <class Parameter, class T, int Rank>
concept TakesCellsOf =
    std::same_as<Parameter, T> || (std::same_as<typename Reach<Parameter>::Element, T> && Parameter::rank == Rank);

/// How a pass takes one of the update's arguments.
template <class Stencil, class Parameter, class Argument>
struct InputOf {
  using Real = typename Stencil::value_type;
  using Value = std::remove_cvref_t<Parameter>;
  static constexpr bool is_side_field = array_rank<Argument> > 1 &&
                                        (std::is_arithmetic_v<Value> || IsNeighbourhood<Value>);
  static constexpr bool is_staged = is_side_field && std::same_as<typename Reach<Value>::Element, Real>;
  static constexpr bool is_for_each_frame = array_rank<Argument> == 1 && std::same_as<Value, Real>;
  static constexpr bool is_step_number = std::same_as<Argument, StepNumber>;
  static constexpr int radius = is_side_field ? Reach<Value>::radius : 0;
  static constexpr bool writes =
      (std::is_reference_v<Parameter> && !std::is_const_v<std::remove_reference_t<Parameter>>) ||
      (std::is_pointer_v<Value> && !std::is_const_v<std::remove_pointer_t<Value>>) || std::same_as<Value, Recorder> ||
      requires { requires !std::is_const_v<typename Value::element_type>; };
  static_assert(!writes,
                "graphloop: an update may run more than once for a cell, so it can write nothing; return the value");
  static_assert(
      !is_side_field || requires { requires TakesCellsOf<Value, typename Argument::value_type, Stencil::rank>; },
      "graphloop: take a side field as its own element type, or as a stencil of that with the grid's rank");
  static_assert(!is_side_field || array_rank<Argument> == Stencil::rank || array_rank<Argument> == Stencil::rank + 1,
                "graphloop: a side field has the stencil's rank, or one more for a batch of frames");
  static_assert(!is_step_number || std::same_as<Value, Index>, "graphloop: take step_number as an Index");

  template <int Slot>
  using Type = std::conditional_t<
      is_side_field, SideField<Value, is_staged ? Slot : -1>,
      std::conditional_t<is_step_number, StepNumber, std::conditional_t<is_for_each_frame, FrameValues<Real>, Value>>>;
};

template <class Update, class Returned, bool HasLevels, class FieldParameters, class Places, class Parameters,
          class Arguments>
struct UpdateTraits {
  static_assert(never<Update>,
                "graphloop: an update takes a StarStencil or a BoxStencil, then one parameter for each further field "
                "and each argument");
};

template <class Update, class Returned, bool HasLevels, IsNeighbourhood First, class... Others, std::size_t... Places,
          class... Parameters, class... Arguments>
  requires(sizeof...(Parameters) == sizeof...(Arguments) && (!std::is_void_v<Others> && ...))
struct UpdateTraits<Update, Returned, HasLevels, Types<First, Others...>, std::index_sequence<Places...>,
                    Types<Parameters...>, Types<Arguments...>> {
  using Real = typename First::value_type;
  using Point = PointUpdate<Update, Returned, HasLevels, std::index_sequence_for<First, Others...>, First, Others...>;
  static constexpr int rank = First::rank;
  static_assert(Precision<Real>, "graphloop: a stencil's fields are float or double");
  static_assert((TakesCellsOf<Others, Real, rank> && ...),
                "graphloop: take each field as the grid's element type, or as a stencil of that with the grid's rank");
  static_assert(!HasLevels || (std::same_as<Others, Real> && ...),
                "graphloop: take the older time level as a number; to read around a cell in it, use fields()");
  static_assert(Point::is_measured || std::same_as<Returned, decltype(Measured<Real, Point::updated>::value)>,
                "graphloop: an update returns the grid's element type, or for fields() a cuda::std::array with a value "
                "for each; or a Measured of that");

  template <std::size_t Place>
  static constexpr int staged_before =
      (0 + ... + static_cast<int>(Places < Place && InputOf<First, Parameters, Arguments>::is_staged));
  using Inputs = Types<typename InputOf<First, Parameters, Arguments>::template Type<staged_before<Places>>...>;

  static constexpr StencilForm form(bool metered) {
    return {
        .rank = rank,
        .element_bytes = sizeof(Real),
        .radius = std::max({First::radius, Reach<Others>::radius..., InputOf<First, Parameters, Arguments>::radius...}),
        .box = (Reach<First>::box || ... || Reach<Others>::box),
        .fields = Point::fields,
        .has_levels = HasLevels,
        .side_fields = (0 + ... + static_cast<int>(InputOf<First, Parameters, Arguments>::is_side_field)),
        .staged_fields = staged_before<sizeof...(Places)>,
        .varies_by_step = (InputOf<First, Parameters, Arguments>::is_step_number || ...),
        .metered = metered};
  }
};

/// Splits an update's parameters into those of the fields and those of the arguments.
template <class Update, class Signature, bool HasLevels, class FieldPlaces, class... Arguments>
struct SplitParameters;

template <class Update, class Returned, class... Parameters, bool HasLevels, std::size_t... Fields, class... Arguments>
struct SplitParameters<Update, std::function<Returned(Parameters...)>, HasLevels, std::index_sequence<Fields...>,
                       Arguments...> {
  using Padded = Types<std::remove_cvref_t<Parameters>..., void, void, void, void>;
  using Traits = UpdateTraits<Update, Returned, HasLevels, Types<typename Padded::template At<Fields>...>,
                              std::index_sequence_for<Arguments...>, Drop<sizeof...(Fields), Types<Parameters...>>,
                              Types<Arguments...>>;
};

/// This is a class because g++ 11 deduces the wrong type for the same expression within an alias.
template <class Update>
struct UpdateSignature {
  using Type = decltype(std::function(std::declval<Update>()));
};

template <class Update, std::size_t Fields, bool HasLevels, class... Arguments>
using TraitsOf = typename SplitParameters<Update, typename UpdateSignature<Update>::Type, HasLevels,
                                          std::make_index_sequence<Fields>, Arguments...>::Traits;

}  // namespace graphloop::detail
