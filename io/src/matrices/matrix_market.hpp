// The syntax of Matrix Market files, shared by the readers of matrices, vectors and graphs.
#pragma once

#include <cstdint>
#include <string_view>

#include "common/line_reader.hpp"

namespace graphloop::io {

/// Skips leading comments, stopping at a Matrix Market banner or at data. Returns whether it is a banner.
bool find_banner(LineReader& lines);

enum class Symmetry { general, symmetric, skew_symmetric };

/// One entry of a matrix. Its row and column are counted from 0.
struct MatrixEntry {
  std::int32_t row = 0;
  std::int32_t column = 0;
  double value = 0;
};

/// Yields the entries as the file lists them, neither mirrored nor summed. They are in range and finite.
class MatrixMarketParser {
 public:
  /// Reads the banner and the size line, and leaves `lines` on the size line.
  explicit MatrixMarketParser(LineReader& lines);

  std::int32_t rows() const { return rows_; }
  std::int32_t columns() const { return columns_; }
  Symmetry symmetry() const { return symmetry_; }
  bool is_array() const { return is_array_; }

  /// Returns how many entries the size line promises. The constructor has checked that the file could hold them.
  std::int64_t entry_count() const { return entry_count_; }

  /// The most entries that there can be after mirroring.
  double mirrored_count() const { return product(entry_count_, symmetry_ == Symmetry::general ? 1 : 2); }

  /// Whether the entry also stands for one across the diagonal.
  bool is_mirrored(const MatrixEntry& entry) const {
    return symmetry_ != Symmetry::general && entry.row != entry.column;
  }

  /// Fails if the rows or columns far outnumber the entries. Readers that spend memory on each row should call it.
  void refuse_hollow_matrix() const;

  /// Reads the next entry. Returns false after the last one, having checked that nothing follows it.
  bool next(MatrixEntry& entry);

 private:
  enum class Field { real, integer, pattern };

  void parse_banner();
  void parse_sizes();
  bool parse_plain_entry(MatrixEntry& entry) const;
  void parse_entry(MatrixEntry& entry) const;
  std::int32_t take_index(std::string_view& text, std::string_view axis, std::int32_t size) const;
  double take_value(std::string_view& text) const;
  std::int32_t first_stored_row(std::int32_t column) const;

  LineReader& lines_;
  bool is_array_ = false;
  Field field_ = Field::real;
  Symmetry symmetry_ = Symmetry::general;
  std::int32_t rows_ = 0;
  std::int32_t columns_ = 0;
  std::int64_t entry_count_ = 0;
  std::int64_t entries_read_ = 0;
  MatrixEntry array_position_;
};

}  // namespace graphloop::io
