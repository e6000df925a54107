// Checks that shapes, pitches and strides describe memory that graphloop can use.
#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>

#include <graphloop/detail/binding/part.hpp>
#include <graphloop/double_buffer.hpp>
#include <graphloop/error.hpp>

namespace graphloop::detail {
namespace {

Index checked_product(Index left, Index right) {
  Index product = 0;
  if (__builtin_mul_overflow(left, right, &product))
    throw UsageError("an array's size in bytes does not fit in 63 bits.");
  return product;
}

}  // namespace

Layout::Layout(ElementType type, std::span<const Index> shape, std::size_t pitch_bytes)
    : element(type), rank(static_cast<int>(shape.size())) {
  std::ranges::copy(shape, extents.begin());
  for (const Index extent : shape) {
    if (extent < 0) throw UsageError("an array cannot have the extent " + std::to_string(extent) + ".");
    rows = checked_product(rows, columns);
    columns = extent;
  }
  pitch = columns;
  if (pitch_bytes != 0 && rank > 1) {
    pitch = static_cast<Index>(pitch_bytes / element.bytes);
    if (pitch_bytes % element.bytes != 0 || pitch < columns) {
      throw UsageError("a pitch of " + std::to_string(pitch_bytes) + " bytes does not suit rows of " +
                       std::to_string(columns) + " elements of " + std::to_string(element.bytes) +
                       " bytes. Give it in bytes: a whole number of elements, and at least one row.");
    }
  }
  checked_product(checked_product(rows, pitch), static_cast<Index>(element.bytes));
}

Layout Part::layout() const {
  const Layout& whole = buffer->layout();
  if (!row) return whole;
  std::array extents = whole.extents;
  extents[0] = count.value_or(1);
  return {whole.element, std::span(extents).first(static_cast<std::size_t>(whole.rank)).subspan(count ? 0 : 1),
          whole.pitch_bytes()};
}

PitchBytes pitch_from_strides(std::span<const Index> extents, std::span<const Index> strides,
                              std::size_t element_bytes) {
  // A dimension of extent one may have any stride, so the pitch comes from the innermost row dimension that is longer.
  Index pitch = 0;
  Index expected = 1;
  for (std::size_t dimension = extents.size(); dimension-- > 0;) {
    const bool innermost = dimension + 1 == extents.size();
    if (extents[dimension] <= 1) continue;
    if (!innermost && pitch == 0) expected = pitch = strides[dimension];
    if (strides[dimension] != expected || expected <= 0) {
      throw UsageError(
          "the mdspan has stride " + std::to_string(strides[dimension]) + " in dimension " + std::to_string(dimension) +
          ". An Array needs a last stride of 1 and evenly spaced rows; reverse the extents of column-major data.");
    }
    expected *= extents[dimension];
  }
  return {static_cast<std::size_t>(pitch) * element_bytes};
}

bool overlap(const Buffer& first, const Buffer& second) {
  const bool in_order = std::less<>()(first.address(), second.address());
  const Buffer& low = in_order ? first : second;
  const Buffer& high = in_order ? second : first;
  const auto start = reinterpret_cast<std::uintptr_t>(high.address());
  if (!low.address() || high.layout().size() == 0 || !low.layout().spans(low.address(), start)) return false;
  const std::size_t pitch = low.layout().pitch_bytes();
  if (high.layout().pitch_bytes() != pitch) return true;
  const std::size_t column = (start - reinterpret_cast<std::uintptr_t>(low.address())) % pitch;
  return column < low.layout().row_bytes() || column + high.layout().row_bytes() > pitch;
}

void check_swappable(const std::string& subject, const Buffer& first, const Buffer& second) {
  const Layout& left = first.layout();
  const Layout& right = second.layout();
  const std::string both = subject + " pairs " + first.describe() + " with " + second.describe();
  if (left.extents != right.extents || left.pitch != right.pitch) {
    throw UsageError(both + ", whose shape or pitch differs. Give both the same layout.");
  }
  if (&first == &second || overlap(first, second))
    throw UsageError(both + ", which is the same memory. Give each its own.");
}

}  // namespace graphloop::detail
