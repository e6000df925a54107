// What sharing a grid costs one rank: the solvers with a subdomain and without, and an exchange with itself.
#include <iostream>
#include <memory>

#include <benchmark/benchmark.h>

#include <graphloop/mpi/slab.hpp>
#include <graphloop/solvers/heat.hpp>
#include <graphloop/solvers/poisson_jacobi.hpp>

namespace graphloop::bench {
namespace {

constexpr Index slab_side = 8192;
constexpr int steps_in_a_run = 960;

/// The time is that of one of `units`.
void add_program(const std::string& name, int units, const mpi::Communicator& self, const Sequence::Body& describe) {
  const auto measure = [=](benchmark::State& state) {
    Program program(self.make_context({.backend = Backend::graph}), describe);
    self.run(program);
    while (state.KeepRunningBatch(units)) self.run(program);
  };
  benchmark::RegisterBenchmark(("mpi/" + name).c_str(), measure)
      ->UseRealTime()
      ->Iterations(units)
      ->Repetitions(5)
      ->DisplayAggregatesOnly()
      ->Unit(benchmark::kMicrosecond);
}

Array<float, 2> warm_field(const Context& context, Index layers) {
  const Array<float, 2> field(context, {layers, slab_side});
  field.fill(0.7F);
  return field;
}

void add_slab_programs(const mpi::Communicator& self) {
  for (const bool shared : {false, true}) {
    const auto part = [=](int halo) {
      return shared ? std::optional(mpi::slab(self, slab_side, {halo})) : std::nullopt;
    };
    const std::string way = shared ? "/slab" : "/whole";
    add_program("heat" + way, steps_in_a_run, self, [=](Sequence& steps) {
      const DoubleBuffer u(warm_field(steps.context(), slab_side), warm_field(steps.context(), slab_side));
      Heat<float>({.steps = steps_in_a_run, .subdomain = part(48)}).append_to(steps, u);
    });
    add_program("poisson_jacobi" + way, steps_in_a_run, self, [=](Sequence& steps) {
      const PoissonJacobi<float, 2> jacobi(steps.context(), PoissonGrid<2>({slab_side, slab_side}),
                                           {.max_iterations = steps_in_a_run, .subdomain = part(32)});
      jacobi.append_to(steps, warm_field(steps.context(), slab_side), warm_field(steps.context(), slab_side));
    });
  }
  static constexpr int exchanges = 50;
  for (const int halo : {1, 8, 48}) {
    add_program("exchange/" + std::to_string(halo), exchanges, self, [=](Sequence& steps) {
      const Subdomain part = mpi::slab(self, slab_side, {.halo = halo, .periodic = true});
      steps.repeat("exchanges", exchanges,
                   [&](Sequence& body) { part.exchange(body, warm_field(steps.context(), part.held())); });
    });
  }
  add_program("all_reduce", exchanges, self, [=](Sequence& steps) {
    steps.repeat("sums", exchanges, [&](Sequence& body) {
      self.all_reduce(body, "sum", Combination::sum, Scalar<double>(steps.context()));
    });
  });
}

}  // namespace
}  // namespace graphloop::bench

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::AddCustomContext("device", graphloop::Context(graphloop::Backend::graph).device_name());
  MPI_Init(nullptr, nullptr);
  graphloop::bench::add_slab_programs(graphloop::mpi::Communicator(MPI_COMM_SELF));
  benchmark::RunSpecifiedBenchmarks();
  MPI_Finalize();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 3;
}
