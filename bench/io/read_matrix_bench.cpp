// Time and peak memory of read_matrix, from a file in the page cache to finished CSR.
#include <array>
#include <charconv>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>

#include <benchmark/benchmark.h>
#include <malloc.h>
#include <unistd.h>

#include <graphloop/io/matrix.hpp>
#include <graphloop/io/output_file.hpp>

namespace {

namespace io = graphloop::io;

enum class Layout {
  banded,    // Column by column with 17-digit values, as the SuiteSparse collection stores matrices.
  stencil,   // The same with the values 4 and -1, so each byte is more work.
  shuffled,  // Random positions in random order, so each entry misses the cache.
};

constexpr std::int64_t entries_per_column = 10;

void write_matrix(const std::string& path, Layout layout, std::int64_t entries) {
  const std::int64_t size = entries / entries_per_column;
  std::mt19937_64 random(1);
  std::uniform_int_distribution<std::int64_t> any_index(0, size - 1);
  std::uniform_real_distribution<double> any_value(-1, 1);
  io::OutputFile file(path);
  const auto write = [&](auto number, std::string_view separator) {
    std::array<char, 32> digits{};
    file.write({digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr});
    file.write(separator);
  };
  file.write("%%MatrixMarket matrix coordinate real general\n");
  write(size, " ");
  write(size, " ");
  write(entries, "\n");
  for (std::int64_t entry = 0; entry < entries; ++entry) {
    const std::int64_t column = layout == Layout::shuffled ? any_index(random) : entry / entries_per_column;
    const std::int64_t row =
        layout == Layout::shuffled ? any_index(random) : (column + entry % entries_per_column) % size;
    const double stencil_value = row == column ? 4 : -1;
    write(row + 1, " ");
    write(column + 1, " ");
    write(layout == Layout::stencil ? stencil_value : any_value(random), "\n");
  }
  file.commit();
}

double process_bytes(const std::string& label) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != label) continue;
  double kibibytes = 0;
  status >> kibibytes;
  return 1024 * kibibytes;
}

void read_matrix(benchmark::State& state, Layout layout) {
  const std::int64_t entries = state.range(0);
  const std::string path = std::filesystem::temp_directory_path() / ("graphloop-" + std::to_string(getpid()) + ".mtx");
  write_matrix(path, layout, entries);
  mallopt(M_MMAP_THRESHOLD, 1 << 17);             // Each read gets fresh pages, as a new process would.
  std::ofstream("/proc/self/clear_refs") << "5";  // Resets the peak.
  const double resident_before = process_bytes("VmRSS:");

  for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(io::read_matrix(path));

  const auto file_size = static_cast<double>(std::filesystem::file_size(path));
  state.counters["bytes"] = {file_size, benchmark::Counter::kIsIterationInvariantRate};
  state.counters["peak_bytes_per_entry"] = (process_bytes("VmHWM:") - resident_before) / static_cast<double>(entries);
  std::filesystem::remove(path);
}

void sizes(benchmark::internal::Benchmark* family) {
  family->Arg(1'000'000)->Arg(3'000'000)->Arg(10'000'000)->Iterations(3)->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(read_matrix, banded, Layout::banded)->Apply(sizes);
BENCHMARK_CAPTURE(read_matrix, stencil, Layout::stencil)->Apply(sizes);
BENCHMARK_CAPTURE(read_matrix, shuffled, Layout::shuffled)->Apply(sizes);

}  // namespace
