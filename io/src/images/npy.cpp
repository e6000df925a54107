#include <algorithm>

#include <graphloop/io/npy.hpp>
#include <graphloop/io/output_file.hpp>

#include "images/npy_reader.hpp"
#include "images/sample_codec.hpp"

namespace graphloop::io {
namespace {

// This many samples are converted at a time. They stay in the cache, and the array is the only large allocation.
constexpr std::size_t block_length = 1 << 14;

// Visits an array's elements with the first axis fastest, and gives the position of each in C order.
class FortranWalk {
 public:
  explicit FortranWalk(const Shape& shape) : axes_(shape.size()) {
    std::size_t stride = 1;
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      axes_[axis] = {.extent = static_cast<std::size_t>(shape[axis]), .stride = stride};
      stride *= axes_[axis].extent;
    }
  }

  std::size_t next() {
    const std::size_t current = position_;
    for (Axis& axis : axes_) {
      position_ += axis.stride;
      if (++axis.index < axis.extent) break;
      position_ -= axis.stride * axis.extent;
      axis.index = 0;
    }
    return current;
  }

 private:
  struct Axis {
    std::size_t extent = 0;
    std::size_t stride = 0;
    std::size_t index = 0;
  };

  std::vector<Axis> axes_;
  std::size_t position_ = 0;
};

void reverse_each(std::span<char> bytes, std::size_t sample_size) {
  for (std::size_t i = 0; i < bytes.size(); i += sample_size) std::reverse(&bytes[i], &bytes[i] + sample_size);
}

template <Precision Real>
std::vector<Real> decode_npy(const std::string& path, const NpyHeader& header, const ReadBytes& read) {
  std::size_t count = 1;
  for (const std::int64_t extent : header.shape) count *= static_cast<std::size_t>(extent);
  require_memory(path, product(count, sizeof(Real)));

  const std::size_t sample_size = size_of(header.sample_type);
  std::vector<Real> values = zeros<Real>(count);
  std::vector<Real> block;
  std::vector<char> bytes;
  FortranWalk walk(header.shape);
  for (std::size_t first = 0; first < count; first += block_length) {
    const std::size_t length = std::min(block_length, count - first);
    bytes.resize(length * sample_size);
    read(bytes);
    if (header.byte_order != std::endian::native) reverse_each(bytes, sample_size);
    if (header.fortran_order) {
      block.resize(length);
      decode_samples(header.sample_type, bytes.data(), std::span(block));
      for (const Real value : block) values[walk.next()] = value;
    } else {
      decode_samples(header.sample_type, bytes.data(), std::span(values).subspan(first, length));
    }
  }
  return values;
}

}  // namespace

template <Precision Real>
std::vector<Real> read_npy_layers(const std::string& path, NpyHeader header, std::int64_t first, std::int64_t count,
                                  const ReadBytes& read) {
  header.shape.at(0) = count;
  std::vector<Real> values = decode_npy<Real>(path, header, read);
  require_finite(values, header.shape, path, first);
  return values;
}

template <Precision Real>
std::vector<Real> read_npy_values(InputFile& file, const NpyHeader& header, bool allows_non_finite) {
  std::vector<Real> values =
      decode_npy<Real>(file.path(), header, [&](std::span<char> bytes) { file.read_exactly(bytes); });
  if (!file.peek(1).empty()) file.fail("has more data than its shape " + describe_shape(header.shape) + " describes");
  if (!allows_non_finite) require_finite(values, header.shape, file.path());
  return values;
}

template <Precision Real>
NpyArray<Real> read_npy(const std::string& path) {
  InputFile file(path);
  const NpyHeader header = read_npy_header(file);
  return {header, read_npy_values<Real>(file, header)};
}

template std::vector<float> read_npy_values(InputFile&, const NpyHeader&, bool);
template std::vector<double> read_npy_values(InputFile&, const NpyHeader&, bool);
template std::vector<float> read_npy_layers(const std::string&, NpyHeader, std::int64_t, std::int64_t,
                                            const ReadBytes&);
template std::vector<double> read_npy_layers(const std::string&, NpyHeader, std::int64_t, std::int64_t,
                                             const ReadBytes&);
template NpyArray<float> read_npy(const std::string&);
template NpyArray<double> read_npy(const std::string&);

void write_npy(const std::string& path, const Shape& shape, Values values) {
  require_shape(values, shape);
  OutputFile file(path);
  const auto write = [&]<class Real>(std::span<const Real> source) {
    file.write(make_npy_header(shape, sample_type_of<Real>));
    file.write({reinterpret_cast<const char*>(source.data()), source.size_bytes()});
  };
  std::visit(write, values);
  file.commit();
}

}  // namespace graphloop::io
