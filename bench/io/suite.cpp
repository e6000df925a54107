// Time and peak memory of read_matrix, from a file in the page cache to finished CSR.
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>

#include <malloc.h>
#include <unistd.h>

#include <graphloop/io/matrix.hpp>
#include <graphloop/io/output_file.hpp>

#include "support/harness.hpp"

namespace graphloop::bench::reading {
namespace {

enum class Layout {
  banded,    // Column by column with 17-digit values, as the SuiteSparse collection stores matrices.
  stencil,   // The same with the values 4 and -1, so each byte is more work.
  shuffled,  // Random positions in random order, so each entry misses the cache.
};

constexpr std::int64_t entries_per_column = 10;

/// The sum of these over a matrix depends on where its entries are, but not on their order.
double weighted(double value, std::int64_t row, std::int64_t column, std::int64_t size) {
  return value * static_cast<double>(size + row + 2 * column) / static_cast<double>(size);
}

/// Returns the sum of the weighted entries.
double write_matrix(const std::string& path, Layout layout, std::int64_t entries) {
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
  double sum = 0;
  for (std::int64_t entry = 0; entry < entries; ++entry) {
    const std::int64_t column = layout == Layout::shuffled ? any_index(random) : entry / entries_per_column;
    const std::int64_t row =
        layout == Layout::shuffled ? any_index(random) : (column + entry % entries_per_column) % size;
    const double stencil_value = row == column ? 4 : -1;
    const double value = layout == Layout::stencil ? stencil_value : any_value(random);
    sum += weighted(value, row, column, size);
    write(row + 1, " ");
    write(column + 1, " ");
    write(value, "\n");
  }
  file.commit();
  return sum;
}

double process_bytes(const std::string& label) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != label) continue;
  double kibibytes = 0;
  status >> kibibytes;
  return 1024 * kibibytes;
}

/// A temporary file.
class MatrixFile {
 public:
  MatrixFile(Layout layout, std::int64_t entries) : entries_(entries), sum_(write_matrix(path_, layout, entries)) {}
  MatrixFile(const MatrixFile&) = delete;
  ~MatrixFile() { unlink(path_.c_str()); }

  Contender reader() const {
    mallopt(M_MMAP_THRESHOLD, 1 << 17);             // Each read gets fresh pages, as a new process would.
    std::ofstream("/proc/self/clear_refs") << "5";  // Resets the peak.
    const auto matrix = std::make_shared<io::CsrMatrix>();
    const auto check = [this, matrix, resident_before = process_bytes("VmRSS:")] {
      const auto entries = static_cast<double>(entries_);
      expect(std::abs(weighted_sum(*matrix) - sum_) <= 1e-9 * entries, "the entries are not those that were written");
      return Counters{{"bytes", static_cast<double>(std::filesystem::file_size(path_))},
                      {"peak_bytes_per_entry", (process_bytes("VmHWM:") - resident_before) / entries}};
    };
    return {{[this, matrix] { *matrix = io::read_matrix(path_); }}, check, [matrix] { *matrix = {}; }};
  }

 private:
  static double weighted_sum(const io::CsrMatrix& matrix) {
    const std::int64_t size = std::ssize(matrix.row_offsets) - 1;
    double sum = 0;
    for (std::size_t row = 0, entry = 0; row + 1 < matrix.row_offsets.size(); ++row) {
      for (; entry < static_cast<std::size_t>(matrix.row_offsets[row + 1]); ++entry) {
        sum += weighted(matrix.values[entry], static_cast<std::int64_t>(row), matrix.column_indices[entry], size);
      }
    }
    return sum;
  }

  std::string path_ = std::filesystem::temp_directory_path() / ("graphloop-" + std::to_string(getpid()) + ".mtx");
  std::int64_t entries_;
  double sum_;
};

void describe(const Suite& suite) {
  using Named = std::pair<std::string, Layout>;
  for (const Named& named :
       {Named{"banded", Layout::banded}, {"stencil", Layout::stencil}, {"shuffled", Layout::shuffled}}) {
    for (const std::int64_t millions : {1, 3, 10}) {
      suite
          .add_case(named.first + "_" + std::to_string(millions) + "m",
                    [layout = named.second, millions] { return MatrixFile(layout, millions * 1'000'000); })
          .add("graphloop", &MatrixFile::reader, Repetitions::few);
    }
  }
}

const Suite io_suite("io", describe, Suite::Needs::nothing);

}  // namespace
}  // namespace graphloop::bench::reading
