#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include <graphloop/io/matrix.hpp>

#include "common/text.hpp"
#include "matrices/entry_bins.hpp"
#include "matrices/matrix_market.hpp"

namespace graphloop::io {
namespace {

std::size_t at(std::int64_t index) { return static_cast<std::size_t>(index); }

std::string describe_position(std::int64_t row, std::int64_t column) {
  return concat("(", row + 1, ", ", column + 1, ")");
}

// A symmetric file may list an entry on either side of the diagonal. If it lists both, its writer meant either their
// sum or a whole matrix under the wrong banner, and these differ by a factor of two.
void refuse_mirror_pairs(const EntryBins& entries, const InputFile& file) {
  const auto is_lower = [](const MatrixEntry& entry) { return entry.row > entry.column && entry.value != 0; };
  const auto is_upper = [](const MatrixEntry& entry) { return entry.row < entry.column && entry.value != 0; };
  bool has_lower = false;
  entries.for_each([&](const MatrixEntry& entry) { has_lower = has_lower || is_lower(entry); });
  if (!has_lower) return;

  std::vector<std::pair<std::int32_t, std::int32_t>> mirrored;
  entries.for_each([&](const MatrixEntry& entry) {
    if (is_upper(entry)) mirrored.emplace_back(entry.column, entry.row);
  });
  std::sort(mirrored.begin(), mirrored.end());
  entries.for_each([&](const MatrixEntry& entry) {
    if (is_lower(entry) && std::binary_search(mirrored.begin(), mirrored.end(), std::pair(entry.row, entry.column))) {
      file.fail(concat("lists both ", describe_position(entry.row, entry.column), " and ",
                       describe_position(entry.column, entry.row),
                       " under a symmetric banner; keep one triangle, or change the banner to \"general\""));
    }
  });
}

EntryBins read_entries(MatrixMarketParser& parser, const InputFile& file) {
  EntryBins entries(parser.rows(), at(parser.entry_count()));
  for (MatrixEntry entry; parser.next(entry);) {
    if (entry.value != 0 || !parser.is_array()) entries.add(entry);
  }
  if (parser.symmetry() != Symmetry::general) refuse_mirror_pairs(entries, file);
  return entries;
}

// A counting sort by row, which keeps repeated entries in the file's order.
CsrMatrix group_by_row(const EntryBins& entries, const MatrixMarketParser& parser) {
  CsrMatrix matrix{.rows = parser.rows(), .columns = parser.columns()};
  // Row r counts in slot r + 2, so slot r + 1 becomes its start and, once the row is filled, its end.
  std::vector<std::int64_t>& offsets = matrix.row_offsets;
  offsets = zeros<std::int64_t>(at(matrix.rows) + 2);
  entries.for_each([&](const MatrixEntry& entry) {
    ++offsets[at(entry.row) + 2];
    if (parser.is_mirrored(entry)) ++offsets[at(entry.column) + 2];
  });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  matrix.column_indices = zeros<std::int32_t>(at(offsets.back()));
  matrix.values = zeros<double>(at(offsets.back()));

  const auto place = [&](std::int32_t row, std::int32_t column, double value) {
    const std::size_t position = at(offsets[at(row) + 1]++);
    matrix.column_indices[position] = column;
    matrix.values[position] = value;
  };
  const double mirror_sign = parser.symmetry() == Symmetry::skew_symmetric ? -1 : 1;
  entries.for_each([&](const MatrixEntry& entry) {
    place(entry.row, entry.column, entry.value);
    if (parser.is_mirrored(entry)) place(entry.column, entry.row, mirror_sign * entry.value);
  });
  offsets.pop_back();
  return matrix;
}

// Sorts one row at a time by column, keeping repeats in their order.
class RowSorter {
 public:
  void sort(std::span<std::int32_t> columns, std::span<double> values) {
    if (std::is_sorted(columns.begin(), columns.end())) return;
    unsorted_columns_.assign(columns.begin(), columns.end());
    unsorted_values_.assign(values.begin(), values.end());
    order_.resize(columns.size());
    columns.size() <= longest_ranked_row ? order_by_ranking() : order_by_sorting();
    for (std::size_t i = 0; i < columns.size(); ++i) {
      columns[i] = unsorted_columns_[order_[i]];
      values[i] = unsorted_values_[order_[i]];
    }
  }

 private:
  // Up to about this length, comparing all pairs costs less than a sort's mispredicted branches.
  static constexpr std::size_t longest_ranked_row = 32;

  // The inner loop has a fixed length, so that the compiler vectorises it.
  void order_by_ranking() {
    constexpr std::int32_t lanes = 4;
    const auto length = static_cast<std::int32_t>(unsorted_columns_.size());
    unsorted_columns_.resize(at(length + lanes));
    const std::int32_t* const columns = unsorted_columns_.data();
    for (std::int32_t first = 0; first < length; first += lanes) {
      std::array<std::int32_t, lanes> ranks{};
      for (std::int32_t other = 0; other < length; ++other) {
        for (std::int32_t lane = 0; lane < lanes; ++lane) {
          ranks[at(lane)] += int{columns[other] < columns[first + lane] + int{other < first + lane}};
        }
      }
      for (std::int32_t i = first; i < std::min(first + lanes, length); ++i) order_[at(ranks[at(i - first)])] = at(i);
    }
  }

  void order_by_sorting() {
    std::iota(order_.begin(), order_.end(), 0);
    const auto key = [&](std::size_t i) { return std::pair(unsorted_columns_[i], i); };
    std::sort(order_.begin(), order_.end(), [&](std::size_t i, std::size_t j) { return key(i) < key(j); });
  }

  std::vector<std::size_t> order_;
  std::vector<std::int32_t> unsorted_columns_;
  std::vector<double> unsorted_values_;
};

void sort_rows_and_sum_repeats(CsrMatrix& matrix, const InputFile& file) {
  std::vector<std::int32_t>& columns = matrix.column_indices;
  std::vector<double>& values = matrix.values;
  RowSorter sorter;
  std::size_t kept = 0;
  std::size_t begin = 0;
  for (std::int32_t row = 0; row < matrix.rows; ++row) {
    const std::size_t end = at(matrix.row_offsets[at(row) + 1]);
    sorter.sort(std::span(columns).subspan(begin, end - begin), std::span(values).subspan(begin, end - begin));
    for (std::size_t i = begin; i < end; ++i) {
      if (i == begin || columns[i] != columns[kept - 1]) {
        columns[kept] = columns[i];
        values[kept++] = values[i];
        continue;
      }
      values[kept - 1] += values[i];
      if (std::isinf(values[kept - 1])) {
        file.fail(concat("the sum of the entries at ", describe_position(row, columns[i]), " is infinite"));
      }
    }
    matrix.row_offsets[at(row) + 1] = static_cast<std::int64_t>(kept);
    begin = end;
  }
  columns.resize(kept);
  values.resize(kept);
}

}  // namespace

CsrMatrix read_matrix(const std::string& path) {
  InputFile file(path);
  LineReader lines(file);
  MatrixMarketParser parser(lines);
  parser.refuse_hollow_matrix();
  require_memory(path, product(parser.entry_count(), sizeof(MatrixEntry)) +
                           product(parser.mirrored_count(), sizeof(std::int32_t) + sizeof(double)) +
                           product(parser.rows(), sizeof(std::int64_t)));

  CsrMatrix matrix = group_by_row(read_entries(parser, file), parser);
  sort_rows_and_sum_repeats(matrix, file);
  return matrix;
}

}  // namespace graphloop::io
