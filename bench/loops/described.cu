#include <graphloop/kernels/stencil.cuh>

#include "described.hpp"
#include "sweep.cuh"

namespace graphloop::bench::loops {
namespace {

struct Relax {
  GRAPHLOOP_FUNCTION float operator()(int y, int x, View<const float, 2> from, View<float, 2> to) const {
    const float value = 0.25f * (from(y - 1, x) + from(y + 1, x) + from(y, x - 1) + from(y, x + 1));
    to(y, x) = value;
    return fabsf(value - from(y, x));
  }
};

struct MeanOfNeighbours {
  GRAPHLOOP_FUNCTION float operator()(const StarStencil<float, 2>& t) const {
    return 0.25f * (t(-1, 0) + t(1, 0) + t(0, -1) + t(0, 1));
  }
};

__global__ void __launch_bounds__(sweep_threads)
    guarded_sweep(Guard guard, const float* from, float* to, int side, float* norm, float* next_norm) {
  if (guard.skip()) return;
  sweep<NormKind::max, 1>(from, to, side, norm, next_norm);
}

__global__ void spin(Guard guard, long long cycles, int* remaining) {
  if (guard.skip()) return;
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
  --*remaining;
}

LaunchShape sweep_shape(const Grid& u) {
  return {static_cast<unsigned>(blocks_to_cover(static_cast<int>(u.extent(0)), 1)), sweep_threads};
}

}  // namespace

void append_jacobi(Sequence& steps, const Grid& u, NormKind norm, const LoopOptions& options, float tolerance) {
  const Scalar<float> change(steps.context());
  steps.loop_until("jacobi", change <= Scalar<float>(steps.context(), tolerance), options, [&](Sequence& body) {
    if (norm == NormKind::max) {
      body.reduce("sweep", interior(u), max_into(change), Relax{}, u.current(), u.next());
    } else {
      body.reduce("sweep", interior(u), norm_into(change), Relax{}, u.current(), u.next());
    }
    body.swap(u);
  });
}

void append_relaxation(Sequence& steps, const Grid& u, NormKind norm, int max_iterations, float tolerance) {
  const RelaxOptions options{.tolerance = tolerance, .max_iterations = max_iterations, .boundary = Boundary::keep};
  if (norm == NormKind::max) {
    relax_until(steps, "jacobi", u, options, MeanOfNeighbours{});
  } else {
    relax_until(steps, "jacobi", u, options, norm_into(Scalar<float>(steps.context())), MeanOfNeighbours{});
  }
}

void append_own_kernel(Sequence& steps, const Grid& u, int iterations, bool dependent_launch) {
  const Scalar<float> change(steps.context());
  const Scalar<float> next_change(steps.context());
  LaunchShape shape = sweep_shape(u);
  shape.dependent_launch = dependent_launch;
  steps.repeat("jacobi", iterations, [&](Sequence& body) {
    body.launch("sweep", sweep_kernel<NormKind::max, 1>, shape, u.current(), u.next(), u.extent(0), out(change),
                out(next_change));
    body.swap(u);
    body.swap(change, next_change);
  });
}

void append_guarded_kernel(Sequence& steps, const Grid& u, int iterations) {
  const Scalar<float> change(steps.context());
  const Scalar<float> next_change(steps.context());
  const Scalar<float> tolerance(steps.context(), 0);
  steps.loop_until("jacobi", change < tolerance, {.max_iterations = iterations}, [&](Sequence& body) {
    body.swap(change, next_change);
    body.launch("sweep", guarded_sweep, sweep_shape(u), guard, u.current(), u.next(), u.extent(0), out(change),
                out(next_change));
    body.swap(u);
  });
}

void append_slow_loop(Sequence& steps, int iterations, int microseconds) {
  int kilohertz = 0;
  require(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrClockRate, steps.context().device()));
  const Scalar<int> remaining(steps.context());
  steps.fill(remaining, iterations);
  steps.loop_until("spin", remaining == 0, {.max_iterations = iterations}, [&](Sequence& body) {
    body.launch("spin", spin, {1, 1}, guard, Index{kilohertz} * microseconds / 1000, out(remaining));
  });
}

}  // namespace graphloop::bench::loops
