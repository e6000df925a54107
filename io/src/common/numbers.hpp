// Numbers in text files.
#pragma once

#include <optional>
#include <string_view>

#include <graphloop/io/samples.hpp>

#include "common/line_reader.hpp"

namespace graphloop::io {

/// The value of a decimal number as C or Fortran writes it: +1.5, .5, 1.0D+00, nan. Overflow gives infinity.
template <Precision Real>
std::optional<Real> to_real(std::string_view word);

/// As to_real, but fails on the reader's line, naming the cause, unless the word is a finite number.
template <Precision Real>
Real parse_real(std::string_view word, const LineReader& lines);

}  // namespace graphloop::io
