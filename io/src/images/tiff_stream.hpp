// An open libtiff handle whose failures become exceptions.
#pragma once

#include <array>
#include <cstdarg>
#include <cstdint>
#include <memory>
#include <string>

#include <tiffio.h>

namespace graphloop::io {

/// Reads and writes the file on libtiff's behalf, because libtiff takes some short reads for the end of the pages and
/// does not say why a write failed.
class TiffStream {
 public:
  /// `mode` is TIFFOpen's. The path, which is for messages, and the descriptor must outlive the stream.
  TiffStream(const std::string& path, int descriptor, const char* mode);
  TiffStream(const TiffStream&) = delete;
  TiffStream& operator=(const TiffStream&) = delete;

  TIFF* get() const { return tiff_.get(); }

  /// Throws unless a call succeeded and nothing has gone wrong with the file itself.
  void check(bool succeeded) const;

  /// Calls `decode`, and checks it as check() does. A warning fails too, as decoders only warn when data is missing.
  template <class Decode>
  void check_decoding(Decode decode) {
    message_.front() = '\0';
    const bool succeeded = decode();
    check(succeeded && !has_complained());
  }

  /// A tag's value or the format's default, or else `fallback`. T must be the type that libtiff documents for the tag.
  template <class T>
  T field(std::uint32_t tag, T fallback = {}) const {
    TIFFGetFieldDefaulted(get(), tag, &fallback);
    return fallback;
  }

  template <class... Arguments>
  void set_field(std::uint32_t tag, Arguments... arguments) {
    check(TIFFSetField(get(), tag, arguments...) == 1);
  }

 private:
  bool has_complained() const;
  template <class Transfer>
  static tmsize_t transfer(thandle_t handle, void* data, tmsize_t size, Transfer call);
  static toff_t seek(thandle_t handle, toff_t offset, int origin);
  static toff_t size(thandle_t handle);
  static int record(TIFF*, void* handle, const char*, const char* format, std::va_list arguments);

  const std::string& path_;
  int descriptor_;
  bool reading_;
  toff_t position_ = 0;
  int system_error_ = 0;
  bool truncated_ = false;
  std::array<char, 256> message_{};
  // This comes last so that it is closed first, since closing calls back into the members above.
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

}  // namespace graphloop::io
