// graphloop's loops beside hand-written ones, and what its features cost.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "described.hpp"
#include "support/programs.hpp"

namespace graphloop::bench::loops {
namespace {

constexpr int smallest_side = 64;
constexpr int largest_side = 8192;
/// Where the costs of features are measured.
constexpr int small_side = 256;

/// Enough that a run's launch and final wait are under one percent of it.
int iterations_for(int side) { return side <= 1024 ? 2048 : side <= 4096 ? 512 : 128; }

/// A grid of one size, its random start, and what the stream back end makes of that.
class Arena {
 public:
  using Share = std::function<void(const std::string& part, const std::vector<float>& values)>;

  Arena(int side, NormKind norm, int iterations, const Share& share = {})
      : u_(context_, {side, side}),
        start_(context_, u_.shape()),
        problem_{side, iterations, norm, u_.current().data(), u_.next().data(), context_.stream()} {
    std::vector<float> values(static_cast<std::size_t>(u_.size()));
    std::ranges::generate(
        values, [engine = std::minstd_rand()]() mutable { return std::generate_canonical<float, 24>(engine); });
    start_.assign(values);
    const Context plain(Backend::stream);
    const Grid reference(plain, u_.shape());
    reference.assign(values);
    Program(plain, [&](Sequence& steps) { append_jacobi(steps, reference, norm, {problem_.iterations}); }).run();
    expected_ = reference.to_host();
    if (!share) return;
    share("start", values);
    share("expected", expected_);
    share("iterations", {static_cast<float>(problem_.iterations)});
  }

  const Problem& problem() const { return problem_; }

  Contender contender(const std::vector<Work>& tunings) const {
    const auto check = [this] {
      expect_field(u_);
      return steps_taken(problem_.iterations);
    };
    return {tunings, check, reset_};
  }

  Contender described(const std::function<void(Sequence&, const Grid&, int)>& append) const {
    return contender({ProgramRun(context_, [&](Sequence& steps) { append(steps, u_, problem_.iterations); })});
  }

  /// Returns the largest change in the last iteration. As a tolerance, it stops the loop there.
  float last_change() const {
    reset_();
    Program(context_, [&](Sequence& steps) {
      append_jacobi(steps, u_, problem_.norm, {problem_.iterations - 1});
    }).run();
    const std::vector<float> before = u_.to_host();
    return std::transform_reduce(before.begin(), before.end(), expected_.begin(), 0.0F, std::ranges::max,
                                 [](float a, float b) { return std::abs(b - a); });
  }

  /// The programs are kept, so that the time is that of building alone.
  Contender building() const {
    const auto built = std::make_shared<std::vector<Program>>();
    return {{[this, built] { built->push_back(jacobi_on(u_)); }},
            [this, built] { return check_program(built->back(), u_); }};
  }

  Contender rebinding() const {
    const Grid u = Grid::wrap(context_, problem_.first, problem_.second, u_.shape());
    const auto program = std::make_shared<Program>(jacobi_on(u));
    return {{[u, program] { program->rebind({{u.current(), u.next().data()}, {u.next(), u.current().data()}}); }},
            [this, u, program] { return check_program(*program, u); }};
  }

 private:
  Program jacobi_on(const Grid& u) const {
    return {context_, [&](Sequence& steps) { append_jacobi(steps, u, problem_.norm, {problem_.iterations}); }};
  }

  void expect_field(const Grid& u) const {
    expect(u.to_host() == expected_, "the field differs from the stream back end's");
  }

  Counters check_program(Program& program, const Grid& u) const {
    reset_();
    program.run();
    expect_field(u);
    return {};
  }

  Context context_{Backend::graph};
  Grid u_;
  Array<float, 2> start_;
  Problem problem_;
  std::vector<float> expected_;
  ProgramRun reset_{context_, [this](Sequence& steps) {
                      steps.copy(start_, u_.current());
                      steps.copy(start_, u_.next());
                    }};
};

void add_described(const Case<Arena>& jacobi, const std::string& name,
                   const std::function<void(Sequence&, const Grid&, int)>& append) {
  jacobi.add(name, [=](const Arena& arena) { return arena.described(append); });
}

void add_rivals(const Case<Arena>& jacobi) {
  const auto add = [&](const std::string& name, const std::function<std::vector<Work>(const Problem&)>& make) {
    jacobi.add(name, [=](const Arena& arena) { return arena.contender(make(arena.problem())); });
  };
  add("host_loop", [](const Problem& problem) { return host_loops(problem, 1); });
  add("host_loop_16", [](const Problem& problem) { return host_loops(problem, 16); });
  add("while_node", one_iteration_while_nodes);
  add("cooperative", cooperative_kernels);
  add("flat_graph", [](const Problem& problem) { return flat_graphs(problem, false); });
  add("flat_graph_early", [](const Problem& problem) { return flat_graphs(problem, true); });
}

void add_variants(const Case<Arena>& jacobi) {
  for (const bool early : {false, true}) {
    add_described(jacobi, early ? "own_kernel_early" : "own_kernel",
                  [=](Sequence& steps, const Grid& u, int count) { append_own_kernel(steps, u, count, early); });
  }
  add_described(jacobi, "guarded_kernel", append_guarded_kernel);
  add_described(jacobi, "unwatched", [](Sequence& steps, const Grid& u, int count) {
    append_jacobi(steps, u, NormKind::max, {.max_iterations = count, .cancellable = false});
  });
}

void add_jacobi(const Suite& suite, NormKind norm, int side) {
  const std::string name = (norm == NormKind::max ? "max_" : "l2_") + std::to_string(side);
  Arena::Share share;
  if (norm == NormKind::max) {
    share = [name, &suite](const std::string& part, const auto& values) { suite.share(name, part, values); };
  }
  const Case jacobi = suite.add_case(name, [=] { return Arena(side, norm, iterations_for(side), share); });
  add_described(jacobi, "graphloop",
                [=](Sequence& steps, const Grid& u, int count) { append_jacobi(steps, u, norm, {count}); });
  add_described(jacobi, "relax_until",
                [=](Sequence& steps, const Grid& u, int count) { append_relaxation(steps, u, norm, count); });
  add_rivals(jacobi);
  if (norm == NormKind::max && side == small_side) add_variants(jacobi);
}

/// The tolerance ends these loops, far short of their cap.
void add_short_solve(const Suite& suite, int iterations) {
  static constexpr int cap = 100'000;
  const Case solve = suite.add_case("stop_" + std::to_string(iterations),
                                    [=] { return Arena(small_side, NormKind::max, iterations); });
  solve.add("graphloop", [](const Arena& arena) {
    return arena.described([tolerance = arena.last_change()](Sequence& steps, const Grid& u, int /*count*/) {
      append_jacobi(steps, u, NormKind::max, {cap}, tolerance);
    });
  });
  solve.add("relax_until", [](const Arena& arena) {
    return arena.described([tolerance = arena.last_change()](Sequence& steps, const Grid& u, int /*count*/) {
      append_relaxation(steps, u, NormKind::max, cap, tolerance);
    });
  });
}

void add_concurrent(const Suite& suite, const std::string& name, void (*append_loop)(Sequence&, int iterations)) {
  static constexpr int iterations = 1024;
  const Case concurrent = suite.add_case("concurrent_" + name, [] { return Context(Backend::graph); });
  for (const int count : {1, 16}) {
    concurrent.add("loops_" + std::to_string(count), [=](const Context& context) {
      const ProgramRun run(context, [&](Sequence& steps) {
        steps.concurrently("loops", count, [&](Sequence& branch, int) { append_loop(branch, iterations); });
      });
      const auto check = [=] {
        expect(std::ranges::count(run.report().loops, iterations, &LoopReport::iterations) == count,
               "a loop ended early");
        return steps_taken(iterations);
      };
      return Contender{{run}, check};
    });
  }
}

void describe(const Suite& suite) {
  for (int side = smallest_side; side <= largest_side; side *= 2) {
    for (const NormKind norm : {NormKind::max, NormKind::l2}) add_jacobi(suite, norm, side);
  }
  for (const int iterations : {3, 20, 21, 101}) add_short_solve(suite, iterations);
  add_concurrent(suite, "spin", [](Sequence& steps, int iterations) { append_slow_loop(steps, iterations, 10); });
  add_concurrent(suite, "jacobi", [](Sequence& steps, int iterations) {
    const Grid u(steps.context(), {smallest_side, smallest_side});
    u.fill(1);
    append_jacobi(steps, u, NormKind::max, {iterations});
  });
  const Case program =
      suite.add_case("program", [] { return Arena(small_side, NormKind::max, iterations_for(small_side)); });
  program.add("build", &Arena::building);
  program.add("rebind", &Arena::rebinding);
}

const Suite loops_suite("loops", describe);

}  // namespace
}  // namespace graphloop::bench::loops
