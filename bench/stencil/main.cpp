// Times stencil sweeps beside a copy of their grid, after checking each against the same steps taken one at a time.
#include <algorithm>
#include <chrono>
#include <iostream>
#include <memory>

#include <benchmark/benchmark.h>

#include <graphloop/solvers/heat.hpp>
#include <graphloop/solvers/perona_malik.hpp>
#include <graphloop/solvers/poisson_jacobi.hpp>

#include "sweeps.hpp"

namespace graphloop::bench {
namespace {

constexpr int stencil_repetitions = 5;
using Work = std::function<void()>;

double least_seconds_of(const Work& work) {
  double least = INFINITY;
  for (int trial = 0; trial < 2; ++trial) {
    const auto start = std::chrono::steady_clock::now();
    work();
    least = std::min(least, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return least;
}

Work as_program(const Context& context, const Sequence::Body& describe) {
  return [program = std::make_shared<Program>(context, describe)] { program->run(); };
}

/// One row of the table. Each of the three takes the same number of steps.
struct Sweep {
  Work blocked;
  Work stepwise;
  /// What the speed is compared with. Empty for that many copies of the grid.
  Work rival = {};
};

template <class Real, int Rank>
void add_sweep(const std::string& name, const Shape<Rank>& shape, int count, bool& failed,
               const std::function<Sweep(const DoubleBuffer<Real, Rank>&)>& make) {
  const auto measure = [=, &failed, sweep = Sweep(), remaining = stencil_repetitions,
                        cells = Index{0}](benchmark::State& state) mutable {
    if (remaining == stencil_repetitions) {
      const DoubleBuffer<Real, Rank> u(Context(Backend::graph), shape);
      const auto result_of = [&](const Work& work) {
        fill_with_noise(u.context(), u.current().data(), u.size());
        work();
        return u.to_host();
      };
      sweep = make(u);
      cells = u.size();
      const auto copy = [u, count] {
        for (int step = 0; step < count; ++step) {
          cudaMemcpyAsync(u.next().data(), u.current().data(), static_cast<std::size_t>(u.size()) * sizeof(Real),
                          cudaMemcpyDeviceToDevice, u.context().stream());
        }
        u.context().synchronize();
      };
      if (!sweep.rival) sweep.rival = copy;
      if (result_of(sweep.stepwise) != result_of(sweep.blocked)) sweep = {};
    }
    if (!sweep.blocked) state.SkipWithError("the result differs from that of single steps");
    failed = failed || !sweep.blocked;
    for ([[maybe_unused]] const auto pass : state) {
      const double seconds = least_seconds_of(sweep.blocked) / count, rival = least_seconds_of(sweep.rival) / count;
      state.SetIterationTime(seconds);
      state.counters = {{"GCell/s", static_cast<double>(cells) / seconds / 1e9},
                        {"rival_us", rival * 1e6},
                        {"speedup", rival / seconds}};
    }
    if (--remaining == 0) sweep = {};
  };
  benchmark::RegisterBenchmark(("stencil/" + name).c_str(), measure)
      ->UseManualTime()
      ->Iterations(1)
      ->Repetitions(stencil_repetitions)
      ->DisplayAggregatesOnly()
      ->Unit(benchmark::kMicrosecond);
}

/// `append(steps, count)` is called with the whole count, and with 1 inside a loop.
Sweep blocked_and_stepwise(const Context& context, int count, const std::function<void(Sequence&, int)>& append) {
  return {as_program(context, [&](Sequence& steps) { append(steps, count); }),
          as_program(context,
                     [&](Sequence& steps) { steps.repeat("steps", count, [&](Sequence& body) { append(body, 1); }); })};
}

void add_sweeps(bool& failed) {
  static constexpr int count = 384;
  using Plane = DoubleBuffer<float, 2>;
  const auto users = [](void (*append)(Sequence&, const Plane&, Index), int steps) {
    return [=](const Plane& u) {
      return blocked_and_stepwise(u.context(), steps, [&](Sequence& sequence, int n) { append(sequence, u, n); });
    };
  };
  const auto bundled_heat = []<class Real, int Rank>(const DoubleBuffer<Real, Rank>& u) {
    return blocked_and_stepwise(u.context(), count,
                                [&](Sequence& steps, int n) { Heat<Real, Rank>({.steps = n}).append_to(steps, u); });
  };
  add_sweep<float, 2>("heat/float/8192", {8192, 8192}, count, failed, users(append_users_heat, count));
  add_sweep<float, 2>("heat/float/8191", {8191, 8191}, count, failed, users(append_users_heat, count));
  add_sweep<double, 2>("heat/double/8192", {8192, 8192}, count, failed, bundled_heat);
  add_sweep<float, 3>("heat/float/512x512x512", {512, 512, 512}, count, failed, bundled_heat);
  add_sweep<float, 2>("box/float/8192", {8192, 8192}, count, failed, users(append_users_blur, count));
  add_sweep<float, 2>("perona_malik/float/8192", {8192, 8192}, count, failed, [](const Plane& u) {
    return blocked_and_stepwise(
        u.context(), count, [&](Sequence& steps, int n) { PeronaMalik<float>({.iterations = n}).append_to(steps, u); });
  });
  // Enough iterations to hide the norms that a solve begins and ends with.
  static constexpr int iterations = 1920;
  add_sweep<float, 2>("poisson_jacobi/float/8191", {8191, 8191}, iterations, failed, [](const Plane& u) {
    const Array<float, 2> f(u.context(), u.shape());
    fill_with_noise(u.context(), f.data(), f.size());
    const auto solve = [&](int check_every) {
      const PoissonJacobi<float, 2> jacobi(
          u.context(), PoissonGrid<2>(u.shape()),
          {.relative_tolerance = 0, .max_iterations = iterations, .check_every = check_every});
      return as_program(u.context(), [&](Sequence& steps) { jacobi.append_to(steps, f, u.current()); });
    };
    return Sweep{solve(32), solve(1)};
  });
  for (const int side : {256, 1024}) {
    static constexpr int many = 2048;
    add_sweep<float, 2>(
        "heat_against_flat_graph/float/" + std::to_string(side), {side, side}, many, failed, [](const Plane& u) {
          const Work fastest = std::ranges::min(flat_heat_graphs(u, many), {}, least_seconds_of);
          return Sweep{as_program(u.context(), [&](Sequence& steps) { append_users_heat(steps, u, many); }), fastest,
                       fastest};
        });
  }
}

}  // namespace
}  // namespace graphloop::bench

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::AddCustomContext("device", graphloop::Context(graphloop::Backend::graph).device_name());
  bool failed = false;
  graphloop::bench::add_sweeps(failed);
  benchmark::RunSpecifiedBenchmarks();
  return failed ? 1 : 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 3;
}
