// Repeats a stencil of your own over one process's slab of a grid, exchanging halos with the other processes.
#pragma once

#include <algorithm>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include <graphloop/kernels/detail/stencil/slab/slab_sweep.hpp>
#include <graphloop/kernels/stencil.cuh>
#include <graphloop/kernels/subdomain.hpp>

namespace graphloop {
namespace detail {

/// Each overload allocates a grid of the same kind for the slab's ends.
template <class T, int Rank>
DoubleBuffer<T, Rank> grid_for_ends(const SlabSweep& slab, const DoubleBuffer<T, Rank>& u) {
  return {slab.make_ends(u.current()), slab.make_ends(u.next())};
}

template <class T, int Rank, int Count>
Fields<T, Rank, Count> grid_for_ends(const SlabSweep& slab, const Fields<T, Rank, Count>& system) {
  return std::apply([&](const auto&... u) { return fields(grid_for_ends(slab, u)...); }, system.buffers);
}

template <class T, int Rank>
TimeLevels<T, Rank> grid_for_ends(const SlabSweep& slab, const TimeLevels<T, Rank>& levels) {
  return {slab.make_ends(levels.now), slab.make_ends(levels.before)};
}

template <class Argument>
inline constexpr bool is_writable_array = false;
template <class T, int Rank>
inline constexpr bool is_writable_array<Array<T, Rank>> = !std::is_const_v<T>;

/// Returns the argument that the ends take. For a side field, it first appends the steps that copy its ends.
template <class Input, class Argument>
Argument prepare_argument([[maybe_unused]] Sequence& steps, [[maybe_unused]] const SlabSweep& slab,
                          const Argument& argument) {
  if constexpr (IsSideField<Input>) {
    if constexpr (is_writable_array<Argument>) slab.exchange(steps, argument);
    const auto ends = slab.make_ends(argument);
    slab.copy_ends(steps, argument, ends);
    return ends;
  } else {
    return argument;
  }
}

template <class Traits, class Grid, class... Inputs, class Update, class... Arguments>
Loop repeat_on_slab(Types<Inputs...> /*inputs*/, Sequence& steps, std::string_view name, Index count,
                    const Subdomain& part, const Grid& u, const StencilOptions& options, const Update& update,
                    const Arguments&... arguments) {
  using Typed = StencilSweep<Grid, Traits, std::make_index_sequence<field_count<Grid>>,
                             Types<SlabPlace, Index, Inputs...>, SlabPlace, Scalar<const Index>, Arguments...>;
  static_assert(decltype(arrays_of(u))::value_type::rank == Traits::rank &&
                    ((!IsSideField<Inputs> || array_rank<Arguments> == Traits::rank) && ...),
                "graphloop: on a slab, the grid and its side fields have the stencil's rank, and no frames");
  part.check(Traits::rank == 3 ? options.boundary.z() : options.boundary.y());
  const SlabSweep slab(name, steps.context(), part, Traits::form(false).radius);

  const Grid ends = grid_for_ends(slab, u);
  std::vector<SlabSweep::Field> advanced;
  advanced.reserve(field_count<Grid>);
  for (std::size_t field = 0; field < field_count<Grid>; ++field) {
    advanced.push_back({arrays_of(u)[field], arrays_of(ends)[field]});
    part.exchange(steps, advanced.back().whole);
  }
  // Braces evaluate in order, so every process exchanges the side fields in the same one.
  const std::tuple<Arguments...> of_ends{prepare_argument<Inputs>(steps, slab, arguments)...};

  const auto stepper = [&](const Grid& grid, const SlabPlace& place, const Arguments&... inputs) -> AppendCount {
    const PassPlan plan =
        choose_plan(name, steps.context(), Typed::problem(grid, std::min<Index>(count, slab.pace()), options));
    // The whole rounds and the last, shorter one share a Sweep, and so the scratch that time levels need.
    return [&, plan, place, sweep = std::optional<Sweep>()](Sequence& body, Index steps_in_round) mutable {
      if (!sweep)
        sweep =
            Typed::template make<NoResult>(name, grid, plan, NoResult{}, update, place, body.iteration(), inputs...);
      repeat_passes(body, "steps", steps_in_round, *sweep);
    };
  };
  return slab.repeat(
      steps, name, count, advanced, stepper(u, slab.whole_place(), arguments...),
      std::apply([&](const auto&... inputs) { return stepper(ends, slab.ends_place(), inputs...); }, of_ends));
}

}  // namespace detail

/// Works as the repeat_stencil of stencil.cuh does, on a grid that is cut into slabs. Every process must run it.
///
/// `u` and the side fields have the subdomain's local shape, and only their owned layers need be set. The exception is
/// a side field that is an `Array<const S>`, whose halos you must fill. Afterwards the halos of `u` are filled too.
/// `options` has the boundaries of the whole grid, and the update sees that grid's `index(0)`.
///
/// Halos are exchanged after every `halo / radius` steps. Throws UsageError if the halo is thinner than the radius.
template <StencilGrid Grid, class Update, class... Arguments>
Loop repeat_stencil(Sequence& steps, std::string_view name, Index count, const Subdomain& subdomain, const Grid& u,
                    const StencilOptions& options, const Update& update, const Arguments&... arguments) {
  using Traits = detail::TraitsOf<Update, detail::field_count<Grid>, detail::is_time_levels<Grid>, Arguments...>;
  return detail::repeat_on_slab<Traits>(typename Traits::Inputs{}, steps, name, count, subdomain, u, options, update,
                                        arguments...);
}

}  // namespace graphloop
