#include "graphs/row_splitter.hpp"

#include <algorithm>

#include "common/text.hpp"

namespace graphloop::io {
namespace {

bool has_decimal_comma(std::string_view word) {
  if (word.starts_with('-')) word.remove_prefix(1);
  const std::size_t comma = word.find(',');
  return comma != std::string_view::npos && is_digits(word.substr(0, comma)) && is_digits(word.substr(comma + 1));
}

char choose_separator(std::string_view line) {
  // Quoted text says nothing about the separator, and neither do blanks after a comma.
  std::string bare;
  bool in_quotes = false;
  for (const char c : trim(line)) {
    if (c == '"') in_quotes = !in_quotes;
    if (!in_quotes && !(is_blank(c) && (bare.ends_with(',') || bare.ends_with(';')))) bare += c;
  }

  // Two ids with blanks between them show that blanks are the separator, whatever punctuation comes later in the row.
  constexpr std::string_view punctuation = ";,|";
  std::string_view rest = bare;
  const std::string_view first = take_word(rest);
  const std::string_view second = take_word(rest);
  const bool ids_are_plain = bare.find_first_of(punctuation) >= bare.size() - rest.size();
  const std::string_view third = take_word(rest);
  const auto tabs = std::count(bare.begin(), bare.end(), '\t');
  const bool has_tabbed_cells =
      tabs >= (line.ends_with('\t') ? 1 : 2) && !is_blank(line.front()) && bare.find("\t\t") == std::string::npos;
  if (is_digits(first) && is_digits(second) && !has_tabbed_cells) return ' ';
  if (tabs > 0) return '\t';
  if (ids_are_plain && (third.starts_with('{') || third == "#" || has_decimal_comma(third))) return ' ';

  // Candidates are tried in order, from the one that is least likely to occur inside a cell.
  for (const char candidate : punctuation) {
    if (bare.find(candidate) != std::string::npos) return candidate;
  }
  return ' ';
}

}  // namespace

RowSplitter::RowSplitter(const LineReader& lines, bool has_comments)
    : lines_(lines), separator_(choose_separator(lines.line())), has_comments_(has_comments) {}

bool RowSplitter::could_be_row(std::size_t width) const {
  const std::string_view line = trim(lines_.line());
  if (line.size() < 2 || line[1] == ' ') return false;
  std::size_t cells = 1;
  for (std::size_t at = 1; at < line.size(); ++at)
    cells += is_separator(line[at]) && !(splits_at_blanks() && is_blank(line[at - 1])) ? 1 : 0;
  return cells == width;
}

const std::vector<std::string_view>& RowSplitter::split() {
  std::string_view rest = lines_.line();
  cells_.clear();
  unquoted_.clear();
  unquoted_.reserve(rest.size());  // It then never reallocates, so the cells that view it stay valid.
  const auto skip_padding = [&] {
    while (!rest.empty() && is_blank(rest.front()) && (splits_at_blanks() || !is_separator(rest.front()))) {
      rest.remove_prefix(1);
    }
  };
  for (skip_padding(); !ends_row(rest); skip_padding()) {
    cells_.push_back(rest.starts_with('"') ? take_quoted(rest) : take_bare(rest));
    if (!splits_at_blanks()) skip_padding();
    if (rest.empty()) break;
    if (!is_separator(rest.front())) lines_.fail("unexpected text after a closing quote: " + excerpt(rest));
    rest.remove_prefix(1);
  }
  return cells_;
}

bool RowSplitter::is_separator(char c) const { return splits_at_blanks() ? is_blank(c) : c == separator_; }

bool RowSplitter::ends_row(std::string_view rest) const {
  if (!splits_at_blanks()) return false;
  return rest.empty() || (cells_.size() >= 2 && ((has_comments_ && is_comment(rest)) || rest.starts_with('{')));
}

std::string_view RowSplitter::take_quoted(std::string_view& rest) {
  const std::size_t start = unquoted_.size();
  while (true) {
    const std::size_t close = rest.find('"', 1);
    if (close == std::string_view::npos) lines_.fail("a quote is not closed on this line");
    unquoted_ += rest.substr(1, close - 1);
    rest.remove_prefix(close + 1);
    if (!rest.starts_with('"')) return std::string_view(unquoted_).substr(start);
    unquoted_ += '"';
  }
}

std::string_view RowSplitter::take_bare(std::string_view& rest) const {
  std::string_view cell = splits_at_blanks() ? take_word(rest) : rest.substr(0, rest.find(separator_));
  if (!splits_at_blanks()) {
    rest.remove_prefix(cell.size());
    cell = trim(cell);
    // A name may hold a # ("Room #5"), but after a number or between blanks it starts a comment.
    if (const std::size_t mark = cell.find(" #"); has_comments_ && mark != std::string_view::npos) {
      const std::string_view before = trim(cell.substr(0, mark));
      if (is_digits(before) || cell.substr(mark).starts_with(" # ")) {
        rest = {};
        return before;
      }
    }
  }
  if (has_comments_ && cells_.size() == 1 && is_comment(cell)) {
    lines_.fail(concat("the name ", excerpt(cell), " would be taken for a comment at the start of a line; ",
                       "put such names in double quotes"));
  }
  return cell;
}

}  // namespace graphloop::io
