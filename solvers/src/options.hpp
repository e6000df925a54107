// Refuses a solver's options in the same words everywhere.
#pragma once

#include <array>
#include <charconv>
#include <string>
#include <string_view>

#include <graphloop/error.hpp>

namespace graphloop::detail {

/// The fewest digits that read back as the same number.
template <class Number>
std::string shortest_text(Number value) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr};
}

/// Throws UsageError unless `valid`. `rule` completes "It must be".
template <class Number>
void require_option(bool valid, std::string_view name, Number value, std::string_view rule) {
  if (valid) return;
  throw UsageError(std::string(name) + " is " + shortest_text(value) + ". It must be " + std::string(rule) + ".");
}

}  // namespace graphloop::detail
