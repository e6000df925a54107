// Properties over random data, from a fixed seed.
#include <bit>
#include <cmath>
#include <cstdlib>
#include <map>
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

    CsrMatrix expected{rows, columns, std::vector<std::int64_t>(static_cast<std::size_t>(rows) + 1)};
    for (const auto& [position, sum] : sums) {
      for (int row = position.first; row < rows; ++row) ++expected.row_offsets[static_cast<std::size_t>(row) + 1];
      expected.column_indices.push_back(position.second);
      expected.values.push_back(sum);
    }
    RC_ASSERT(read_matrix(save(text.str())) == expected);
  });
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

}  // namespace
}  // namespace graphloop::io
