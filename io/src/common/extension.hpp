// The choice of an output format by the path's extension.
#pragma once

#include <string>
#include <string_view>

#include <graphloop/io/errors.hpp>

#include "common/text.hpp"

namespace graphloop::io {

/// The path's extension in lower case. Throws InputError unless it is in `supported`, a list like ".npy .png".
inline std::string require_extension(const std::string& path, std::string_view supported) {
  const std::size_t dot = path.rfind('.');
  std::string extension = dot == std::string::npos ? "" : lower_case(path.substr(dot));
  if (!is_one_of(extension, supported)) {
    throw InputError(path, concat("the extension chooses the output format, and must be one of: ", supported));
  }
  return extension;
}

}  // namespace graphloop::io
