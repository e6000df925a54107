// The formats behind read_image and write_image.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include <graphloop/io/image.hpp>

#include "common/input_file.hpp"

namespace graphloop::io {

template <Precision Real>
Image<Real> read_png(InputFile& file, Palette palette);

template <Precision Real>
Image<Real> read_tiff(InputFile& file, Palette palette);

/// Returns what a channel is if ImageFormat::bands is empty.
Band usual_band(std::int64_t channel, std::int64_t channels);

/// Makes the rows of a picture on demand, so that no whole copy of it is needed.
class RowSource {
 public:
  virtual ~RowSource() = default;

  /// Fills `bytes` with the samples of a row, in this machine's byte order.
  virtual void fill(std::size_t row, std::span<char> bytes) const = 0;
};

/// Writes a PNG. `format` must be one frame of 1 to 4 channels of uint8 or uint16.
void write_png(const std::string& path, const ImageFormat& format, const RowSource& rows);

/// Does what write_colour_map does, and keeps the format's resolution and orientation.
void write_field_picture(const std::string& path, const ImageFormat& format, const Values& field,
                         std::optional<ColourRange> range);

void write_tiff(const std::string& path, const ImageFormat& format, const Values& samples);

/// Throws InputError unless PNG and TIFF can hold a picture of this width and height.
void require_picture_size(const std::string& path, const ImageFormat& format);

}  // namespace graphloop::io
