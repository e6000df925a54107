#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>

#include "common/text.hpp"
#include "images/image_codecs.hpp"
#include "images/sample_codec.hpp"
#include "images/tiff_stream.hpp"

namespace graphloop::io {
namespace {

// This bounds how far a page can be compressed. Zstandard, the best usual codec, reaches about 32,000 on a flat image.
constexpr double best_compression_ratio = 40'000;

// How one page is stored. A block is a strip or a tile, of all channels or of one.
struct Page {
  ImageFormat format;  // The format of the page once it is decoded.
  std::size_t bits = 0;
  std::size_t planes = 1;
  std::size_t block_channels = 1;
  std::size_t block_width = 0;
  std::size_t block_height = 0;
  bool is_compressed = false;
  std::array<const std::uint16_t*, 3>
      palette{};  // Red, green and blue, or null. They last as long as the page is open.

  bool has_palette() const { return palette[0] != nullptr; }
  std::size_t block_row_size() const { return (block_width * block_channels * bits + 7) / 8; }
  Bytes block_size() const { return product(block_height, block_row_size()); }
  Bytes stored_size() const { return product(format.height, format.width, planes, block_channels, bits) / 8; }
};

SampleType read_sample_type(const TiffStream& tiff, std::size_t bits, const InputFile& file) {
  const auto format = tiff.field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT);
  std::optional<SampleType> type;
  if (bits % 8 == 0) {
    if (format == SAMPLEFORMAT_UINT) type = find_sample_type(SampleKind::unsigned_integer, bits / 8);
    if (format == SAMPLEFORMAT_INT) type = find_sample_type(SampleKind::signed_integer, bits / 8);
    if (format == SAMPLEFORMAT_IEEEFP) type = find_sample_type(SampleKind::floating_point, bits / 8);
  } else if (8 % bits == 0 && format == SAMPLEFORMAT_UINT) {
    type = SampleType::uint8;
  }
  if (!type) file.fail(concat("TIFF samples of ", bits, " bits in sample format ", format, " are not supported"));
  return *type;
}

void read_colour_model(TiffStream& tiff, Page& page, const InputFile& file) {
  const auto model = tiff.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  if (model == PHOTOMETRIC_YCBCR && tiff.field<std::uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG &&
      page.planes == 1) {
    tiff.set_field(TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
  } else if (model == PHOTOMETRIC_PALETTE && page.format.channels == 1 &&
             page.format.sample_type == SampleType::uint8) {
    tiff.check(TIFFGetField(tiff.get(), TIFFTAG_COLORMAP, &page.palette[0], &page.palette[1], &page.palette[2]) == 1);
    page.format.channels = 3;
  } else if (model == PHOTOMETRIC_MINISWHITE) {
    page.format.white_is_zero = true;
  } else if (model != PHOTOMETRIC_MINISBLACK && model != PHOTOMETRIC_RGB) {
    file.fail(concat("TIFF colour model ", model, " is not supported; convert the image to grey or RGB"));
  }
}

Page describe_page(TiffStream& tiff, const InputFile& file) {
  const auto width = tiff.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH);
  const auto height = tiff.field<std::uint32_t>(TIFFTAG_IMAGELENGTH);
  const auto channels = tiff.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
  const bool is_planar = tiff.field<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  Page page{.format = {.height = height, .width = width, .channels = channels},
            .bits = tiff.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE),
            .is_compressed = tiff.field<std::uint16_t>(TIFFTAG_COMPRESSION) != COMPRESSION_NONE};
  (is_planar ? page.planes : page.block_channels) = channels;
  if (TIFFIsTiled(tiff.get()) != 0) {
    page.block_width = tiff.field<std::uint32_t>(TIFFTAG_TILEWIDTH);
    page.block_height = tiff.field<std::uint32_t>(TIFFTAG_TILELENGTH);
  } else {
    page.block_width = width;
    page.block_height = std::min(height, tiff.field<std::uint32_t>(TIFFTAG_ROWSPERSTRIP));
  }
  if (page.stored_size() == 0 || page.block_size() == 0) file.fail("has a page with no pixels");
  if (tiff.field<std::uint32_t>(TIFFTAG_IMAGEDEPTH) > 1) file.fail("has 3-D pages; save it with a page for each slice");
  page.format.sample_type = read_sample_type(tiff, page.bits, file);
  read_colour_model(tiff, page, file);
  return page;
}

// Opens each page in turn, passing over thumbnails and masks.
template <class Visit>
void for_each_page(TiffStream& tiff, const InputFile& file, Visit visit) {
  tiff.check(TIFFSetDirectory(tiff.get(), 0) == 1);
  while (true) {
    if ((tiff.field<std::uint32_t>(TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0) {
      visit(describe_page(tiff, file));
    }
    if (TIFFLastDirectory(tiff.get()) != 0) return;
    tiff.check(TIFFReadDirectory(tiff.get()) == 1);
  }
}

// ImageJ past 4 GB, and tifffile on request, give a stack a single page and say so only in its description.
bool describes_hidden_frames(const TiffStream& tiff) {
  const std::string_view description = tiff.field<const char*>(TIFFTAG_IMAGEDESCRIPTION, "");
  const auto has = [&](std::string_view part) { return description.find(part) != std::string_view::npos; };
  return (description.starts_with("ImageJ=") && has("\nimages=") && !has("\nimages=1\n")) || has("\"truncated\": true");
}

std::string describe_format(const ImageFormat& format) {
  return concat(format.width, " x ", format.height, " with ", format.channels, " x ", name_of(format.sample_type),
                format.white_is_zero ? ", white at zero" : "");
}

// Checks, before anything is allocated, that the pages agree and that both the file and the memory can hold them.
ImageFormat survey_pages(TiffStream& tiff, const InputFile& file, std::size_t value_size) {
  const bool is_stack = describes_hidden_frames(tiff);
  ImageFormat format;
  std::int64_t frames = 0;
  Bytes least_file_size = 0;
  Bytes scratch = 0;
  for_each_page(tiff, file, [&](const Page& page) {
    if (++frames == 1) format = page.format;
    if (page.format != format) {
      file.fail(
          concat("page ", frames, " is ", describe_format(page.format), ", but page 1 is ", describe_format(format)));
    }
    const Bytes size = std::max(page.stored_size(), page.block_size());
    least_file_size += size / (page.is_compressed ? best_compression_ratio : 1);
    if (least_file_size > file.capacity()) {
      file.fail(concat("is truncated: it is too short for page ", frames, ", ", describe_size(size)));
    }
    scratch = std::max(scratch, page.block_size() + product(format.width, format.channels, value_size));
  });
  if (frames == 0) file.fail("holds only thumbnails or masks");
  if (frames == 1 && is_stack)
    file.fail("is a stack with a single page; save it as BigTIFF with a page for each frame");
  format.frames = frames;
  require_memory(file.path(), product(frames, format.height, format.width, format.channels, value_size) + scratch);
  return format;
}

// Decodes the start of one row of a block. Palettes are looked up, and depths under 8 bits are scaled to 0..255.
template <Precision Real>
void decode_row(const Page& page, const char* bytes, std::span<Real> values) {
  if (page.bits >= 8 && !page.has_palette()) return decode_samples(page.format.sample_type, bytes, values);
  const unsigned largest = (1U << page.bits) - 1;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::size_t bit = (page.has_palette() ? i / 3 : i) * page.bits;
    const unsigned stored = (static_cast<unsigned char>(bytes[bit / 8]) >> (8 - page.bits - bit % 8)) & largest;
    const unsigned level = page.has_palette() ? page.palette[i % 3][stored] / 256U : stored * (255 / largest);
    values[i] = static_cast<Real>(level);
  }
}

void read_block(TiffStream& tiff, std::size_t x, std::size_t y, std::size_t plane, char* bytes, std::size_t size) {
  const auto column = static_cast<std::uint32_t>(x);
  const auto row = static_cast<std::uint32_t>(y);
  const auto sample = static_cast<std::uint16_t>(plane);
  const auto wanted = static_cast<tmsize_t>(size);
  TIFF* handle = tiff.get();
  const bool is_tiled = TIFFIsTiled(handle) != 0;
  const std::uint32_t index =
      is_tiled ? TIFFComputeTile(handle, column, row, 0, sample) : TIFFComputeStrip(handle, row, sample);
  tiff.check_decoding(
      [&] { return (is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(handle, index, bytes, wanted) == wanted; });
}

// Appends the open page. Memory is touched only as blocks decode, so a corrupt file costs little.
template <Precision Real>
void append_page(TiffStream& tiff, const Page& page, std::vector<Real>& samples) {
  const auto height = static_cast<std::size_t>(page.format.height);
  const auto width = static_cast<std::size_t>(page.format.width);
  const auto channels = static_cast<std::size_t>(page.format.channels);
  const std::size_t origin = samples.size();
  const std::size_t row_size = page.block_row_size();
  const auto block = std::make_unique_for_overwrite<char[]>(page.block_height * row_size);
  std::vector<Real> values;

  for (std::size_t y = 0; y < height; y += page.block_height) {
    const std::size_t rows = std::min(page.block_height, height - y);
    const std::size_t stored_rows = TIFFIsTiled(tiff.get()) != 0 ? page.block_height : rows;
    for (std::size_t x = 0; x < width; x += page.block_width) {
      for (std::size_t plane = 0; plane < page.planes; ++plane) {
        read_block(tiff, x, y, plane, block.get(), stored_rows * row_size);
        samples.resize(origin + (y + rows) * width * channels);
        values.resize(std::min(page.block_width, width - x) * channels / page.planes);
        for (std::size_t row = 0; row < rows; ++row) {
          decode_row(page, &block[row * row_size], std::span(values));
          Real* first = &samples[origin + ((y + row) * width + x) * channels + plane];
          for (std::size_t i = 0; i < values.size(); ++i) first[i * page.planes] = values[i];
        }
      }
    }
  }
}

}  // namespace

template <Precision Real>
Image<Real> read_tiff(InputFile& file) {
  if (!file.is_seekable()) file.fail("a TIFF cannot be read through gzip or from a pipe");
  TiffStream tiff(file.path(), file.descriptor(), "r");
  Image<Real> image{.format = survey_pages(tiff, file, sizeof(Real))};
  reserve_large(image.samples, static_cast<std::size_t>(image.format.sample_count()));
  for_each_page(tiff, file, [&](const Page& page) { append_page(tiff, page, image.samples); });
  return image;
}

template Image<float> read_tiff(InputFile&);
template Image<double> read_tiff(InputFile&);

}  // namespace graphloop::io
