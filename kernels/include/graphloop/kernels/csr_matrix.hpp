// A sparse matrix in a context's memory, as compressed sparse rows.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <graphloop/array.hpp>
#include <graphloop/kernels/detail/sparse/row_schedule.hpp>
#include <graphloop/kernels/precision.hpp>

namespace graphloop {
namespace detail {
std::vector<std::int32_t> narrow_offsets(const Shape<2>& shape, std::span<const std::int64_t> row_offsets);
void check_values(const Shape<2>& shape, Index indices, Index values, bool has_one_context);
}  // namespace detail

/// Checks compressed sparse rows on the host, as a CsrMatrix does. `Offset` is std::int32_t or std::int64_t.
template <class Offset>
void check_rows(const Shape<2>& shape, std::span<const Offset> row_offsets,
                std::span<const std::int32_t> column_indices, Index entries);

/// Row `i` holds the entries from `row_offsets[i]` up to `row_offsets[i + 1]`, and everything counts from zero. A row's
/// entries may come in any order, and repeated ones add up. A handle, like Array.
template <Precision Real>
class CsrMatrix {
 public:
  /// Copies a matrix from the host. Throws UsageError, naming the array and the position, if sizes or indices disagree.
  CsrMatrix(const Context& context, const Shape<2>& shape, std::span<const std::int32_t> row_offsets,
            std::span<const std::int32_t> column_indices, std::span<const Real> values);

  /// Copies a matrix that has wider offsets, such as io::read_matrix returns. It also throws for too many entries.
  template <std::same_as<std::int64_t> Offset>
  CsrMatrix(const Context& context, const Shape<2>& shape, const std::vector<Offset>& row_offsets,
            std::span<const std::int32_t> column_indices, std::span<const Real> values)
      : CsrMatrix(context, shape, detail::narrow_offsets(shape, row_offsets), column_indices, values) {}

  /// Uses your arrays, after the same checks, for which it reads the offsets and indices back once. Those must not
  /// change afterwards. The values may, between runs or in an earlier step.
  static CsrMatrix wrap(const Shape<2>& shape, Array<const std::int32_t> row_offsets,
                        Array<const std::int32_t> column_indices, Array<const Real> values);

  /// Does the same for a matrix that your own code has just built. It reads only the offsets back, and takes your word
  /// that every column index is in range.
  static CsrMatrix wrap_trusted(const Shape<2>& shape, Array<const std::int32_t> row_offsets,
                                Array<const std::int32_t> column_indices, Array<const Real> values);

  /// Returns a matrix with this pattern and other values, of either precision. It reads nothing back.
  template <Precision Other>
  CsrMatrix<Other> with_values(const Array<const Other>& values) const {
    detail::check_values(shape_, entries(), values.size(), values.context() == context());
    return {shape_, schedule_, row_offsets_, column_indices_, values};
  }

  Index rows() const { return shape_[0]; }
  Index columns() const { return shape_[1]; }
  /// How many entries are stored, zeros and repeats included.
  Index entries() const { return values_.size(); }

  const Array<const std::int32_t>& row_offsets() const { return row_offsets_; }
  const Array<const std::int32_t>& column_indices() const { return column_indices_; }
  const Array<const Real>& values() const { return values_; }
  const Context& context() const { return values_.context(); }

  /// How for_each_row_product shares out the rows. It is not API.
  friend const detail::RowSchedule& schedule_of(const CsrMatrix& matrix) { return matrix.schedule_; }

 private:
  template <Precision>
  friend class CsrMatrix;

  CsrMatrix(const Shape<2>& shape, detail::RowSchedule schedule, Array<const std::int32_t> row_offsets,
            Array<const std::int32_t> column_indices, Array<const Real> values);

  Shape<2> shape_;
  detail::RowSchedule schedule_;
  Array<const std::int32_t> row_offsets_;
  Array<const std::int32_t> column_indices_;
  Array<const Real> values_;
};

extern template class CsrMatrix<float>;
extern template class CsrMatrix<double>;

}  // namespace graphloop
