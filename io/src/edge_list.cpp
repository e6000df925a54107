// Nothing in an edge list says whether its first row is a header. Titles such as "source" and "target" settle it at
// once; otherwise the row is set aside, and judged when the rest of the file is known.
#include "edge_list.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include <graphloop/io/errors.hpp>

#include "name_table.hpp"
#include "numbers.hpp"
#include "row_splitter.hpp"
#include "text.hpp"

namespace graphloop::io {
namespace {

using Cells = std::vector<std::string_view>;

bool is_number(std::string_view cell) { return !cell.empty() && !is_letter(cell.front()) && to_real<double>(cell); }

// In lower case, without punctuation or a final "node" or "id": FromNodeId becomes "from".
std::string normalise_title(std::string_view cell) {
  std::string title = lower_case(cell);
  std::erase_if(title, [](char c) { return c == ' ' || c == '_' || c == '-' || c == '.'; });
  for (const std::string_view suffix : {"id", "node"}) {
    if (title.ends_with(suffix)) title.resize(title.size() - suffix.size());
  }
  return title;
}

std::optional<std::size_t> find_title(const Cells& cells, std::string_view titles) {
  for (std::size_t column = 0; column < cells.size(); ++column) {
    if (is_one_of(normalise_title(cells[column]), titles)) return column;
  }
  return {};
}

// Titles that could also be nodes, and so count only if no later row has them.
bool are_column_titles(std::string_view first, std::string_view second) {
  return is_one_of(normalise_title(first) + "/" + normalise_title(second),
                   "u/v start/end head/tail id1/id2 node1/node2 nodea/nodeb vertex1/vertex2");
}

// The usual spelling of an integer: 7 for +7, 007 or 7.0.
std::string_view plain_spelling(std::string_view number) {
  const std::size_t point = number.find('.');
  if (number.find_first_not_of('0', point + 1) == std::string_view::npos) number = number.substr(0, point);
  if (number.starts_with('+')) number.remove_prefix(1);
  while (number.size() > 1 && number.front() == '0' && is_digit(number[1])) number.remove_prefix(1);
  return number;
}

class EdgeListParser {
 public:
  explicit EdgeListParser(LineReader& lines) : lines_(lines), splitter_(lines), nodes_(lines.file()) {}

  EdgeList parse() && {
    const Cells& first = splitter_.split();
    first_row_.assign(first.begin(), first.end());
    first_line_ = lines_.line_number();
    if (first.size() < 2) lines_.fail("expected two node ids, but found " + excerpt(trim(lines_.line())));
    const bool titled = take_titles(first);
    if (!titled) add_edge(first);

    while (lines_.advance_to_data()) {
      const Cells& cells = splitter_.split();
      if (std::all_of(cells.begin(), cells.end(), [](std::string_view cell) { return cell.empty(); })) continue;
      if (titled && std::equal(cells.begin(), cells.end(), first_row_.begin(), first_row_.end())) continue;
      check_row(cells);
      add_edge(cells);
    }
    if (!titled && first_row_is_header()) drop_first_edge();
    if (graph_.sources.empty()) lines_.file().fail("holds no edges");
    refuse_respelled_numbers();
    graph_.names = std::move(nodes_).release();
    return std::move(graph_);
  }

 private:
  [[noreturn]] void fail_on_first_row(const std::string& cause) const {
    throw InputError(lines_.file().path(), first_line_, cause);
  }

  bool take_titles(const Cells& cells) {
    const auto source = find_title(cells, "source src from origin");
    const auto target = find_title(cells, "target dst dest destination to");
    if (!source || !target) return false;
    source_column_ = *source;
    target_column_ = *target;
    return true;
  }

  void check_row(const Cells& cells) {
    if (cells.size() != first_row_.size()) {
      lines_.fail(concat("expected ", first_row_.size(), " columns, as on line ", first_line_, ", but found ",
                         cells.size(), " in ", excerpt(trim(lines_.line()))));
    }
    if (cells.size() > 2) weights_are_numbers_ = weights_are_numbers_ && is_number(cells[2]);
    // "New York Boston" must not become an edge from New to York.
    const bool unexplained = splitter_.splits_at_blanks() && cells.size() > 2 && !cells[2].empty() &&
                             std::max(source_column_, target_column_) < 2 && is_letter(cells[2].front());
    if (unexplained && !(is_number(cells[0]) && is_number(cells[1]))) {
      lines_.fail(concat(excerpt(cells[2]), " is not a weight; if names hold spaces, put commas or tabs between them"));
    }
  }

  void add_edge(const Cells& cells) {
    if (cells[source_column_].empty() || cells[target_column_].empty()) lines_.fail("a node id is missing");
    push_checked(graph_.sources, nodes_.insert(cells[source_column_]), lines_.file().path());
    push_checked(graph_.targets, nodes_.insert(cells[target_column_]), lines_.file().path());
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
        fail_on_first_row("this row could be an edge, or the numbers of nodes and edges" + std::string(remedy));
      }
      return false;
    }
    if (source_recurs || target_recurs) return false;
    if (first_row_.size() > 2 && weights_are_numbers_ && !first_row_[2].empty()) return !is_number(first_row_[2]);
    if (are_column_titles(first_row_[0], first_row_[1])) return true;
    if (std::all_of(names.begin() + first_row_nodes(), names.end(), is_number)) return true;
    fail_on_first_row(concat(excerpt(first_row_[0]), " and ", excerpt(first_row_[1]),
                             " occur nowhere else, so this row could be an edge or a header", remedy));
  }

  void drop_first_edge() {
    const std::int32_t dropped = first_row_nodes();
    for (std::vector<std::int32_t>* ends : {&graph_.sources, &graph_.targets}) {
      ends->erase(ends->begin());
      for (std::int32_t& node : *ends) node -= dropped;
    }
    nodes_.drop_first(dropped);
  }

  // Where every id is a number, 7 and 007 may be one node or two.
  void refuse_respelled_numbers() const {
    const std::vector<std::string>& names = nodes_.names();
    if (!std::all_of(names.begin(), names.end(), is_number)) return;
    for (const std::string& name : names) {
      if (const std::string_view plain = plain_spelling(name); plain != name && nodes_.contains(plain)) {
        lines_.file().fail(concat("the ids ", excerpt(plain), " and ", excerpt(name),
                                  " could be one node or two; spell them alike, or rename one"));
      }
    }
  }

  static constexpr std::string_view remedy =
      "; start it with # to skip it, or put a header row with \"source\" and \"target\" above it";

  LineReader& lines_;
  RowSplitter splitter_;
  NameTable nodes_;
  EdgeList graph_;
  std::vector<std::string> first_row_;
  std::int64_t first_line_ = 0;
  std::size_t source_column_ = 0;
  std::size_t target_column_ = 1;
  bool weights_are_numbers_ = true;  // In the third column, after the first row.
};

}  // namespace

EdgeList read_edge_list(LineReader& lines) {
  if (lines.at_end()) lines.file().fail("holds no edges");
  return EdgeListParser(lines).parse();
}

}  // namespace graphloop::io
