// Tells an edge list from the other ways of writing a graph as text, most of which can pass for one.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace graphloop::io {

/// The first rows of a file, and how many there are in all.
class RowSample {
 public:
  RowSample(const std::string& path, std::string_view first_line);

  void add(std::span<const std::string_view> cells);
  void add_comment(std::string_view line);

  /// Names the format if it is not an edge list, as in "an adjacency matrix". Weaker signs count if the file
  /// `has_failed` to read as one.
  std::optional<std::string> other_format(bool has_failed) const;

  /// Returns what is odd about a file that has been read as an edge list.
  std::vector<std::string> doubts() const;

  /// Whether the first row has titles that name the columns of the ids.
  bool is_titled = false;

 private:
  using Row = std::vector<std::string>;

  std::optional<std::string> format_of_first_line(bool has_failed) const;
  bool is_square_table(std::size_t first_row, std::size_t first_column) const;
  bool is_table_of_bits() const;
  bool has_an_edge_in_each_column() const;
  bool is_adjacency_list(bool has_failed) const;
  bool has_a_relation_between_ids() const;
  bool lists_nodes_and_then_edges() const;
  bool has_a_heading_for_each_node() const;

  std::string extension_;
  std::string first_line_;
  std::vector<Row> rows_;
  std::size_t cell_count_ = 0;
  std::size_t row_count_ = 0;
  std::optional<std::size_t> divider_;  // How many rows lie above the first line that holds only a #.
  std::size_t headings_ = 0;            // How many comments are one word.
};

}  // namespace graphloop::io
