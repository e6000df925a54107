// A 3-D star stencil as a kernel with a thread for each cell, and the same rewritten as a `for_each`.
#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "plain_cuda.cuh"

namespace graphloop::bench::ports {
namespace {

constexpr int star_side = 384;
constexpr int star_sweeps = 8;

/// `at(dz, dy, dx)` gives a neighbour.
template <int Radius, class At>
__host__ __device__ float star_of(const At& at) {
  float sum = 0.1f * at(0, 0, 0);
  for (int i = 1; i <= Radius; ++i)
    sum += 0.15f / Radius * (at(i, 0, 0) + at(-i, 0, 0) + at(0, -i, 0) + at(0, i, 0) + at(0, 0, -i) + at(0, 0, i));
  return sum;
}

struct FlatNeighbours {
  __host__ __device__ float operator()(int dz, int dy, int dx) const {
    return cells[cell + dz * side * side + dy * side + dx];
  }

  const float* cells;
  int cell;
  int side;
};

template <int Radius>
__global__ void naive_star(const float* __restrict__ from, float* __restrict__ to, int side) {
  const auto x = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  const auto y = static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y);
  const auto z = static_cast<int>(blockIdx.z * blockDim.z + threadIdx.z);
  if (min(x, min(y, z)) < Radius || max(x, max(y, z)) >= side - Radius) return;
  const int cell = (z * side + y) * side + x;
  to[cell] = star_of<Radius>(FlatNeighbours{from, cell, side});
}

template <int Radius>
struct StarCell {
  GRAPHLOOP_FUNCTION void operator()(int z, int y, int x, View<const float, 3> from, View<float, 3> to) const {
    to(z, y, x) = star_of<Radius>([&](int dz, int dy, int dx) { return from(z + dz, y + dy, x + dx); });
  }
};

/// Each sweep reads the first grid and writes the second.
struct StarGrids {
  StarGrids() {
    for (int cell = 0; cell < star_side * star_side * star_side; ++cell)
      start.push_back(static_cast<float>(cell % 997));
    u.assign(start);
  }

  template <int Radius>
  Contender contender(const std::vector<Work>& tunings) const {
    const auto check = [this] {
      const std::vector<float> result = u.next().to_host();
      // A prime stride samples every part of the grid.
      for (int cell = 0; cell < std::ssize(result); cell += 101) {
        const FlatNeighbours at{start.data(), cell, star_side};
        const auto [least, most] =
            std::minmax({cell % star_side, cell / star_side % star_side, cell / star_side / star_side});
        const float wanted = least < Radius || most >= star_side - Radius ? 0 : star_of<Radius>(at);
        if (std::abs(result.data()[cell] - wanted) > 1e-3f) expect(false, "a cell differs from the CPU's");
      }
      return steps_taken(star_sweeps);
    };
    const auto reset = [this] {
      u.next().fill(0);
      context.synchronize();
    };
    return {tunings, check, reset};
  }

  Context context{Backend::graph};
  DoubleBuffer<float, 3> u{context, {star_side, star_side, star_side}};
  std::vector<float> start;
};

template <int Radius>
Contender described_star(const StarGrids& grids) {
  const auto sweep = [&](Sequence& body) {
    body.for_each("star", interior(grids.u, Radius), StarCell<Radius>{}, grids.u.current(), grids.u.next());
  };
  return grids.contender<Radius>(
      {ProgramRun(grids.context, [&](Sequence& steps) { steps.repeat("sweeps", star_sweeps, sweep); })});
}

template <int Radius>
Contender naive_stars(const StarGrids& grids) {
  std::vector<Work> tunings;
  for (const dim3 block : {dim3(32, 4, 4), dim3(32, 4, 2), dim3(32, 8, 1), dim3(128, 2, 1)}) {
    tunings.emplace_back([&grids, block] {
      const dim3 grid(star_side / block.x, star_side / block.y, star_side / block.z);
      for (int sweep = 0; sweep < star_sweeps; ++sweep) {
        naive_star<Radius>
            <<<grid, block, 0, grids.context.stream()>>>(grids.u.current().data(), grids.u.next().data(), star_side);
      }
      grids.context.synchronize();
    });
  }
  return grids.contender<Radius>(tunings);
}

template <int Radius>
void add_star(const Suite& suite) {
  const Case star = suite.add_case("star_" + std::to_string(Radius), [] { return StarGrids(); });
  star.add("graphloop", described_star<Radius>);
  star.add("naive", naive_stars<Radius>);
}

}  // namespace

void add_stars(const Suite& suite) {
  add_star<1>(suite);
  add_star<2>(suite);
  add_star<3>(suite);
  add_star<4>(suite);
}

}  // namespace graphloop::bench::ports
