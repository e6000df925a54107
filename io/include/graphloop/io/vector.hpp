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

/// Reads one or more vectors of `length` values: the columns of a Matrix Market or .npy file, or of text whose numbers
/// have blanks, commas or semicolons between them. Whatever read_vector takes is one vector here too.
template <Precision Real>
std::vector<std::vector<Real>> read_vectors(const std::string& path, std::int64_t length);

/// Throws what write_vector would for this path, and leaves no file. Call it before the work starts.
void check_vector_output(const std::string& path);

/// Writes .mtx, .npy, or one number a line as .txt or .csv. Every finite value reads back exactly.
void write_vector(const std::string& path, Values values);

/// Writes vectors of one length as the columns of such a file. A lone one is written as write_vector does.
template <Precision Real>
void write_vectors(const std::string& path, const std::vector<std::vector<Real>>& vectors);

}  // namespace graphloop::io
