// The cells of an edge list's rows.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/line_reader.hpp"

namespace graphloop::io {

/// Splits rows at blanks, tabs, commas, semicolons or bars, with double quotes as in CSV.
class RowSplitter {
 public:
  /// Takes the separator from the reader's current line.
  RowSplitter(const LineReader& lines, bool has_comments);

  bool splits_at_blanks() const { return separator_ == ' '; }

  /// Whether the current line, which is a comment, would be a row of `width` cells if its mark were part of an id.
  bool could_be_row(std::size_t width) const;

  /// The cells of the reader's current line, less quotes, outer blanks, a comment or NetworkX's {attributes}. They
  /// last until the reader moves or the next call.
  const std::vector<std::string_view>& split();

 private:
  bool is_separator(char c) const;
  bool ends_row(std::string_view rest) const;
  std::string_view take_quoted(std::string_view& rest);
  std::string_view take_bare(std::string_view& rest) const;

  const LineReader& lines_;
  char separator_;  // A space stands for any run of blanks.
  bool has_comments_;
  std::vector<std::string_view> cells_;
  std::string unquoted_;
};

}  // namespace graphloop::io
