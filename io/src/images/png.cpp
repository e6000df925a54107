#include <algorithm>
#include <array>
#include <bit>
#include <csetjmp>
#include <cstdio>
#include <exception>
#include <new>

#include <png.h>

#include <graphloop/io/errors.hpp>
#include <graphloop/io/output_file.hpp>

#include "common/text.hpp"
#include "images/image_codecs.hpp"
#include "images/png_chunks.hpp"
#include "images/sample_codec.hpp"

namespace graphloop::io {
namespace {

// Owns libpng's state for one file, and carries errors across libpng's C frames in both directions.
class PngStream {
 public:
  explicit PngStream(InputFile& file) : PngStream(file.path(), true) {
    png_set_read_fn(png_, &file, [](png_structp png, png_bytep data, std::size_t size) {
      call_back<InputFile>(png, [&](InputFile& input) { input.read_exactly({reinterpret_cast<char*>(data), size}); });
    });
  }

  explicit PngStream(OutputFile& file) : PngStream(file.path(), false) {
    const auto write = [](png_structp png, png_bytep data, std::size_t size) {
      call_back<OutputFile>(png, [&](OutputFile& output) { output.write({reinterpret_cast<char*>(data), size}); });
    };
    png_set_write_fn(png_, &file, write, [](png_structp) {});
  }

  PngStream(const PngStream&) = delete;
  PngStream& operator=(const PngStream&) = delete;
  ~PngStream() { destroy(); }

  // Runs calls(png, info). libpng may leave it by longjmp, so `calls` must hold nothing that has a destructor.
  template <class Calls>
  void run(Calls calls) {
    if (setjmp(png_jmpbuf(png_)) == 0) return calls(png_, info_);
    if (exception_) std::rethrow_exception(exception_);
    if (reading_) throw InputError(path_, concat("is not a valid PNG: ", message_.data()));
    throw SystemError(path_, concat("cannot write: ", message_.data()));
  }

 private:
  PngStream(const std::string& path, bool reading) : path_(path), reading_(reading) {
    const auto create = reading ? png_create_read_struct : png_create_write_struct;
    png_ = create(PNG_LIBPNG_VER_STRING, this, on_error, [](png_structp, const char*) {});
    info_ = png_create_info_struct(png_);
    if (info_ == nullptr) {
      destroy();
      throw std::bad_alloc();
    }
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  }

  void destroy() {
    reading_ ? png_destroy_read_struct(&png_, &info_, nullptr) : png_destroy_write_struct(&png_, &info_);
  }

  static PngStream& owner(png_structp png) { return *static_cast<PngStream*>(png_get_error_ptr(png)); }

  static void on_error(png_structp png, const char* message) {
    std::snprintf(owner(png).message_.data(), owner(png).message_.size(), "%s", message);
    png_longjmp(png, 1);
  }

  template <class File, class Transfer>
  static void call_back(png_structp png, Transfer transfer) {
    try {
      return transfer(*static_cast<File*>(png_get_io_ptr(png)));
    } catch (...) {
      owner(png).exception_ = std::current_exception();
    }
    png_longjmp(png, 1);
  }

  const std::string& path_;
  bool reading_;
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
  std::array<char, 256> message_{};
  std::exception_ptr exception_;
};

png_bytep as_png_bytes(char* bytes) { return reinterpret_cast<png_bytep>(bytes); }

png_const_bytep as_png_bytes(const char* bytes) { return reinterpret_cast<png_const_bytep>(bytes); }

void use_native_byte_order(png_structp png) {
  if constexpr (std::endian::native == std::endian::little) png_set_swap(png);
}

// Reads up to the pixels, and checks their size before libpng allocates its rows.
void read_and_check_header(PngStream& stream, const InputFile& file) {
  png_uint_32 width = 0;
  png_uint_32 height = 0;
  Bytes size = 0;
  stream.run([&](png_structp png, png_infop info) {
    // With the metadata skipped, whatever libpng would let pass with a warning is a fault in the pixels.
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_ALWAYS, as_png_bytes(png_chunk_names), png_chunk_count);
    png_set_chunk_malloc_max(png, static_cast<png_alloc_size_t>(std::min<Bytes>(file.capacity(), PNG_UINT_31_MAX)));
    png_set_benign_errors(png, 0);
    png_read_info(png, info);
    width = png_get_image_width(png, info);
    height = png_get_image_height(png, info);
    size = product(height, png_get_rowbytes(png, info));
  });
  if (size > file.capacity() * best_deflate_ratio) {
    file.fail(concat("is truncated: it is too short for ", width, " x ", height, " pixels, ", describe_size(size)));
  }
}

// Takes in the chunks that libpng has kept so far.
void read_kept_chunks(PngStream& stream, const InputFile& file, ImageFormat& format) {
  png_unknown_chunkp chunks = nullptr;
  int count = 0;
  stream.run([&](png_structp png, png_infop info) { count = png_get_unknown_chunks(png, info, &chunks); });
  for (const png_unknown_chunk& chunk : std::span(chunks, static_cast<std::size_t>(count))) {
    read_png_chunk(reinterpret_cast<const char*>(&chunk.name[0]),
                   {reinterpret_cast<const char*>(chunk.data), chunk.size}, file, format);
  }
}

}  // namespace

template <Precision Real>
Image<Real> read_png(InputFile& file, Palette palette) {
  PngStream stream(file);
  read_and_check_header(stream, file);
  Image<Real> image;
  ImageFormat& format = image.format;
  int passes = 1;
  png_colorp colours = nullptr;
  int colour_count = 0;
  stream.run([&](png_structp png, png_infop info) {
    if (png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE) {
      palette == Palette::stored ? png_set_packing(png) : png_set_palette_to_rgb(png);
      if (palette == Palette::stored) png_get_PLTE(png, info, &colours, &colour_count);
    }
    if (png_get_color_type(png, info) == PNG_COLOR_TYPE_GRAY) png_set_expand_gray_1_2_4_to_8(png);
    use_native_byte_order(png);
    passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    format.height = png_get_image_height(png, info);
    format.width = png_get_image_width(png, info);
    format.channels = png_get_channels(png, info);
    format.sample_type = png_get_bit_depth(png, info) == 16 ? SampleType::uint16 : SampleType::uint8;
  });
  for (const auto level : {&png_color::red, &png_color::green, &png_color::blue}) {
    for (int index = 0; index < colour_count; ++index)
      format.palette.push_back(static_cast<std::uint16_t>(257 * (colours[index].*level)));
  }
  read_kept_chunks(stream, file, format);

  // An interlaced image revisits every row in each pass; any other needs only one row at a time.
  const auto height = static_cast<std::size_t>(format.height);
  const auto row_length = static_cast<std::size_t>(format.width * format.channels);
  const std::size_t row_size = row_length * size_of(format.sample_type);
  const std::size_t rows_held = passes > 1 ? height : 1;
  require_memory(file.path(), product(height, row_length, sizeof(Real)) + product(rows_held, row_size));
  std::vector<char> bytes(rows_held * row_size);
  reserve_large(image.samples, height * row_length);

  for (int pass = 1; pass <= passes; ++pass) {
    for (std::size_t y = 0; y < height; ++y) {
      char* row = &bytes[y % rows_held * row_size];
      stream.run([&](png_structp png, png_infop) { png_read_row(png, as_png_bytes(row), nullptr); });
      if (pass < passes) continue;
      image.samples.resize((y + 1) * row_length);
      decode_samples(format.sample_type, row, std::span(image.samples).last(row_length));
    }
  }
  stream.run([](png_structp png, png_infop) { png_read_end(png, nullptr); });
  return image;
}

template Image<float> read_png(InputFile&, Palette);
template Image<double> read_png(InputFile&, Palette);

void write_png(const std::string& path, const ImageFormat& format, const RowSource& rows) {
  constexpr std::array colour_types{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                    PNG_COLOR_TYPE_RGB_ALPHA};
  const int colour_type = colour_types.at(static_cast<std::size_t>(format.channels - 1));
  const std::size_t sample_size = size_of(format.sample_type);
  OutputFile file(path);
  PngStream stream(file);
  stream.run([&](png_structp png, png_infop info) {
    png_set_IHDR(png, info, static_cast<png_uint_32>(format.width), static_cast<png_uint_32>(format.height),
                 static_cast<int>(8 * sample_size), colour_type, PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, info);
    use_native_byte_order(png);
    if (format.white_is_zero) png_set_invert_mono(png);
  });
  for (const PngChunk& chunk : png_chunks_for(format)) {
    stream.run([&](png_structp png, png_infop) {
      png_write_chunk(png, as_png_bytes(chunk.name), as_png_bytes(chunk.data.data()), chunk.data.size());
    });
  }
  std::vector<char> row(static_cast<std::size_t>(format.width * format.channels) * sample_size);
  for (std::size_t y = 0; y < static_cast<std::size_t>(format.height); ++y) {
    rows.fill(y, row);
    stream.run([&](png_structp png, png_infop) { png_write_row(png, as_png_bytes(row.data())); });
  }
  stream.run([](png_structp png, png_infop) { png_write_end(png, nullptr); });
  file.commit();
}

}  // namespace graphloop::io
