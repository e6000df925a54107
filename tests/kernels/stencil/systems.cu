#include "kernels/stencil/scramble.cuh"
#include "kernels/stencil/systems.hpp"

namespace graphloop::testing {
namespace {

template <class Real>
GRAPHLOOP_FUNCTION Real modulo_prime(Real sum) {
  return static_cast<Real>(static_cast<unsigned>(sum) % scramble_modulus);
}

struct ScrambleThree {
  GRAPHLOOP_FUNCTION cuda::std::array<float, 3> operator()(const BoxStencil<float, 2>& u,
                                                           const StarStencil<float, 2, 2>& v, float w,
                                                           const StarStencil<std::uint8_t, 2>& mask,
                                                           double weight) const {
    return {modulo_prime(weighted_sum(u) + w + static_cast<float>(weighted_sum(mask))),
            modulo_prime(weighted_sum(v) + u.centre() + static_cast<float>(weight)), modulo_prime(v.centre() + 2 * w)};
  }
};

struct ScrambleTwo {
  GRAPHLOOP_FUNCTION Measured<double, 2> operator()(const StarStencil<double, 2>& u,
                                                    const StarStencil<double, 2>& v) const {
    const double first = modulo_prime(weighted_sum(u) + v.centre()),
                 second = modulo_prime(weighted_sum(v) + 3 * u.centre());
    return {{first, second}, first - second};
  }
};

template <class Stencil>
struct ScrambleLevels {
  GRAPHLOOP_FUNCTION float operator()(const Stencil& now, float before, float speed, Index step) const {
    return modulo_prime(weighted_sum(now) + 7 * before + speed + static_cast<float>(step));
  }
};

}  // namespace

Loop scramble_three(Sequence& steps, const Fields<float, 3, 3>& system, const Array<std::uint8_t, 3>& mask,
                    const Array<double, 3>& weight, const SystemRun& run) {
  return sweep(steps, run.count, system, run.options, run.forced, run.measure, ScrambleThree{}, mask, weight);
}

Loop scramble_two(Sequence& steps, const Fields<double, 3, 2>& system, const SystemRun& run) {
  return sweep_until(steps, run.count, run.history, system, run.options, run.forced, ScrambleTwo{});
}

Loop scramble_levels(Sequence& steps, const TimeLevels<float, 3>& levels, const Array<float, 3>& speed,
                     const SystemRun& run) {
  return sweep_until(steps, run.count, run.history, levels, run.options, run.forced,
                     ScrambleLevels<StarStencil<float, 2, 2>>{}, speed, step_number);
}

Loop scramble_levels(Sequence& steps, const TimeLevels<float, 4>& levels, const Array<float, 4>& speed,
                     const SystemRun& run) {
  return sweep(steps, run.count, levels, run.options, run.forced, run.measure,
               ScrambleLevels<StarStencil<float, 3, 4>>{}, speed, step_number);
}

}  // namespace graphloop::testing
