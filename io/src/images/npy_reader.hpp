// The two halves of reading an .npy file, between which a caller can refuse its shape.
#pragma once

#include <vector>

#include <graphloop/io/npy.hpp>

#include "common/input_file.hpp"

namespace graphloop::io {

/// Consumes the header, and checks that the file can hold the data.
NpyHeader read_npy_header(InputFile& file);

/// Consumes the rest of the file, and returns it in C order.
template <Precision Real>
std::vector<Real> read_npy_values(InputFile& file, const NpyHeader& header, bool allows_non_finite = false);

}  // namespace graphloop::io
