// The levels of smoothed aggregation (Vaněk, Mandel and Brezina, Computing 56, 1996), in double.
//
// With the tentative prolongator T, the next level's matrix is R A P, where P is T after one step of Jacobi's method on
// the kept entries of A. R is the transpose of P if A is symmetric. Otherwise it is that of T, which keeps the coarse
// levels of a strong wind stable where the other does not.
#pragma once

#include <cfloat>
#include <cmath>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <graphloop/solvers/preconditioner.hpp>

#include "amg/aggregation.cuh"

namespace graphloop::detail::amg {

struct MatrixSurvey {
  Sum<double>&twist, &squares, &signs;
  Min<Index>&first_hollow_row, &first_bad_row;
};

/// For pseudo-random x and y, and the matrix S that is A scaled by its diagonal, `twist` is x . S y - y . S x.
struct SurveyRows {
  GRAPHLOOP_FUNCTION void operator()(Index row, Rows rows, View<const double> values, View<const double> scales,
                                     MatrixSurvey survey) const {
    const auto x = [](Index index) { return scrambled(index + 1) * 0x1p-30 - 1; };
    const auto y = [](Index index) { return scrambled(scrambled(index + 1)) * 0x1p-30 - 1; };
    double twist = 0, squares = 0, magnitudes = 0;
    for (std::int32_t entry = rows.offsets(row); entry < rows.offsets(row + 1); ++entry) {
      const std::int32_t column = rows.columns(entry);
      const double scaled = column == row ? 0 : values(entry) * scales(row) * scales(column);
      twist += scaled * (x(row) * y(column) - y(row) * x(column));
      squares += scaled * scaled;
      magnitudes += fabs(values(entry));
    }
    survey.twist.add(twist);
    survey.squares.add(squares);
    survey.signs.add(diagonal_entry(row, rows.offsets, rows.columns, values) < 0 ? -1 : 1);
    if (!(magnitudes <= DBL_MAX)) survey.first_bad_row.add(row);
    if (magnitudes > 0 && scales(row) == 0) survey.first_hollow_row.add(row);
  }
};

/// Writes what LeftValues::smoothing needs. The entries that are not kept are added to the diagonal. Dividing by the
/// sum of a row's magnitudes puts every eigenvalue below 1, so none has to be estimated.
struct WeighSmoothing {
  double weight;

  GRAPHLOOP_FUNCTION void operator()(Index row, Rows rows, View<const double> values, View<const std::uint8_t> marks,
                                     View<double, 2> smoothing) const {
    double diagonal = 0, others = 0, own = 0;
    for (std::int32_t entry = rows.offsets(row); entry < rows.offsets(row + 1); ++entry) {
      (marks(entry) & kept) != 0 ? others += fabs(values(entry)) : diagonal += values(entry);
      own += rows.columns(entry) == row ? values(entry) : 0;
    }
    const double step = others > 0 ? copysign(weight, own) / (fabs(diagonal) + others) : 0;
    smoothing(0, row) = 1 - step * diagonal;
    smoothing(1, row) = -step;
  }
};

/// How one level leads to the next.
struct Coarsening {
  /// Unless it is `smoothed`, the prolongator is the tentative one.
  std::optional<Product> smoothed;
  Array<const std::uint8_t> marks;
  Array<double, 2> smoothing;
  Matrix prolongator;
  LeftFactor restrictor;
  Product a_p;
  Product coarse;
};

class Hierarchy {
 public:
  /// A level of up to this many rows is the last, and is inverted.
  static constexpr Index most_dense_rows = 128;

  Hierarchy(const Pattern& pattern, const Array<const double>& values, const AmgOptions& options)
      : matrices_{{pattern, values}} {
    survey();
    NearNullSpace near_null{options.block_size, options.near_null_space.value_or(Array<double, 2>(context(), {0, 0}))};
    const bool keeps_weak = options.block_size > 1 || options.near_null_space;
    Index room = most_complexity * pattern.entries() + most_dense_rows * most_dense_rows;
    while (matrices_.back().pattern.rows() > (coarsenings_.empty() ? 0 : most_dense_rows)) {
      const LeftFactor a = matrices_.back();
      const std::optional<Aggregation> aggregation = aggregate(a, near_null, keeps_weak, a.pattern.rows() * 4 / 5);
      if (!aggregation) break;
      std::optional<Coarsening> coarsening = coarsen(a, *aggregation, true, room / 2);
      if (!coarsening) coarsening = coarsen(a, *aggregation, false, room);
      if (!coarsening) break;
      const Matrix& coarse = coarsenings_.emplace_back(*coarsening).coarse.result();
      matrices_.push_back({coarse.pattern, coarse.values});
      room -= coarse.pattern.entries();
      near_null = aggregation->coarse;
      run_now(context(), [&](Sequence& steps) { append_values(steps, coarsenings_.size() - 1); });
    }
  }

  const Context& context() const { return matrices_[0].pattern.context(); }
  const std::vector<LeftFactor>& matrices() const { return matrices_; }
  /// There is one fewer than the matrices.
  const std::vector<Coarsening>& coarsenings() const { return coarsenings_; }
  bool is_symmetric() const { return is_symmetric_; }
  /// Whether most of the diagonal is.
  bool is_negative() const { return is_negative_; }

  /// Appends the steps that work out every coarse value from those of the first matrix.
  void append_values(Sequence& steps) const {
    for (std::size_t level = 0; level < coarsenings_.size(); ++level) append_values(steps, level);
  }

 private:
  /// The coarse levels together have at most this many times the entries of the matrix. A level that would take over
  /// half of what is left is made again with a prolongator that is not smoothed.
  static constexpr Index most_complexity = 4;
  /// The products on the way to a coarse matrix may have this many times the entries that it may.
  static constexpr Index product_allowance = 4;

  void survey() {
    const LeftFactor& a = matrices_[0];
    const Index rows = a.pattern.rows();
    const Array<double> scales(context(), rows);
    const Scalar<double> twist(context()), squares(context()), signs(context());
    const Scalar<Index> hollow(context()), bad(context());
    run_now(context(), [&](Sequence& steps) {
      steps.for_each("scale", range(rows), ScaleByDiagonal{}, a.pattern.argument(), a.values, scales);
      steps.for_each(
          "survey", range(rows), SurveyRows{}, a.pattern.argument(), a.values, scales,
          group<MatrixSurvey>(sum_into(twist), sum_into(squares), sum_into(signs), min_into(hollow), min_into(bad)));
    });
    if (const Index row = bad.to_host(); row < rows)
      throw UsageError("AMG was given a matrix with a value that is not finite in row " + std::to_string(row) +
                       ", counting from 0.");
    if (const Index row = hollow.to_host(); row < rows) {
      throw UsageError("AMG needs a diagonal with no zero, and row " + std::to_string(row) +
                       ", counting from 0, has one. Use MINRES or GMRES with no preconditioner.");
    }
    if (rows > 0 && squares.to_host() == 0 && std::ranges::count(scales.to_host(), 0.0) == rows)
      throw UsageError(
          "AMG was given a matrix of zeros. It chooses its levels from the values, so assemble those first.");
    // Rounding to float leaves a tenth of this.
    is_symmetric_ = std::abs(twist.to_host()) <= 1e-6 * std::sqrt(squares.to_host());
    is_negative_ = signs.to_host() < 0;
  }

  std::optional<Coarsening> coarsen(const LeftFactor& a, const Aggregation& aggregation, bool smooths,
                                    Index most_entries) const {
    const Array<double, 2> smoothing(context(), {2, smooths ? a.pattern.rows() : 0});
    std::optional<Product> smoothed;
    if (smooths) {
      LeftFactor smoother = a;
      smoother.marks = aggregation.marks;
      smoother.smoothing = smoothing;
      smoothed = Product::of(smoother, aggregation.tentative, product_allowance * most_entries);
      if (!smoothed) return std::nullopt;
    }
    const Matrix& p = smoothed ? smoothed->result() : aggregation.tentative;
    const bool restricts_by_p = smoothed && is_symmetric_;
    const Matrix& transposed = restricts_by_p ? p : aggregation.tentative;
    LeftFactor needed_rows = a;
    needed_rows.needed = transposed.pattern.offsets;
    const std::optional<Product> a_p = Product::of(needed_rows, p, product_allowance * most_entries);
    if (!a_p) return std::nullopt;
    const Transpose transpose = restricts_by_p ? transpose_of(p.pattern) : aggregation.members;
    const LeftFactor r{transpose.pattern, transposed.values, transpose.sources};
    const std::optional<Product> coarse = Product::of(r, a_p->result(), most_entries);
    if (!coarse) return std::nullopt;
    return Coarsening{smoothed, aggregation.marks, smoothing, p, r, *a_p, *coarse};
  }

  void append_values(Sequence& steps, std::size_t level) const {
    const LeftFactor& a = matrices_[level];
    const Coarsening& next = coarsenings_[level];
    const std::string number = std::to_string(level);
    if (next.smoothed) {
      // These weights took the fewest iterations on diffusion, and on a strong wind.
      steps.for_each("weigh" + number, range(a.pattern.rows()), WeighSmoothing{is_symmetric_ ? 1.5 : 4.0 / 3},
                     a.pattern.argument(), a.values, next.marks, next.smoothing);
      next.smoothed->append_values(steps, "p" + number);
    }
    next.a_p.append_values(steps, "a_p" + number);
    next.coarse.append_values(steps, "r_a_p" + number);
  }

  std::vector<LeftFactor> matrices_;
  std::vector<Coarsening> coarsenings_;
  bool is_symmetric_ = true;
  bool is_negative_ = false;
};

}  // namespace graphloop::detail::amg
