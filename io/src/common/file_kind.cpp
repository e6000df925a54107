#include <graphloop/io/file_kind.hpp>

#include "matrices/matrix_market.hpp"

namespace graphloop::io {

FileKind identify(const std::string& path) {
  InputFile file(path);
  if (const FileKind kind = file.kind(); kind != FileKind::text) return kind;
  LineReader lines(file);
  return find_banner(lines) ? FileKind::matrix_market : FileKind::text;
}

}  // namespace graphloop::io
