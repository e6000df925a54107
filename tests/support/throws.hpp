// An assertion that a call throws a given exception, with given words in its message.
#pragma once

#include <functional>
#include <initializer_list>
#include <string_view>

#include <gtest/gtest.h>

namespace graphloop::testing {

using Phrases = std::initializer_list<std::string_view>;

inline ::testing::AssertionResult mentions(std::string_view text, Phrases phrases) {
  for (const std::string_view phrase : phrases) {
    if (text.find(phrase) == std::string_view::npos) {
      return ::testing::AssertionFailure() << "'" << phrase << "' is missing from: " << text;
    }
  }
  return ::testing::AssertionSuccess() << "the text is: " << text;
}

/// Any other exception escapes, and so fails the test.
template <class Exception>
::testing::AssertionResult throws(const std::function<void()>& call, Phrases phrases) {
  try {
    call();
  } catch (const Exception& error) {
    return mentions(error.what(), phrases);
  }
  return ::testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace graphloop::testing
