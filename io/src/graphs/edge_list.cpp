// Nothing in an edge list says whether its first row is a header. Titles such as "source" and "target" settle it at
// once; otherwise the row is read as an edge, and judged when the rest of the file is known.
#include "graphs/edge_list.hpp"

#include <algorithm>
#include <utility>

#include <graphloop/io/errors.hpp>

#include "common/text.hpp"
#include "graphs/edge_titles.hpp"
#include "graphs/name_table.hpp"
#include "graphs/node_ids.hpp"
#include "graphs/row_splitter.hpp"

namespace graphloop::io {
namespace {

using Cells = std::vector<std::string_view>;

constexpr std::string_view skip_hint = "; a title row must start with #";
constexpr std::string_view header_hint =
    R"(; start it with # to skip it, or put a header row with "source" and "target" above it)";

// The number of cells up to the last that holds something.
std::size_t filled_width(const Cells& cells) {
  std::size_t width = cells.size();
  while (width > 0 && cells[width - 1].empty()) --width;
  return width;
}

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
    if (!titled && first_row_is_header()) {
      drop_header();
    } else if (!titled) {
      watch.observe(first_row_[0], first_row_[1], first_line_);
    }
    if (graph_.sources.empty()) lines_.file().fail("holds no edges");
    watch.refuse_stray_row(lines_.file().path());
    refuse_tag_column();
    refuse_doubtful_ids(nodes_, lines_.file());
    graph_.names = std::move(nodes_).release();
    return std::move(graph_);
  }

 private:
  [[noreturn]] void fail_on_first_row(const std::string& cause) const {
    throw InputError(lines_.file().path(), first_line_, cause);
  }

  // Parses the first row, and returns whether it is known to be a header.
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

  // Returns how many distinct nodes the first row named. They are the ones with the lowest numbers.
  std::int32_t first_row_nodes() const { return graph_.targets.front() + 1; }

  bool first_row_is_header() const {
    const std::vector<std::string>& names = nodes_.names();
    const std::size_t later_edges = graph_.sources.size() - 1;
    if (later_edges == 0) return false;
    const bool source_recurs = recurs(0);
    const bool target_recurs = recurs(graph_.targets.front());
    if (is_number(first_row_[0]) || is_number(first_row_[1])) {
      const std::size_t later_nodes = names.size() - (source_recurs || first_row_nodes() == 1 ? 1 : 2);
      const bool has_counts =
          !target_recurs && first_row_[0] == concat(later_nodes) && first_row_[1] == concat(later_edges);
      const bool is_size_line =
          first_width_ == 3 && first_row_[0] == first_row_[1] && first_row_[2] == concat(later_edges);
      if (has_counts || is_size_line) {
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

  // Fails if the first column looks like a tag: DIMACS and its relatives start every edge with a letter, as in "e 1 2".
  void refuse_tag_column() const {
    const std::string& tag = first_row_[0];
    const auto is_first_node = [](std::int32_t node) { return node == 0; };
    if (first_width_ > 2 && tag.size() == 1 && is_letter(tag[0]) && is_number(first_row_[1]) &&
        std::all_of(graph_.sources.begin(), graph_.sources.end(), is_first_node)) {
      fail_on_first_row(concat("every row starts with ", excerpt(tag),
                               R"(, which could be a node or a tag; add a header row with "source" and "target")"));
    }
  }

  LineReader& lines_;
  RowSplitter splitter_;
  NameTable nodes_;
  EdgeList graph_;
  EdgeColumns columns_;
  std::vector<std::string> first_row_;
  std::int64_t first_line_ = 0;
  std::size_t first_width_ = 0;
  bool weights_are_numbers_ = true;  // Whether the third column has held only numbers since the first row.
};

}  // namespace

EdgeList read_edge_list(LineReader& lines) {
  while (!lines.at_end() && lines.line().find_first_not_of(",; \t") == std::string_view::npos) lines.advance_to_data();
  if (lines.at_end()) lines.file().fail("holds no edges");
  return EdgeListParser(lines).parse();
}

}  // namespace graphloop::io
