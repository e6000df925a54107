// The solvers on slabs, against the same solvers on the whole grid, which each rank also runs.
#include <graphloop/solvers/cg.hpp>
#include <graphloop/solvers/heat.hpp>
#include <graphloop/solvers/poisson_jacobi.hpp>

#include "mpi/fixture.hpp"
#include "solvers/plain_field.hpp"

namespace graphloop::testing {
namespace {

class SolversOnSlabs : public RanksTest {
 protected:
  template <class Real, int Rank>
  void expect_same_heat(const std::vector<Index>& extents, HeatOptions options, int halo) {
    SCOPED_TRACE(::testing::PrintToString(extents) + ", halo " + std::to_string(halo));
    const PlainField field = PlainField::noise(extents);
    const std::vector<double> expected = field.after(context(), Heat<Real, Rank>(options));
    const std::vector<double> changes = options.history ? options.history->to_host() : std::vector<double>{};

    Subdomain part = mpi::slab(world_, extents[0], {halo, options.boundary.y() == Boundary::periodic});
    part.overlap = true;
    options.subdomain = part;
    const DoubleBuffer<Real, Rank> u(context(), part.local_shape(field.on_device<Real, Rank>(context()).shape()));
    assign_owned(u.current(), part, field.cells);
    Program program(context(), [&](Sequence& steps) { Heat<Real, Rank>(options).append_to(steps, u); });
    EXPECT_EQ(world_.run(program).iterations, options.steps.constant());
    EXPECT_TRUE(owned_cells(u.current(), part) == layers_of<Real>(expected, part.extent, part.begin, part.owned()));
    EXPECT_EQ(options.history ? options.history->to_host() : changes, changes);
  }

  template <class Real, int Rank>
  void expect_same_poisson(const std::vector<Index>& extents, PoissonJacobiOptions options, int halo,
                           StopReason reason) {
    SCOPED_TRACE(::testing::PrintToString(extents) + ", halo " + std::to_string(halo));
    const PlainField source = PlainField::noise(extents);
    const DoubleBuffer<Real, Rank> whole = source.on_device<Real, Rank>(context());
    const PoissonGrid<Rank> grid(whole.shape());
    whole.next().fill(0);
    const PoissonJacobi<Real, Rank> alone(context(), grid, options);
    const Report expected = alone.solve(whole.current(), whole.next());
    const std::vector<Real> solution = whole.next().to_host();

    Subdomain part = mpi::slab(world_, extents[0], {halo});
    part.overlap = true;
    options.subdomain = part;
    const Shape<Rank> shape = part.local_shape(grid.shape());
    const Array<Real, Rank> f(context(), shape,
                              layers_of<Real>(source.cells, part.extent, part.begin - part.before, part.held())),
        u(context(), shape);
    assign_owned(u, part, std::vector<double>(source.cells.size()));
    const PoissonJacobi<Real, Rank> shared(context(), grid, options);
    Program program(context(), [&](Sequence& steps) { shared.append_to(steps, f, u); });
    const Report report = world_.run(program);
    EXPECT_EQ(report.stop_reason, reason);
    EXPECT_EQ(report.iterations, expected.iterations);
    EXPECT_TRUE(u.to_host() == layers_of<Real>({solution.begin(), solution.end()}, part.extent,
                                               part.begin - part.before, part.held()));
    EXPECT_NEAR(shared.relative_residual().to_host(), alone.relative_residual().to_host(),
                1e-12 * alone.relative_residual().to_host());
  }
};
GRAPHLOOP_TEST_ON_ALL_BACKENDS(SolversOnSlabs);

TEST_P(SolversOnSlabs, HeatEqualsOneProcessBitForBit) {
  for (const Boundary boundary : {Boundary::zero, Boundary::fixed, Boundary::reflect, Boundary::periodic}) {
    const HeatOptions options{
        .steps = 11, .boundary = boundary, .boundary_value = boundary == Boundary::fixed ? 70.0 : 0.0};
    expect_same_heat<float, 2>({37, 53}, options, 4);
    expect_same_heat<float, 2>({47, 20}, options,
                               4);  // On three ranks, only the first two are thick enough to overlap.
    expect_same_heat<double, 2>({7, 9}, options, 5);
    expect_same_heat<float, 2>({2, 40}, options, 16);
    expect_same_heat<float, 3>({10, 6, 7}, options, 1);
    expect_same_heat<double, 3>({4, 5, 3}, options, 3);
  }
  expect_same_heat<double, 2>({11, 9}, {.steps = 5, .boundary = Boundary::periodic, .history = History(context(), 5)},
                              3);
  if (context().on_gpu()) {
    expect_same_heat<float, 2>({2500, 1301}, {.steps = 110, .boundary = Boundary::periodic}, 48);
    expect_same_heat<float, 3>({200, 130, 141}, {.steps = 19, .boundary = Boundary::reflect}, 8);
  }
}

TEST_P(SolversOnSlabs, PoissonJacobiEqualsOneProcessBitForBit) {
  expect_same_poisson<double, 2>({13, 9}, {}, 32, StopReason::converged);
  expect_same_poisson<double, 2>({2, 9}, {}, 8, StopReason::converged);
  expect_same_poisson<float, 2>({40, 21}, {.max_iterations = 47, .check_every = 10}, 4, StopReason::iteration_limit);
  expect_same_poisson<double, 3>({25, 4, 5}, {}, 2, StopReason::converged);
  expect_same_poisson<float, 3>({7, 4, 5}, {}, 8, StopReason::stagnated);
}

TEST_P(SolversOnSlabs, HeatFollowsASubdomainWhoseHaloOrExchangeTheApplicationHasChanged) {
  const PlainField field = PlainField::noise({120, 3});
  const std::vector<double> expected = field.after(context(), Heat<double>({.steps = 8}));
  const auto expect_same = [&](const Subdomain& part) {
    const DoubleBuffer<double, 2> u(context(), {part.held(), 3});
    assign_owned(u.current(), part, field.cells);
    Heat<double>({.steps = 8, .subdomain = part}).solve(u);
    EXPECT_EQ(owned_cells(u.current(), part), layers_of<double>(expected, part.extent, part.begin, part.owned()));
  };
  Subdomain part = mpi::slab(world_, 120, {.halo = 9});
  part.overlap = true;
  part.halo = 2;
  expect_same(part);

  int exchanges = 0;
  part.exchange = [&exchanges, given = part.exchange](Sequence& steps, const AnyField& any) {
    given(steps, any);
    steps.host("count", [&exchanges] { ++exchanges; });
  };
  expect_same(part);
  EXPECT_EQ(exchanges, 5);
}

// -u'' = 2 on 50 unknowns has the solution (i + 1)(50 - i).
TEST_P(SolversOnSlabs, CgSolvesWithAMatrixFreeOperatorOnEveryRanksRows) {
  for (const Index extent : {50, 2}) {
    const Subdomain part = mpi::slab(world_, extent);
    const Array<double> haloed(context(), part.held()), b(context(), part.owned()), x(context(), part.owned());
    const auto spread = [part](const double* owned, double* held) {
      std::copy_n(owned, part.owned(), held + part.before);
    };
    const auto multiply = [part](const double* held, double* product) {
      for (Index row = 0, cell = part.before; row < part.owned(); ++row, ++cell) {
        product[row] = 2 * held[cell] - (cell > 0 ? held[cell - 1] : 0) - (cell + 1 < part.held() ? held[cell + 1] : 0);
      }
    };
    const auto apply = [&](Sequence& steps, const Array<const double>& input, const Array<double>& output) {
      steps.host("spread", spread, input, haloed);
      part.exchange(steps, haloed);
      steps.host("multiply", multiply, haloed, output);
    };
    const Cg<double> cg(LinearOperator<double>(context(), part.owned(), apply, {.combine = world_.sums()}));
    b.fill(2);
    x.fill(0);
    Program program(context(), [&](Sequence& steps) { cg.append_to(steps, b, x); });
    const Report report = world_.run(program);
    EXPECT_EQ(report.stop_reason, StopReason::converged);
    EXPECT_EQ(report.iterations, extent / 2);
    std::vector<double> expected;
    for (Index row = part.begin; row < part.end; ++row)
      expected.push_back(static_cast<double>((row + 1) * (extent - row)));
    EXPECT_LT(largest_difference(x.to_host(), expected), 1e-8);
  }
}

TEST_P(SolversOnSlabs, RefuseASubdomainThatDoesNotFit) {
  const Subdomain part = mpi::slab(world_, 9);
  EXPECT_THAT([&] { return Heat<float>({.boundary = Boundary::periodic, .subdomain = part}); },
              is_refused("but the subdomain is not"));
  EXPECT_THAT([&] { return Heat<float>({.steps = Scalar<Index>(context()), .subdomain = part}); },
              is_refused("must be a constant"));
  EXPECT_THAT([&] { return Heat<float>({.subdomain = Subdomain{}}); }, is_refused("mpi::slab"));
  EXPECT_THAT(([&] { return PoissonJacobi<float, 2>(context(), PoissonGrid<2>({8, 9}), {.subdomain = part}); }),
              is_refused("extent is 9"));
}

}  // namespace
}  // namespace graphloop::testing
