// Sparse matrices from Matrix Market files.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace graphloop::io {

/// Compressed sparse rows, counted from 0. Within a row the columns increase strictly.
struct CsrMatrix {
  std::int32_t rows = 0;
  std::int32_t columns = 0;
  std::vector<std::int64_t> row_offsets;  ///< rows + 1 positions in the two arrays below.
  std::vector<std::int32_t> column_indices;
  std::vector<double> values;

  bool operator==(const CsrMatrix&) const = default;
};

/// Reads a real, integer or pattern Matrix Market file, plain or gzipped.
///
/// A symmetric file is mirrored and repeated entries are summed in file order. Zeros that a coordinate file lists stay
/// stored; those of an array file do not.
CsrMatrix read_matrix(const std::string& path);

}  // namespace graphloop::io
