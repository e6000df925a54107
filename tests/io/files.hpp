// Scratch files, and checks on how they are refused.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <gtest/gtest.h>

namespace graphloop::io {

/// Gives each test an empty folder.
class FileTest : public testing::Test {
 protected:
  FileTest();
  ~FileTest() override;

  std::string path(std::string_view name) const;

  /// These return the path.
  std::string save(std::string_view bytes, std::string_view name = "input") const;
  std::string save_gzipped(std::string_view bytes) const;

  /// The names in the folder, sorted, hidden ones included.
  std::vector<std::string> listing() const;

  using Reader = std::function<void(const std::string&)>;
  struct Refusal {
    std::string bytes;
    std::string message;  ///< How the message goes on after the path, up to any point.
  };

  /// Expects an InputError for each file.
  void expect_refusals(const Reader& read, const std::vector<Refusal>& refusals) const;

  /// Expects an InputError for every proper prefix of the bytes.
  void expect_truncations_refused(const Reader& read, std::string_view bytes) const;

 private:
  std::string folder_;
};

std::string load(const std::string& path);

/// "input: " or "system: " and then the message, or "no error".
std::string error_of(const std::function<void()>& action);

testing::AssertionResult has_prefix(const std::string& text, const std::string& prefix);

/// Lowers one of the process's limits for a while.
class ScopedLimit {
 public:
  ScopedLimit(int resource, std::uint64_t limit);
  ScopedLimit(const ScopedLimit&) = delete;
  ScopedLimit& operator=(const ScopedLimit&) = delete;
  ~ScopedLimit();

 private:
  int resource_;
  std::uint64_t previous_;
};

/// A version 1 .npy file.
std::string npy_file(std::string_view type, std::string_view shape, std::string_view data, bool fortran_order = false);

/// The bytes that pairs of hexadecimal digits spell. Spaces are skipped.
std::string from_hex(std::string_view digits);

}  // namespace graphloop::io
