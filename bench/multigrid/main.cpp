// Times multigrid from a guess of zero to a relative residual of 1e-8, in double, as one graph and as plain launches.
#include <chrono>
#include <functional>
#include <iostream>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include <benchmark/benchmark.h>

#include <graphloop/solvers/cg.hpp>
#include <graphloop/solvers/multigrid.hpp>

namespace graphloop::bench {
namespace {

constexpr int repetitions = 7;
constexpr int solves_per_repetition = 5;

enum class Method { multigrid, cg };

/// A built program and its fields. f is uniform on [0, 1), so it has both a smooth part and a rough one.
class PoissonSolve {
 public:
  template <int Rank>
  PoissonSolve(Backend backend, Method method, const PoissonGrid<Rank>& grid)
      : context_(backend),
        f_(context_, grid.size(), random_values(grid.size())),
        u_(context_, grid.size()),
        program_(context_, [&](Sequence& steps) {
          if (method == Method::cg) {
            Cg<double>(poisson_operator<double>(context_, grid), multigrid_preconditioner<double>(context_, grid))
                .append_to(steps, f_, u_);
          } else {
            using Field = Array<double, Rank>;
            Multigrid<double, Rank>(context_, grid)
                .append_to(steps, Field::wrap(context_, f_.data(), grid.shape()),
                           Field::wrap(context_, u_.data(), grid.shape()));
          }
        }) {}

  /// The time is from launch to the end of the wait.
  Report run(double& seconds) {
    u_.fill(0);
    context_.synchronize();
    const auto start = std::chrono::steady_clock::now();
    Report report = program_.run();
    seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return report;
  }

  std::vector<double> solution() const { return u_.to_host(); }

 private:
  static std::vector<double> random_values(Index count) {
    std::minstd_rand random;
    std::vector<double> values(static_cast<std::size_t>(count));
    for (double& value : values) value = static_cast<double>(random()) / std::minstd_rand::modulus;
    return values;
  }

  Context context_;
  Array<double> f_;
  Array<double> u_;
  Program program_;
};

bool any_failed = false;

/// With `on_stream`, times the stream back end, after checking that it gives the graph's bits.
template <int Rank>
void add(const std::string& size, const Shape<Rank>& shape, Method method, bool on_stream) {
  const auto prepare = [=]() -> std::shared_ptr<PoissonSolve> {
    double seconds = 0;
    auto graph = std::make_shared<PoissonSolve>(Backend::graph, method, PoissonGrid<Rank>(shape));
    if (!graph->run(seconds).success()) return nullptr;
    if (!on_stream) return graph;
    auto stream = std::make_shared<PoissonSolve>(Backend::stream, method, PoissonGrid<Rank>(shape));
    return stream->run(seconds).success() && stream->solution() == graph->solution() ? stream : nullptr;
  };
  const auto measure = [prepare, solve = std::shared_ptr<PoissonSolve>(), done = 0](benchmark::State& state) mutable {
    if (done == 0) solve = prepare();
    if (!solve) {
      any_failed = true;
      state.SkipWithError("the solve failed, or the back ends differ");
    }
    for ([[maybe_unused]] const auto pass : state) {
      double seconds = 0;
      state.counters["cycles"] = static_cast<double>(solve->run(seconds).iterations);
      state.SetIterationTime(seconds);
    }
    if (++done == repetitions) solve = nullptr;
  };
  const std::string name = (method == Method::cg ? "cg/" : "multigrid/") + size + (on_stream ? "/stream" : "/graph");
  benchmark::RegisterBenchmark(name.c_str(), measure)
      ->UseManualTime()
      ->Iterations(solves_per_repetition)
      ->Repetitions(repetitions)
      ->DisplayAggregatesOnly()
      ->Unit(benchmark::kMicrosecond);
}

void add_all() {
  for (const bool on_stream : {false, true}) {
    for (const int side : {255, 1023}) add<2>(std::to_string(side) + "^2", {side, side}, Method::multigrid, on_stream);
    add<2>("1023^2", {1023, 1023}, Method::cg, on_stream);
  }
  for (const int side : {4095, 8191, 8190}) add<2>(std::to_string(side) + "^2", {side, side}, Method::multigrid, false);
  add<3>("255^3", {255, 255, 255}, Method::multigrid, false);
}

}  // namespace
}  // namespace graphloop::bench

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::AddCustomContext("device", graphloop::Context(graphloop::Backend::graph).device_name());
  graphloop::bench::add_all();
  benchmark::RunSpecifiedBenchmarks();
  return graphloop::bench::any_failed ? 1 : 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 3;
}
