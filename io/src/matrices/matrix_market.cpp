#include "matrices/matrix_market.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>

#include "common/numbers.hpp"
#include "common/scan.hpp"
#include "common/text.hpp"

namespace graphloop::io {
namespace {

constexpr std::int64_t most_rows = std::numeric_limits<std::int32_t>::max();

// A tiny file can claim two thousand million empty rows. Up to this many cost little, so they need no entries.
constexpr std::int64_t unconditional_rows = 10'000'000;
constexpr std::int64_t most_rows_per_entry = 100;

// Some graph collections write the banner with a single percent sign.
bool is_banner(std::string_view line) {
  const std::string word = lower_case(take_word(line));
  return word.starts_with("%%matrixmarket") || word == "%matrixmarket";
}

// Removes the next word and returns its value, if it is a whole number that fits.
std::optional<std::int64_t> take_count(std::string_view& text) {
  std::string_view rest = text;
  std::string_view word = take_word(rest);
  if (word.starts_with('+')) word.remove_prefix(1);
  std::int64_t value = 0;
  if (!is_digits(word) || std::from_chars(word.data(), word.data() + word.size(), value).ec != std::errc{}) return {};
  text = rest;
  return value;
}

// Skips blanks, reads an index and returns it counted from 0. Returns a negative number if it is out of range.
inline std::int32_t scan_index(const char*& next, std::int32_t size) {
  while (is_blank(*next)) ++next;
  std::uint64_t index = 0;
  const bool fits = scan_digits(next, index) <= most_scanned_digits && index <= static_cast<std::uint64_t>(size);
  return fits ? static_cast<std::int32_t>(index) - 1 : -1;
}

bool is_finished(std::string_view rest) {
  rest = trim_front(rest);
  return rest.empty() || is_comment(rest);
}

}  // namespace

bool find_banner(LineReader& lines) {
  while (lines.at_comment() && !is_banner(lines.line())) lines.advance();
  return lines.at_comment();
}

MatrixMarketParser::MatrixMarketParser(LineReader& lines) : lines_(lines) {
  parse_banner();
  parse_sizes();
  array_position_.row = first_stored_row(0);
}

void MatrixMarketParser::parse_banner() {
  if (!find_banner(lines_)) {
    lines_.fail("a Matrix Market file starts with a banner such as \"%%MatrixMarket matrix coordinate real general\"");
  }
  const std::string banner = lower_case(lines_.line());
  std::string_view rest = banner;
  if (const std::string_view word = take_word(rest); !word.ends_with("market")) {
    lines_.fail("the banner's words need spaces between them: " + excerpt(word));
  }
  const auto take_choice = [&](std::string_view what, std::string_view choices) {
    const std::string_view word = take_word(rest);
    if (word == "complex") lines_.fail("complex matrices are not supported");
    if (!is_one_of(word, choices)) {
      lines_.fail(concat("the banner's ", what, " is ", excerpt(word), "; it must be one of: ", choices));
    }
    return word;
  };
  take_choice("object", "matrix");
  is_array_ = take_choice("format", "coordinate array") == "array";
  const std::string_view field = take_choice("field", "real double integer unsigned-integer pattern");
  if (field.ends_with("integer")) field_ = Field::integer;
  if (field == "pattern") field_ = Field::pattern;
  const std::string_view symmetry = take_choice("symmetry", "general symmetric skew-symmetric hermitian");
  if (symmetry != "general") symmetry_ = symmetry == "skew-symmetric" ? Symmetry::skew_symmetric : Symmetry::symmetric;

  if (!is_finished(rest)) lines_.fail("the banner has an extra word, " + excerpt(trim(rest)));
  if (is_array_ && field_ == Field::pattern) lines_.fail("an array cannot be a pattern");
}

void MatrixMarketParser::parse_sizes() {
  if (!lines_.advance_to_data()) lines_.fail("the file ends before the size line");
  std::string_view rest = lines_.line();
  const auto rows = take_count(rest);
  const auto columns = take_count(rest);
  const auto entries = is_array_ ? 0 : take_count(rest);
  if (!rows || !columns || !entries || !is_finished(rest)) {
    lines_.fail(concat("expected the numbers of ", is_array_ ? "rows and columns" : "rows, columns and entries",
                       ", but found ", excerpt(trim(lines_.line()))));
  }
  const std::string size = concat("the matrix is ", *rows, " x ", *columns);
  if (*rows > most_rows || *columns > most_rows) lines_.fail(concat(size, "; the limit is ", most_rows, " each way"));
  if (symmetry_ != Symmetry::general && *rows != *columns) lines_.fail(size + ", but a symmetric one must be square");
  rows_ = static_cast<std::int32_t>(*rows);
  columns_ = static_cast<std::int32_t>(*columns);

  entry_count_ = *entries;
  if (is_array_) {
    const std::int64_t diagonal = symmetry_ == Symmetry::symmetric ? *rows : -*rows;
    entry_count_ = symmetry_ == Symmetry::general ? *rows * *columns : (*rows * *rows + diagonal) / 2;
  }
  const int shortest_line = is_array_ ? 2 : 4;
  if (const Bytes least = product(entry_count_, shortest_line); least > lines_.file().capacity()) {
    lines_.fail(concat("the size line promises ", entry_count_, " entries, which need at least ", describe_size(least),
                       ", but the file is too short for that"));
  }
}

void MatrixMarketParser::refuse_hollow_matrix() const {
  const std::int64_t side = std::max(rows_, columns_);
  if (side > unconditional_rows && side / most_rows_per_entry > entry_count_) {
    lines_.fail(concat("the matrix is ", rows_, " x ", columns_, " with only ", entry_count_, " entries; past ",
                       unconditional_rows, " rows or columns, it needs an entry for every ", most_rows_per_entry));
  }
}

bool MatrixMarketParser::next(MatrixEntry& entry) {
  const bool has_line = lines_.advance_to_data();
  if (entries_read_ == entry_count_) {
    if (has_line) lines_.fail(concat("too many entries: the size line promises ", entry_count_));
    return false;
  }
  if (!has_line) {
    lines_.fail(concat("too few entries: the size line promises ", entry_count_, ", but the file has ", entries_read_));
  }
  ++entries_read_;

  if (is_array_) {
    entry = array_position_;
    if (++array_position_.row == rows_) array_position_.row = first_stored_row(++array_position_.column);
  }
  if (!parse_plain_entry(entry)) parse_entry(entry);
  if (symmetry_ == Symmetry::skew_symmetric && entry.row == entry.column && entry.value != 0) {
    lines_.fail("the diagonal of a skew-symmetric matrix must be zero");
  }
  return true;
}

// Nearly every line is a valid entry in the plainest spelling. This reads one in a single pass, and leaves all else,
// every error included, to parse_entry.
bool MatrixMarketParser::parse_plain_entry(MatrixEntry& entry) const {
  const char* next = lines_.line().data();
  const char* const end = next + lines_.line().size();
  if (!is_array_) {
    entry.row = scan_index(next, rows_);
    entry.column = scan_index(next, columns_);
    if (entry.row < 0 || entry.column < 0 || (next < end && !is_blank(*next))) return false;
  }
  while (is_blank(*next)) ++next;
  if (field_ == Field::pattern) {
    entry.value = 1;
    return next == end;
  }

  entry.value = scan_real(next, end);
  if (std::isnan(entry.value)) {
    const auto [stop, error] = std::from_chars(next, end, entry.value);
    if (error != std::errc{} || stop != end || !std::isfinite(entry.value)) return false;
  }
  return field_ == Field::real || entry.value == std::trunc(entry.value);
}

void MatrixMarketParser::parse_entry(MatrixEntry& entry) const {
  std::string_view rest = lines_.line();
  if (!is_array_) {
    entry.row = take_index(rest, "row", rows_);
    entry.column = take_index(rest, "column", columns_);
  }
  entry.value = take_value(rest);
  if (!is_finished(rest)) lines_.fail("the entry has more numbers than the banner allows: " + excerpt(trim(rest)));
}

std::int32_t MatrixMarketParser::take_index(std::string_view& text, std::string_view axis, std::int32_t size) const {
  const auto index = take_count(text);
  if (!index) lines_.fail(concat("expected a ", axis, " index, but found ", excerpt(take_word(text))));
  if (*index == 0) lines_.fail(concat(axis, " index 0: Matrix Market counts from 1"));
  if (*index > size) lines_.fail(concat(axis, " index ", *index, " is past the last ", axis, ", ", size));
  return static_cast<std::int32_t>(*index - 1);
}

double MatrixMarketParser::take_value(std::string_view& text) const {
  if (field_ == Field::pattern) return 1;
  const std::string_view word = take_word(text);
  const auto value = parse_real<double>(word, lines_);
  if (field_ == Field::integer && value != std::trunc(value)) {
    lines_.fail(excerpt(word) + " is not an integer, as the banner says it must be");
  }
  return value;
}

// Returns the first row that an array file lists for a column. A symmetric array lists only its lower triangle.
std::int32_t MatrixMarketParser::first_stored_row(std::int32_t column) const {
  if (symmetry_ == Symmetry::general) return 0;
  return symmetry_ == Symmetry::symmetric ? column : column + 1;
}

}  // namespace graphloop::io
