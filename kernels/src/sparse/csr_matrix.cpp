#include <algorithm>
#include <functional>
#include <limits>
#include <string>
#include <utility>

#include <graphloop/error.hpp>
#include <graphloop/kernels/csr_matrix.hpp>

namespace graphloop {
namespace {

using Indices = std::span<const std::int32_t>;
using std::to_string;

[[noreturn]] void refuse(const Shape<2>& shape, const std::string& cause) {
  throw UsageError("a CsrMatrix of " + to_string(shape) + " " + cause);
}

template <class Span>
std::string element(const char* name, Span array, typename Span::iterator position) {
  return std::string("has ") + name + "[" + to_string(position - array.begin()) + "] = " + to_string(*position);
}

template <class Offset>
void check_offsets(const Shape<2>& shape, std::span<const Offset> row_offsets, Index entries) {
  const auto [shorter, longer] = std::ranges::minmax(shape.extents());
  if (shorter < 0 || longer > std::numeric_limits<std::int32_t>::max()) {
    refuse(shape, "cannot be made. Each extent must be from 0 to 2^31 - 1.");
  }
  if (std::ssize(row_offsets) != shape[0] + 1) {
    refuse(shape, "has " + to_string(row_offsets.size()) + " row_offsets. It needs " + to_string(shape[0] + 1) +
                      ", one more than its rows.");
  }
  if (row_offsets.front() != 0) {
    refuse(shape,
           element("row_offsets", row_offsets, row_offsets.begin()) + ". It must be 0: indices count from zero.");
  }
  if (const auto fall = std::ranges::adjacent_find(row_offsets, std::greater{}); fall != row_offsets.end()) {
    refuse(shape,
           element("row_offsets", row_offsets, fall + 1) + " after " + to_string(*fall) + ". They must not fall.");
  }
  if (row_offsets.back() != entries) {
    refuse(shape, element("row_offsets", row_offsets, row_offsets.end() - 1) +
                      ". The last must be the number of entries, " + to_string(entries) + ".");
  }
}

detail::RowSchedule checked_schedule(const Context& context, const Shape<2>& shape, Indices offsets, Indices columns,
                                     Index values) {
  check_rows(shape, offsets, columns, values);
  return detail::RowSchedule::of(context, offsets);
}

template <class Real>
void check_arrays(const Shape<2>& shape, const Array<const std::int32_t>& offsets,
                  const Array<const std::int32_t>& columns, const Array<const Real>& values) {
  detail::check_values(shape, columns.size(), values.size(),
                       offsets.context() == values.context() && columns.context() == values.context());
}

template <class T>
Array<const T> upload(const Context& context, std::span<const T> values, const char* name) {
  const Array<T> array(context, values.size(), values);
  array.set_name(name);
  return array;
}

}  // namespace

void detail::check_values(const Shape<2>& shape, Index indices, Index values, bool has_one_context) {
  if (!has_one_context) refuse(shape, "has arrays from more than one Context. Make all three from the same one.");
  if (indices != values) {
    refuse(shape, "has " + std::to_string(indices) + " column_indices and " + std::to_string(values) +
                      " values. It needs one of each for every entry.");
  }
}

template <class Offset>
void check_rows(const Shape<2>& shape, std::span<const Offset> row_offsets, Indices column_indices, Index entries) {
  detail::check_values(shape, std::ssize(column_indices), entries, true);
  check_offsets(shape, row_offsets, entries);
  const auto is_outside = [&](std::int32_t column) { return column < 0 || column >= shape[1]; };
  if (const auto stray = std::ranges::find_if(column_indices, is_outside); stray != column_indices.end()) {
    refuse(shape, element("column_indices", column_indices, stray) + ". Each must be at least 0 and below " +
                      to_string(shape[1]) + ".");
  }
}

template void check_rows(const Shape<2>&, Indices, Indices, Index);
template void check_rows(const Shape<2>&, std::span<const std::int64_t>, Indices, Index);

std::vector<std::int32_t> detail::narrow_offsets(const Shape<2>& shape, std::span<const std::int64_t> row_offsets) {
  const auto wide = std::ranges::find_if_not(row_offsets, std::in_range<std::int32_t, std::int64_t>);
  if (wide != row_offsets.end()) refuse(shape, "has an offset of " + to_string(*wide) + ". The limit is 2^31 - 1.");
  return {row_offsets.begin(), row_offsets.end()};
}

template <Precision Real>
CsrMatrix<Real>::CsrMatrix(const Shape<2>& shape, detail::RowSchedule schedule, Array<const std::int32_t> row_offsets,
                           Array<const std::int32_t> column_indices, Array<const Real> values)
    : shape_(shape),
      schedule_(std::move(schedule)),
      row_offsets_(std::move(row_offsets)),
      column_indices_(std::move(column_indices)),
      values_(std::move(values)) {}

template <Precision Real>
CsrMatrix<Real>::CsrMatrix(const Context& context, const Shape<2>& shape, Indices row_offsets, Indices column_indices,
                           std::span<const Real> values)
    : shape_(shape),
      schedule_(checked_schedule(context, shape, row_offsets, column_indices, std::ssize(values))),
      row_offsets_(upload(context, row_offsets, "row_offsets")),
      column_indices_(upload(context, column_indices, "column_indices")),
      values_(upload(context, values, "values")) {}

template <Precision Real>
CsrMatrix<Real> CsrMatrix<Real>::wrap(const Shape<2>& shape, Array<const std::int32_t> row_offsets,
                                      Array<const std::int32_t> column_indices, Array<const Real> values) {
  check_arrays(shape, row_offsets, column_indices, values);
  detail::RowSchedule schedule =
      checked_schedule(values.context(), shape, row_offsets.to_host(), column_indices.to_host(), values.size());
  return {shape, std::move(schedule), std::move(row_offsets), std::move(column_indices), std::move(values)};
}

template <Precision Real>
CsrMatrix<Real> CsrMatrix<Real>::wrap_trusted(const Shape<2>& shape, Array<const std::int32_t> row_offsets,
                                              Array<const std::int32_t> column_indices, Array<const Real> values) {
  check_arrays(shape, row_offsets, column_indices, values);
  const std::vector<std::int32_t> offsets = row_offsets.to_host();
  check_offsets<std::int32_t>(shape, offsets, values.size());
  detail::RowSchedule schedule = detail::RowSchedule::of(values.context(), offsets);
  return {shape, std::move(schedule), std::move(row_offsets), std::move(column_indices), std::move(values)};
}

template class CsrMatrix<float>;
template class CsrMatrix<double>;

}  // namespace graphloop
