// Sparse products, and operators and preconditioners made of a user's steps.
#include <algorithm>
#include <barrier>
#include <cmath>
#include <functional>
#include <thread>
#include <vector>

#include "krylov_solvers.hpp"
#include "support/backend_test.hpp"
#include "support/checks.hpp"

namespace graphloop::testing {
namespace {

using OperatorTest = BackendTest;

template <class Real>
Vector product_of(const Context& context, const System& system) {
  const LinearOperator<Real> a = system.matrix<Real>(context);
  const Array<Real> output = upload<Real>(context, Vector(system.b.size(), std::nan("")));
  Program(context, [&](Sequence& steps) { a.apply(steps, upload<Real>(context, system.b), output); }).run();
  const std::vector<Real> result = output.to_host();
  return {result.begin(), result.end()};
}

TEST_P(OperatorTest, MultipliesRowsOfEveryLengthExactly) {
  // Rows on both sides of every limit, among few short ones and among many. Small integers make any order exact.
  for (const int rows : {1200, 70'000}) {
    System system;
    for (int row = 0; row < rows; ++row) {
      const int length = row == rows - 1                                        ? 40'000
                         : row < 70 || (row >= 505 && row < 520) || row == 1025 ? row
                                                                                : row % 3;
      for (int entry = 0; entry < length; ++entry) system.add((row + 7 * entry) % rows, 1 + entry % 3);
      system.end_row(row % 5 - 1);
    }
    EXPECT_TRUE(product_of<double>(context(), system) == system.times(system.b)) << rows;
    EXPECT_TRUE(product_of<float>(context(), system) == system.times(system.b)) << rows;
  }
}

TEST_P(OperatorTest, AScalarTakesThePlaceOfTheRelativeTolerance) {
  const System system = grid_system(9);
  const LinearOperator<double> a = system.matrix<double>(context());
  const Array<double> b = upload<double>(context(), system.b), x(context(), a.rows());
  const Scalar<double> tolerance(context());
  Program program(context(), [&](Sequence& steps) {
    steps.fill(x, 0);
    Cg<double>(a, {.relative_tolerance = 0.5, .absolute_tolerance = 1e-9}).append_to(steps, b, x, tolerance);
  });
  for (const double wanted : {1e-2, 1e-6, -1.0, std::nan("")}) {
    x.fill(0);
    const Cg<double> fixed(a, {.relative_tolerance = wanted > 0 ? wanted : 0, .absolute_tolerance = 1e-9});
    const Index iterations = fixed.solve(b, x).iterations;
    tolerance.set(wanted);
    const Report report = program.run();
    EXPECT_EQ(report.stop_reason, StopReason::converged) << wanted;
    EXPECT_EQ(report.iterations, iterations) << wanted;
  }
}

TEST_P(OperatorTest, CgSetsUpOnceAndPreconditionsOnceAnIteration) {
  const System system = grid_system(9);
  const LinearOperator<double> matrix = system.matrix<double>(context());
  const auto jacobi = Preconditioner<double>::jacobi(matrix);
  Index set_ups = 0, applications = 0, fused_products = 0;
  const auto count = [](Sequence& steps, Index& counter) { steps.host("count", [&counter] { ++counter; }); };
  const LinearOperator<double> a(
      context(), matrix.rows(), std::bind_front(&LinearOperator<double>::apply, matrix),
      {.apply_and_dot = [&](Sequence& steps, const auto& input, const auto& output, const auto& dot) {
        count(steps, fused_products);
        matrix.apply_and_dot(steps, input, output, dot);
      }});
  const Preconditioner<double> inverse(
      [&](Sequence& steps, const auto& input, const auto& output) {
        count(steps, applications);
        jacobi.apply(steps, input, output);
      },
      {.set_up = [&](Sequence& steps) {
        count(steps, set_ups);
        jacobi.set_up(steps);
      }});
  const Solved solved = solve_with(make_solver(Method::cg, a, inverse), system.b);
  EXPECT_EQ(solved.stop_reason, StopReason::converged);
  EXPECT_LT(largest_difference(solved.x, PlainKrylov(system, {Method::cg, Inverse::jacobi}, solved.iterations).x()),
            1e-9);
  EXPECT_EQ(set_ups, 1);
  EXPECT_EQ(applications, solved.iterations);
  EXPECT_EQ(fused_products, solved.iterations);
}

/// Threads that stand for processes, each with a Context and some rows of one system.
class Ranks {
 public:
  Ranks(const System& system, std::vector<Index> first_rows)
      : system_(system),
        first_rows_(std::move(first_rows)),
        posted_(first_rows_.size() - 1),
        barrier_(std::ssize(posted_)) {}

  std::vector<Solved> solve(Backend backend, const Recipe& recipe) {
    std::vector<Solved> results(posted_.size());
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (std::size_t rank = 0; rank < results.size(); ++rank) {
      threads.emplace_back([&, rank] {
        const LinearOperator<double> a = operator_of(Context(backend), rank);
        results[rank] =
            solve_with(make_solver(recipe.method, a, make_inverse(recipe.inverse, a)), share_of(system_.b, rank));
      });
    }
    threads.clear();
    return results;
  }

 private:
  Vector share_of(const Vector& whole, std::size_t rank) const {
    return {whole.begin() + first_rows_[rank], whole.begin() + first_rows_[rank + 1]};
  }

  /// Every rank's values, one after another.
  Vector gather(std::size_t rank, const double* values, std::size_t count) {
    posted_[rank].assign(values, values + count);
    barrier_.arrive_and_wait();
    Vector all;
    for (const Vector& part : posted_) all.insert(all.end(), part.begin(), part.end());
    barrier_.arrive_and_wait();
    return all;
  }

  LinearOperator<double> operator_of(const Context& context, std::size_t rank) {
    const auto multiply = [this, rank](View<const double> input, double* output) {
      std::ranges::copy(share_of(system_.times(gather(rank, input.data_handle(), input.size())), rank), output);
    };
    const auto add_up = [this, rank](View<double> sums) {
      const Vector all = gather(rank, sums.data_handle(), sums.size());
      std::fill_n(sums.data_handle(), sums.size(), 0);
      for (std::size_t index = 0; index < all.size(); ++index) sums(index % sums.size()) += all[index];
    };
    return {context,
            first_rows_[rank + 1] - first_rows_[rank],
            [=](Sequence& steps, const auto& input, const auto& output) {
              steps.host("multiply", multiply, input, output);
            },
            {.diagonal = upload<double>(context, share_of(system_.diagonal(), rank)),
             .combine = [=](Sequence& steps, const Array<double>& sums) { steps.host("add_up", add_up, sums); }}};
  }

  const System& system_;
  std::vector<Index> first_rows_;
  std::vector<Vector> posted_;
  std::barrier<> barrier_;
};

TEST_P(OperatorTest, RanksThatCombineTheirSumsTakeTheSameDecisions) {
  // The second rank has no rows, and the first has only zeros of b.
  System system = grid_system(6);
  std::fill_n(system.b.begin(), 5, 0);
  for (const Recipe& recipe : recipes({Inverse::none, Inverse::jacobi, Inverse::chebyshev})) {
    if (!recipe.matrix_free) continue;
    SCOPED_TRACE(recipe);
    const std::vector<Solved> results = Ranks(system, {0, 5, 5, 36}).solve(GetParam(), recipe);
    Vector x;
    for (const Solved& solved : results) {
      expect_outcome(solved, StopReason::converged, results[0].iterations);
      EXPECT_EQ(solved.relative_residual, results[0].relative_residual);
      x.insert(x.end(), solved.x.begin(), solved.x.end());
    }
    EXPECT_NEAR(system.relative_residual(x), results[0].relative_residual, 1e-14);
    EXPECT_LE(std::abs(results[0].iterations - solve(context(), system, recipe).iterations), 1);
  }
}

TEST_P(OperatorTest, EveryRankLearnsOfAZeroOnOneRanksDiagonal) {
  const System system = dense_system({{1, 0, 0}, {0, 0, 1}, {0, 1, 0}}, {1, 1, 0});
  for (const Solved& solved : Ranks(system, {0, 1, 3}).solve(GetParam(), {Method::cg, Inverse::jacobi})) {
    expect_outcome(solved, StopReason::breakdown, 0);
  }
}

TEST_P(OperatorTest, RefusesWhatItCannotUse) {
  const ApplySteps<double> copy = [](Sequence& steps, const auto& input, const auto& output) {
    steps.copy(input, output);
  };
  const Array<double> three(context(), 3), four(context(), 4);
  const LinearOperator<double> identity(context(), 3, copy);
  EXPECT_THAT([&] { LinearOperator<double>(context(), -1, copy); }, is_refused("rows is -1"));
  EXPECT_THAT([&] { LinearOperator<double>(context(), 3, nullptr); }, is_refused("empty function"));
  EXPECT_THAT([&] { LinearOperator<double>(context(), 3, copy, {.diagonal = four}); }, is_refused("diagonal is 4"));
  EXPECT_THAT([&] { return Preconditioner<double>(nullptr); }, is_refused("empty function"));
  EXPECT_THAT([&] { Preconditioner<double>::jacobi(identity); }, is_refused("OperatorOptions::diagonal"));
  EXPECT_THAT([&] { Program(context(), [&](Sequence& steps) { identity.apply(steps, three, four); }); },
              is_refused("output has 4"));
}

GRAPHLOOP_TEST_ON_ALL_BACKENDS(OperatorTest);

}  // namespace
}  // namespace graphloop::testing
