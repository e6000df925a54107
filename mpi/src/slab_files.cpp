#include <algorithm>
#include <functional>
#include <numeric>
#include <optional>
#include <utility>

#include <graphloop/error.hpp>
#include <graphloop/io/errors.hpp>
#include <graphloop/io/output_file.hpp>
#include <graphloop/mpi/slab_files.hpp>

#include "errors.hpp"

namespace graphloop::mpi {
namespace {

constexpr std::size_t bytes_in_a_write = std::size_t{1} << 28;

/// A file that every rank has open.
class SharedFile {
 public:
  SharedFile(MPI_Comm ranks, const std::string& path, int mode, std::string name) : name_(std::move(name)) {
    check(MPI_File_open(ranks, path.c_str(), mode, MPI_INFO_NULL, &file_));
  }
  SharedFile(const SharedFile&) = delete;
  SharedFile& operator=(const SharedFile&) = delete;
  ~SharedFile() { MPI_File_close(&file_); }

  /// From `offset` on, shows only `runs` runs of `length` samples, whose starts are `stride` samples apart.
  void select(Index offset, Index sample_bytes, Index runs, Index length, Index stride) {
    MPI_Datatype view = MPI_BYTE;
    if (runs > 1 && length > 0) {
      if (!std::in_range<int>(length))
        throw io::InputError(name_, "is in Fortran order, with 2^31 layers or more for a rank; save it in C order");
      MPI_Datatype run = MPI_DATATYPE_NULL;
      const auto bytes = static_cast<int>(sample_bytes);
      check(MPI_Type_vector(static_cast<int>(length), bytes, bytes, MPI_BYTE, &run));
      check(MPI_Type_create_resized(run, 0, stride * sample_bytes, &view));
      check(MPI_Type_commit(&view));
      check(MPI_Type_free(&run));
    }
    check(MPI_File_set_view(file_, offset, MPI_BYTE, view, "native", MPI_INFO_NULL));
    if (view != MPI_BYTE) check(MPI_Type_free(&view));
  }

  void read(std::span<char> bytes) {
    MPI_Status status{};
    check(MPI_File_read(file_, bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, &status));
    require_all(status, bytes.size(), "was cut short while it was read");
  }

  void write(Index offset, std::span<const std::byte> bytes) {
    for (std::size_t done = 0; done < bytes.size(); done += bytes_in_a_write) {
      const std::size_t count = std::min(bytes_in_a_write, bytes.size() - done);
      MPI_Status status{};
      check(MPI_File_write_at(file_, offset + static_cast<Index>(done), &bytes[done], static_cast<int>(count), MPI_BYTE,
                              &status));
      require_all(status, count, "could not be written in full; is the disk full?");
    }
  }

  void sync() { check(MPI_File_sync(file_)); }

 private:
  void check(int error) const {
    if (error != MPI_SUCCESS) throw io::SystemError(name_, detail::describe_error(error));
  }

  void require_all(const MPI_Status& status, std::size_t wanted, const char* cause) const {
    int count = 0;
    check(MPI_Get_count(&status, MPI_BYTE, &count));
    if (std::cmp_not_equal(count, wanted)) throw io::SystemError(name_, cause);
  }

  std::string name_;
  MPI_File file_ = MPI_FILE_NULL;
};

bool is_shape_of(const Subdomain& part, const io::Shape& shape) { return !shape.empty() && shape[0] == part.extent; }

Index cells_in_layer(const io::Shape& shape) {
  return std::accumulate(shape.begin() + 1, shape.end(), Index{1}, std::multiplies{});
}

Index largest_of_ranks(const Communicator& communicator, Index value) {
  communicator.combine<Index>(Combination::max, {&value, 1});
  return value;
}

}  // namespace

template <Precision Real>
std::vector<Real> read_slab(const Communicator& communicator, const std::string& path, const Subdomain& part) {
  const io::NpyHeader header = io::read_npy_header(path);
  if (!is_shape_of(part, header.shape))
    throw io::InputError(path, "does not have the grid's " + std::to_string(part.extent) + " layers");
  const Index first = std::max<Index>(part.begin - part.before, 0);
  const Index layers = std::min(part.end + part.after, part.extent) - first;
  const Index cells = cells_in_layer(header.shape);
  const auto sample = static_cast<Index>(io::size_of(header.sample_type));
  SharedFile file(communicator.handle(), path, MPI_MODE_RDONLY, path);
  if (header.fortran_order) {
    file.select(header.data_offset + first * sample, sample, cells, layers, part.extent);
  } else {
    file.select(header.data_offset + first * cells * sample, sample, 1, 0, 0);
  }
  auto held = io::read_npy_layers<Real>(path, header, first, layers, std::bind_front(&SharedFile::read, &file));
  held.insert(held.begin(), static_cast<std::size_t>((first - (part.begin - part.before)) * cells), 0);
  held.resize(static_cast<std::size_t>(part.held() * cells));
  return held;
}

template std::vector<float> read_slab(const Communicator&, const std::string&, const Subdomain&);
template std::vector<double> read_slab(const Communicator&, const std::string&, const Subdomain&);

void write_slab(const Communicator& communicator, const std::string& path, const io::Shape& shape,
                const Subdomain& part, io::Values owned) {
  const auto [bytes, type] = std::visit(
      []<class T>(std::span<const T> values) { return std::pair(std::as_bytes(values), io::sample_type_of<T>); },
      owned);
  const Index layer_bytes =
      is_shape_of(part, shape) ? cells_in_layer(shape) * static_cast<Index>(io::size_of(type)) : -1;
  if (largest_of_ranks(communicator, layer_bytes < 0 || std::ssize(bytes) != part.owned() * layer_bytes) > 0)
    throw UsageError("write_slab was given a shape or values that do not fit a rank's slab. Leave out the halos.");

  const bool leads = communicator.rank() == 0;
  std::optional<io::OutputFile> output;
  std::exception_ptr failure;
  const auto agree = [&] {
    const bool any_failed = largest_of_ranks(communicator, failure ? 1 : 0) > 0;
    if (failure) std::rethrow_exception(failure);
    if (any_failed) throw io::SystemError(path, "another rank could not write its part; is the disk full?");
  };
  // A rank that fails goes on until the others know, because they are waiting for it.
  const auto attempt = [&](const auto& work) {
    try {
      work();
    } catch (const std::runtime_error&) {
      failure = std::current_exception();
    }
  };

  std::string hidden;
  if (leads) attempt([&] { hidden = output.emplace(path).temporary_path(); });
  agree();
  hidden.resize(static_cast<std::size_t>(largest_of_ranks(communicator, std::ssize(hidden))));
  detail::check(MPI_Bcast(hidden.data(), static_cast<int>(hidden.size()), MPI_CHAR, 0, communicator.handle()),
                "sharing a file's name");
  {
    const std::string header = io::make_npy_header(shape, type);
    SharedFile file(communicator.handle(), hidden, MPI_MODE_WRONLY, path);
    attempt([&, &values = bytes] {
      if (leads) file.write(0, std::as_bytes(std::span(header)));
      file.write(std::ssize(header) + part.begin * layer_bytes, values);
    });
    file.sync();
  }
  agree();
  if (output) attempt([&] { output->commit(); });
  agree();
}

}  // namespace graphloop::mpi
