#include "graphs/other_formats.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <set>

#include "common/numbers.hpp"
#include "common/text.hpp"
#include "graphs/node_ids.hpp"

namespace graphloop::io {
namespace {

// This many cells show a pattern beyond doubt, and cost little beside reading a large file.
constexpr std::size_t sampled_cells = 50'000;
// No edge list has as many columns as this and just as many rows, nor this many columns and only two or three rows.
constexpr std::size_t wide_table = 6;

double value_of(std::string_view cell) { return cell.empty() ? 0 : to_real<double>(cell).value_or(NAN); }
bool is_bit(std::string_view cell) {
  return value_of(cell) == 0 || value_of(cell) == 1 || is_one_of(lower_case(cell), "true false");
}

template <class Rows>
std::set<std::string_view> cells_of_column(const Rows& rows, std::size_t column) {
  std::set<std::string_view> cells;
  for (const auto& row : rows) {
    if (column < row.size()) cells.insert(row[column]);
  }
  return cells;
}

bool overlap(const std::set<std::string_view>& first, const std::set<std::string_view>& second) {
  return std::ranges::any_of(first, [&](std::string_view cell) { return second.contains(cell); });
}

}  // namespace

RowSample::RowSample(const std::string& path, std::string_view first_line) : first_line_(lower_case(trim(first_line))) {
  const std::filesystem::path name = lower_case(path);
  extension_ = (name.extension() == ".gz" ? name.stem() : name).extension();
}

void RowSample::add(std::span<const std::string_view> cells) {
  ++row_count_;
  if (cell_count_ >= sampled_cells && rows_.size() >= wide_table) return;
  while (!cells.empty() && cells.back().empty() && (rows_.empty() || cells.size() > rows_[0].size()))
    cells = cells.first(cells.size() - 1);
  rows_.emplace_back(cells.begin(), cells.end());
  cell_count_ += cells.size() + 1;
}

void RowSample::add_comment(std::string_view line) {
  if (take_word(line) != "#") return;
  if (take_word(line).empty()) {
    divider_ = divider_.value_or(row_count_);
  } else if (line.empty()) {
    ++headings_;
  }
}

std::optional<std::string> RowSample::other_format(bool has_failed) const {
  if (std::optional<std::string> format = format_of_first_line(has_failed)) return format;
  if (rows_.empty() || rows_[0].empty()) return std::nullopt;
  if (is_square_table(0, 0) || is_square_table(1, 0) || is_square_table(0, 1) || is_square_table(1, 1))
    return "an adjacency matrix";
  if (is_titled) return std::nullopt;
  if (has_a_heading_for_each_node()) return "an LGL file";
  if (rows_.size() > 1 && rows_[1].size() > 1 && rows_[1][1].starts_with('{') && is_digits(rows_[0].back()))
    return "a multiline adjacency list";
  if (has_failed && row_count_ > 3 && rows_[0].size() <= 4 && rows_[0].front() == concat(row_count_ - 1) &&
      rows_[1].size() != rows_[0].size())
    return "a METIS file";
  if (is_table_of_bits()) return "an incidence matrix";
  if (has_an_edge_in_each_column()) return "a table with an edge in each column";
  if (has_a_relation_between_ids()) return "a SIF file, or other rows of node, relation and node";
  if (is_adjacency_list(has_failed)) return "an adjacency list";
  if (lists_nodes_and_then_edges()) return "a TGF file";
  return std::nullopt;
}

std::optional<std::string> RowSample::format_of_first_line(bool has_failed) const {
  std::string_view rest = first_line_;
  const std::string_view line = rest, first = take_word(rest), second = take_word(rest);
  const auto holds = [&](std::string_view part) { return line.find(part) != std::string_view::npos; };
  if (is_one_of(first, "*vertices *network *edges *arcs")) return "a Pajek file";
  if (first == "<?xml" || first.starts_with("<graphml") || first.starts_with("<gexf"))
    return "GraphML, GEXF or other XML";
  if (line.starts_with('<') && line.ends_with(" .")) return "RDF triples";
  if (first.starts_with("nodedef>") || first.starts_with("edgedef>")) return "a GDF file";
  if (is_one_of(first, "graph digraph strict graph{ digraph{") && (line.ends_with('{') || holds("--") || holds("->")))
    return "a Graphviz DOT file";
  // A pair in brackets is cut in the middle, which leaves the first id's bracket open.
  const std::string_view id = rows_.empty() || rows_[0].empty() ? std::string_view() : rows_[0][0];
  if (is_one_of(id.substr(0, 1), "( [ {") && !is_digits(id.substr(1)) && id.find_first_of(")]}") == id.npos &&
      line.find_first_of(")]}") != line.npos)
    return "JSON or Python's notation";
  if (!has_failed) return std::nullopt;
  if (is_one_of(first, "graph graph[ creator") && (second.empty() || holds("[") || holds("\""))) return "a GML file";
  if (is_one_of(first, "graph digraph")) return "a Graphviz DOT file";
  if (line.starts_with('{') || line == "[" || line.starts_with("[{")) return "JSON or Python's notation";
  if ((first == "c" && (second.empty() || !trim(rest).empty())) ||
      (first == "p" && is_one_of(second, "edge edges col sp max min tw")))
    return "a DIMACS file";
  if (first == "dl") return "a UCINET DL file";
  if (first == "leda.graph") return "a LEDA file";
  return std::nullopt;
}

// The table may have labels above it, to its left, or both. Its first row then may or may not have a corner.
bool RowSample::is_square_table(std::size_t first_row, std::size_t first_column) const {
  const std::size_t side = row_count_ - first_row;
  if (side < 3) return false;
  bool has_hollow_diagonal = true, has_only_bits = true;
  for (std::size_t index = first_row; index < rows_.size(); ++index) {
    const Row& row = rows_[index];
    if (row.size() != first_column + side) return false;
    const auto cells = std::span(row).subspan(first_column);
    has_only_bits = has_only_bits && std::ranges::all_of(cells, is_bit);
    if (!has_only_bits &&
        std::ranges::any_of(cells, [](const std::string& cell) { return std::isnan(value_of(cell)); }))
      return false;
    has_hollow_diagonal = has_hollow_diagonal && value_of(cells[index - first_row]) == 0;
  }
  return has_hollow_diagonal || has_only_bits || (side >= wide_table && !is_titled);
}

bool RowSample::is_table_of_bits() const {
  const auto is_signed_bit = [](const std::string& cell) { return cell == "-1" || is_bit(cell); };
  return rows_.size() >= 3 && std::all_of(rows_.begin() + 1, rows_.end(), [&](const Row& row) {
           // A label may come first, if enough cells follow to tell.
           return row.size() >= 3 && std::all_of(row.begin() + (row.size() > 3 ? 1 : 0), row.end(), is_signed_bit);
         });
}

bool RowSample::has_an_edge_in_each_column() const {
  return row_count_ <= 3 && rows_[0].size() >= wide_table && std::ranges::all_of(rows_[0], is_number);
}

// Each row is a node and all its neighbours. In a file of even rows, only the pattern shows that.
bool RowSample::is_adjacency_list(bool has_failed) const {
  const auto [narrowest, widest] = std::ranges::minmax(rows_, {}, &Row::size);
  if (widest.size() < 3 || narrowest.empty()) return false;
  if (is_one_of(extension_, ".adj .adjlist .metis")) return true;
  std::map<std::string_view, std::span<const std::string>> neighbours;
  for (const Row& row : rows_) {
    if (!neighbours.emplace(row[0], std::span(row).subspan(1)).second) return false;
  }
  if (rows_.size() < 4) return false;

  std::size_t links = 0, known = 0, mutual = 0;
  for (const auto& [node, others] : neighbours) {
    const std::set<std::string_view> distinct(others.begin(), others.end());
    if (distinct.size() < others.size()) return false;
    for (const std::string_view other : distinct) {
      ++links;
      const auto found = neighbours.find(other);
      if (found == neighbours.end()) continue;
      ++known;
      mutual += std::ranges::count(found->second, node) > 0 ? 1 : 0;
    }
  }
  // A sample has the rows of only some of the nodes.
  if (rows_.size() == row_count_ ? known < links : known < links / 100 + 1) return false;
  return mutual == known || has_failed || (widest.size() > 3 && rows_.size() == row_count_);
}

bool RowSample::has_a_relation_between_ids() const {
  const std::set<std::string_view> first = cells_of_column(rows_, 0), middle = cells_of_column(rows_, 1),
                                   last = cells_of_column(rows_, 2);
  if (last.empty()) return false;
  if (extension_ == ".sif") return true;
  if (overlap(middle, first) || overlap(middle, last) || std::ranges::any_of(middle, is_number)) return false;
  // Numbers in the last column could be weights, but hardly those of edges that all end at so few nodes.
  if (std::ranges::all_of(last, is_number)) return middle.size() <= 3 && overlap(first, last) && rows_.size() >= 3;
  return overlap(first, last) ||
         (middle.size() == 1 && last.size() > 1 && is_one_of(*middle.begin(), "pp pd pr rc cr gl pm mp interacts"));
}

bool RowSample::lists_nodes_and_then_edges() const {
  if (!divider_ || *divider_ == row_count_) return false;
  const std::size_t count = std::min(*divider_, rows_.size());
  const auto nodes = std::span(rows_).first(count), edges = std::span(rows_).subspan(count);
  const std::set<std::string_view> ids = cells_of_column(nodes, 0);
  return ids.size() == count && !overlap(cells_of_column(nodes, 1), ids) &&
         std::ranges::includes(ids, cells_of_column(edges, 0)) && std::ranges::includes(ids, cells_of_column(edges, 1));
}

// Each comment names a node, and each row under it holds a neighbour and a weight.
bool RowSample::has_a_heading_for_each_node() const {
  const auto is_weight = [](std::string_view cell) { return is_number(cell) && !is_digits(cell); };
  return extension_ == ".lgl" || (headings_ > 0 && std::ranges::all_of(rows_, [&](const Row& row) {
                                    return row.size() == 2 && !is_weight(row[0]) && is_weight(row[1]);
                                  }));
}

std::vector<std::string> RowSample::doubts() const {
  std::vector<std::string> doubts;
  if (is_titled) return doubts;
  const auto has_fraction = [](std::string_view cell) { return is_number(cell) && std::fmod(value_of(cell), 1) != 0; };
  for (const std::size_t column : {0U, 1U}) {
    const std::set<std::string_view> ids = cells_of_column(rows_, column);
    if (const auto id = std::ranges::find_if(ids, has_fraction); id != ids.end() && doubts.empty())
      doubts.push_back(concat("the id ", excerpt(*id), " has a fraction, so it may be a weight or a coordinate"));
  }
  bool counts_rows = rows_.size() >= 5 && rows_[0].size() >= 3, is_path = true;
  for (std::size_t index = 0; index < rows_.size() && counts_rows; ++index) {
    const Row& row = rows_[index];
    counts_rows = row.size() >= 3 && value_of(row[0]) == value_of(rows_[0][0]) + static_cast<double>(index) &&
                  is_digits(row[1]) == is_digits(row[2]);
    is_path = is_path && counts_rows && (value_of(row[1]) == value_of(row[0]) + 1 || index + 1 == row_count_);
  }
  if (counts_rows && !is_path) doubts.emplace_back("the first column counts the rows, so it may not hold ids");
  for (std::string& doubt : doubts) doubt += R"(; a header with "source" and "target" says which columns hold the ids)";
  return doubts;
}

}  // namespace graphloop::io
