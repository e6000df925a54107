// Nothing in an edge list says whether its first row is a header. Titles such as "source" and "target" settle it at
// once; otherwise the row is read as an edge, and judged when the rest of the file is known.
#include "edge_list.hpp"

#include <algorithm>
#include <utility>

#include <graphloop/io/errors.hpp>

#include "edge_titles.hpp"
#include "name_table.hpp"
#include "numbers.hpp"
#include "row_splitter.hpp"
#include "text.hpp"

namespace graphloop::io {
namespace {

using Cells = std::vector<std::string_view>;

constexpr std::string_view no_break_space = "\xC2\xA0";
constexpr std::string_view skip_hint = "; a title row must start with #";
constexpr std::string_view header_hint =
    R"(; start it with # to skip it, or put a header row with "source" and "target" above it)";

bool is_number(std::string_view cell) {
  return is_digits(cell) || (!cell.empty() && !is_letter(cell.front()) && to_real<double>(cell));
}

// The number of cells up to the last that holds something.
std::size_t filled_width(const Cells& cells) {
  std::size_t width = cells.size();
  while (width > 0 && cells[width - 1].empty()) --width;
  return width;
}

// 7 for +7, 007 or 7.0.
std::string plain_number(std::string_view number) {
  const std::size_t point = number.find('.');
  if (number.find_first_not_of('0', point + 1) == std::string_view::npos) number = number.substr(0, point);
  if (number.starts_with('+')) number.remove_prefix(1);
  while (number.size() > 1 && number.front() == '0' && is_digit(number[1])) number.remove_prefix(1);
  return std::string(number);
}

// The name with ordinary spaces, and none at its ends.
std::string plain_name(std::string_view name) {
  std::string plain;
  for (std::size_t at = 0; (at = name.find(no_break_space)) != std::string_view::npos;) {
    plain += concat(name.substr(0, at), " ");
    name.remove_prefix(at + no_break_space.size());
  }
  return std::string(trim(plain += name));
}

// Two ids that differ only in spelling may be one node or two.
void refuse_respelled_ids(const NameTable& nodes, const InputFile& file) {
  const bool are_numbers = std::all_of(nodes.names().begin(), nodes.names().end(), is_number);
  for (const std::string& name : nodes.names()) {
    const std::string plain = are_numbers ? plain_number(name) : plain_name(name);
    if (plain != name && nodes.contains(plain)) {
      file.fail(concat("the ids ", excerpt(plain), " and ", excerpt(name),
                       " could be one node or two; spell them alike, or rename one"));
    }
  }
}

// Watches for units, totals or missing values among rows whose ids are otherwise all numbers.
class StrayRowWatch {
 public:
  void observe(std::string_view source, std::string_view target, std::int64_t line) {
    const int numbers = int{is_number(source)} + int{is_number(target)};
    if (numbers == 2) {
      ++numeric_rows_;
    } else if (has_names_) {
      return;
    } else if (means_missing(source) || means_missing(target) || (numbers == 0 && line_ == 0)) {
      line_ = line;
      ids_ = concat(excerpt(source), " and ", excerpt(target));
    } else {
      has_names_ = true;
    }
  }

  void refuse_stray_row(const std::string& path) const {
    if (line_ == 0 || has_names_ || numeric_rows_ < 2) return;
    throw InputError(path, line_,
                     concat("the ids are ", ids_, ", where other rows have numbers; start the row with # to skip it"));
  }

 private:
  std::int64_t numeric_rows_ = 0;
  bool has_names_ = false;
  std::int64_t line_ = 0;
  std::string ids_;
};

class EdgeListParser {
 public:
  explicit EdgeListParser(LineReader& lines) : lines_(lines), splitter_(lines), nodes_(lines.file()) {}

  EdgeList parse() && {
    const bool titled = parse_first_row();
    StrayRowWatch watch;
    while (lines_.advance_to_data()) {
      const Cells& cells = splitter_.split();
      if (filled_width(cells) == 0) continue;
      if (titled && std::equal(cells.begin(), cells.end(), first_row_.begin(), first_row_.end())) continue;
      check_columns(cells);
      add_edge(cells);
      watch.observe(cells[columns_.source], cells[columns_.target], lines_.line_number());
    }
    if (!titled && first_row_is_header()) drop_header();
    if (graph_.sources.empty()) lines_.file().fail("holds no edges");
    watch.refuse_stray_row(lines_.file().path());
    refuse_respelled_ids(nodes_, lines_.file());
    graph_.names = std::move(nodes_).release();
    return std::move(graph_);
  }

 private:
  [[noreturn]] void fail_on_first_row(const std::string& cause) const {
    throw InputError(lines_.file().path(), first_line_, cause);
  }

  // Returns whether the row is known to be a header.
  bool parse_first_row() {
    const Cells& cells = splitter_.split();
    first_row_.assign(cells.begin(), cells.end());
    first_line_ = lines_.line_number();
    first_width_ = filled_width(cells);
    if (first_width_ < 2)
      lines_.fail(concat("expected two node ids, but found ", excerpt(trim(lines_.line())), skip_hint));
    const std::optional<EdgeColumns> titled = find_edge_columns(cells);
    columns_ = titled.value_or(EdgeColumns{});
    if (!titled) add_edge(cells);
    return titled.has_value();
  }

  void check_columns(const Cells& cells) {
    // Rows of uneven length are what an adjacency list looks like.
    if (cells.size() != first_row_.size() && filled_width(cells) != first_width_) {
      lines_.fail(concat("expected ", first_width_, " columns, as on line ", first_line_, ", but found ", cells.size(),
                         " in ", excerpt(trim(lines_.line())), graph_.sources.size() == 1 ? skip_hint : ""));
    }
    if (first_width_ == 2) return;
    weights_are_numbers_ = weights_are_numbers_ && is_number(cells[2]);
    // "New York Boston" must not become an edge from New to York.
    if (splitter_.splits_at_blanks() && !weights_are_numbers_ && std::max(columns_.source, columns_.target) < 2 &&
        !cells[2].empty() && !is_digit(cells[2].back()) && !(is_number(cells[0]) && is_number(cells[1]))) {
      lines_.fail(concat(excerpt(cells[2]), " is not a weight; if names hold spaces, put commas or tabs between them"));
    }
  }

  void add_edge(const Cells& cells) {
    if (cells[columns_.source].empty() || cells[columns_.target].empty()) lines_.fail("a node id is missing");
    push_checked(graph_.sources, nodes_.insert(cells[columns_.source]), lines_.file().path());
    push_checked(graph_.targets, nodes_.insert(cells[columns_.target]), lines_.file().path());
  }

  bool recurs(std::int32_t node) const {
    const auto occurs_in = [&](const auto& ends) {
      return std::find(ends.begin() + 1, ends.end(), node) != ends.end();
    };
    return occurs_in(graph_.sources) || occurs_in(graph_.targets);
  }

  // How many nodes the first row brought, which are those numbered first.
  std::int32_t first_row_nodes() const { return graph_.targets.front() + 1; }

  bool first_row_is_header() const {
    const std::vector<std::string>& names = nodes_.names();
    const std::size_t later_edges = graph_.sources.size() - 1;
    if (later_edges == 0) return false;
    const bool source_recurs = recurs(0);
    const bool target_recurs = recurs(graph_.targets.front());
    if (is_number(first_row_[0]) || is_number(first_row_[1])) {
      const std::size_t later_nodes = names.size() - (source_recurs || first_row_nodes() == 1 ? 1 : 2);
      if (!target_recurs && first_row_[0] == concat(later_nodes) && first_row_[1] == concat(later_edges)) {
        fail_on_first_row(concat("this row could be an edge, or the numbers of nodes and edges", header_hint));
      }
      return false;
    }
    if (source_recurs || target_recurs) return false;
    if (first_width_ > 2 && weights_are_numbers_) return !is_number(first_row_[2]);
    if (are_possible_titles(first_row_[0], first_row_[1])) return true;
    if (std::all_of(names.begin() + first_row_nodes(), names.end(), is_number)) return true;
    fail_on_first_row(concat(excerpt(first_row_[0]), " and ", excerpt(first_row_[1]),
                             " occur nowhere else, so this row could be an edge or a header", header_hint));
  }

  void drop_header() {
    if (first_width_ > 2 && !are_possible_titles(first_row_[0], first_row_[1]) && !is_attribute_title(first_row_[2])) {
      fail_on_first_row(R"(the header does not say which columns hold the nodes; title them "source" and "target")");
    }
    const std::int32_t dropped = first_row_nodes();
    for (std::vector<std::int32_t>* ends : {&graph_.sources, &graph_.targets}) {
      ends->erase(ends->begin());
      for (std::int32_t& node : *ends) node -= dropped;
    }
    nodes_.drop_first(dropped);
  }

  LineReader& lines_;
  RowSplitter splitter_;
  NameTable nodes_;
  EdgeList graph_;
  EdgeColumns columns_;
  std::vector<std::string> first_row_;
  std::int64_t first_line_ = 0;
  std::size_t first_width_ = 0;
  bool weights_are_numbers_ = true;  // In the third column, after the first row.
};

}  // namespace

EdgeList read_edge_list(LineReader& lines) {
  while (!lines.at_end() && lines.line().find_first_not_of(",; \t") == std::string_view::npos) lines.advance_to_data();
  if (lines.at_end()) lines.file().fail("holds no edges");
  return EdgeListParser(lines).parse();
}

}  // namespace graphloop::io
