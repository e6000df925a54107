// Small operations on ASCII text that ignore the locale.
#pragma once

#include <array>
#include <charconv>
#include <string>
#include <string_view>
#include <type_traits>

namespace graphloop::io {

constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

constexpr std::string_view trim_front(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  return text;
}

constexpr std::string_view trim(std::string_view text) {
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return trim_front(text);
}

/// Removes and returns the next run of characters between blanks, which is empty at the end of the text.
constexpr std::string_view take_word(std::string_view& text) {
  text = trim_front(text);
  std::size_t length = 0;
  while (length < text.size() && !is_blank(text[length])) ++length;
  const std::string_view word = text.substr(0, length);
  text.remove_prefix(length);
  return word;
}

/// Whether `word` is in a list of words with blanks between them.
constexpr bool is_one_of(std::string_view word, std::string_view list) {
  while (!list.empty()) {
    if (take_word(list) == word) return true;
  }
  return false;
}

constexpr bool is_error_cell(std::string_view text) {
  return is_one_of(text, "#N/A #DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL!");
}

/// Whether the text starts with # or %. A spreadsheet's error cell stands for a value, so it is no comment.
constexpr bool is_comment(std::string_view text) {
  if (!text.starts_with('#')) return text.starts_with('%');
  return !is_error_cell(text.substr(0, text.find_first_of(" \t,;|")));
}

/// Whether the text is one or more digits and nothing else.
constexpr bool is_digits(std::string_view text) {
  for (const char c : text) {
    if (!is_digit(c)) return false;
  }
  return !text.empty();
}

/// Whether a line holds only separators, which is how a spreadsheet saves an empty row.
constexpr bool is_empty_row(std::string_view line) { return line.find_first_not_of(",; \t") == std::string_view::npos; }

inline std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

/// Whether the text is what some program writes in place of a missing value.
inline bool means_missing(std::string_view text) {
  return is_error_cell(text) || is_one_of(lower_case(text), "nan na n/a #n/a null none");
}

/// A piece of a file, made fit for a message: in quotes, short, and with any byte that might not show spelled out.
inline std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 60;
  constexpr std::string_view hex = "0123456789ABCDEF";
  std::string result = "\"";
  for (const char c : text.substr(0, longest)) {
    const auto byte = static_cast<unsigned char>(c == '\t' ? ' ' : c);
    result += byte >= ' ' && byte <= '~' ? std::string{static_cast<char>(byte)}
                                         : std::string{'\\', 'x', hex[byte / 16], hex[byte % 16]};
  }
  return result + (text.size() > longest ? "...\"" : "\"");
}

inline void append_to(std::string& text, std::string_view part) { text += part; }

/// Appends the shortest spelling that reads back as the same value.
template <class Number>
  requires std::is_arithmetic_v<Number>
void append_to(std::string& text, Number number) {
  std::array<char, 32> digits{};
  text.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
}

/// Joins strings and numbers.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  (append_to(text, parts), ...);
  return text;
}

}  // namespace graphloop::io
