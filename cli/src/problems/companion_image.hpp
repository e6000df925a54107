// Reads an image that goes with a stack of others: a mask, a background, a first guess.
#pragma once

#include <string>

#include <graphloop/io/errors.hpp>
#include <graphloop/io/image.hpp>
#include <graphloop/types.hpp>

#include "support/text.hpp"

namespace graphloop::cli {

/// Reads a file of one channel, shaped like `stack` or like one frame of it. `role` names the file in error messages.
template <io::Precision Real>
io::Image<Real> read_companion_image(const std::string& path, io::Palette palette, const std::string& role,
                                     const Shape<3>& stack) {
  io::Image<Real> image = io::read_image<Real>(path, {io::LastAxis::width, palette});
  const io::ImageFormat& format = image.format;
  if (format.channels != 1)
    throw io::InputError(path, text("has ", format.channels, " channels, but ", role, " has 1"));
  if (format.height != stack[1] || format.width != stack[2] || (format.frames != 1 && format.frames != stack[0])) {
    throw io::InputError(
        path, text("has ", stack_text(format.frames, "frame", format.height, format.width), ", but ", role, " needs ",
                   stack[0] == 1 ? "" : "1 or ", stack_text(stack[0], "frame", stack[1], stack[2])));
  }
  return image;
}

}  // namespace graphloop::cli
