// Images, stacks of images and fields, as PNG, TIFF or .npy.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <graphloop/io/npy.hpp>
#include <graphloop/io/samples.hpp>

namespace graphloop::io {

/// One of the axes along which the frames of a stack run.
struct StackAxis {
  /// Z for slices, C for channels, T for time points and Q for unknown. No other letter is an axis of space.
  char letter = 'Q';
  std::int64_t extent = 1;

  bool operator==(const StackAxis&) const = default;
};

/// What one sample of a pixel is. A `colour` is grey, or one of red, green and blue.
enum class Band { colour, data, alpha, premultiplied_alpha };

/// How many pixels there are in a unit of length.
struct Resolution {
  enum class Unit { none, inch, centimetre };

  double x = 1;
  double y = 1;
  Unit unit = Unit::none;

  bool operator==(const Resolution&) const = default;
};

/// The distances between pixels and between slices, in one unit. They are zero where the file does not say.
struct Spacing {
  double x = 0;
  double y = 0;
  double z = 0;
  std::string unit;

  bool operator==(const Spacing&) const = default;
};

/// Everything about an image except its samples. Pass a reader's format to write_image to get output of the same kind.
struct ImageFormat {
  std::int64_t frames = 1;
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::int64_t channels = 1;  ///< Grey, grey and alpha, RGB or RGBA; TIFF and .npy can have more.
  /// The type of the samples in the file. Depths under 8 bits count as uint8.
  SampleType sample_type = SampleType::float32;
  bool white_is_zero = false;  ///< A TIFF can ask to be shown as a negative.
  /// The shape as a .npy array. If it is empty, the shape is (frames, height, width, channels), where frames and
  /// channels are each left out if they are 1, and `axes` stand for the frames if there are any.
  Shape array_shape;
  /// What the frames are, slowest axis first, if the file says. No extent is 1, and their product is `frames`.
  std::vector<StackAxis> axes;
  /// What each channel is. If this is empty, three or four are RGB, and the last of two or of four is alpha.
  std::vector<Band> bands;
  bool is_planar = false;  ///< Whether a TIFF stores each channel of a page by itself. `samples` never does.
  int packed_bits = 0;     ///< From 9 to 15 if the file packs its uint16 samples into so many.
  int orientation = 1;     ///< How a viewer is to turn the picture, as TIFF and Exif number the ways.
  std::optional<Resolution> resolution;
  /// A reader works this out from the resolution and the description, and it is those that are written.
  Spacing spacing;
  /// If the samples are a palette's stored values, these are its reds, greens and blues, in turn, of 16 bits each.
  std::vector<std::uint16_t> palette;
  /// What ImageJ, OME or tifffile says of the stack. Clear it when you change the size of the image.
  std::string description;
  /// Whether the file had a description that is malformed or does not fit its pages, and so was ignored.
  bool ignored_description = false;

  std::int64_t sample_count() const { return frames * height * width * channels; }
  Band band(std::int64_t channel) const;
  bool is_alpha(std::int64_t channel) const { return band(channel) >= Band::alpha; }
  /// Returns the number of channels other than alpha.
  std::int64_t colours() const;
  /// Returns the extent of the axis with this letter, which is 1 if there is none.
  std::int64_t extent(char letter) const;
  /// Returns where a frame lies along that axis.
  std::int64_t position(char letter, std::int64_t frame) const;
  bool operator==(const ImageFormat&) const = default;
};

template <Precision Real>
struct Image {
  ImageFormat format;
  std::vector<Real> samples;  ///< In the file's own units, indexed [frame][row][column][channel].
};

/// Whether a 3-D .npy array is (frames, height, width) or (height, width, channels).
enum class LastAxis {
  unknown,  ///< Takes the last axis as the width if it is longer than 4, and otherwise refuses it as ambiguous.
  width,
  channels,
};

/// Whether an image with a palette gives the colours that its values stand for, or the values themselves.
enum class Palette {
  automatic,  ///< Gives the colours, unless ImageJ or OME describes the image, since their palettes are for display.
  colours,
  stored,
};

struct ImageOptions {
  LastAxis last_axis = LastAxis::unknown;
  Palette palette = Palette::automatic;
  /// Lets NaN and infinity through, for a caller who uses only some of the samples.
  bool allows_non_finite = false;
};

/// Reads a PNG, TIFF or .npy file; the content decides which. The result has at least one sample, and the frames of a
/// stack are in the file's own order of axes.
template <Precision Real>
Image<Real> read_image(const std::string& path, const ImageOptions& options = {});

template <Precision Real>
Image<Real> read_image(const std::string& path, LastAxis last_axis) {
  return read_image<Real>(path, ImageOptions{last_axis});
}

/// Throws what write_image would for this path and format, and leaves no file. Call it before the work starts.
void check_image_output(const std::string& path, const ImageFormat& format);

/// The values at the two ends of a colour map.
struct ColourRange {
  double low = 0;
  double high = 1;
};

/// Writes the format that the extension names:
///   .npy         the samples as they are;
///   .tif, .tiff  format.sample_type, a page for each frame, with all that the format says of the image;
///   .png         one frame of uint8 or uint16; one channel of any other type is a field, and is colour-mapped
///                over `colours`, or else its own range.
/// Integers are rounded to nearest and clamped, and NaN becomes 0.
/// Throws std::invalid_argument if the number of samples, the axes or the bands do not fit the format.
void write_image(const std::string& path, const ImageFormat& format, Values samples,
                 std::optional<ColourRange> colours = {});

/// Writes a 2-D field as a PNG that brightens from dark blue through red to yellow, over the given range or else that
/// of its finite values. NaN and infinity are green.
void write_colour_map(const std::string& path, std::int64_t height, std::int64_t width, Values field,
                      std::optional<ColourRange> range = {});

}  // namespace graphloop::io
