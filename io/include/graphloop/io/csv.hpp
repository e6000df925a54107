// Tables of results, for scripts and spreadsheets alike.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <graphloop/io/output_file.hpp>

namespace graphloop::io {

using CsvCell = std::variant<std::string_view, std::int64_t, float, double>;

/// Throws what CsvWriter would for this path, and leaves no file. Call it before the work starts.
void check_csv_output(const std::string& path);

/// Writes a .csv file with a header row. Numbers get the fewest digits that read back exactly.
///
/// Text that a spreadsheet might run or rewrite (=A1, 007, 1e5, MARCH1) gets a leading apostrophe. So does text that
/// starts with one, so that dropping a leading apostrophe always restores the original.
class CsvWriter {
 public:
  CsvWriter(const std::string& path, const std::vector<std::string>& column_names);

  /// Throws std::invalid_argument unless there is one cell for each column.
  void write_row(const std::vector<CsvCell>& cells);

  /// Moves the table into place. Without this call the path stays untouched.
  void commit() { file_.commit(); }

 private:
  OutputFile file_;
  std::size_t column_count_;
};

}  // namespace graphloop::io
