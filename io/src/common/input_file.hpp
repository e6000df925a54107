// The bytes of a file or pipe, gzipped or not.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <zlib.h>

#include <graphloop/io/file_kind.hpp>

#include "common/system.hpp"

namespace graphloop::io {

/// Deflate cannot shrink data by more than this factor.
inline constexpr double best_deflate_ratio = 1032;

class InputFile {
 public:
  explicit InputFile(std::string path);

  const std::string& path() const { return path_; }

  /// Throws InputError with this file's path and `cause`.
  [[noreturn]] void fail(const std::string& cause) const;

  /// The format that the first bytes announce. Matrix Market counts as text here. Call it before reading.
  FileKind kind();

  /// The next `count` bytes, or fewer at the end, without consuming them.
  std::string_view peek(std::size_t count);

  /// Fills the buffer unless the file ends first, and returns the number of bytes read.
  std::size_t read(std::span<char> buffer);

  /// Fills the buffer, or fails because the file is truncated.
  void read_exactly(std::span<char> buffer);

  /// An upper bound on the bytes that reading can yield, against which to test a header's claims. Infinite for a pipe.
  Bytes capacity() const { return capacity_; }

  /// Whether descriptor() gives random access to the same bytes, which capacity() then counts exactly.
  bool is_seekable() const { return seekable_; }
  int descriptor() const { return descriptor_; }

 private:
  std::size_t read_unbuffered(std::span<char> buffer);

  std::string path_;
  int descriptor_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> stream_;
  std::string peeked_;
  Bytes capacity_ = 0;
  bool seekable_ = false;
};

}  // namespace graphloop::io
