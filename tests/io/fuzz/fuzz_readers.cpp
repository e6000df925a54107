// libFuzzer's entry point for the reader that GRAPHLOOP_FUZZ_READER names. Given any bytes, a reader must either
// refuse them with one of its two exceptions or return a result that keeps its header's promises.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <set>
#include <tuple>

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <graphloop/io/errors.hpp>
#include <graphloop/io/graph.hpp>
#include <graphloop/io/image.hpp>
#include <graphloop/io/matrix.hpp>
#include <graphloop/io/vector.hpp>

namespace graphloop::io::fuzz {

void require(bool promise) {
  if (!promise) std::abort();
}

template <class Real>
bool all_finite(const std::vector<Real>& values) {
  return std::all_of(values.begin(), values.end(), [](Real value) { return std::isfinite(value); });
}

bool all_below(const std::vector<std::int32_t>& indices, std::int64_t limit) {
  return std::all_of(indices.begin(), indices.end(), [&](std::int32_t index) { return index >= 0 && index < limit; });
}

void matrix(const std::string& path) {
  const CsrMatrix csr = read_matrix(path);
  const auto& offsets = csr.row_offsets;
  require(std::ssize(offsets) == csr.rows + std::int64_t{1} && std::is_sorted(offsets.begin(), offsets.end()));
  require(offsets.front() == 0 && offsets.back() == std::ssize(csr.values));
  require(csr.column_indices.size() == csr.values.size());
  require(all_below(csr.column_indices, csr.columns) && all_finite(csr.values));
  for (std::size_t row = 0; row + 1 < offsets.size(); ++row) {
    const auto end = csr.column_indices.begin() + offsets[row + 1];
    require(std::adjacent_find(csr.column_indices.begin() + offsets[row], end, std::greater_equal()) == end);
  }
}

void vector(const std::string& path) {
  try {
    for (const std::vector<float>& column : read_vectors<float>(path, 2))
      require(column.size() == 2 && all_finite(column));
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the file may still hold one vector of another length.
  }
  const std::vector<float> values = read_vector<float>(path);
  require(!values.empty() && all_finite(values) && read_vector<double>(path).size() == values.size());
}

void graph(const std::string& path) {
  const EdgeList edges = read_graph(path);
  const auto& [names, sources, targets] = std::tie(edges.names, edges.sources, edges.targets);
  require(sources.size() == targets.size());
  require(all_below(sources, std::ssize(names)) && all_below(targets, std::ssize(names)));
  require(std::set<std::string_view>(names.begin(), names.end()).size() == names.size());
}

void image(const std::string& path) {
  for (const Palette palette : {Palette::stored, Palette::automatic, Palette::colours}) {
    const auto [format, samples] = read_image<float>(path, {LastAxis::width, palette});
    require(!samples.empty() && format.sample_count() == std::ssize(samples) && all_finite(samples));
    std::int64_t frames = 1;
    for (const StackAxis& axis : format.axes) frames *= axis.extent;
    require(format.axes.empty() || frames == format.frames);
    require(format.bands.empty() || std::ssize(format.bands) == format.channels);
  }
}

}  // namespace graphloop::io::fuzz

// The readers honour this limit, so an allocation much past it is one that escaped their checks.
extern "C" int LLVMFuzzerInitialize(int*, char***) {
  constexpr rlimit memory{.rlim_cur = 1 << 24, .rlim_max = 1 << 24};
  return setrlimit(RLIMIT_RSS, &memory);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace io = graphloop::io;
  static const int file = memfd_create("input", 0);
  io::fuzz::require(ftruncate(file, 0) == 0 && pwrite(file, data, size, 0) == static_cast<ssize_t>(size));
  try {
    io::fuzz::GRAPHLOOP_FUZZ_READER("/proc/self/fd/" + std::to_string(file));
  } catch (const io::InputError& error) {
    io::fuzz::require(*error.what() != '\0');
  } catch (const io::SystemError& error) {
    io::fuzz::require(std::string_view(error.what()).find("memory") != std::string_view::npos);
  }
  return 0;
}
