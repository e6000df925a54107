#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <memory>
#include <utility>

#include "common/text.hpp"
#include "images/image_codecs.hpp"
#include "images/sample_codec.hpp"
#include "images/stack_description.hpp"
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
  /// If there is one, its reds, greens and blues in turn, of 16 bits each.
  std::vector<std::uint16_t> palette;
  bool gives_colours = false;

  std::size_t block_row_size() const { return (block_width * block_channels * bits + 7) / 8; }
  Bytes block_size() const { return product(block_height, block_row_size()); }
  Bytes stored_size() const { return product(format.height, format.width, planes, block_channels, bits) / 8; }
};

SampleType read_sample_type(const TiffStream& tiff, std::size_t bits, const InputFile& file) {
  const auto format = tiff.field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT);
  // The specification has samples of an undefined format read as unsigned.
  const bool is_unsigned = format == SAMPLEFORMAT_UINT || format == SAMPLEFORMAT_VOID;
  std::optional<SampleType> type;
  if (is_unsigned && (bits % 8 == 0 || bits < 16)) {
    type = find_sample_type(SampleKind::unsigned_integer, (bits + 7) / 8);
  } else if (bits % 8 == 0) {
    if (format == SAMPLEFORMAT_INT) type = find_sample_type(SampleKind::signed_integer, bits / 8);
    if (format == SAMPLEFORMAT_IEEEFP) type = find_sample_type(SampleKind::floating_point, bits / 8);
  }
  if (!type) file.fail(concat("TIFF samples of ", bits, " bits in sample format ", format, " are not supported"));
  return *type;
}

void read_palette(const TiffStream& tiff, Page& page, bool gives_colours) {
  std::array<const std::uint16_t*, 3> colours{};
  tiff.check(TIFFGetField(tiff.get(), TIFFTAG_COLORMAP, &colours[0], &colours[1], &colours[2]) == 1);
  for (const std::uint16_t* const levels : colours)
    page.palette.insert(page.palette.end(), levels, levels + (std::size_t{1} << page.bits));
  // Some programs write levels of 8 bits.
  if (std::ranges::max(page.palette) < 256) {
    for (std::uint16_t& level : page.palette) level *= 257;
  }
  page.gives_colours = gives_colours;
  if (gives_colours)
    page.format = {
        .height = page.format.height, .width = page.format.width, .channels = 3, .sample_type = SampleType::uint8};
}

// Any sample past the grey one, or past red, green and blue, is data unless it is marked as alpha.
std::vector<Band> read_bands(const TiffStream& tiff, std::int64_t channels) {
  const auto model = tiff.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  const std::int64_t colours =
      model == PHOTOMETRIC_MINISBLACK || model == PHOTOMETRIC_MINISWHITE || channels < 3 ? 1 : 3;
  std::uint16_t extras = 0;
  const std::uint16_t* meanings = nullptr;
  TIFFGetField(tiff.get(), TIFFTAG_EXTRASAMPLES, &extras, &meanings);
  std::vector<Band> bands;
  bool is_usual = true;
  for (std::int64_t channel = 0; channel < channels; ++channel) {
    const std::int64_t extra = channel - (channels - extras);
    const int meaning = extra < 0 ? EXTRASAMPLE_UNSPECIFIED : meanings[extra];
    bands.push_back(channel < colours                   ? Band::colour
                    : meaning == EXTRASAMPLE_UNASSALPHA ? Band::alpha
                    : meaning == EXTRASAMPLE_ASSOCALPHA ? Band::premultiplied_alpha
                                                        : Band::data);
    is_usual = is_usual && bands.back() == usual_band(channel, channels);
  }
  return is_usual ? std::vector<Band>() : bands;
}

// Adds what the open page says of how to show it.
void read_appearance(const TiffStream& tiff, const Page& page, ImageFormat& format) {
  format.bands = read_bands(tiff, format.channels);
  format.is_planar = page.planes > 1;
  format.orientation = tiff.field<std::uint16_t>(TIFFTAG_ORIENTATION);
  if (!page.gives_colours) format.palette = page.palette;
  const double x = tiff.field<float>(TIFFTAG_XRESOLUTION), y = tiff.field<float>(TIFFTAG_YRESOLUTION);
  if (!std::isnormal(x) || !std::isnormal(y)) return;
  const auto unit = tiff.field<std::uint16_t>(TIFFTAG_RESOLUTIONUNIT);
  format.resolution = {x, y, static_cast<Resolution::Unit>(unit - RESUNIT_NONE)};
  format.spacing = spacing_of(*format.resolution);
}

void read_colour_model(TiffStream& tiff, Page& page, bool gives_colours, const InputFile& file) {
  const auto model = tiff.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  if (model == PHOTOMETRIC_YCBCR && tiff.field<std::uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG &&
      page.planes == 1) {
    tiff.set_field(TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
  } else if (model == PHOTOMETRIC_PALETTE && page.format.channels == 1 && page.bits <= 16 &&
             kind_of(page.format.sample_type) == SampleKind::unsigned_integer) {
    read_palette(tiff, page, gives_colours);
  } else if (model == PHOTOMETRIC_MINISWHITE) {
    page.format.white_is_zero = true;
  } else if (model != PHOTOMETRIC_MINISBLACK && model != PHOTOMETRIC_RGB) {
    file.fail(concat("TIFF colour model ", model, " is not supported; convert the image to grey or RGB"));
  }
}

Page describe_page(TiffStream& tiff, bool gives_colours, const InputFile& file) {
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
  if (page.bits > 8 && page.bits < 16) page.format.packed_bits = static_cast<int>(page.bits);
  read_colour_model(tiff, page, gives_colours, file);
  return page;
}

// Opens each page in turn, passing over thumbnails and masks.
template <class Visit>
void for_each_page(TiffStream& tiff, bool gives_colours, const InputFile& file, Visit visit) {
  tiff.check(TIFFSetDirectory(tiff.get(), 0) == 1);
  while (true) {
    if ((tiff.field<std::uint32_t>(TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0) {
      visit(describe_page(tiff, gives_colours, file));
    }
    if (TIFFLastDirectory(tiff.get()) != 0) return;
    tiff.check(TIFFReadDirectory(tiff.get()) == 1);
  }
}

std::string describe_format(const ImageFormat& format) {
  return concat(format.width, " x ", format.height, " with ", format.channels, " x ", name_of(format.sample_type),
                format.packed_bits > 0 ? concat(" in ", format.packed_bits, " bits") : "",
                format.white_is_zero ? ", white at zero" : "");
}

// Checks, before anything is allocated, that the pages agree and that both the file and the memory can hold them.
ImageFormat survey_pages(TiffStream& tiff, bool gives_colours, const InputFile& file, std::size_t value_size) {
  ImageFormat first, format;
  std::int64_t frames = 0;
  Bytes least_file_size = 0;
  Bytes scratch = 0;
  for_each_page(tiff, gives_colours, file, [&](const Page& page) {
    if (++frames == 1) read_appearance(tiff, page, format = first = page.format);
    if (page.format != first) {
      file.fail(
          concat("page ", frames, " is ", describe_format(page.format), ", but page 1 is ", describe_format(format)));
    }
    // The values of pages with different palettes cannot be shown with one.
    if (page.palette != format.palette) format.palette.clear();
    const Bytes size = std::max(page.stored_size(), page.block_size());
    least_file_size += size / (page.is_compressed ? best_compression_ratio : 1);
    if (least_file_size > file.capacity()) {
      file.fail(concat("is truncated: it is too short for page ", frames, ", ", describe_size(size)));
    }
    scratch = std::max(scratch, page.block_size() + product(format.width, format.channels, value_size));
  });
  if (frames == 0) file.fail("holds only thumbnails or masks");
  format.frames = frames;
  require_memory(file.path(), product(frames, format.height, format.width, format.channels, value_size) + scratch);
  return format;
}

// Returns sample `index` of a row of samples of up to 16 bits. Only whole ones are in this machine's byte order.
unsigned stored_value(const char* bytes, std::size_t index, std::size_t bits) {
  if (std::uint16_t whole = 0; bits == 16) {
    std::memcpy(&whole, bytes + 2 * index, 2);
    return whole;
  }
  const std::size_t end = (index + 1) * bits;
  unsigned window = 0;
  for (std::size_t byte = index * bits / 8; 8 * byte < end; ++byte)
    window = window << 8 | static_cast<unsigned char>(bytes[byte]);
  return window >> (8 - end % 8) % 8 & ((1U << bits) - 1);
}

// Decodes the start of one row of a block. Depths under 8 bits are scaled to 0..255, unless they index a palette.
template <Precision Real>
void decode_row(const Page& page, const char* bytes, std::span<Real> values) {
  if (page.bits % 8 == 0 && !page.gives_colours) return decode_samples(page.format.sample_type, bytes, values);
  const unsigned levels = 1U << page.bits;
  const bool is_scaled = page.bits < 8 && page.palette.empty();
  for (std::size_t i = 0; i < values.size(); ++i) {
    const unsigned stored = stored_value(bytes, page.gives_colours ? i / 3 : i, page.bits);
    const unsigned level = page.gives_colours ? page.palette[i % 3 * levels + stored] / 256U
                           : is_scaled        ? stored * 255 / (levels - 1)
                                              : stored;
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

// Moves page `pages[i]` to place i, for every i.
template <Precision Real>
void reorder_pages(std::vector<std::size_t> pages, std::vector<Real>& samples) {
  const auto start = [&](std::size_t page) { return samples.data() + samples.size() / pages.size() * page; };
  for (std::size_t first = 0; first < pages.size(); ++first) {
    std::size_t place = first;
    for (; pages[place] != first; place = std::exchange(pages[place], place))
      std::swap_ranges(start(place), start(place + 1), start(pages[place]));
    pages[place] = place;
  }
}

}  // namespace

template <Precision Real>
Image<Real> read_tiff(InputFile& file, Palette palette) {
  if (!file.is_seekable()) file.fail("a TIFF cannot be read through gzip or from a pipe");
  TiffStream tiff(file.path(), file.descriptor(), "r");
  const std::string description = tiff.field<const char*>(TIFFTAG_IMAGEDESCRIPTION, "");
  const Describer describer = describer_of(description);
  const bool is_for_display = describer == Describer::imagej || describer == Describer::ome;
  const bool gives_colours = palette == Palette::automatic ? !is_for_display : palette == Palette::colours;
  Image<Real> image{.format = survey_pages(tiff, gives_colours, file, sizeof(Real))};
  ImageFormat& format = image.format;
  if (format.frames == 1 && describes_several_frames(description))
    file.fail("is a stack with a single page; save it as BigTIFF with a page for each frame");

  bool gave_colours = false;
  reserve_large(image.samples, static_cast<std::size_t>(format.sample_count()));
  for_each_page(tiff, gives_colours, file, [&](const Page& page) {
    append_page(tiff, page, image.samples);
    gave_colours = gave_colours || page.gives_colours;
  });

  // The description is of the samples as they are stored.
  ImageFormat stored = format;
  if (gave_colours) stored.channels = 1;
  std::optional<DescribedStack> stack = read_description(description, stored, file.path());
  format.ignored_description = !stack;
  if (!stack) return image;
  format.axes = std::move(stack->axes);
  format.spacing = std::move(stack->spacing);
  if (!gave_colours) format.description = std::move(stack->description);
  reorder_pages(std::move(stack->pages), image.samples);
  return image;
}

template Image<float> read_tiff(InputFile&, Palette);
template Image<double> read_tiff(InputFile&, Palette);

}  // namespace graphloop::io
