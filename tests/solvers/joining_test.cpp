// Every bundled solver gives the same bits inside a graph of the application's as it does alone.
#include <cstdint>

#include <graphloop/kernels/parallel_beam.hpp>
#include <graphloop/solvers/clustering.hpp>
#include <graphloop/solvers/haralick_texture.hpp>
#include <graphloop/solvers/heat.hpp>
#include <graphloop/solvers/multigrid.hpp>
#include <graphloop/solvers/osem.hpp>
#include <graphloop/solvers/perona_malik.hpp>
#include <graphloop/solvers/poisson_jacobi.hpp>
#include <graphloop/solvers/pressure.hpp>

#include "krylov_solvers.hpp"
#include "support/backend_test.hpp"
#include "support/checks.hpp"
#include "support/cuda_resources.hpp"

namespace graphloop::testing {
namespace {

class SolversInAGraph : public BackendTest {
 protected:
  template <class T, int Rank>
  Array<T, Rank> pattern(const Shape<Rank>& shape) {
    const Array<T, Rank> array(context(), shape);
    std::vector<T> values(static_cast<std::size_t>(array.size()));
    for (int index = 0; T & value : values) value = static_cast<T>(1 + index++ * 7 % 31);
    array.assign(values);
    return array;
  }

  /// `result` is cleared before each run, and `solve` must set any other input that it changes.
  template <class T, int Rank>
  void expect_same_in_a_capture(const Array<T, Rank>& result, const Sequence::Body& solve) {
    const Array<std::byte, Rank> bytes = result.template reinterpret<std::byte>();
    Program program(context(), solve);
    UserGraph graph(context().stream(), [&] { program.launch(); });
    bytes.fill({});
    const std::vector<std::byte> cleared = bytes.to_host();
    const Report alone = program.run();
    const std::vector<std::byte> expected = bytes.to_host();
    EXPECT_TRUE(expected != cleared);
    for (int replay = 0; replay < 2; ++replay) {
      bytes.fill({});
      graph.launch(context().stream());
      const Report joined = program.wait();
      EXPECT_EQ(::testing::PrintToString(joined), ::testing::PrintToString(alone));
      EXPECT_TRUE(bytes.to_host() == expected);
    }
  }
};
GRAPHLOOP_TEST_ON_GPU_BACKENDS(SolversInAGraph);

TEST_P(SolversInAGraph, SparseSolvers) {
  const System system = grid_system(20);
  const auto b = upload<double>(context(), system.b);
  const Array<double> x(context(), b.shape());
  for (const Recipe& recipe : recipes({Inverse::none, Inverse::jacobi, Inverse::chebyshev})) {
    SCOPED_TRACE(recipe);
    expect_same_in_a_capture(x,
                             [&](Sequence& steps) { make_solver(context(), system, recipe).append_to(steps, b, x); });
  }
  const CsrMatrix<double> matrix = system.matrix<double>(context());
  const Cg with_amg(matrix, Preconditioner<double>::amg(matrix, {.refresh_every_solve = true}));
  expect_same_in_a_capture(x, [&](Sequence& steps) { with_amg.append_to(steps, b, x); });
  expect_same_in_a_capture(x,
                           [&](Sequence& steps) { Jacobi(system.matrix<double>(context())).append_to(steps, b, x); });
}

TEST_P(SolversInAGraph, SolversOnGrids) {
  const Shape<2> shape(63, 63);
  const PoissonGrid<2> grid(shape);
  const auto f = pattern<double>(shape);
  const DoubleBuffer<double, 2> u(context(), shape);
  const auto expect_same = [&](const Sequence::Body& solve) {
    expect_same_in_a_capture(u.current(), [&](Sequence& steps) {
      steps.copy(f, u.current());
      solve(steps);
    });
  };
  expect_same([&](Sequence& steps) { Multigrid<double, 2>(context(), grid).append_to(steps, f, u.current()); });
  expect_same([&](Sequence& steps) { PoissonJacobi<double, 2>(context(), grid).append_to(steps, f, u.current()); });
  const PressureSolver<double> pressure(context(), shape, {.walls = Wall::neumann, .coefficient = f});
  expect_same([&](Sequence& steps) { pressure.append_to(steps, f, u.current()); });
  expect_same([&](Sequence& steps) { Heat<double, 2>().append_to(steps, u); });
  expect_same([&](Sequence& steps) { PeronaMalik<double, 2>().append_to(steps, u); });
}

TEST_P(SolversInAGraph, Applications) {
  const auto projectors = parallel_beam<float>(context(), {.detectors = 16, .angles_in_degrees = {0, 45, 90, 135}});
  const Array<float, 3> image(context(), {1, 16, 16});
  expect_same_in_a_capture(image, [&](Sequence& steps) {
    Osem<float>(context(), projectors, {.subsets = 2}).append_to(steps, pattern<float>(Shape<3>(1, 4, 16)), image);
  });

  const Array<TextureFeatures, 2> features(context(), {3, 1});
  expect_same_in_a_capture(features, [&](Sequence& steps) {
    HaralickTexture<std::uint8_t>(context()).append_to(steps, pattern<std::uint8_t>(Shape<3>(3, 9, 9)), features);
  });

  const std::vector<std::int32_t> sources{0, 1, 2, 2}, targets{1, 2, 0, 3};
  const Clustering clustering(context(), 4, sources, targets);
  const Array<double> coefficients(context(), 4);
  expect_same_in_a_capture(coefficients, [&](Sequence& steps) {
    clustering.append_to(steps);
    steps.copy(clustering.coefficients(), coefficients);
  });
}

TEST_P(SolversInAGraph, SolveIsRefusedAndLeavesTheCaptureValid) {
  const System system = grid_system(4);
  const auto b = upload<double>(context(), system.b), x = upload<double>(context(), system.b);
  const auto cg = make_solver(context(), system, {Method::cg});
  const UserGraph graph(context().stream(), [&] { EXPECT_THAT([&] { cg.solve(b, x); }, is_refused("call launch()")); });
}

}  // namespace
}  // namespace graphloop::testing
