#include "common/line_reader.hpp"

#include <algorithm>
#include <cstring>

#include <graphloop/io/errors.hpp>

#include "common/text.hpp"

namespace graphloop::io {
namespace {

// A block fits the level-2 cache, so it is still there when it is parsed.
constexpr std::size_t block_size = 1 << 16;
constexpr std::size_t longest_line = 1'000'000;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

}  // namespace

LineReader::LineReader(InputFile& file) : file_(file) {
  if (file.kind() != FileKind::text) file.fail("is an image or a binary array, where a text file is needed");
  advance();
}

void LineReader::advance() {
  for (line_ = {}; line_.empty();) {
    std::size_t end = unread_.find('\n');
    while (end == std::string_view::npos && refill()) end = unread_.find('\n');
    if (unread_.empty()) return;
    std::string_view line = unread_.substr(0, end);
    unread_.remove_prefix(std::min(line.size() + 1, unread_.size()));
    ++line_number_;
    // Concatenating files leaves byte-order marks on later lines too.
    while (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (!trim_front(line).empty()) line_ = line;
  }
}

bool LineReader::advance_to_data() {
  do advance();
  while (at_comment());
  return !at_end();
}

void LineReader::fail(const std::string& cause) const { throw InputError(file_.path(), line_number_, cause); }

// Appends a block of the file to the unread text, turning each lone CR into an LF. Returns false at the end.
bool LineReader::refill() {
  const std::size_t kept = unread_.size();
  if (kept > longest_line) {
    throw InputError(file_.path(), line_number_ + 1, "the line is longer than " + describe_size(longest_line));
  }
  if (kept > 0) std::memmove(buffer_.data(), unread_.data(), kept);
  buffer_.resize(kept + block_size + padding);
  const std::size_t count = file_.read(std::span(buffer_).subspan(kept, block_size));
  buffer_[kept + count] = '\n';
  unread_ = {buffer_.data(), kept + count};

  for (auto at = unread_.find('\r', kept); at != std::string_view::npos; at = unread_.find('\r', at + 1)) {
    if ((at + 1 < unread_.size() ? unread_.substr(at + 1, 1) : file_.peek(1)) != "\n") buffer_[at] = '\n';
  }
  if (const std::size_t at = unread_.find('\0', kept); at != std::string_view::npos) {
    const std::string_view before = unread_.substr(0, at);
    const auto lines_before = std::count(before.begin(), before.end(), '\n');
    throw InputError(file_.path(), line_number_ + lines_before + 1, "the line holds a zero byte, so it is not text");
  }
  return count > 0;
}

}  // namespace graphloop::io
