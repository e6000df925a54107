// Dense vectors: right-hand sides, solutions, lists of angles.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <graphloop/io/samples.hpp>

namespace graphloop::io {

/// Reads at least one value from a Matrix Market or .npy file with a single row or column, or from text with one
/// number a line. The content decides which. If `length` is given, a vector of any other length is refused.
template <Precision Real>
std::vector<Real> read_vector(const std::string& path, std::optional<std::int64_t> length = {});

/// Throws what write_vector would for this path, and leaves no file. Call it before the work starts.
void check_vector_output(const std::string& path);

/// Writes .mtx, .npy, or one number a line as .txt or .csv. Every finite value reads back exactly.
void write_vector(const std::string& path, Values values);

}  // namespace graphloop::io
