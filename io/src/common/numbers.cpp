#include "common/numbers.hpp"

#include <charconv>
#include <cmath>

#include "common/text.hpp"

namespace graphloop::io {
namespace {

template <class Real>
std::optional<Real> convert(std::string_view word) {
  Real value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error != std::errc{} || end != word.data() + word.size()) return {};
  return value;
}

}  // namespace

template <Precision Real>
std::optional<Real> to_real(std::string_view word) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  if (const auto value = convert<Real>(word)) return value;

  std::string respelled(word);
  if (const std::size_t exponent = word.find_first_of("dD"); exponent != std::string_view::npos) {
    respelled[exponent] = 'e';
    if (const auto value = convert<Real>(respelled)) return value;
  }
  // from_chars does not tell underflow from overflow; a wider type does.
  if (const auto value = convert<long double>(respelled)) return static_cast<Real>(*value);
  return {};
}

template <Precision Real>
Real parse_real(std::string_view word, const LineReader& lines) {
  const std::optional<Real> value = to_real<Real>(word);
  if (!value) {
    if (word.empty()) lines.fail("the value is missing");
    const bool has_comma = word.find(',') != std::string_view::npos;
    lines.fail(excerpt(word) + " is not a number" +
               (has_comma ? "; write a decimal point, not a decimal comma, and no thousands separator" : ""));
  }
  if (std::isnan(*value)) lines.fail("the value is NaN");
  if (std::isinf(*value)) lines.fail(concat(excerpt(word), " is infinite as a ", name_of(sample_type_of<Real>)));
  return *value;
}

template std::optional<float> to_real(std::string_view);
template std::optional<double> to_real(std::string_view);
template float parse_real(std::string_view, const LineReader&);
template double parse_real(std::string_view, const LineReader&);

}  // namespace graphloop::io
