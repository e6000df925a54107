// Refuses a solver's options in the same words everywhere.
#pragma once

#include <array>
#include <charconv>
#include <string>
#include <string_view>

#include <graphloop/error.hpp>

namespace graphloop::detail {

/// Throws UsageError unless `valid`. `rule` completes "It must be".
template <class Number>
void require_option(bool valid, std::string_view name, Number value, std::string_view rule) {
  if (valid) return;
  std::array<char, 32> digits{};
  char* const end = std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr;
  throw UsageError(std::string(name) + " is " + std::string(digits.data(), end) + ". It must be " + std::string(rule) +
                   ".");
}

}  // namespace graphloop::detail
