#include "graphs/node_ids.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <memory>

#include <utf8proc.h>

#include <graphloop/io/errors.hpp>

#include "common/numbers.hpp"
#include "common/text.hpp"

namespace graphloop::io {
namespace {

constexpr std::string_view no_break_space = "\xC2\xA0";

// Returns a number in its plainest spelling, so that +7, 007, 7.0 and 0.7E+01 all become 7.
std::string plain_number(std::string_view number) {
  if (number.find_first_of("eE") != std::string_view::npos) {
    const double value = to_real<double>(number).value_or(HUGE_VAL);
    if (std::abs(value) < 0x1p63 && value == std::trunc(value)) return concat(static_cast<std::int64_t>(value));
  }
  const std::size_t point = number.find('.');
  if (number.find_first_not_of('0', point + 1) == std::string_view::npos) number = number.substr(0, point);
  if (number.starts_with('+')) number.remove_prefix(1);
  while (number.size() > 1 && number.front() == '0' && is_digit(number[1])) number.remove_prefix(1);
  return std::string(number);
}

// Returns the name with no-break spaces made ordinary, and with no spaces at its ends.
std::string plain_name(std::string_view name) {
  std::string plain;
  for (std::size_t at = 0; (at = name.find(no_break_space)) != std::string_view::npos;) {
    plain += concat(name.substr(0, at), " ");
    name.remove_prefix(at + no_break_space.size());
  }
  return std::string(trim(plain += name));
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return static_cast<unsigned char>(c) < 128; });
}

// Returns the text in one of Unicode's normal forms, or as it is if it is not UTF-8.
std::string normalised(std::string_view text, decltype(&utf8proc_NFC) form) {
  const std::string terminated(text);
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> result(
      form(reinterpret_cast<const utf8proc_uint8_t*>(terminated.c_str())), std::free);
  return result ? reinterpret_cast<const char*>(result.get()) : terminated;
}

// Whether `id`, which must not be empty, is a piece of a row such as "1 -> 2", "(1, 2)", "1: 2" or "1 2,0.5".
bool is_fragment(std::string_view id) {
  if (is_one_of(id, "-> -- <- <-> =>")) return true;
  if (is_one_of(id.substr(0, 1), "( [")) return is_digits(id.substr(1));
  if (id.ends_with(':')) return is_digits(id.substr(0, id.size() - 1));
  const std::string_view first_word = take_word(id);
  return is_digits(first_word) && is_number(trim(id));
}

}  // namespace

bool is_number(std::string_view cell) {
  return is_digits(cell) || (!cell.empty() && !is_letter(cell.front()) && to_real<double>(cell));
}

std::string_view Spellings::first_of(std::string_view id) {
  if (is_ascii(id)) return id;
  return first_.try_emplace(normalised(id, utf8proc_NFC), id).first->second;
}

std::optional<std::string> doubt_similar_ids(const NameTable& nodes) {
  std::unordered_map<std::string, std::string_view> changed;  // By folded form.
  for (const std::string& name : nodes.names()) {
    std::string folded = is_ascii(name) ? lower_case(name) : normalised(name, utf8proc_NFKC_Casefold);
    if (folded.ends_with('.')) folded.pop_back();
    if (folded == name) continue;
    const std::string_view other = nodes.contains(folded) ? folded : changed.try_emplace(folded, name).first->second;
    if (other != name)
      return concat("the ids ", excerpt(other), " and ", excerpt(name),
                    " are two nodes; if they are one, spell them alike");
  }
  return std::nullopt;
}

void refuse_doubtful_ids(const NameTable& nodes, const InputFile& file) {
  const bool are_numbers = std::all_of(nodes.names().begin(), nodes.names().end(), is_number);
  for (const std::string& name : nodes.names()) {
    if (is_fragment(name)) {
      file.fail(concat("the id ", excerpt(name),
                       " looks like part of a row; write two ids a row, with one kind of separator"));
    }
    const std::string plain = are_numbers ? plain_number(name) : plain_name(name);
    if (plain != name && nodes.contains(plain)) {
      file.fail(concat("the ids ", excerpt(plain), " and ", excerpt(name),
                       " could be one node or two; spell them alike, or rename one"));
    }
  }
}

void StrayRowWatch::observe(std::string_view source, std::string_view target, std::int64_t line) {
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

void StrayRowWatch::refuse_stray_row(const std::string& path) const {
  if (line_ == 0 || has_names_ || numeric_rows_ < 2) return;
  throw InputError(path, line_,
                   concat("the ids are ", ids_, ", where other rows have numbers; start the row with # to skip it"));
}

}  // namespace graphloop::io
