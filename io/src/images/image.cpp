#include <algorithm>
#include <limits>

#include <graphloop/io/image.hpp>
#include <graphloop/io/output_file.hpp>

#include "common/extension.hpp"
#include "images/image_codecs.hpp"
#include "images/npy_reader.hpp"
#include "images/sample_codec.hpp"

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
  if (format.frames != 1) shape.insert(shape.begin(), format.frames);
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

template <Precision Real>
Image<Real> read_image(const std::string& path, LastAxis last_axis) {
  InputFile file(path);
  const FileKind kind = file.kind();
  if (kind == FileKind::png) return read_png<Real>(file);
  if (kind == FileKind::tiff) {
    Image<Real> image = read_tiff<Real>(file);
    require_finite(image.samples, array_shape_of(image.format), file.path());
    return image;
  }
  if (kind != FileKind::npy) file.fail("is not a PNG, TIFF or .npy file");
  const NpyHeader header = read_npy_header(file);
  return {interpret_axes(header, last_axis, file), read_npy_values<Real>(file, header)};
}

template Image<float> read_image(const std::string&, LastAxis);
template Image<double> read_image(const std::string&, LastAxis);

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
  switch (choose_encoding(path, format)) {
    case Encoding::npy:
      return write_npy(path, array_shape_of(format), samples);
    case Encoding::tiff:
      return write_tiff(path, format, samples);
    case Encoding::png:
      return write_png(path, format, QuantisedRows(samples, format.sample_type));
    case Encoding::colour_map:
      return write_colour_map(path, format.height, format.width, samples, colours);
  }
}

}  // namespace graphloop::io
