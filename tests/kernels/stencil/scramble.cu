#include "kernels/stencil/scramble.cuh"

namespace graphloop::testing {
namespace {

template <class Stencil>
struct ScrambleAlone {
  using Real = typename Stencil::value_type;

  GRAPHLOOP_FUNCTION Real operator()(const Stencil& u) const {
    return static_cast<Real>(static_cast<unsigned>(weighted_sum(u)) % scramble_modulus);
  }
};

template <class Stencil>
struct ScrambleWithInputs {
  using Real = typename Stencil::value_type;

  GRAPHLOOP_FUNCTION Measured<Real> operator()(const Stencil& u, const Stencil& coefficient, int offset, Real source,
                                               Real of_frame, Index step) const {
    int sum = static_cast<int>(weighted_sum(u) + weighted_sum(coefficient) + 2 * source + of_frame) + offset +
              static_cast<int>(step) + 3 * u.frame();
    for (int dimension = 0; dimension < Stencil::rank; ++dimension) sum += (4 + dimension) * u.index(dimension);
    const auto value = static_cast<Real>(static_cast<unsigned>(sum) % scramble_modulus);
    return {value, source + value - u.centre()};
  }
};

GRAPHLOOP_FUNCTION float repeated(View<const float, 3> pattern, int z, int y, int x) {
  return pattern(z % static_cast<int>(pattern.extent(0)), y % static_cast<int>(pattern.extent(1)),
                 x % static_cast<int>(pattern.extent(2)));
}

}  // namespace

template <class Stencil, bool WithInputs>
Loop Scramble<Stencil, WithInputs>::append_to(Sequence& steps, const StepCount& count, const StencilOptions& options,
                                              const std::optional<ForcedPlan>& forced) const {
  if constexpr (WithInputs) {
    return sweep(steps, count, u, options, forced, measure, ScrambleWithInputs<Stencil>{}, coefficient, offset, source,
                 of_frames, step_number);
  } else {
    return sweep(steps, count, u, options, forced, measure, ScrambleAlone<Stencil>{});
  }
}

template struct Scramble<StarStencil<float, 2>, false>;
template struct Scramble<StarStencil<double, 2>, true>;
template struct Scramble<StarStencil<float, 3>, false>;
template struct Scramble<StarStencil<double, 3>, true>;
template struct Scramble<BoxStencil<double, 2>, false>;
template struct Scramble<BoxStencil<float, 2, 2>, true>;
template struct Scramble<StarStencil<float, 3, 2>, true>;
template struct Scramble<BoxStencil<float, 3, 2>, false>;
template struct Scramble<StarStencil<float, 3, 4>, false>;
template struct Scramble<StarStencil<double, 2, 3>, true>;

template <class Stencil, bool WithInputs>
Loop scramble_until(Sequence& steps, const Scramble<Stencil, WithInputs>& scramble, const Scalar<Index>& stop,
                    const History& history, const StencilOptions& options, const std::optional<ForcedPlan>& forced) {
  if constexpr (WithInputs) {
    return sweep_until(steps, stop, history, scramble.u, options, forced, ScrambleWithInputs<Stencil>{},
                       scramble.coefficient, scramble.offset, scramble.source, scramble.of_frames, step_number);
  } else {
    return sweep_until(steps, stop, history, scramble.u, options, forced, ScrambleAlone<Stencil>{});
  }
}

template Loop scramble_until(Sequence&, const Scramble<StarStencil<double, 2>, true>&, const Scalar<Index>&,
                             const History&, const StencilOptions&, const std::optional<ForcedPlan>&);
template Loop scramble_until(Sequence&, const Scramble<StarStencil<float, 3>, false>&, const Scalar<Index>&,
                             const History&, const StencilOptions&, const std::optional<ForcedPlan>&);

void tile_with(Sequence& steps, const Array<float, 3>& pattern, const Array<float, 3>& to) {
  steps.for_each(
      "tile", all(to),
      [] GRAPHLOOP_FUNCTION(int z, int y, int x, View<const float, 3> small, View<float, 3> large) {
        large(z, y, x) = repeated(small, z, y, x);
      },
      pattern, to);
}

void count_differences(Sequence& steps, const Array<float, 3>& pattern, const Array<float, 3>& field,
                       const Scalar<Index>& count) {
  steps.reduce(
      "compare", all(field), sum_into(count),
      [] GRAPHLOOP_FUNCTION(int z, int y, int x, View<const float, 3> small, View<const float, 3> large) {
        return Index{large(z, y, x) != repeated(small, z, y, x)};
      },
      pattern, field);
}

void read_diagonal_of_star(Sequence& steps, const DoubleBuffer<float, 2>& u) {
  repeat_stencil(steps, "diagonal", 1, u, {},
                 [] GRAPHLOOP_FUNCTION(const StarStencil<float, 2, 2>& star) { return star(-1, -1); });
}

}  // namespace graphloop::testing
