// The lines of a text file, and errors that point at them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/input_file.hpp"
#include "common/text.hpp"

namespace graphloop::io {

/// A cursor over the lines that are not blank. It accepts LF, CRLF and CR, and drops a UTF-8 byte-order mark.
class LineReader {
 public:
  /// Starts on the first line. Fails if the file is not text.
  explicit LineReader(InputFile& file);

  bool at_end() const { return line_.empty(); }

  /// This many bytes past the end of a line can safely be read, and the first of them is a CR or an LF.
  static constexpr std::size_t padding = 8;

  /// Returns the current line without its line ending. The view is valid until the cursor moves.
  std::string_view line() const { return line_; }

  /// Returns the current line's number, counted from 1. At the end of the file, it is that of the last line.
  std::int64_t line_number() const { return line_number_; }

  /// Whether the line starts with # or %, after any blanks.
  bool at_comment() const { return is_comment(trim_front(line_)); }

  void advance();

  /// Advances to a line that is not a comment, and returns whether there was one.
  bool advance_to_data();

  /// Throws InputError for the current line.
  [[noreturn]] void fail(const std::string& cause) const;

  const InputFile& file() const { return file_; }

 private:
  bool refill();

  InputFile& file_;
  std::vector<char> buffer_;
  std::string_view unread_;
  std::string_view line_;
  std::int64_t line_number_ = 0;
};

}  // namespace graphloop::io
