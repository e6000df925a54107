#include <algorithm>
#include <cmath>
#include <span>
#include <stdexcept>
#include <utility>

#include <graphloop/io/output_file.hpp>
#include <graphloop/io/vector.hpp>

#include "common/extension.hpp"
#include "common/numbers.hpp"
#include "common/text.hpp"
#include "images/npy_reader.hpp"
#include "images/sample_codec.hpp"
#include "matrices/matrix_market.hpp"

namespace graphloop::io {
namespace {

constexpr std::string_view extensions = ".mtx .npy .txt .csv";

using Length = std::optional<std::int64_t>;

/// What a caller can take.
struct Wanted {
  Length length;
  bool takes_several = false;
};

/// Vectors of one length. The values are in row-major order, with each vector as a column.
template <class Real>
struct Columns {
  std::vector<Real> values;
  std::size_t count = 1;
};

void require_length(std::int64_t found, Length wanted, const InputFile& file, std::string_view unit = "values") {
  if (found == 0) file.fail("holds no numbers");
  if (wanted && found != *wanted) file.fail(concat("has ", found, " ", unit, ", but ", *wanted, " are needed"));
}

// Returns how many vectors the shape holds. Fails unless it is a single row or column, or several columns if those are
// taken, of the wanted length.
std::size_t count_vectors(const Shape& shape, const Wanted& wanted, const InputFile& file) {
  if (wanted.takes_several && shape.size() == 2 && shape[0] == wanted.length && shape[1] > 0)
    return static_cast<std::size_t>(shape[1]);
  if (std::count_if(shape.begin(), shape.end(), [](std::int64_t extent) { return extent > 1; }) > 1) {
    file.fail("has the shape " + describe_shape(shape) +
              (wanted.takes_several
                   ? concat(", but each vector must be a column of ", wanted.length.value_or(0), " values")
                   : ", but a vector has a single row or column"));
  }
  std::int64_t length = 1;
  for (const std::int64_t extent : shape) length *= extent;
  require_length(length, wanted.length, file);
  return 1;
}

template <Precision Real>
Columns<Real> read_matrix_market(LineReader& lines, const Wanted& wanted) {
  MatrixMarketParser parser(lines);
  const std::size_t count = count_vectors({parser.rows(), parser.columns()}, wanted, lines.file());
  if (!wanted.length || count > 1) parser.refuse_hollow_matrix();
  const auto columns = static_cast<std::size_t>(parser.columns());
  const std::size_t size = static_cast<std::size_t>(parser.rows()) * columns;
  require_memory(lines.file().path(), product(size, sizeof(Real)));
  std::vector<Real> values = zeros<Real>(size);
  const auto add = [&](std::int64_t row, std::int64_t column, double term) {
    Real& value = values[static_cast<std::size_t>(row) * columns + static_cast<std::size_t>(column)];
    value = static_cast<Real>(value == 0 ? term : value + term);
    if (std::isinf(value)) lines.fail(concat("the value is infinite as a ", name_of(sample_type_of<Real>)));
  };
  std::optional<bool> lists_lower;
  for (MatrixEntry entry; parser.next(entry);) {
    add(entry.row, entry.column, entry.value);
    if (!parser.is_mirrored(entry)) continue;
    if (const bool is_lower = entry.row > entry.column; std::exchange(lists_lower, is_lower) == !is_lower)
      lines.fail("lists both triangles under a symmetric banner; keep one, or change the banner to \"general\"");
    add(entry.column, entry.row, parser.symmetry() == Symmetry::skew_symmetric ? -entry.value : entry.value);
  }
  return {std::move(values), count};
}

// The one cell of a line, less any comment after it and the quotes or closing separator that a spreadsheet may add.
std::string_view only_cell(std::string_view line) {
  std::string_view cell = trim(line.substr(0, line.find(" # ")));
  if (cell.ends_with(',') || cell.ends_with(';')) cell.remove_suffix(1);
  const bool quoted = cell.size() >= 2 && cell.front() == '"' && cell.back() == '"';
  return quoted ? trim(cell.substr(1, cell.size() - 2)) : cell;
}

// Skipping a mistyped or missing first value would shift all the rest, so only plain words pass for a title.
bool is_column_title(std::string_view cell) {
  return !cell.empty() && is_letter(cell.front()) && std::none_of(cell.begin(), cell.end(), is_digit) &&
         !means_missing(cell) && !is_one_of(lower_case(cell), "inf infinity true false");
}

// Splits a line at semicolons, or else at commas, or else at blanks. Text in quotes is one cell.
std::vector<std::string_view> cells_of(std::string_view line) {
  std::string_view rest = trim(line.substr(0, line.find(" # ")));
  if (rest.ends_with(',') || rest.ends_with(';')) rest.remove_suffix(1);
  const auto has = [&](char c) { return rest.find(c) != std::string_view::npos; };
  const std::string_view separators = has(';') ? ";" : has('\t') && !has(',') ? "\t" : has(',') ? "," : " ";
  std::vector<std::string_view> cells;
  for (std::size_t end = 0; end != std::string_view::npos; rest.remove_prefix(end + 1)) {
    if (separators == " ") rest = trim_front(rest);
    end = rest.find_first_of(separators, rest.starts_with('"') ? rest.find('"', 1) : 0);
    cells.push_back(only_cell(rest.substr(0, end)));
  }
  return cells;
}

// Whether the line could be one number, with a decimal comma or with commas between its thousands.
bool could_be_one_number(std::string_view line) {
  std::string text(only_cell(line));
  const std::size_t comma = text.find(',');
  if (comma == std::string::npos || text.find_first_of(".eE") < comma) return false;
  const bool has_thousands = std::min(text.find('.'), text.size()) - text.rfind(',') == 4;
  if (has_thousands) std::erase(text, ',');
  if (!has_thousands) text[comma] = '.';
  return to_real<double>(text).has_value();
}

template <Precision Real>
std::vector<Real> read_column(LineReader& lines, Length wanted) {
  std::vector<Real> values;
  for (; !lines.at_end(); lines.advance_to_data()) {
    const std::string_view cell = only_cell(lines.line());
    if (std::any_of(cell.begin(), cell.end(), is_blank)) {
      lines.fail("expected one number on the line, but found " + excerpt(cell));
    }
    if (cell.find_first_of(",;") != std::string_view::npos) {
      lines.fail(concat(excerpt(cell), " has ", cells_of(cell).size(), " columns",
                        could_be_one_number(cell) ? ", or a decimal comma or a thousands separator" : "",
                        "; write one number on each line", could_be_one_number(cell) ? ", with a decimal point" : ""));
    }
    push_checked(values, parse_real<Real>(cell, lines), lines.file().path());
  }
  require_length(std::ssize(values), wanted, lines.file());
  return values;
}

template <Precision Real>
Columns<Real> read_table(LineReader& lines, const Wanted& wanted, bool has_titles) {
  Columns<Real> table{.count = cells_of(lines.line()).size()};
  bool is_ambiguous = !has_titles;
  std::int64_t rows = 0;
  for (; !lines.at_end(); lines.advance_to_data()) {
    if (is_empty_row(lines.line())) continue;
    const std::vector<std::string_view> cells = cells_of(lines.line());
    if (cells.size() != table.count) {
      lines.fail(concat(
          "has ", cells.size(), cells.size() == 1 ? " number" : " numbers", ", but the first line has ", table.count,
          is_ambiguous && rows > 0 ? "; write a decimal point, not a decimal comma, and no thousands separator" : ""));
    }
    ++rows;
    is_ambiguous = is_ambiguous && could_be_one_number(lines.line());
    for (const std::string_view cell : cells)
      push_checked(table.values, parse_real<Real>(cell, lines), lines.file().path());
  }
  if (is_ambiguous) {
    lines.file().fail(
        "could hold one number on each line, with a decimal comma or a thousands separator; write a decimal "
        "point and no separator, or put a blank after each comma between columns");
  }
  if (rows > 1) require_length(rows, wanted.length, lines.file(), "rows");
  table.count = count_vectors({rows, static_cast<std::int64_t>(table.count)}, wanted, lines.file());
  return table;
}

template <Precision Real>
Columns<Real> read_text(LineReader& lines, const Wanted& wanted) {
  bool has_titles = false;
  if (wanted.takes_several && !lines.at_end()) {
    const std::vector<std::string_view> first = cells_of(lines.line());
    if (first.size() > 1 && first[0].empty())
      lines.fail("the first column has no title, so it seems to number the rows; write the file without its index");
    // Titles such as b1 and b2 cannot all be mistyped numbers.
    has_titles = first.size() > 1 && std::ranges::all_of(first, [](std::string_view cell) {
                   return is_column_title(cell.substr(0, cell.find_first_of("0123456789")));
                 });
  }
  const bool has_title = is_column_title(only_cell(lines.line()));
  const std::size_t titles = has_titles ? cells_of(lines.line()).size() : 0;
  if (has_titles || has_title) lines.advance_to_data();
  const std::size_t count = wanted.takes_several && !lines.at_end() ? cells_of(lines.line()).size() : 1;
  if (count > 1) return read_table<Real>(lines, wanted, titles == count);
  return {read_column<Real>(lines, wanted.length)};
}

template <Precision Real>
Columns<Real> read_columns(const std::string& path, const Wanted& wanted) {
  InputFile file(path);
  if (file.kind() == FileKind::npy) {
    const NpyHeader header = read_npy_header(file);
    const std::size_t count = count_vectors(header.shape, wanted, file);
    return {read_npy_values<Real>(file, header), count};
  }
  LineReader lines(file);
  return find_banner(lines) ? read_matrix_market<Real>(lines, wanted) : read_text<Real>(lines, wanted);
}

// `values` holds `count` columns in row-major order.
template <class Real>
void write_columns(const std::string& path, std::span<const Real> values, std::size_t count) {
  const std::string extension = require_extension(path, extensions);
  const std::size_t rows = values.size() / count;
  if (extension == ".npy") {
    const auto length = static_cast<std::int64_t>(rows);
    return write_npy(path, count == 1 ? Shape{length} : Shape{length, static_cast<std::int64_t>(count)}, values);
  }
  OutputFile file(path);
  const bool is_market = extension == ".mtx";
  if (is_market) file.write(concat("%%MatrixMarket matrix array real general\n", rows, " ", count, "\n"));
  for (std::size_t place = 0; place < values.size(); ++place) {
    // A float is spelled as the double that equals it, so that it means the same to a reader of either precision.
    const double value = values[is_market ? place % rows * count + place / rows : place];
    // The blank keeps two whole numbers from looking like one with a decimal comma.
    file.write(concat(value, is_market || (place + 1) % count == 0 ? "\n" : extension == ".csv" ? ", " : " "));
  }
  file.commit();
}

}  // namespace

template <Precision Real>
std::vector<Real> read_vector(const std::string& path, Length length) {
  return read_columns<Real>(path, {length}).values;
}

template <Precision Real>
std::vector<std::vector<Real>> read_vectors(const std::string& path, std::int64_t length) {
  const auto [values, count] = read_columns<Real>(path, {length, true});
  require_memory(path, product(values.size(), sizeof(Real)));
  std::vector<std::vector<Real>> vectors(count, std::vector<Real>(values.size() / count));
  for (std::size_t place = 0; place < values.size(); ++place) vectors[place % count][place / count] = values[place];
  return vectors;
}

void check_vector_output(const std::string& path) {
  require_extension(path, extensions);
  check_writable(path);
}

void write_vector(const std::string& path, Values values) {
  std::visit([&](auto source) { write_columns(path, source, 1); }, values);
}

template <Precision Real>
void write_vectors(const std::string& path, const std::vector<std::vector<Real>>& vectors) {
  const std::size_t count = vectors.size(), length = count > 0 ? vectors[0].size() : 0;
  if (count == 0 || std::ranges::any_of(vectors, [&](const auto& vector) { return vector.size() != length; }))
    throw std::invalid_argument("there must be at least one vector to write, and all must have one length");
  std::vector<Real> values(count * length);
  for (std::size_t place = 0; place < values.size(); ++place) values[place] = vectors[place % count][place / count];
  write_columns<Real>(path, values, count);
}

template std::vector<float> read_vector(const std::string&, Length);
template std::vector<double> read_vector(const std::string&, Length);
template std::vector<std::vector<float>> read_vectors(const std::string&, std::int64_t);
template std::vector<std::vector<double>> read_vectors(const std::string&, std::int64_t);
template void write_vectors(const std::string&, const std::vector<std::vector<float>>&);
template void write_vectors(const std::string&, const std::vector<std::vector<double>>&);

}  // namespace graphloop::io
