#include <graphloop/kernels/stencil.cuh>

#include "support/launching.cuh"
#include "sweeps.hpp"

namespace graphloop::bench::stencil {
namespace {

GRAPHLOOP_FUNCTION float heat_step(float centre, float north, float south, float west, float east) {
  return fmaf(heat_rate, fmaf(-4, centre, (north + south) + (west + east)), centre);
}

using Star = StarStencil<float, 2>;

// The updates spell out each fma, so that one step a pass and several give the same bits.
GRAPHLOOP_FUNCTION float laplacian(const Star& t) {
  return fmaf(-4, t.centre(), t(-1, 0) + t(1, 0) + t(0, -1) + t(0, 1));
}

template <class Real>
__global__ void write_noise(Real* cells, Index count, Real limit) {
  for (Index cell = blockIdx.x * blockDim.x + threadIdx.x; cell < count; cell += Index{gridDim.x} * blockDim.x) {
    cells[cell] = static_cast<Real>(cell * 2654435761 % 65521) / 65536 * limit;
  }
}

/// A thread takes `Width` cells of a row in one access. `side` is a power of two.
template <int Width>
__global__ void one_heat_step(const float* from, float* to, int side) {
  struct alignas(Width * sizeof(float)) Cells {
    float at[Width];
  };
  const auto first = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x) * Width;
  const int x = first & (side - 1);
  const auto cells_at = [&](int cell) {
    return cell >= 0 && cell < side * side ? *reinterpret_cast<const Cells*>(from + cell) : Cells{};
  };
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
  const Cells north = cells_at(first - side), middle = cells_at(first), south = cells_at(first + side);
  const float west = x > 0 ? from[first - 1] : 0, east = x + Width < side ? from[first + Width] : 0;
  Cells result{};
  for (int i = 0; i < Width; ++i) {
    result.at[i] = heat_step(middle.at[i], north.at[i], south.at[i], i > 0 ? middle.at[i - 1] : west,
                             i + 1 < Width ? middle.at[i + 1] : east);
  }
  *reinterpret_cast<Cells*>(to + first) = result;
}

}  // namespace

template <class Real>
void fill_with_noise(const Context& context, Real* cells, Index count, Real limit) {
  launch(write_noise<Real>, 1024, 256, context.stream(), false, cells, count, limit);
  context.synchronize();
}
template void fill_with_noise(const Context&, float*, Index, float);
template void fill_with_noise(const Context&, double*, Index, double);

void append_users_heat(Sequence& steps, const DoubleBuffer<float, 2>& u, Index count) {
  repeat_stencil(steps, "heat", count, u, {}, [] GRAPHLOOP_FUNCTION(const StarStencil<float, 2>& t) {
    return heat_step(t.centre(), t(-1, 0), t(1, 0), t(0, -1), t(0, 1));
  });
}

void append_users_blur(Sequence& steps, const DoubleBuffer<float, 2>& u, Index count) {
  repeat_stencil(steps, "blur", count, u, {}, [] GRAPHLOOP_FUNCTION(const BoxStencil<float, 2>& t) {
    const auto row = [&](int dy) { return t(dy, -1) + t(dy, 0) + t(dy, 1); };
    return (row(-1) + row(0) + row(1)) * (1.0F / 9);
  });
}

void append_gray_scott(Sequence& steps, const Fields<float, 2, 2>& system, Index count) {
  repeat_stencil(steps, "gray_scott", count, system, {.boundary = Boundary::periodic},
                 [] GRAPHLOOP_FUNCTION(const Star& u, const Star& v) {
                   const float uv = u.centre() * v.centre();
                   return cuda::std::array{
                       fmaf(0.16F, laplacian(u), fmaf(-uv, v.centre(), fmaf(0.965F, u.centre(), 0.035F))),
                       fmaf(0.08F, laplacian(v), fmaf(uv, v.centre(), 0.9F * v.centre()))};
                 });
}

void append_wave(Sequence& steps, const TimeLevels<float, 2>& levels, Index count) {
  repeat_stencil(steps, "wave", count, levels, {}, [] GRAPHLOOP_FUNCTION(const Star& now, float before) {
    return fmaf(0.25F, laplacian(now), fmaf(2, now.centre(), -before));
  });
}

void append_wave(Sequence& steps, const TimeLevels<float, 3>& levels, const Array<float, 3>& speeds, Index count) {
  repeat_stencil(
      steps, "wave", count, levels, {},
      [] GRAPHLOOP_FUNCTION(const StarStencil<float, 3, 4>& now, float before, float speed) {
        const float weights[] = {-205.0F / 24, 8.0F / 5, -1.0F / 5, 8.0F / 315, -1.0F / 560};
        float sum = weights[0] * now.centre();
        for (int k = 1; k <= 4; ++k)
          sum = fmaf(weights[k],
                     now(-k, 0, 0) + now(k, 0, 0) + now(0, -k, 0) + now(0, k, 0) + now(0, 0, -k) + now(0, 0, k), sum);
        return fmaf(speed, sum, fmaf(2, now.centre(), -before));
      },
      speeds);
}

std::vector<Work> flat_heat_graphs(const DoubleBuffer<float, 2>& u, int count) {
  const auto side = static_cast<int>(u.extent(0));
  cudaStream_t stream = u.context().stream();
  std::vector<Work> tunings;
  for (const auto& [kernel, width] : {std::pair{&one_heat_step<1>, 1}, {&one_heat_step<4>, 4}}) {
    for (const int threads : {128, 512}) {
      for (const bool early : {false, true}) {
        cudaGraph_t graph = nullptr;
        require(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
        for (int step = 0; step < count; ++step) {
          const auto [from, to] = step % 2 == 0 ? std::pair(u.current(), u.next()) : std::pair(u.next(), u.current());
          launch(kernel, side * side / width / threads, threads, stream, early && step > 0, from.data(), to.data(),
                 side);
        }
        require(cudaStreamEndCapture(stream, &graph));
        tunings.push_back(graph_launcher(graph, stream));
      }
    }
  }
  return tunings;
}

}  // namespace graphloop::bench::stencil
