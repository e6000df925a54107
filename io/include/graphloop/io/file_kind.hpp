// Tells the supported formats apart by content.
#pragma once

#include <string>

namespace graphloop::io {

enum class FileKind {
  matrix_market,
  text,  ///< Any other text: an edge list or a column of numbers.
  npy,
  png,
  tiff,
};

/// Looks at the start of the file, through gzip if need be. Throws InputError for any other binary format.
FileKind identify(const std::string& path);

}  // namespace graphloop::io
