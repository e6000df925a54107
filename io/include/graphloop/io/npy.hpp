// NumPy's .npy format, for arrays of any rank.
#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include <graphloop/io/samples.hpp>

namespace graphloop::io {

/// An array's extents, slowest axis first.
using Shape = std::vector<std::int64_t>;

/// What precedes the data in an .npy file.
struct NpyHeader {
  Shape shape;
  SampleType sample_type = SampleType::float64;  ///< NumPy's bool counts as uint8.
  std::endian byte_order = std::endian::native;
  bool fortran_order = false;
  std::int64_t data_offset = 0;  ///< Bytes before the first sample.
};

template <Precision Real>
struct NpyArray {
  NpyHeader header;
  std::vector<Real> values;  ///< In C order, whatever the file's.
};

/// Reads an array of any integer, bool or floating-point type up to 64 bits, converting it as it arrives.
template <Precision Real>
NpyArray<Real> read_npy(const std::string& path);

/// Writes the values unrounded, in C order. Throws std::invalid_argument if their number does not fit the shape.
void write_npy(const std::string& path, const Shape& shape, Values values);

/// For callers that read the data themselves, in parallel say. The file is long enough for the header returned.
NpyHeader read_npy_header(const std::string& path);

/// Fills its argument with the next bytes.
using ReadBytes = std::function<void(std::span<char>)>;

/// For the same callers: converts `count` indices of the first axis from `first` on, as read_npy would. `read` gives
/// their samples alone, in the file's order.
template <Precision Real>
std::vector<Real> read_npy_layers(const std::string& path, NpyHeader header, std::int64_t first, std::int64_t count,
                                  const ReadBytes& read);

/// For callers that write the data themselves: the bytes before samples in C order and this machine's byte order.
std::string make_npy_header(const Shape& shape, SampleType sample_type);

}  // namespace graphloop::io
