// Times graphloop beside hand-written loops, after checking that each computes the same field.
#include <algorithm>
#include <chrono>
#include <iostream>
#include <memory>
#include <random>

#include "described.hpp"
#include "summary.hpp"

namespace graphloop::bench {
namespace {

constexpr int repetitions = 7;
constexpr int small_side = 256;

template <class Work>
double seconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Enough that a run's launch and final wait are under one percent of it.
int iterations_for(int side) { return side <= 1024 ? 2048 : side <= 4096 ? 512 : 128; }

Contender runner(const Context& context, const Sequence::Body& describe) {
  return [program = std::make_shared<Program>(context, describe)] { program->run(); };
}

/// A grid of one size, its random start, and what the stream back end makes of that.
class Arena {
 public:
  explicit Arena(int side) : u_(context_, {side, side}), start_(context_, u_.shape()), side_(side) {
    std::vector<float> values(static_cast<std::size_t>(u_.size()));
    std::ranges::generate(
        values, [engine = std::minstd_rand()]() mutable { return std::generate_canonical<float, 24>(engine); });
    start_.assign(values);
    const Context plain(Backend::stream);
    const Grid reference(plain, u_.shape());
    reference.assign(values);
    Program(plain, [&](Sequence& steps) {
      append_jacobi(steps, reference, NormKind::max, {iterations_for(side)});
    }).run();
    expected_ = reference.to_host();
  }

  int side() const { return side_; }
  const Context& context() const { return context_; }
  const Grid& grid() const { return u_; }
  Problem problem(NormKind norm) const {
    return {side_, iterations_for(side_), norm, u_.current().data(), u_.next().data(), context_.stream()};
  }

  bool gives_expected_field(const Contender& contender) const {
    Program(context_, [&](Sequence& steps) {
      steps.copy(start_, u_.current());
      steps.copy(start_, u_.next());
    }).run();
    contender();
    return u_.to_host() == expected_;
  }

 private:
  Context context_{Backend::graph};
  Grid u_;
  Array<float, 2> start_;
  int side_;
  std::vector<float> expected_;
};

const Arena& arena_of(int side) {
  static std::unique_ptr<Arena> arena;
  if (!arena || arena->side() != side) arena = std::make_unique<Arena>(side);
  return *arena;
}

/// `prepare` is called once, and returns nothing if the answer is wrong. The time is that of one of `units`.
void add(const std::string& name, int units, const std::function<Contender()>& prepare) {
  const auto measure = [=, contender = Contender(), remaining = repetitions](benchmark::State& state) mutable {
    if (remaining == repetitions) {
      contender = prepare();
      if (contender) contender();
    }
    if (!contender) state.SkipWithError("the result differs from the stream back end's");
    for ([[maybe_unused]] const auto pass : state) state.SetIterationTime(seconds_of(contender) / units);
    if (--remaining == 0) contender = {};
  };
  benchmark::RegisterBenchmark(name.c_str(), measure)
      ->UseManualTime()
      ->Iterations(1)
      ->Repetitions(repetitions)
      ->Unit(benchmark::kMicrosecond);
}

using Tunings = std::function<std::vector<Contender>(const Arena&, const Problem&)>;

void add_jacobi(const std::string& contender, NormKind norm, int side, const Tunings& make) {
  const std::string name =
      std::string("jacobi/") + (norm == NormKind::max ? "max/" : "l2/") + std::to_string(side) + "/" + contender;
  add(name, iterations_for(side), [=] {
    const Arena& arena = arena_of(side);
    const std::vector<Contender> tunings = make(arena, arena.problem(norm));
    std::vector<double> times;
    for (const Contender& tuning : tunings) {
      tuning();
      times.push_back(std::min(seconds_of(tuning), seconds_of(tuning)));
    }
    const Contender& fastest = tunings[static_cast<std::size_t>(std::ranges::min_element(times) - times.begin())];
    return arena.gives_expected_field(fastest) ? fastest : Contender();
  });
}

void add_described(const std::string& contender, NormKind norm, int side,
                   const std::function<void(Sequence&, const Grid&, int)>& append) {
  add_jacobi(contender, norm, side, [=](const Arena& arena, const Problem& problem) {
    return std::vector{
        runner(arena.context(), [&](Sequence& steps) { append(steps, arena.grid(), problem.iterations); })};
  });
}

void add_comparison(NormKind norm, int side) {
  add_described("graphloop", norm, side,
                [=](Sequence& steps, const Grid& u, int count) { append_jacobi(steps, u, norm, {count}); });
  add_jacobi("host_1", norm, side, [](const Arena&, const Problem& problem) { return host_loops(problem, 1); });
  add_jacobi("host_16", norm, side, [](const Arena&, const Problem& problem) { return host_loops(problem, 16); });
  add_jacobi("while_1", norm, side,
             [](const Arena&, const Problem& problem) { return one_iteration_while_nodes(problem); });
  add_jacobi("cooperative", norm, side,
             [](const Arena&, const Problem& problem) { return cooperative_kernels(problem); });
  add_jacobi("flat", norm, side, [](const Arena&, const Problem& problem) { return flat_graphs(problem, false); });
  add_jacobi("flat_early", norm, side, [](const Arena&, const Problem& problem) { return flat_graphs(problem, true); });
}

void add_variants() {
  for (const bool early : {false, true}) {
    add_described(early ? "own_kernel_early" : "own_kernel", NormKind::max, small_side,
                  [=](Sequence& steps, const Grid& u, int count) { append_own_kernel(steps, u, count, early); });
  }
  add_described("guarded_kernel", NormKind::max, small_side, append_guarded_kernel);
  add_described("unwatched", NormKind::max, small_side, [](Sequence& steps, const Grid& u, int count) {
    append_jacobi(steps, u, NormKind::max, {.max_iterations = count, .cancellable = false});
  });
}

void add_concurrent(const std::string& name, int iterations, const Sequence::Body& append_loop) {
  for (const int loops : {1, 16}) {
    add("concurrently/" + name + "/" + std::to_string(loops), iterations, [=] {
      return runner(Context(Backend::graph), [&](Sequence& steps) {
        steps.concurrently("loops", loops, [&](Sequence& branch, int) { append_loop(branch); });
      });
    });
  }
}

void add_concurrency() {
  static constexpr int iterations = 1024;
  add_concurrent("slow", iterations, [](Sequence& steps) { append_slow_loop(steps, iterations, 10); });
  add_concurrent("jacobi", iterations, [](Sequence& steps) {
    const Grid u(steps.context(), {smallest_side, smallest_side});
    u.fill(1);
    append_jacobi(steps, u, NormKind::max, {iterations});
  });
}

/// The programs are kept, so that the time is that of building alone.
void add_building() {
  const auto describe = [](const Grid& u) {
    return [u](Sequence& steps) { append_jacobi(steps, u, NormKind::max, {100'000}); };
  };
  add("program/build", 1, [=]() -> Contender {
    const Arena& arena = arena_of(small_side);
    return [&arena, describe, built = std::make_shared<std::vector<Program>>()] {
      built->emplace_back(arena.context(), describe(arena.grid()));
    };
  });
  add("program/rebind", 1, [=]() -> Contender {
    const Arena& arena = arena_of(small_side);
    const Problem problem = arena.problem(NormKind::max);
    const Grid u = Grid::wrap(arena.context(), problem.first, problem.second, arena.grid().shape());
    return [u, program = std::make_shared<Program>(arena.context(), describe(u))] {
      program->rebind({{u.current(), u.next().data()}, {u.next(), u.current().data()}});
    };
  });
}

}  // namespace
}  // namespace graphloop::bench

int main(int argc, char** argv) try {
  using namespace graphloop::bench;
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::AddCustomContext("device", graphloop::Context(graphloop::Backend::graph).device_name());
  for (int side = smallest_side; side <= largest_side; side *= 2) {
    for (const NormKind norm : {NormKind::max, NormKind::l2}) add_comparison(norm, side);
  }
  add_variants();
  add_concurrency();
  add_building();
  SummaryReporter reporter;
  benchmark::RunSpecifiedBenchmarks(&reporter);
  return reporter.failed() ? 1 : 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 3;
}
