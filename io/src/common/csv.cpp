#include <algorithm>
#include <stdexcept>

#include <graphloop/io/csv.hpp>

#include "common/extension.hpp"
#include "common/text.hpp"

namespace graphloop::io {
namespace {

std::string require_csv(const std::string& path) {
  require_extension(path, ".csv");
  return path;
}

// Whether the text is an integer that a spreadsheet keeps digit for digit. Spreadsheets keep 15 significant digits.
bool is_plain_integer(std::string_view text) {
  if (text == "0") return true;
  if (text.starts_with('-')) text.remove_prefix(1);
  return is_digits(text) && text.front() != '0' && text.size() <= 15;
}

// Whether a spreadsheet might read the text as a date, as it does Dec-25 and the gene names MARCH1 and SEPT2.
bool resembles_date(std::string_view text) {
  constexpr std::string_view months =
      "jan january feb february mar march apr april may jun june jul july aug august sep sept september oct october "
      "nov november dec december";
  const auto word_length =
      static_cast<std::size_t>(std::find_if_not(text.begin(), text.end(), is_letter) - text.begin());
  return is_one_of(lower_case(text.substr(0, word_length)), months) && std::any_of(text.begin(), text.end(), is_digit);
}

// Whether a spreadsheet leaves the text as it is. They reinterpret too much to list, so this tests for what is safe.
bool survives_spreadsheet(std::string_view text) {
  if (text.empty() || is_plain_integer(text)) return true;
  // Characters from Latin-1's letters up count as letters, except in the blocks of currency signs and full-width forms.
  const auto lead = static_cast<unsigned char>(text.front());
  const bool starts_word = is_letter(text.front()) || lead == '_' || (lead >= 0xC3 && lead != 0xE2 && lead != 0xEF);
  return starts_word && !resembles_date(text) && !is_one_of(lower_case(trim(text)), "true false");
}

// Semicolons and tabs are quoted too, since some locales split on them.
void append_cell(std::string& row, std::string_view text) {
  const bool quoted = text.find_first_of(",;\"\t\r\n") != std::string_view::npos || text.ends_with(' ');
  if (quoted) row += '"';
  if (!survives_spreadsheet(text)) row += '\'';
  for (const char c : text) row.append(c == '"' ? 2 : 1, c);
  if (quoted) row += '"';
}

template <class Number>
void append_cell(std::string& row, Number number) {
  append_to(row, number);
}

}  // namespace

void check_csv_output(const std::string& path) { check_writable(require_csv(path)); }

CsvWriter::CsvWriter(const std::string& path, const std::vector<std::string>& column_names)
    : file_(require_csv(path)), column_count_(column_names.size()) {
  write_row({column_names.begin(), column_names.end()});
}

void CsvWriter::write_row(const std::vector<CsvCell>& cells) {
  if (cells.size() != column_count_) {
    throw std::invalid_argument(concat("a row of ", cells.size(), " cells in a table of ", column_count_, " columns"));
  }
  std::string row;
  for (const CsvCell& cell : cells) {
    if (&cell != cells.data()) row += ',';
    std::visit([&](auto value) { append_cell(row, value); }, cell);
  }
  file_.write(row += '\n');
}

}  // namespace graphloop::io
