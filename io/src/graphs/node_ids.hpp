// Checks the node ids of an edge list for signs that the file does not mean what it seems to.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "graphs/name_table.hpp"

namespace graphloop::io {

/// Whether the cell is a decimal number. "NaN" and "Inf" count as names, not numbers.
bool is_number(std::string_view cell);

/// Gives ids that Unicode takes for the same text, such as é as one character and as two, the spelling that came first.
class Spellings {
 public:
  /// The result lasts as long as this and the id do.
  std::string_view first_of(std::string_view id);

 private:
  std::unordered_map<std::string, std::string> first_;  // By composed form.
};

/// Names the first two ids that differ only in case, in the width of their letters or by a final full stop.
std::optional<std::string> doubt_similar_ids(const NameTable& nodes);

/// Fails if an id is a piece of some other notation, or if two ids differ only in spelling.
void refuse_doubtful_ids(const NameTable& nodes, const InputFile& file);

/// Watches for units, totals or missing values among rows whose ids are otherwise all numbers.
class StrayRowWatch {
 public:
  void observe(std::string_view source, std::string_view target, std::int64_t line);

  /// Throws InputError if observe() saw such a row. Call it after the last row.
  void refuse_stray_row(const std::string& path) const;

 private:
  std::int64_t numeric_rows_ = 0;
  bool has_names_ = false;
  std::int64_t line_ = 0;
  std::string ids_;
};

}  // namespace graphloop::io
