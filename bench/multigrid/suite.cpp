// Multigrid from a guess of zero to a relative residual of 1e-8, in double, as one graph and as plain launches.
#include <random>

#include <graphloop/solvers/cg.hpp>
#include <graphloop/solvers/multigrid.hpp>

#include "support/programs.hpp"

namespace graphloop::bench::multigrid {
namespace {

enum class Method { multigrid, cg };

/// A built program and its fields. f is uniform on [0, 1), so it has both a smooth part and a rough one.
class PoissonSolve {
 public:
  template <int Rank>
  PoissonSolve(Backend backend, Method method, const PoissonGrid<Rank>& grid)
      : context_(backend),
        f_(context_, grid.size(), random_values(grid.size())),
        u_(context_, grid.size()),
        run_(context_, [&](Sequence& steps) {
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

  Contender contender() const {
    return {{run_}, [*this] { return converged_steps(); }, [*this] { reset(); }};
  }

  /// The same, which must also give the bits that `other` gives.
  Contender contender_matching(const PoissonSolve& other) const {
    Contender matching = contender();
    matching.check = [*this, other] {
      other.reset();
      other.run_();
      expect(u_.to_host() == other.u_.to_host(), "the back ends differ");
      return converged_steps();
    };
    return matching;
  }

 private:
  static std::vector<double> random_values(Index count) {
    std::minstd_rand random;
    std::vector<double> values(static_cast<std::size_t>(count));
    for (double& value : values) value = static_cast<double>(random()) / std::minstd_rand::modulus;
    return values;
  }

  void reset() const {
    u_.fill(0);
    context_.synchronize();
  }

  Counters converged_steps() const {
    expect(run_.report().success(), "the solve did not converge");
    return steps_taken(run_.report().iterations);
  }

  Context context_;
  Array<double> f_;
  Array<double> u_;
  ProgramRun run_;
};

template <int Rank>
void add(const Suite& suite, Method method, const Shape<Rank>& shape, bool on_stream_too) {
  const std::string name =
      (method == Method::cg ? "cg_" : "cycles_") + std::to_string(Rank) + "d_" + std::to_string(shape[0]);
  const auto solve_on = [=](Backend backend) { return PoissonSolve(backend, method, PoissonGrid<Rank>(shape)); };
  const Case solve = suite.add_case(name, [=] { return solve_on(Backend::graph); });
  solve.add("graphloop", &PoissonSolve::contender);
  if (!on_stream_too) return;
  solve.add("stream", [=](const PoissonSolve& graph) { return solve_on(Backend::stream).contender_matching(graph); });
}

void describe(const Suite& suite) {
  for (const int side : {255, 1023}) add<2>(suite, Method::multigrid, {side, side}, true);
  add<2>(suite, Method::cg, {1023, 1023}, true);
  for (const int side : {4095, 8190, 8191}) add<2>(suite, Method::multigrid, {side, side}, false);
  add<3>(suite, Method::multigrid, {255, 255, 255}, false);
}

const Suite multigrid_suite("multigrid", describe);

}  // namespace
}  // namespace graphloop::bench::multigrid
