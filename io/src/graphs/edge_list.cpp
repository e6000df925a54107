// Nothing in an edge list says whether its first row is a header. Titles such as "source" and "target" settle it at
// once; otherwise the row is read as an edge, and judged when the rest of the file is known.
#include "graphs/edge_list.hpp"

#include <algorithm>
#include <utility>

#include <graphloop/io/errors.hpp>

#include "common/numbers.hpp"
#include "common/text.hpp"
#include "graphs/edge_titles.hpp"
#include "graphs/name_table.hpp"
#include "graphs/node_ids.hpp"
#include "graphs/other_formats.hpp"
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
  EdgeListParser(LineReader& lines, const GraphOptions& options)
      : lines_(lines),
        options_(options),
        splitter_(lines, options.has_comments),
        nodes_(lines.file()),
        sample_(lines.file().path(), lines.line()) {}

  EdgeList parse() && {
    try {
      read_rows();
    } catch (const InputError& error) {
      sample_rest();
      const std::optional<std::string> format = sample_.other_format(true);
      if (!format) throw;
      const std::string& path = lines_.file().path();
      throw InputError(path, concat(refusal_of(*format), "\nAs an edge list: ", error.what()));
    }
    if (const std::optional<std::string> format = sample_.other_format(false)) lines_.file().fail(refusal_of(*format));
    graph_.doubts = sample_.doubts();
    if (const std::optional<std::string> doubt = doubt_similar_ids(nodes_)) graph_.doubts.push_back(*doubt);
    graph_.names = std::move(nodes_).release();
    return std::move(graph_);
  }

 private:
  static std::string refusal_of(const std::string& format) {
    return concat("looks like ", format, ", which is not read; save it as Matrix Market, or with one edge a row under ",
                  R"(the header "source" and "target")");
  }

  // Moves to the next line that is not a comment, and returns whether there is one.
  bool advance_to_row() {
    for (lines_.advance(); options_.has_comments && lines_.at_comment(); lines_.advance()) {
      const std::string_view line = trim(lines_.line());
      sample_.add_comment(line);
      // With no header, a comment that holds numbers is an edge that was struck out.
      const bool is_struck_out = !sample_.is_titled && is_digits(line.substr(1, 1));
      if (!is_struck_out && splitter_.could_be_row(first_row_.size()) && graph_.commented_rows++ == 0)
        graph_.first_commented_line = lines_.line_number();
    }
    return !lines_.at_end();
  }

  // After an error, looks at as many more rows as can be split, to tell what the file is.
  void sample_rest() {
    try {
      while (advance_to_row()) sample_.add(splitter_.split());
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the first error is the one to report.
    }
  }

  void read_rows() {
    const bool titled = sample_.is_titled = parse_first_row();
    StrayRowWatch watch;
    while (advance_to_row()) {
      const Cells& cells = splitter_.split();
      if (filled_width(cells) == 0) continue;
      if (titled && std::equal(cells.begin(), cells.end(), first_row_.begin(), first_row_.end())) continue;
      sample_.add(cells);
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
  }

  [[noreturn]] void fail_on_first_row(const std::string& cause) const {
    throw InputError(lines_.file().path(), first_line_, cause);
  }

  // Parses the first row, and returns whether it is known to be a header.
  bool parse_first_row() {
    const Cells& cells = splitter_.split();
    sample_.add(cells);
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
    push_checked(graph_.sources, nodes_.insert(spellings_.first_of(cells[columns_.source])), lines_.file().path());
    push_checked(graph_.targets, nodes_.insert(spellings_.first_of(cells[columns_.target])), lines_.file().path());
  }

  bool recurs(std::int32_t node) const {
    const auto occurs_in = [&](const auto& ends) {
      return std::find(ends.begin() + 1, ends.end(), node) != ends.end();
    };
    return occurs_in(graph_.sources) || occurs_in(graph_.targets);
  }

  // Returns how many distinct nodes the first row named. They are the ones with the lowest numbers.
  std::int32_t first_row_nodes() const { return graph_.targets.front() + 1; }

  // Whether the cell is a whole number, and these ends of the edges after the first are whole numbers no greater.
  bool bounds_later(const std::vector<std::int32_t>& ends, const std::string& cell) const {
    return is_digits(cell) && std::all_of(ends.begin() + 1, ends.end(), [&](std::int32_t node) {
             const std::string& id = nodes_.names()[static_cast<std::size_t>(node)];
             return is_digits(id) && (id.size() == cell.size() ? id <= cell : id.size() < cell.size());
           });
  }

  // A few edges are never given far more nodes than they can touch.
  bool could_count_nodes(const std::string& cell) const {
    return bounds_later(graph_.sources, cell) && bounds_later(graph_.targets, cell) &&
           to_real<double>(cell) <= product(graph_.sources.size(), graph_.sources.size());
  }

  bool first_row_could_be_counts(bool first_recurs, bool second_recurs) const {
    const std::string &first = first_row_[0], &second = first_row_[1];
    const std::size_t later_edges = graph_.sources.size() - 1;
    const std::size_t later_nodes = nodes_.names().size() - (first_recurs || first_row_nodes() == 1 ? 1 : 2);
    const std::string edges = concat(later_edges);
    const bool ends_with_edges = first_width_ == 3 && first_row_[2] == edges;
    if (second == edges && ((first == concat(later_nodes) && !second_recurs) || could_count_nodes(first))) return true;
    if (ends_with_edges && first == second) return true;
    // In a tiny graph these rarer forms come about by chance: the edges counted first, or counted once where the rows
    // have both directions, and the size of a matrix that is not square.
    return later_edges > 3 &&
           ((!first_recurs && first == edges && could_count_nodes(second)) ||
            (!second_recurs && later_edges % 2 == 0 && second == concat(later_edges / 2) && could_count_nodes(first)) ||
            (ends_with_edges && bounds_later(graph_.sources, first) && bounds_later(graph_.targets, second)));
  }

  bool first_row_is_header() const {
    const std::vector<std::string>& names = nodes_.names();
    const std::size_t later_edges = graph_.sources.size() - 1;
    if (later_edges == 0) return false;
    const bool source_recurs = recurs(0);
    const bool target_recurs = recurs(graph_.targets.front());
    if (is_number(first_row_[0]) || is_number(first_row_[1])) {
      if (first_row_could_be_counts(source_recurs, target_recurs)) {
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
  GraphOptions options_;
  RowSplitter splitter_;
  NameTable nodes_;
  Spellings spellings_;
  RowSample sample_;
  EdgeList graph_;
  EdgeColumns columns_;
  std::vector<std::string> first_row_;
  std::int64_t first_line_ = 0;
  std::size_t first_width_ = 0;
  bool weights_are_numbers_ = true;  // Whether the third column has held only numbers since the first row.
};

}  // namespace

EdgeList read_edge_list(LineReader& lines, const GraphOptions& options) {
  while (!lines.at_end() && is_empty_row(lines.line())) lines.advance_to_data();
  if (lines.at_end()) lines.file().fail("holds no edges");
  return EdgeListParser(lines, options).parse();
}

}  // namespace graphloop::io
