#include <cstdint>
#include <vector>

#include <graphloop/kernels/csr_matrix.hpp>

#include "support/backend_test.hpp"
#include "support/checks.hpp"

namespace graphloop::testing {
namespace {

using CsrMatrixTest = BackendTest;
using Indices = std::vector<std::int32_t>;

TEST_P(CsrMatrixTest, HoldsWhatItWasGiven) {
  const Indices offsets{0, 2, 2}, columns{2, 0};
  const std::vector<float> values{5, 7};
  const CsrMatrix<float> matrix(context(), {2, 3}, offsets, columns, values);
  EXPECT_EQ(matrix.rows(), 2);
  EXPECT_EQ(matrix.columns(), 3);
  EXPECT_EQ(matrix.entries(), 2);
  EXPECT_EQ(matrix.row_offsets().to_host(), offsets);
  EXPECT_EQ(matrix.column_indices().to_host(), columns);
  EXPECT_EQ(matrix.values().to_host(), values);
}

TEST_P(CsrMatrixTest, TakesWideOffsetsThatFit) {
  const std::vector<double> values{5, 7};
  const auto make = [&](std::int64_t last) {
    return CsrMatrix<double>(context(), {2, 3}, std::vector<std::int64_t>{0, 2, last}, Indices{2, 0}, values);
  };
  EXPECT_EQ(make(2).row_offsets().to_host(), (Indices{0, 2, 2}));
  EXPECT_THAT([&] { make((std::int64_t{1} << 32) + 2); }, is_refused("an offset of 4294967298"));
}

TEST_P(CsrMatrixTest, RefusesSizesAndIndicesThatDisagree) {
  struct Case {
    Shape<2> shape;
    Indices offsets;
    Indices columns;
    const char* message;
  };
  const std::vector<double> values{1, 2, 3};
  for (const Case& bad : std::vector<Case>{{{2, 2}, {0, 3}, {0, 1, 1}, "2 row_offsets. It needs 3"},
                                           {{2, 2}, {}, {0, 1, 1}, "0 row_offsets"},
                                           {{2, 2}, {0, 2, 3}, {0, 1}, "2 column_indices and 3 values"},
                                           {{2, 2}, {1, 2, 4}, {1, 2, 2}, "row_offsets[0] = 1"},
                                           {{2, 2}, {0, 4, 3}, {0, 1, 1}, "row_offsets[2] = 3 after 4"},
                                           {{2, 2}, {0, 1, 2}, {0, 1, 1}, "number of entries, 3"},
                                           {{2, 2}, {0, 2, 3}, {0, 2, 1}, "column_indices[1] = 2"},
                                           {{2, 2}, {0, 2, 3}, {0, 1, -1}, "column_indices[2] = -1"},
                                           {{-1, 2}, {}, {0, 1, 1}, "Each extent"},
                                           {{1, Index{1} << 31}, {0, 3}, {0, 1, 1}, "Each extent"}}) {
    const auto copy = [&] { return CsrMatrix<double>(context(), bad.shape, bad.offsets, bad.columns, values); };
    const auto wrap = [&] {
      return CsrMatrix<double>::wrap(bad.shape, Array<std::int32_t>(context(), bad.offsets.size(), bad.offsets),
                                     Array<std::int32_t>(context(), bad.columns.size(), bad.columns),
                                     Array<double>(context(), values.size(), values));
    };
    EXPECT_THAT(copy, is_refused(bad.message));
    EXPECT_THAT(wrap, is_refused(bad.message));
  }
}

TEST_P(CsrMatrixTest, RefusesArraysFromDifferentContexts) {
  const Array<std::int32_t> offsets(context(), 2, Indices{0, 1}), columns(context(), 1, Indices{0});
  const Array<double> values(Context(GetParam()), 1);
  EXPECT_THAT([&] { CsrMatrix<double>::wrap({1, 1}, offsets, columns, values); }, is_refused("more than one Context"));
}

TEST_P(CsrMatrixTest, SharesAPatternWithOtherValues) {
  const Array<std::int32_t> offsets(context(), 3, Indices{0, 2, 2}), columns(context(), 2, Indices{2, 0});
  const Array<double> values(context(), 2);
  const Array<float> others(context(), 2);
  const CsrMatrix<float> matrix =
      CsrMatrix<double>::wrap_trusted({2, 3}, offsets, columns, values).with_values<float>(others);
  EXPECT_EQ(matrix.columns(), 3);
  EXPECT_EQ(matrix.column_indices().data(), columns.data());
  EXPECT_EQ(matrix.values().data(), others.data());
  EXPECT_THAT([&] { matrix.with_values<double>(Array<double>(context(), 3)); },
              is_refused("2 column_indices and 3 values"));
  EXPECT_THAT([&] { CsrMatrix<double>::wrap_trusted({3, 3}, offsets, columns, values); }, is_refused("It needs 4"));
}

GRAPHLOOP_TEST_ON_ALL_BACKENDS(CsrMatrixTest);

}  // namespace
}  // namespace graphloop::testing
