#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include <graphloop/io/output_file.hpp>

#include "images/image_codecs.hpp"
#include "images/sample_codec.hpp"
#include "images/stack_description.hpp"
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

void describe_colours(TiffStream& tiff, const ImageFormat& format, SampleType type) {
  const bool is_colour = format.channels >= 3 && format.band(2) == Band::colour;
  const std::size_t levels = format.palette.size() / 3;
  if (levels > 0 && format.channels == 1 && (type == SampleType::uint8 || type == SampleType::uint16)) {
    std::array<std::vector<std::uint16_t>, 3> colours;
    for (const std::uint16_t* first = format.palette.data(); std::vector<std::uint16_t> & colour : colours) {
      colour.assign(first, first + levels);
      colour.resize(std::size_t{1} << 8 * size_of(type));
      first += levels;
    }
    tiff.set_field(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_PALETTE);
    return tiff.set_field(TIFFTAG_COLORMAP, colours[0].data(), colours[1].data(), colours[2].data());
  }
  const int grey = format.white_is_zero ? PHOTOMETRIC_MINISWHITE : PHOTOMETRIC_MINISBLACK;
  tiff.set_field(TIFFTAG_PHOTOMETRIC, is_colour ? PHOTOMETRIC_RGB : grey);
  std::vector<std::uint16_t> meanings;
  for (std::int64_t channel = is_colour ? 3 : 1; channel < format.channels; ++channel) {
    meanings.push_back(format.band(channel) == Band::alpha ? EXTRASAMPLE_UNASSALPHA
                       : format.is_alpha(channel)          ? EXTRASAMPLE_ASSOCALPHA
                                                           : EXTRASAMPLE_UNSPECIFIED);
  }
  if (!meanings.empty()) tiff.set_field(TIFFTAG_EXTRASAMPLES, static_cast<int>(meanings.size()), meanings.data());
}

void set_page_fields(TiffStream& tiff, const ImageFormat& format, SampleType type, std::size_t rows_per_strip) {
  tiff.set_field(TIFFTAG_IMAGEWIDTH, static_cast<std::uint32_t>(format.width));
  tiff.set_field(TIFFTAG_IMAGELENGTH, static_cast<std::uint32_t>(format.height));
  tiff.set_field(TIFFTAG_SAMPLESPERPIXEL, static_cast<int>(format.channels));
  tiff.set_field(TIFFTAG_BITSPERSAMPLE, static_cast<int>(8 * size_of(type)));
  tiff.set_field(TIFFTAG_SAMPLEFORMAT, sample_format(type));
  tiff.set_field(TIFFTAG_PLANARCONFIG, format.is_planar ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG);
  tiff.set_field(TIFFTAG_ROWSPERSTRIP, static_cast<std::uint32_t>(rows_per_strip));
  describe_colours(tiff, format, type);
  if (format.orientation != ORIENTATION_TOPLEFT) tiff.set_field(TIFFTAG_ORIENTATION, format.orientation);
  if (const std::optional<Resolution>& resolution = format.resolution) {
    tiff.set_field(TIFFTAG_XRESOLUTION, resolution->x);
    tiff.set_field(TIFFTAG_YRESOLUTION, resolution->y);
    tiff.set_field(TIFFTAG_RESOLUTIONUNIT, RESUNIT_NONE + static_cast<int>(resolution->unit));
  }
}

void write_pages(OutputFile& file, const ImageFormat& format, const Values& samples) {
  // float16 is written as float32, because few programs read it.
  const SampleType type = format.sample_type == SampleType::float16 ? SampleType::float32 : format.sample_type;
  const auto height = static_cast<std::size_t>(format.height);
  const auto row_length = static_cast<std::size_t>(format.width * format.channels);
  const std::size_t row_size = row_length * size_of(type);
  const std::size_t rows_per_strip = std::clamp<std::size_t>(preferred_strip_size / row_size, 1, height);
  const std::string description = description_for(format, type);
  const Bytes page_size = product(height, row_size) + page_overhead +
                          (format.palette.empty() ? 0 : 6 << 8 * std::min<std::size_t>(size_of(type), 2));
  const bool is_big = product(format.frames, page_size) + product(description.size()) > largest_classic_file;
  TiffStream tiff(file.path(), file.descriptor(), is_big ? "w8" : "w");

  // ImageJ reads only the first page's tags, and takes the pixels of the others to follow with no gap. So the tags of
  // all the pages are written first, then the room for their tables of strips, and then the pixels.
  for (std::int64_t frame = 0; frame < format.frames; ++frame) {
    set_page_fields(tiff, format, type, rows_per_strip);
    if (frame == 0 && !description.empty()) tiff.set_field(TIFFTAG_IMAGEDESCRIPTION, description.c_str());
    tiff.check(TIFFDeferStrileArrayWriting(tiff.get()) == 1 && TIFFWriteCheck(tiff.get(), 0, "TIFF") == 1 &&
               TIFFWriteDirectory(tiff.get()) == 1);
  }
  const auto revisit_pages = [&](const auto& write) {
    for (std::size_t frame = 0; frame < static_cast<std::size_t>(format.frames); ++frame) {
      tiff.check((frame == 0 ? TIFFSetDirectory(tiff.get(), 0) : TIFFReadDirectory(tiff.get())) == 1);
      write(frame);
      tiff.check(TIFFForceStrileArrayWriting(tiff.get()) == 1);
    }
  };
  revisit_pages([](std::size_t /*frame*/) {});
  const auto planes = static_cast<std::size_t>(format.is_planar ? format.channels : 1);
  std::vector<char> strip;
  revisit_pages([&](std::size_t frame) {
    std::uint32_t index = 0;
    for (std::size_t plane = 0; plane < planes; ++plane) {
      for (std::size_t y = 0; y < height; y += rows_per_strip) {
        strip.resize(std::min(rows_per_strip, height - y) * row_size / planes);
        encode_samples(type, samples, (frame * height + y) * row_length + plane, strip, planes);
        tiff.check(TIFFWriteEncodedStrip(tiff.get(), index++, strip.data(), std::ssize(strip)) >= 0);
      }
    }
  });
}

}  // namespace

void write_tiff(const std::string& path, const ImageFormat& format, const Values& samples) {
  OutputFile file(path);
  write_pages(file, format, samples);
  file.commit();
}

}  // namespace graphloop::io
