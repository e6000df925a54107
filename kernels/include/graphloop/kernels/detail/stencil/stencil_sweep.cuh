// Binds a stencil's grid and arguments to the kernel that a plan asks for.
#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include <graphloop/kernels/detail/stencil/column_pass.cuh>
#include <graphloop/kernels/detail/stencil/sweep.hpp>
#include <graphloop/kernels/detail/stencil/tile/tile_pass.cuh>
#include <graphloop/kernels/detail/stencil/update_traits.cuh>
#include <graphloop/kernels/stencil_fields.hpp>

namespace graphloop::detail {

/// Matches what `sum_into(scalar)`, `max_into(scalar)` and the like return.
template <class T>
concept StencilResult = requires { typename T::accumulator_type; };

// Each of these makes an argument for `assemble`, so that one kernel serves arrays with frames and without.

template <class T, class Places>
struct LocateFields;

template <class T, std::size_t... Places>
struct LocateFields<T, std::index_sequence<Places...>> {
  template <class Type, std::size_t>
  using ForEach = Type;
  Index rows_in_frame;

  FieldMemory<T, sizeof...(Places)> operator()(ForEach<T*, Places>... data, ForEach<Index, Places>... pitch) const {
    return {{{data, pitch, rows_in_frame * pitch}...}};
  }
};

template <class Side>
struct LocateSideField {
  Index rows_in_frame;

  Side operator()(decltype(Side::memory.data) data, Index pitch) const {
    return {{data, pitch, rows_in_frame * pitch}};
  }
};

template <class Holder, class T>
struct LocateValues {
  Holder operator()(T* values) const { return {values}; }
};

template <class Grid, class Traits, class FieldPlaces, class Inputs, class... Arguments>
class StencilSweep;

template <class Grid, class Traits, std::size_t... Fields, class... Inputs, class... Arguments>
class StencilSweep<Grid, Traits, std::index_sequence<Fields...>, Types<Inputs...>, Arguments...> {
  using Arrays = decltype(arrays_of(std::declval<Grid>()));
  using Field = typename Arrays::value_type;
  using Update = decltype(Traits::Point::update);
  static constexpr int rank = Traits::rank;
  static constexpr bool has_levels = is_time_levels<Grid>;

 public:
  using Real = typename Traits::Real;
  static_assert(std::same_as<typename Field::value_type, Real>,
                "graphloop: the update's stencil must have the grid's element type");
  static_assert(Field::rank == rank || Field::rank == rank + 1,
                "graphloop: the grid has the stencil's rank, or one more for a batch of frames");

  static StencilProblem problem(const Grid& u, const StepCount& count, const StencilOptions& options,
                                bool metered = false) {
    return {grid_extents<rank>(arrays_of(u)[0].shape()), Traits::form(metered), count.constant(), options};
  }

  /// `Sink` is the parameter that takes `result` in a pass.
  template <class Sink, class Result>
  static Sweep make(std::string_view name, const Grid& u, const PassPlan& plan, const Result& result,
                    const Update& update, const Arguments&... arguments) {
    using Plain = PlainPass<Traits, Sink, Inputs...>;
    using Places = std::index_sequence<Fields...>;
    const Arrays sources = arrays_of(u);
    const bool is_in_place = has_levels && plan.kernel == PassKernel::plain;
    const Arrays targets = targets_of(u, is_in_place);
    check_fields(name, sources, targets);
    const Index rows = Index{plan.z.extent} * plan.y.extent;
    const auto bound = std::make_tuple(
        assemble(LocateFields<const Real, Places>{rows}, source<Fields>(sources)..., pitch_of(sources[Fields])...),
        assemble(LocateFields<Real, Places>{rows}, targets[Fields]..., pitch_of(targets[Fields])...), result,
        input<Inputs>(name, sources, arguments)...);

    const auto pass = [plain = Plain{plan, {update}}, bound](Sequence& steps, const Scalar<const Index>& done,
                                                             const Scalar<const Index>& total) {
      std::apply([&](const auto& from, const auto& to,
                     const auto&... rest) { add_pass(steps, plain, from, to, done, total, rest...); },
                 bound);
    };
    const auto swap = [sources, targets, is_in_place](Sequence& steps) {
      for (std::size_t field = 0; field < (is_in_place ? 1 : sources.size()); ++field)
        steps.swap(sources[field], targets[field]);
    };
    return {plan, ReducesLastStep<Sink> || Plain::form.varies_by_step, pass, swap};
  }

 private:
  template <class Plain, class... Bound>
  static void add_pass(Sequence& steps, const Plain& plain, const Bound&... bound) {
    constexpr PassKernel column = PassKernel::column, small_tile = PassKernel::small_tile,
                         large_tile = PassKernel::large_tile;
    const PassKernel kernel = plain.plan.kernel;
    if (kernel == PassKernel::plain) steps.kernel("pass", plain, bound...);
    if constexpr (Plain::form.suits(column)) {
      if (kernel == column) steps.kernel("pass", ColumnPass<Plain>{plain}, bound...);
    } else if constexpr (Plain::form.suits(small_tile)) {
      if (kernel == small_tile) steps.kernel("pass", TilePass<small_tile, Plain>{plain}, bound...);
      if (kernel == large_tile) steps.kernel("pass", TilePass<large_tile, Plain>{plain}, bound...);
    }
  }

  template <std::size_t Place>
  static auto source(const Arrays& sources) {
    if constexpr (has_levels && Place == 1) {
      return in_place(sources[Place]);
    } else {
      return sources[Place];
    }
  }

  static void check_fields(std::string_view name, const Arrays& fields, const Arrays& targets) {
    for (std::size_t field = 1; field < fields.size(); ++field) {
      if (fields[field].shape() != fields[0].shape())
        refuse(std::string(name), "has fields of different shapes. Give them all one shape.");
      if (has_levels && fields[field].pitch() != fields[0].pitch())
        refuse(std::string(name),
               "has time levels of different pitches, which cannot be swapped. Give both one pitch.");
      for (std::size_t other = 0; other < field; ++other) {
        const auto meets = [&](const Field& array) {
          return graphloop::overlap(array, fields[other]) || (!has_levels && graphloop::overlap(array, targets[other]));
        };
        if (meets(fields[field]) || (!has_levels && meets(targets[field])))
          refuse(std::string(name), "has two fields in the same memory. Give each an array of its own.");
      }
    }
  }

  template <class Input, class Argument>
  static auto input([[maybe_unused]] std::string_view name, [[maybe_unused]] const Arrays& fields,
                    const Argument& argument) {
    [[maybe_unused]] const std::array<Index, 4> grid = grid_extents<rank>(fields[0].shape());
    if constexpr (array_rank<Argument> > 0) {
      // A side field is fixed during a pass, so passing the grid as one would make the result depend on the depth.
      if ((graphloop::overlap(argument, fields[Fields]) || ...))
        refuse(std::string(name), "takes its own grid as a side field. Read that through the stencil.");
    }
    if constexpr (IsSideField<Input>) {
      constexpr bool has_frames = Argument::rank > rank;
      std::array<Index, 4> extents = grid_extents<rank>(argument.shape());
      if (!has_frames) extents[0] = grid[0];
      if (extents != grid)
        refuse(std::string(name),
               "has a side field whose shape is not the grid's. Give it the grid's shape, or one frame's.");
      return assemble(LocateSideField<Input>{has_frames ? grid[1] * grid[2] : 0}, argument, pitch_of(argument));
    } else if constexpr (std::same_as<Input, FrameValues<Real>>) {
      if (argument.size() != grid[0]) {
        refuse(std::string(name), "has " + std::to_string(grid[0]) + " frames, but an array of " +
                                      std::to_string(argument.size()) + " values for them.");
      }
      return assemble(LocateValues<Input, const Real>{}, argument);
    } else {
      return argument;
    }
  }
};

template <class Grid>
inline constexpr std::size_t field_count = std::tuple_size_v<decltype(arrays_of(std::declval<Grid>()))>;

template <class Grid, class Traits, class... Arguments>
using SweepWith =
    StencilSweep<Grid, Traits, std::make_index_sequence<field_count<Grid>>, typename Traits::Inputs, Arguments...>;

template <class Grid, class Update, class... Arguments>
using SweepOf = SweepWith<Grid, TraitsOf<Update, field_count<Grid>, is_time_levels<Grid>, Arguments...>, Arguments...>;

}  // namespace graphloop::detail
