// Properties over random data, from a fixed seed.
#include <bit>
#include <cmath>
#include <cstdlib>
#include <iomanip>
#include <locale>
#include <map>
#include <numeric>
#include <random>
#include <sstream>

#include <rapidcheck.h>

#include <graphloop/io/graph.hpp>
#include <graphloop/io/image.hpp>
#include <graphloop/io/matrix.hpp>
#include <graphloop/io/vector.hpp>

#include "files.hpp"

namespace graphloop::io {
namespace {

using RoundTrip = FileTest;

void check_property(const std::function<void()>& property) {
  setenv("RC_PARAMS", "seed=1", 0);  // A seed from the environment wins.
  EXPECT_TRUE(rc::check([&] { property(); }));
}

// From `low` to `high`, both included.
int pick(int low, int high) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1)); }

std::string pick_from(const std::vector<const char*>& choices) {
  return choices[static_cast<std::size_t>(pick(0, static_cast<int>(choices.size()) - 1))];
}

// Any bit pattern that is finite, so subnormal and huge values occur.
template <class Real>
Real pick_real() {
  using Bits = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;
  const auto bits = static_cast<Bits>(*rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>()));
  return std::isfinite(std::bit_cast<Real>(bits)) ? std::bit_cast<Real>(bits) : 0;
}

template <class Real>
void round_trip_vector(const std::string& stem) {
  std::vector<Real> values(static_cast<std::size_t>(pick(1, 30)));
  for (Real& value : values) value = pick_real<Real>();
  const std::string file = stem + pick_from({".mtx", ".npy", ".txt", ".csv"});
  write_vector(file, values);
  RC_ASSERT(read_vector<Real>(file) == values);
}

TEST_F(RoundTrip, VectorsComeBackExactly) {
  check_property([&] { round_trip_vector<float>(path("x")); });
  check_property([&] { round_trip_vector<double>(path("x")); });
}

CsrMatrix to_csr(int rows, int columns, const std::map<std::pair<int, int>, double>& entries) {
  CsrMatrix matrix{rows, columns, std::vector<std::int64_t>(static_cast<std::size_t>(rows) + 1)};
  for (const auto& [position, value] : entries) {
    ++matrix.row_offsets[static_cast<std::size_t>(position.first) + 1];
    matrix.column_indices.push_back(position.second);
    matrix.values.push_back(value);
  }
  std::partial_sum(matrix.row_offsets.begin(), matrix.row_offsets.end(), matrix.row_offsets.begin());
  return matrix;
}

TEST_F(RoundTrip, AMatrixEqualsTheSumOfItsEntries) {
  check_property([&] {
    const int rows = pick(1, 8);
    const bool symmetric = pick(0, 1) == 1;
    const int columns = symmetric ? rows : pick(1, 8);
    const int count = pick(0, 150);
    std::ostringstream text;
    text.precision(17);
    text << "%%MatrixMarket matrix coordinate real " << (symmetric ? "symmetric\n" : "general\n");
    text << rows << ' ' << columns << ' ' << count << '\n';
    std::map<std::pair<int, int>, double> sums;
    for (int entry = 0; entry < count; ++entry) {
      const int row = pick(0, rows - 1);
      const int column = pick(0, symmetric ? row : columns - 1);
      const double value = pick(-50, 50) / 5.0;
      text << row + 1 << pick_from({" ", "\t", " +"}) << column + 1 << ' ' << value
           << pick_from({"\n", "\r\n", " \n\n"});
      sums[{row, column}] += value;
      if (symmetric && row != column) sums[{column, row}] += value;
    }

    RC_ASSERT(read_matrix(save(text.str())) == to_csr(rows, columns, sums));
  });
}

TEST_F(RoundTrip, ALargeMatrixInRandomOrderEqualsTheSumOfItsEntries) {
  constexpr int size = 13'000;
  constexpr int count = 8000;
  std::string text = "%%MatrixMarket matrix coordinate real symmetric\n13000 13000 " + std::to_string(count);
  std::map<std::pair<int, int>, double> sums;
  std::mt19937 random(1);
  for (int entry = 0; entry < count; ++entry) {
    const int row = size - 1 - static_cast<int>(random() % 100) * 130;
    const int column = static_cast<int>(random() % 20);
    text += "\n" + std::to_string(row + 1) + " " + std::to_string(column + 1) + " " + std::to_string(entry) + "e-1";
    sums[{column, row}] = sums[{row, column}] += entry / 10.0;
  }
  EXPECT_TRUE(read_matrix(save(text)) == to_csr(size, size, sums));
}

TEST_F(RoundTrip, MatrixValuesAreRoundedAsTheCLibraryRoundsThem) {
  std::vector<std::string> words{"-0",  "5.",    ".5",   "9007199254740993",    "9999999999999999999",
                                 "1E5", "1e+27", "1e23", "9007199254740993.01", "18446744073709551617"};
  std::mt19937_64 random(1);
  for (int i = 0; i < 4000; ++i) {
    std::string word = std::to_string(random() >> random() % 64);
    word.insert(random() % (word.size() + 1), ".");
    words.push_back((i % 2 == 0 ? "-" : "") + word + "e" + std::to_string(static_cast<int>(random() % 70) - 35));
    // Halfway between two doubles, to 19 digits.
    const double low = std::ldexp(static_cast<double>(random()), static_cast<int>(random() % 160) - 90);
    std::ostringstream tie;
    tie << std::setprecision(19) << (static_cast<long double>(low) + std::nextafter(low, HUGE_VAL)) / 2;
    words.push_back(tie.str());
  }
  const std::string count = std::to_string(words.size());
  std::string text = "%%MatrixMarket matrix coordinate real general\n" + count + " 1 " + count;
  for (std::size_t i = 0; i < words.size(); ++i) text += "\n" + std::to_string(i + 1) + " 1 " + words[i];

  const std::vector<double> values = read_matrix(save(text)).values;
  ASSERT_EQ(values.size(), words.size());
  for (std::size_t i = 0; i < words.size(); ++i) {
    const double expected = std::strtod(words[i].c_str(), nullptr);
    ASSERT_EQ(std::bit_cast<std::uint64_t>(values[i]), std::bit_cast<std::uint64_t>(expected)) << words[i];
  }
}

TEST_F(RoundTrip, QuotedNamesComeBackExactly) {
  check_property([&] {
    const std::string separator = pick_from({",", ";", "\t", " "});
    std::string text = "source" + separator + "target\n";
    std::vector<std::string> ends(2 * static_cast<std::size_t>(pick(1, 40)));
    for (std::size_t i = 0; i < ends.size(); ++i) {
      text += '"';
      for (int length = pick(1, 3); length > 0; --length) {
        const std::string letter = pick_from({"a", "é", ",", ";", "#", "\"", "{", "x y"});
        ends[i] += letter;
        text += letter == "\"" ? "\"\"" : letter;
      }
      text += '"' + (i % 2 == 0 ? separator : "\n");
    }
    const EdgeList graph = read_graph(save(text));
    std::vector<std::string> found;
    for (std::size_t edge = 0; edge < graph.sources.size(); ++edge) {
      found.push_back(graph.names.at(static_cast<std::size_t>(graph.sources[edge])));
      found.push_back(graph.names.at(static_cast<std::size_t>(graph.targets[edge])));
    }
    RC_ASSERT(found == ends);
  });
}

TEST_F(RoundTrip, ImagesKeepTheirFormatAndSamples) {
  check_property([&] {
    const bool is_png = pick(0, 1) == 1;
    const auto type =
        static_cast<SampleType>(pick(0, static_cast<int>(is_png ? SampleType::uint16 : SampleType::float64)));
    RC_PRE(type != SampleType::float16);
    const ImageFormat format{is_png ? 1 : pick(1, 3), pick(1, 5), pick(1, 5), pick(1, is_png ? 4 : 6), type};
    const int span = size_of(type) == 1 ? 256 : 65'536;
    const int lowest = name_of(type).starts_with('u') ? 0 : -span / 2;
    const double unit = name_of(type).starts_with('f') ? 0.125 : 1;
    std::vector<double> samples(static_cast<std::size_t>(format.sample_count()));
    for (double& sample : samples) sample = unit * pick(lowest, lowest + span - 1);

    const std::string file = path(is_png ? "x.png" : "x.tif");
    write_image(file, format, samples);
    const Image<double> image = read_image<double>(file);
    RC_ASSERT(image.format == format && image.samples == samples);
  });
}

TEST_F(RoundTrip, FieldsLongerThanABlockOrAStripComeBackExactly) {
  const ImageFormat format{.frames = 2, .height = 301, .width = 500};
  std::vector<float> samples(static_cast<std::size_t>(format.sample_count()));
  for (std::size_t i = 0; i < samples.size(); ++i) samples[i] = static_cast<float>(i);
  for (const char* name : {"x.npy", "x.tif"}) {
    write_image(path(name), format, samples);
    EXPECT_TRUE(read_image<float>(path(name)).samples == samples) << name;
  }
}

TEST_F(RoundTrip, IgnoresALocaleWithDecimalCommas) {
  struct Continental : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };
  const std::vector<double> values(1200, 1234.5);
  const auto bytes_of_each_format = [&] {
    std::string bytes;
    for (const char* name : {"x.mtx", "x.txt", "x.csv", "x.npy"}) {
      write_vector(path(name), values);
      EXPECT_EQ(read_vector<double>(path(name)), values) << name;
      bytes += load(path(name));
    }
    return bytes;
  };
  const std::string plain = bytes_of_each_format();
  const std::locale before = std::locale::global(std::locale(std::locale::classic(), new Continental));
  EXPECT_TRUE(bytes_of_each_format() == plain);
  std::locale::global(before);
}

}  // namespace
}  // namespace graphloop::io
