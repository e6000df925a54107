#include <graphloop/kernels/stencil.cuh>

#include "kernels/stencil/relaxation.hpp"

namespace graphloop::testing {
namespace {

struct WeighNeighbours {
  GRAPHLOOP_FUNCTION float operator()(const StarStencil<float, 2>& t, float weight) const {
    return weight * (t(-1, 0) + t(1, 0) + t(0, -1) + t(0, 1));
  }
};

}  // namespace

Loop Relaxation::by_default(Sequence& steps, const RelaxOptions& options) const {
  return relax_until(steps, "relax", u, options, WeighNeighbours{}, weight);
}

Loop Relaxation::by_largest_change(Sequence& steps, const RelaxOptions& options, const Scalar<float>& change) const {
  return relax_until(steps, "relax", u, options, max_into(change), WeighNeighbours{}, weight);
}

Loop Relaxation::by_norm(Sequence& steps, const RelaxOptions& options, const Scalar<float>& norm) const {
  return relax_until(steps, "relax", u, options, norm_into(norm), WeighNeighbours{}, weight);
}

Loop Relaxation::with_history(Sequence& steps, const StepCount& count, const StencilOptions& options,
                              const History& history) const {
  return repeat_stencil(steps, "repeat", count, u, options, history, WeighNeighbours{}, weight);
}

}  // namespace graphloop::testing
