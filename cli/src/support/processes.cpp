#include "support/processes.hpp"

#include "problems/field.hpp"
#include "problems/stacks.hpp"

namespace graphloop::cli {

// The pages of a TIFF are the planes of a 3-D field.
io::ImageFormat Processes::open(const std::string& path, io::Palette palette, const std::vector<Index>& wanted,
                                AnyValues values) const {
  const auto read_whole = [&]<class Real>(std::vector<Real>* samples) {
    io::Image<Real> image = io::read_image<Real>(path, {io::LastAxis::width, palette});
    *samples = std::move(image.samples);
    return image.format;
  };
  io::ImageFormat format = std::visit(read_whole, values);
  std::vector<Index>& size = format.array_shape;
  if (size.empty()) {
    if (format.channels != 1) throw io::InputError(path, text("has ", format.channels, " channels, but a field has 1"));
    if (slices_of(format) != format.frames)
      throw io::InputError(path, text("has ", text_of_axes(format), ", but a field has only the axes of space"));
    size = {format.height, format.width};
    if (format.frames > 1 || wanted.size() == 3) size.insert(size.begin(), format.frames);
  }
  check_size(path, size, wanted);
  return format;
}

}  // namespace graphloop::cli
