// The analysis of a matrix, and the choice of a method from it.
#include <graphloop/solvers/linear_method.hpp>

#include "support/checks.hpp"
#include "systems.hpp"

namespace graphloop::testing {
namespace {

MatrixTraits traits_of_rows(const Shape<2>& shape, const std::vector<std::int64_t>& offsets,
                            const std::vector<std::int32_t>& columns, const Vector& values) {
  return analyse_matrix(shape, offsets, columns, values);
}

TEST(MatrixAnalysis, AddsUpRepeatedEntriesInAnyOrder) {
  // The rows are (4, 0, -3), (0, 1, 0) and (-3, 0, 5).
  const MatrixTraits traits = traits_of_rows({3, 3}, {0, 4, 5, 7}, {2, 0, 2, 0, 1, 2, 0}, {-1, 3, -2, 1, 1, 5, -3});
  EXPECT_TRUE(traits.square && traits.symmetric && traits.positive_diagonal && traits.diagonally_dominant);
  EXPECT_EQ(traits.asymmetry, std::nullopt);
  EXPECT_EQ(traits.sum, 4);
  EXPECT_EQ(traits.zero_diagonals, 0);
}

TEST(MatrixAnalysis, NamesAnEntryWhoseMirrorImageIsMissingOrDiffersByMoreThanRounding) {
  EXPECT_EQ(traits_of_rows({2, 2}, {0, 1, 3}, {0, 0, 1}, {1, 2, 1}).asymmetry,
            "entry (0, 1) is 0 and entry (1, 0) is 2, counting from 0");
  EXPECT_TRUE(traits_of_rows({2, 2}, {0, 1, 2}, {1, 0}, {1, 1 + 0.9e-14}).symmetric);
  EXPECT_FALSE(traits_of_rows({2, 2}, {0, 1, 2}, {1, 0}, {1, 1 + 1.1e-14}).symmetric);
  EXPECT_FALSE(traits_of_rows({1, 2}, {0, 1}, {0}, {1}).symmetric);
  EXPECT_THAT([] { traits_of_rows({2, 2}, {0, 1, 2}, {1, 2}, {1, 1}); }, is_refused("column_indices[1] = 2"));
}

TEST(MatrixAnalysis, FindsRowsThatSumToZeroAndTheRatioOfTheirScales) {
  const auto traits = [](const Vector& values) {
    return traits_of_rows({3, 3}, {0, 3, 3, 5}, {0, 1, 2, 0, 2}, values);
  };
  EXPECT_TRUE(traits({0.3, -0.1, -0.2, -600, 600}).rows_sum_to_zero);
  EXPECT_FALSE(traits({0.3 + 1e-13, -0.1, -0.2, -600, 600}).rows_sum_to_zero);
  EXPECT_DOUBLE_EQ(traits({0.3, -0.1, -0.2, -600, 600}).row_scale_ratio, 2000);
}

TEST(MethodChoice, FollowsTheMatrixUnlessTheRequestCannotSuitIt) {
  const MatrixTraits definite{.square = true, .symmetric = true}, hollow{.square = true, .zero_diagonals = 1};
  using enum LinearMethod;
  using Stages = std::vector<MethodStage>;
  constexpr auto none = PreconditionerKind::none, scaling = PreconditionerKind::jacobi;
  EXPECT_EQ(choose_method({}, definite).stages, (Stages{{cg, scaling}, {minres, scaling}, {gmres, scaling}}));
  EXPECT_EQ(choose_method({}, hollow).stages, (Stages{{gmres, none}, {bicgstab, none}}));
  EXPECT_EQ(choose_method({}, {.square = true, .symmetric = true, .positive_diagonal = false}).stages[0].method,
            minres);
  EXPECT_EQ(choose_method({.method = cg}, definite).stages, (Stages{{cg, none}}));
  EXPECT_THAT([&] { choose_method({.method = minres}, hollow); }, is_refused("which MINRES needs"));
  EXPECT_THAT([&] { choose_method({.method = LinearMethod::cg}, hollow); }, is_refused("is not symmetric"));
  EXPECT_THAT([] { choose_method({}, {}); }, is_refused("not square"));
}

}  // namespace
}  // namespace graphloop::testing
