#include <algorithm>
#include <limits>
#include <stdexcept>

#include <graphloop/io/image.hpp>
#include <graphloop/io/output_file.hpp>

#include "common/extension.hpp"
#include "images/image_codecs.hpp"
#include "images/npy_reader.hpp"
#include "images/sample_codec.hpp"
#include "images/stack_description.hpp"

namespace graphloop::io {
namespace {

constexpr std::int64_t most_colour_channels = 4;

ImageFormat interpret_axes(const NpyHeader& header, LastAxis last_axis, const InputFile& file) {
  Shape axes = header.shape;
  const std::string has_shape = "has the shape " + describe_shape(axes);
  if (axes.empty() || axes.size() > 4 || std::count(axes.begin(), axes.end(), 0) > 0) {
    file.fail(has_shape + ", but an image has 1 to 4 axes, none of them empty");
  }
  if (axes.size() == 3 && last_axis == LastAxis::unknown && axes.back() <= most_colour_channels) {
    file.fail(has_shape +
              ", which could be (height, width, channels) or (frames, height, width); say what its last axis is, or "
              "save it as (frames, height, width, channels)");
  }
  if (axes.size() < 3 || (axes.size() == 3 && last_axis != LastAxis::channels)) axes.push_back(1);
  axes.insert(axes.begin(), 4 - axes.size(), 1);
  return {.frames = axes[0],
          .height = axes[1],
          .width = axes[2],
          .channels = axes[3],
          .sample_type = header.sample_type,
          .array_shape = header.shape};
}

Shape array_shape_of(const ImageFormat& format) {
  if (!format.array_shape.empty()) return format.array_shape;
  Shape shape{format.height, format.width};
  for (const StackAxis& axis : format.axes) shape.insert(shape.end() - 2, axis.extent);
  if (format.frames != 1 && format.axes.empty()) shape.insert(shape.begin(), format.frames);
  if (format.channels != 1) shape.push_back(format.channels);
  return shape;
}

enum class Encoding { npy, tiff, png, colour_map };

Encoding choose_encoding(const std::string& path, const ImageFormat& format) {
  const std::string extension = require_extension(path, ".npy .png .tif .tiff");
  if (extension == ".npy") return Encoding::npy;
  require_picture_size(path, format);
  if (extension != ".png") return Encoding::tiff;

  const bool is_picture = format.sample_type == SampleType::uint8 || format.sample_type == SampleType::uint16;
  if (format.frames != 1)
    throw InputError(path, concat("a PNG cannot hold ", format.frames, " frames; use .tif or .npy"));
  if (format.channels > (is_picture ? most_colour_channels : 1)) {
    throw InputError(path, concat("a PNG cannot hold ", format.channels, " channels of ", name_of(format.sample_type),
                                  "; use .tif or .npy"));
  }
  for (std::int64_t channel = 0; channel < format.channels; ++channel) {
    if (format.is_alpha(channel) != (usual_band(channel, format.channels) == Band::alpha)) {
      throw InputError(path, concat("in a PNG, alpha is the last of two or four channels, but channel ", channel,
                                    format.is_alpha(channel) ? " is" : " is not", " alpha; use .tif or .npy"));
    }
  }
  return is_picture ? Encoding::png : Encoding::colour_map;
}

class QuantisedRows : public RowSource {
 public:
  QuantisedRows(const Values& samples, SampleType type) : samples_(samples), type_(type) {}

  void fill(std::size_t row, std::span<char> bytes) const override {
    encode_samples(type_, samples_, row * (bytes.size() / size_of(type_)), bytes);
  }

 private:
  Values samples_;
  SampleType type_;
};

}  // namespace

Band usual_band(std::int64_t channel, std::int64_t channels) {
  if (channels > most_colour_channels) return channel == 0 ? Band::colour : Band::data;
  return channels % 2 == 0 && channel == channels - 1 ? Band::alpha : Band::colour;
}

Band ImageFormat::band(std::int64_t channel) const {
  return bands.empty() ? usual_band(channel, channels) : bands.at(static_cast<std::size_t>(channel));
}

std::int64_t ImageFormat::colours() const {
  std::int64_t count = 0;
  for (std::int64_t channel = 0; channel < channels; ++channel) count += is_alpha(channel) ? 0 : 1;
  return count;
}

std::int64_t ImageFormat::extent(char letter) const {
  const auto axis = std::ranges::find(axes, letter, &StackAxis::letter);
  return axis == axes.end() ? 1 : axis->extent;
}

std::int64_t ImageFormat::position(char letter, std::int64_t frame) const {
  std::int64_t stride = frames;
  for (const StackAxis& axis : axes) {
    stride /= axis.extent;
    if (axis.letter == letter) return frame / stride % axis.extent;
  }
  return 0;
}

template <Precision Real>
Image<Real> read_image(const std::string& path, const ImageOptions& options) {
  InputFile file(path);
  const FileKind kind = file.kind();
  if (kind == FileKind::png) return read_png<Real>(file, options.palette);
  if (kind == FileKind::tiff) {
    Image<Real> image = read_tiff<Real>(file, options.palette);
    if (!options.allows_non_finite) require_finite(image.samples, array_shape_of(image.format), file.path());
    return image;
  }
  if (kind != FileKind::npy) file.fail("is not a PNG, TIFF or .npy file");
  const NpyHeader header = read_npy_header(file);
  return {interpret_axes(header, options.last_axis, file),
          read_npy_values<Real>(file, header, options.allows_non_finite)};
}

template Image<float> read_image(const std::string&, const ImageOptions&);
template Image<double> read_image(const std::string&, const ImageOptions&);

void require_picture_size(const std::string& path, const ImageFormat& format) {
  constexpr std::int64_t longest_side = std::numeric_limits<std::int32_t>::max();
  if (std::min({format.frames, format.height, format.width, format.channels}) < 1 ||
      std::max(format.height, format.width) > longest_side ||
      format.channels > std::numeric_limits<std::uint16_t>::max()) {
    throw InputError(path,
                     concat("a picture cannot have the shape ", describe_shape(array_shape_of(format)), "; use .npy"));
  }
}

void check_image_output(const std::string& path, const ImageFormat& format) {
  choose_encoding(path, format);
  check_writable(path);
}

void write_image(const std::string& path, const ImageFormat& format, Values samples,
                 std::optional<ColourRange> colours) {
  require_shape(samples, {format.frames, format.height, format.width, format.channels});
  if (!format.axes.empty() && frames_of(format.axes) != static_cast<double>(format.frames))
    throw std::invalid_argument(concat("the axes do not come to ", format.frames, " frames"));
  if (!format.bands.empty() && std::ssize(format.bands) != format.channels)
    throw std::invalid_argument(concat("there are ", format.bands.size(), " bands for ", format.channels, " channels"));
  switch (choose_encoding(path, format)) {
    case Encoding::npy:
      return write_npy(path, array_shape_of(format), samples);
    case Encoding::tiff:
      return write_tiff(path, format, samples);
    case Encoding::png:
      return write_png(path, format, QuantisedRows(samples, format.sample_type));
    case Encoding::colour_map:
      return write_field_picture(path, format, samples, colours);
  }
}

}  // namespace graphloop::io
