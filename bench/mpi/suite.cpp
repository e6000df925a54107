// What sharing a grid costs one rank: the solvers with a subdomain and without, and an exchange with itself.
#include <algorithm>
#include <cstdlib>

#include <graphloop/mpi/slab.hpp>
#include <graphloop/solvers/heat.hpp>
#include <graphloop/solvers/poisson_jacobi.hpp>

#include "support/programs.hpp"

namespace graphloop::bench::ranks {
namespace {

constexpr Index side = 8192;
constexpr int solver_steps = 960;
constexpr int exchanges = 50;
constexpr float warmth = 0.7F;

/// This process as the only rank. MPI starts with the first, so the other suites do not depend on it.
class LoneRank {
 public:
  const mpi::Communicator& communicator() const { return self_; }
  const Context& context() const { return context_; }

  Work program(const Sequence::Body& describe) const {
    return [self = self_, program = std::make_shared<Program>(context_, describe)] { self.run(*program); };
  }

 private:
  static MPI_Comm start() {
    [[maybe_unused]] static const bool started = [] {
      MPI_Init(nullptr, nullptr);
      return std::atexit([] { MPI_Finalize(); }) == 0;
    }();
    return MPI_COMM_SELF;
  }

  mpi::Communicator self_{start()};
  Context context_ = self_.make_context({.backend = Backend::graph});
};

using Plane = Array<float, 2>;
/// Appends steps on `u`. `other` is a second field that they may use.
using AppendSolver = void (*)(Sequence&, const Plane& u, const Plane& other, const std::optional<Subdomain>&);

/// Returns `count` layers of a rough field, from `first` on. A slab's halos are filled before they are read.
std::vector<float> rough_layers(Index first, Index count) {
  std::vector<float> cells;
  cells.reserve(static_cast<std::size_t>(count * side));
  for (Index layer = first; layer < first + count; ++layer) {
    for (Index x = 0; x < side; ++x) cells.push_back(warmth * static_cast<float>(((layer + side) / 7 + x / 5) % 11));
  }
  return cells;
}

/// A grid, and what a solver makes of the whole of it on the stream back end.
class SharedGrid {
 public:
  SharedGrid(AppendSolver append, Index layers, const mpi::SlabOptions& options)
      : append_(append), layers_(layers), options_(options) {
    const Context plain(Backend::stream);
    const DoubleBuffer<float, 2> reference(plain, {layers, side}, rough_layers(0, layers));
    Program(plain, [&](Sequence& steps) { append(steps, reference.current(), reference.next(), std::nullopt); }).run();
    expected_ = reference.to_host();
  }

  Contender whole() const { return contender(std::nullopt); }
  Contender slab() const { return contender(mpi::slab(rank_.communicator(), layers_, options_)); }
  Contender blocking() const {
    Subdomain part = mpi::slab(rank_.communicator(), layers_, options_);
    part.overlap = false;
    return contender(part);
  }

 private:
  Contender contender(const std::optional<Subdomain>& part) const {
    const Index before = part ? part->before : 0, held = part ? part->held() : layers_;
    const Plane start(rank_.context(), {held, side}, rough_layers(-before, held));
    const DoubleBuffer<float, 2> u(rank_.context(), {held, side});
    const auto check = [this, u, before] {
      expect(std::equal(expected_.begin(), expected_.end(), u.to_host().begin() + before * side),
             "the field differs from the stream back end's");
      return steps_taken(solver_steps);
    };
    const Work reset = rank_.program([&](Sequence& steps) {
      steps.copy(start, u.current());
      steps.copy(start, u.next());
    });
    return {{rank_.program([&](Sequence& steps) { append_(steps, u.current(), u.next(), part); })}, check, reset};
  }

  AppendSolver append_;
  Index layers_;
  mpi::SlabOptions options_;
  LoneRank rank_;
  std::vector<float> expected_;
};

template <Boundary Edges>
void append_heat(Sequence& steps, const Plane& u, const Plane& next, const std::optional<Subdomain>& part) {
  Heat<float>({.steps = solver_steps, .boundary = Edges, .subdomain = part}).append_to(steps, DoubleBuffer(u, next));
}

void append_poisson(Sequence& steps, const Plane& u, const Plane& f, const std::optional<Subdomain>& part) {
  PoissonJacobi<float, 2>(steps.context(), PoissonGrid<2>({side, side}),
                          {.max_iterations = solver_steps, .subdomain = part})
      .append_to(steps, f, u);
}

/// Each owned layer holds its number, and the halos start with none.
Contender exchanging(const LoneRank& rank, int halo) {
  const Subdomain part = mpi::slab(rank.communicator(), side, {.halo = halo, .periodic = true});
  const auto layers = [=](bool with_halos) {
    std::vector<float> values;
    values.reserve(static_cast<std::size_t>(part.held() * side));
    for (Index layer = -halo; layer < side + halo; ++layer) {
      const bool is_set = with_halos || (layer >= 0 && layer < side);
      values.insert(values.end(), side, is_set ? static_cast<float>((layer + side) % side) : -1);
    }
    return values;
  };
  const Plane field(rank.context(), {part.held(), side}, layers(false));
  const auto describe = [&](Sequence& steps) {
    steps.repeat("exchanges", exchanges, [&](Sequence& body) { part.exchange(body, field); });
  };
  const auto check = [=] {
    expect(field.to_host() == layers(true), "the halos do not hold the layers at the other end");
    return Counters{{"steps", exchanges}, {"bytes", 2.0 * halo * side * sizeof(float)}};
  };
  return {{rank.program(describe)}, check};
}

Contender summing(const LoneRank& rank) {
  const Scalar<double> value(rank.context(), warmth);
  const auto describe = [&](Sequence& steps) {
    steps.repeat("sums", exchanges,
                 [&](Sequence& body) { rank.communicator().all_reduce(body, "sum", Combination::sum, value); });
  };
  const auto check = [=] {
    expect(value.to_host() == warmth, "the sum over one rank is not its value");
    return Counters{{"steps", exchanges}, {"bytes", sizeof(double)}};
  };
  return {{rank.program(describe)}, check};
}

void describe(const Suite& suite) {
  const auto add_solver = [&](const std::string& name, AppendSolver append, Index layers,
                              const mpi::SlabOptions& options) {
    const Case solver = suite.add_case(name, [=] { return SharedGrid(append, layers, options); });
    solver.add("whole", &SharedGrid::whole);
    solver.add("slab", &SharedGrid::slab);
    if (options.periodic) solver.add("blocking", &SharedGrid::blocking);
  };
  add_solver("heat", append_heat<Boundary::zero>, side, {.halo = 48});
  add_solver("periodic_heat", append_heat<Boundary::periodic>, side, {.halo = 32, .periodic = true});
  add_solver("periodic_heat_quarter", append_heat<Boundary::periodic>, side / 4, {.halo = 32, .periodic = true});
  add_solver("poisson_jacobi", append_poisson, side, {.halo = 32});
  const auto lone_rank = [] { return LoneRank(); };
  for (const int halo : {1, 8, 48}) {
    suite.add_case("exchange_" + std::to_string(halo), lone_rank).add("graphloop", [=](const LoneRank& rank) {
      return exchanging(rank, halo);
    });
  }
  suite.add_case("all_reduce", lone_rank).add("graphloop", summing);
}

const Suite mpi_suite("mpi", describe);

}  // namespace
}  // namespace graphloop::bench::ranks
