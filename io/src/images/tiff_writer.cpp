#include <algorithm>
#include <cstdint>
#include <vector>

#include <graphloop/io/output_file.hpp>

#include "images/image_codecs.hpp"
#include "images/sample_codec.hpp"
#include "images/tiff_stream.hpp"

namespace graphloop::io {
namespace {

// Strips of this many bytes are long enough for fast writes, and short enough for a viewer to load part of a page.
constexpr std::size_t preferred_strip_size = 1 << 18;

// Larger files are BigTIFF. Classic TIFF, which every program reads, ends at 4 GiB, less room for the tables of strips.
constexpr Bytes largest_classic_file = 4.2e9;
constexpr Bytes page_overhead = 512;

int sample_format(SampleType type) {
  if (kind_of(type) == SampleKind::floating_point) return SAMPLEFORMAT_IEEEFP;
  return kind_of(type) == SampleKind::signed_integer ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT;
}

void describe_page(TiffStream& tiff, const ImageFormat& format, SampleType type, std::size_t rows_per_strip) {
  const bool is_colour = format.channels == 3 || format.channels == 4;
  const int grey = format.white_is_zero ? PHOTOMETRIC_MINISWHITE : PHOTOMETRIC_MINISBLACK;
  tiff.set_field(TIFFTAG_IMAGEWIDTH, static_cast<std::uint32_t>(format.width));
  tiff.set_field(TIFFTAG_IMAGELENGTH, static_cast<std::uint32_t>(format.height));
  tiff.set_field(TIFFTAG_SAMPLESPERPIXEL, static_cast<int>(format.channels));
  tiff.set_field(TIFFTAG_BITSPERSAMPLE, static_cast<int>(8 * size_of(type)));
  tiff.set_field(TIFFTAG_SAMPLEFORMAT, sample_format(type));
  tiff.set_field(TIFFTAG_PHOTOMETRIC, is_colour ? PHOTOMETRIC_RGB : grey);
  tiff.set_field(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  tiff.set_field(TIFFTAG_ROWSPERSTRIP, static_cast<std::uint32_t>(rows_per_strip));
  if (const auto extra_count = static_cast<std::size_t>(format.channels - (is_colour ? 3 : 1)); extra_count > 0) {
    const std::uint16_t meaning = extra_count == 1 ? EXTRASAMPLE_UNASSALPHA : EXTRASAMPLE_UNSPECIFIED;
    const std::vector<std::uint16_t> meanings(extra_count, meaning);
    tiff.set_field(TIFFTAG_EXTRASAMPLES, static_cast<int>(extra_count), meanings.data());
  }
}

void write_pages(OutputFile& file, const ImageFormat& format, const Values& samples) {
  // float16 is written as float32, because few programs read it.
  const SampleType type = format.sample_type == SampleType::float16 ? SampleType::float32 : format.sample_type;
  const auto height = static_cast<std::size_t>(format.height);
  const auto row_length = static_cast<std::size_t>(format.width * format.channels);
  const std::size_t row_size = row_length * size_of(type);
  const std::size_t rows_per_strip = std::clamp<std::size_t>(preferred_strip_size / row_size, 1, height);
  const bool is_big = product(format.frames, product(height, row_size) + page_overhead) > largest_classic_file;

  TiffStream tiff(file.path(), file.descriptor(), is_big ? "w8" : "w");
  std::vector<char> strip;
  for (std::size_t frame = 0; frame < static_cast<std::size_t>(format.frames); ++frame) {
    describe_page(tiff, format, type, rows_per_strip);
    for (std::size_t y = 0; y < height; y += rows_per_strip) {
      strip.resize(std::min(rows_per_strip, height - y) * row_size);
      encode_samples(type, samples, (frame * height + y) * row_length, strip);
      const auto index = static_cast<std::uint32_t>(y / rows_per_strip);
      tiff.check(TIFFWriteEncodedStrip(tiff.get(), index, strip.data(), std::ssize(strip)) >= 0);
    }
    tiff.check(TIFFWriteDirectory(tiff.get()) == 1);
  }
}

}  // namespace

void write_tiff(const std::string& path, const ImageFormat& format, const Values& samples) {
  OutputFile file(path);
  write_pages(file, format, samples);
  file.commit();
}

}  // namespace graphloop::io
