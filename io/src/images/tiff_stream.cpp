#include "images/tiff_stream.hpp"

#include <cerrno>
#include <cstdio>
#include <new>

#include <sys/stat.h>
#include <unistd.h>

#include <graphloop/io/errors.hpp>

#include "common/system.hpp"
#include "common/text.hpp"

namespace graphloop::io {

// Moves all the bytes with pread or pwrite, or notes why it could not.
template <class Transfer>
tmsize_t TiffStream::transfer(thandle_t handle, void* data, tmsize_t size, Transfer call) {
  TiffStream& stream = *static_cast<TiffStream*>(handle);
  tmsize_t done = 0;
  while (done < size) {
    const ssize_t count = call(stream.descriptor_, static_cast<char*>(data) + done,
                               static_cast<std::size_t>(size - done), static_cast<off_t>(stream.position_));
    if (count > 0) {
      done += count;
      stream.position_ += static_cast<toff_t>(count);
    } else if (count == 0 || errno == EINVAL) {  // EINVAL means an offset past any file's end.
      stream.truncated_ = true;
      break;
    } else if (errno != EINTR) {
      stream.system_error_ = errno;
      break;
    }
  }
  return done;
}

toff_t TiffStream::seek(thandle_t handle, toff_t offset, int origin) {
  toff_t& position = static_cast<TiffStream*>(handle)->position_;
  if (origin == SEEK_CUR) offset += position;
  if (origin == SEEK_END) offset += size(handle);
  return position = offset;
}

toff_t TiffStream::size(thandle_t handle) {
  TiffStream& stream = *static_cast<TiffStream*>(handle);
  struct stat status{};
  if (fstat(stream.descriptor_, &status) != 0) stream.system_error_ = errno;
  return static_cast<toff_t>(status.st_size);
}

int TiffStream::record(TIFF*, void* handle, const char*, const char* format, std::va_list arguments) {
  auto& message = static_cast<TiffStream*>(handle)->message_;
  std::vsnprintf(message.data(), message.size(), format, arguments);
  return 1;  // Handled, so libtiff prints nothing.
}

TiffStream::TiffStream(const std::string& path, int descriptor, const char* mode)
    : path_(path), descriptor_(descriptor), reading_(mode[0] == 'r') {
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), record, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), record, this);
  const auto read = [](thandle_t handle, void* data, tmsize_t count) { return transfer(handle, data, count, pread); };
  const auto write = [](thandle_t handle, void* data, tmsize_t count) { return transfer(handle, data, count, pwrite); };
  const auto leave_open = [](thandle_t) { return 0; };
  tiff_.reset(
      TIFFClientOpenExt("TIFF", mode, this, read, write, seek, leave_open, size, nullptr, nullptr, options.get()));
  check(tiff_ != nullptr);
}

void TiffStream::check(bool succeeded) const {
  if (system_error_ != 0) throw_errno(path_, reading_ ? "read" : "write", system_error_);
  if (reading_ && truncated_) throw InputError(path_, "is truncated");
  if (succeeded) return;
  if (reading_) throw InputError(path_, concat("is not a valid TIFF: ", message_.data()));
  throw SystemError(path_, concat("cannot write: ", message_.data()));
}

// Whether libtiff left a message. Two warnings about outdated encodings are ignored, since those decode correctly.
bool TiffStream::has_complained() const {
  const std::string_view message = message_.data();
  return !message.empty() && !message.starts_with("Old-style LZW") && !message.starts_with("JPEG strip size exceeds");
}

}  // namespace graphloop::io
