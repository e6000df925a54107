#include "common/input_file.hpp"

#include <array>
#include <cerrno>
#include <cmath>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <graphloop/io/errors.hpp>

#include "common/text.hpp"

namespace graphloop::io {
namespace {

using namespace std::string_view_literals;

struct ForeignFormat {
  std::size_t offset;
  std::string_view signature;
  std::string_view cause;
};

// The formats that users give by mistake, each with a message that has the remedy.
constexpr std::array foreign_formats{
    ForeignFormat{0, "\xFF\xFE", "is UTF-16 text; save it as UTF-8"},
    ForeignFormat{0, "\xFE\xFF", "is UTF-16 text; save it as UTF-8"},
    ForeignFormat{0, "\xFF\xD8\xFF", "is a JPEG image; convert it to PNG or TIFF"},
    ForeignFormat{0, "PK\x03\x04", "is a zip archive, such as .npz or .xlsx; extract or export the data first"},
    ForeignFormat{257, "ustar\0"sv, "is a tar archive; unpack it first"},
    ForeignFormat{257, "ustar  \0"sv, "is a tar archive; unpack it first"},
};

}  // namespace

InputFile::InputFile(std::string path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC)), stream_(nullptr, gzclose) {
  struct stat status{};
  if (descriptor_ < 0) throw_errno(path_, "read", errno);
  stream_.reset(gzdopen(descriptor_, "rb"));
  if (!stream_) {
    close(descriptor_);
    throw_errno(path_, "read", ENOMEM);
  }
  if (fstat(descriptor_, &status) != 0) throw_errno(path_, "read", errno);
  if (peek(1).empty()) fail("is empty");
  const bool plain = gzdirect(stream_.get()) != 0;
  seekable_ = plain && S_ISREG(status.st_mode);
  capacity_ = S_ISREG(status.st_mode) ? product(status.st_size, plain ? 1 : best_deflate_ratio) : HUGE_VAL;
}

void InputFile::fail(const std::string& cause) const { throw InputError(path_, cause); }

FileKind InputFile::kind() {
  const std::string_view start = peek(512);
  if (start.starts_with("\x93NUMPY")) return FileKind::npy;
  if (start.starts_with("\x89PNG")) return FileKind::png;
  for (const std::string_view signature : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
    if (start.starts_with(signature)) return FileKind::tiff;
  }
  for (const auto& [offset, signature, cause] : foreign_formats) {
    if (start.size() > offset && start.substr(offset).starts_with(signature)) fail(std::string(cause));
  }
  if (start.find('\0') != std::string_view::npos) fail("is not UTF-8 text, .npy, PNG or TIFF, plain or gzipped");
  return FileKind::text;
}

std::string_view InputFile::peek(std::size_t count) {
  if (const std::size_t held = peeked_.size(); held < count) {
    peeked_.resize(count);
    peeked_.resize(held + read_unbuffered(std::span(peeked_).subspan(held)));
  }
  return std::string_view(peeked_).substr(0, count);
}

std::size_t InputFile::read(std::span<char> buffer) {
  const std::size_t held = peeked_.copy(buffer.data(), buffer.size());
  peeked_.erase(0, held);
  return held + read_unbuffered(buffer.subspan(held));
}

void InputFile::read_exactly(std::span<char> buffer) {
  if (read(buffer) < buffer.size()) fail("is truncated");
}

std::size_t InputFile::read_unbuffered(std::span<char> buffer) {
  const std::size_t count = gzfread(buffer.data(), 1, buffer.size(), stream_.get());
  int status = Z_OK;
  gzerror(stream_.get(), &status);
  if (status == Z_ERRNO) throw_errno(path_, "read", errno);
  if (status == Z_MEM_ERROR) throw_errno(path_, "read", ENOMEM);
  if (status != Z_OK) fail(concat("its gzip data is ", status == Z_BUF_ERROR ? "truncated" : "corrupt"));
  return count;
}

}  // namespace graphloop::io
