// What a copy step reads or writes, with its type erased: a Scalar, an Array, or one or several of its rows.
#pragma once

#include <optional>

#include <graphloop/arguments.hpp>

namespace graphloop::detail {

struct Part {
  /// Returns the layout of the row or rows if there are any, and otherwise the buffer's.
  Layout layout() const;

  BufferPointer buffer;
  std::optional<Position> row;
  std::optional<Index> count = std::nullopt;  ///< Set for a range of rows, of which `row` is the first.
};

template <class Data>
struct CopyTraits {};

template <class T>
struct CopyTraits<Scalar<T>> {
  using Element = T;
  static constexpr int rank = 0;
  static Part part(const Scalar<T>& scalar) { return {Access::buffer(scalar), std::nullopt}; }
};

template <class T, int Rank>
struct CopyTraits<Array<T, Rank>> {
  using Element = T;
  static constexpr int rank = Rank;
  static Part part(const Array<T, Rank>& array) { return {Access::buffer(array), std::nullopt}; }
};

template <class T, int Rank>
struct CopyTraits<Row<T, Rank>> {
  using Element = T;
  static constexpr int rank = Rank - 1;
  static Part part(const Row<T, Rank>& row) { return {Access::buffer(row.array), row.index}; }
};

template <class T, int Rank>
struct CopyTraits<RowRange<T, Rank>> {
  using Element = T;
  static constexpr int rank = Rank;
  static Part part(const RowRange<T, Rank>& rows) { return {Access::buffer(rows.array), rows.first, rows.count}; }
};

template <class Data>
concept Copyable = requires { CopyTraits<Data>::rank; };

}  // namespace graphloop::detail
