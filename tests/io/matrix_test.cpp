// Matrix Market matrices, vectors in every format, and what all text files have in common.
#include <array>
#include <cmath>

#include <sys/resource.h>
#include <unistd.h>

#include <graphloop/io/file_kind.hpp>
#include <graphloop/io/matrix.hpp>
#include <graphloop/io/vector.hpp>

#include "files.hpp"

namespace graphloop::io {
namespace {

using Doubles = std::vector<double>;
using MatrixMarket = FileTest;
using Vectors = FileTest;

std::string banner(const std::string& kind) { return "%%MatrixMarket matrix " + kind + "\n"; }
std::string general(const std::string& body) { return banner("coordinate real general") + body; }

void read_floats(const std::string& file) { read_vector<float>(file); }

// [1.5 0 1; 0 -2 0]
constexpr const char* clean_body = "2 3 3\n1 1 1.5\n1 3 1\n2 2 -2\n";
CsrMatrix clean_matrix() { return {2, 3, {0, 2, 3}, {0, 2, 1}, {1.5, 1, -2}}; }

TEST_F(MatrixMarket, MirrorsASymmetricFileWithoutDoublingTheDiagonal) {
  const CsrMatrix ones{4, 4, {0, 4, 8, 12, 16}, {0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3}, Doubles(16, 1)};
  const std::string start = banner("coordinate real symmetric") + "4 4 10\n1 1 1\n2 2 1\n3 3 1\n4 4 1\n";
  EXPECT_EQ(read_matrix(save(start + "2 1 1\n3 1 1\n4 1 1\n3 2 1\n4 2 1\n4 3 1\n")), ones);
  EXPECT_EQ(read_matrix(save(start + "1 2 1\n1 3 1\n1 4 1\n2 3 1\n2 4 1\n3 4 1\n")), ones);
  EXPECT_EQ(read_matrix(save(start + "1 2 1\n3 1 1\n1 4 1\n3 2 1\n2 4 1\n4 3 1\n")), ones);
}

TEST_F(MatrixMarket, NegatesTheMirrorOfASkewFileAndKeepsItsWrittenZero) {
  EXPECT_EQ(read_matrix(save(banner("coordinate integer skew-symmetric") + "2 2 2\n1 1 0\n2 1 5\n")),
            (CsrMatrix{2, 2, {0, 2, 3}, {0, 1, 0}, {0, -5, 5}}));
}

TEST_F(MatrixMarket, ReadsAPatternAsOnes) {
  EXPECT_EQ(read_matrix(save(banner("coordinate pattern symmetric") + "3 3 2\n3 1\n1 1\n")),
            (CsrMatrix{3, 3, {0, 2, 2, 3}, {0, 2, 0}, {1, 1, 1}}));
}

TEST_F(MatrixMarket, ReadsArraysDownTheColumns) {
  EXPECT_EQ(read_matrix(save(banner("array real general") + "2 3\n1.5\n0\n0\n-2\n1\n0\n")), clean_matrix());
  EXPECT_EQ(read_matrix(save(banner("array real symmetric") + "3 3\n1\n2\n3\n4\n5\n6\n")).values,
            (Doubles{1, 2, 3, 2, 4, 5, 3, 5, 6}));
  EXPECT_EQ(read_matrix(save(banner("array real skew-symmetric") + "3 3\n1\n2\n3\n")),
            (CsrMatrix{3, 3, {0, 2, 4, 6}, {1, 2, 0, 2, 0, 1}, {-1, -2, 1, -3, 2, 3}}));
}

TEST_F(MatrixMarket, SortsEntriesAndSumsRepeatsInFileOrder) {
  EXPECT_EQ(read_matrix(save(general("2 3 6\n2 2 -2\n1 3 1e30\n1 1 1\n1 3 -1e30\n1 1 .5\n1 3 1\n"))), clean_matrix());
}

TEST_F(MatrixMarket, ReadsUntidyFilesLikeTheCleanOne) {
  for (const std::string& text : {
           general(clean_body),
           "\xEF\xBB\xBF" + general(clean_body),
           "\n% before the banner\n" + general(clean_body),
           std::string("%%MATRIXMARKET MATRIX Coordinate REAL General\n") + clean_body,
           std::string("%MatrixMarket matrix coordinate double general\n") + clean_body,
           std::string("%%MatrixMarket matrix coordinate real general\r\n2 3 3\r\n1 1 1.5\r\n\r\n1 3 1\r\n2 2 -2\r\n"),
           std::string("%%MatrixMarket matrix coordinate real general\r2 3 3\r1 1 1.5\r1 3 1\r2 2 -2\r"),
           general("\n% comment\n\n 2\t3  3 \n\n\t1\t1\t1.5\n% comment\n1 3 1 % comment\n \n2 2 -2 \n\n"),
           general("2 3 3\n+1 01 +1.5\n1 3 1.0D+00\n2 2 -.2d1"),
       }) {
    EXPECT_EQ(read_matrix(save(text)), clean_matrix()) << text;
    EXPECT_EQ(read_matrix(save_gzipped(text)), clean_matrix()) << text;
    EXPECT_EQ(identify(save(text)), FileKind::matrix_market) << text;
  }
}

TEST_F(MatrixMarket, ReadsFromAPipe) {
  const std::string text = general(clean_body);
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  ASSERT_EQ(write(ends[1], text.data(), text.size()), std::ssize(text));
  close(ends[1]);
  EXPECT_EQ(read_matrix("/dev/fd/" + std::to_string(ends[0])), clean_matrix());
  close(ends[0]);
}

TEST_F(MatrixMarket, NamesTheLineAndCauseOfABadEntry) {
  expect_refusals(read_matrix,
                  {{general("2 2 1\n0 1 1\n"), ":3: row index 0: Matrix Market counts from 1"},
                   {general("2 3 1\n\n3 1 1\n"), ":4: row index 3 is past the last row, 2"},
                   {general("3 2 1\n1 3 1\n"), ":3: column index 3 is past the last column, 2"},
                   {general("2 2 1\n18446744073709551617 1 1\n"), ":3: expected a row index"},
                   {general("2 2 1\n1 1.5\n"), ":3: expected a column index, but found \"1.5\""},
                   {general("2 2 1\n1 1-5\n"), ":3: expected a column index"},
                   {general("2 2 1\n1 1\n"), ":3: the value is missing"},
                   {general("2 2 2\n1 1 1\n"), ":3: too few entries: the size line promises 2, but the file has 1"},
                   {general("2 2 1\n1 1 1\n2 2 1\n"), ":4: too many entries"},
                   {general("2 2 1\n1 1 1 0\n"), ":3: the entry has more numbers than the banner allows"},
                   {general("2 2 1\n1 1 1,5\n"), ":3: \"1,5\" is not a number; write a decimal point"},
                   {general("2 2 1\n1 1 +-1\n"), ":3: \"+-1\" is not a number"},
                   {general("2 2 1\n1 1 0x10\n"), ":3: \"0x10\" is not a number"},
                   {general("2 2 1\n1 1 1e+\n"), ":3: \"1e+\" is not a number"},
                   {general("2 2 1\n1 1 -.\n"), ":3: \"-.\" is not a number"},
                   {general("2 2 1\n1 1 1:\n"), ":3: \"1:\" is not a number"},
                   {general("2 2 1\n1 1 NaN\n"), ":3: the value is NaN"},
                   {general("2 2 1\n1 1 -inf\n"), ":3: \"-inf\" is infinite"},
                   {general("2 2 1\n1 1 1e999\n"), ":3: \"1e999\" is infinite"},
                   {general("2 2 2\n1 2 1e308\n1 2 1e308\n"), ": the sum of the entries at (1, 2) is infinite"},
                   {banner("coordinate pattern general") + "2 2 1\n1 1 3\n", ":3: the entry has more numbers"},
                   {banner("coordinate integer general") + "2 2 1\n1 1 2.5\n", ":3: \"2.5\" is not an integer"},
                   {banner("coordinate real skew-symmetric") + "2 2 1\n1 1 2\n", ":3: the diagonal of a skew"},
                   {banner("coordinate real symmetric") + "2 2 2\n2 1 3\n1 2 3\n", ": lists both (2, 1) and (1, 2)"}});
}

TEST_F(MatrixMarket, NamesTheLineAndCauseOfABadHeader) {
  expect_refusals(
      read_matrix,
      {{clean_body, ":1: a Matrix Market file starts with a banner"},
       {banner("coordinate complex general") + "1 1 1\n1 1 1 0\n", ":1: complex matrices are not supported"},
       {banner("coordinate real") + clean_body, ":1: the banner's symmetry is \"\""},
       {banner("array pattern general") + "1 1\n", ":1: an array cannot be a pattern"},
       {banner("coordinate real symmetric") + clean_body,
        ":2: the matrix is 2 x 3, but a symmetric one must be square"},
       {general("2 2\n1 1 1\n"), ":2: expected the numbers of rows, columns and entries"},
       {general("2147483648 1 0\n"), ":2: the matrix is 2147483648 x 1; the limit is 2147483647"},
       {general("2000000000 2000000000 1\n1 1 1\n"), ":2: the matrix is 2000000000 x 2000000000 with only 1"},
       {general("9 9 1000000000000\n1 1 1\n"),
        ":2: the size line promises 1000000000000 entries, which need at least 4 TB"}});
}

TEST_F(MatrixMarket, SaysWhatAForeignFileIs) {
  expect_refusals(read_matrix, {{"", ": is empty"},
                                {from_hex("fffe 2500 2500"), ": is UTF-16 text; save it as UTF-8"},
                                {"PK\x03\x04", ": is a zip archive"},
                                {std::string(257, 'x') + from_hex("7573746172 00"), ": is a tar archive"},
                                {npy_file("|u1", "(1,)", "a"), ": is an image or a binary array"},
                                {general(std::string(600, '\n') + '\0'), ":602: the line holds a zero byte"},
                                {general(std::string(2'000'000, '1')), ":2: the line is longer than 1 MB"}});
  EXPECT_EQ(error_of([&] { read_matrix(path("absent")); }),
            "input: " + path("absent") + ": cannot read: No such file or directory");
  EXPECT_EQ(error_of([&] { read_matrix(path("")); }), "input: " + path("") + ": cannot read: Is a directory");
}

TEST_F(MatrixMarket, RefusesDamagedGzip) {
  std::string packed = load(save_gzipped(general(clean_body)));
  expect_truncations_refused(read_matrix, packed);
  packed[packed.size() - 5] ^= 1;  // In the checksum.
  expect_refusals(read_matrix, {{packed, ": its gzip data is corrupt"}});
}

TEST_F(MatrixMarket, SaysHowMuchMemoryWasNeeded) {
  const std::string file = save(general("9000000 1 0\n"));
  const ScopedLimit memory(RLIMIT_RSS, 50'000'000);
  EXPECT_EQ(error_of([&] { read_matrix(file); }),
            "system: " + file + ": reading it needs 72 MB of memory, but only 50 MB is available");
}

TEST_F(Vectors, ReadAlikeFromEveryFormat) {
  for (const std::string& bytes : {
           std::string("1.5\n0\n-2\n"),
           std::string("\xEF\xBB\xBF# comment\r\nright-hand side\r\n\"1.5\"\r\n\r\n 1e-400,\r\n-2D0 # comment"),
           banner("array real general") + "3 1\n1.5\n0\n-2\n",
           banner("array real general") + "1 3\n1.5\n0\n-2\n",
           general("3 1 3\n3 1 -2\n1 1 1\n1 1 0.5\n"),
           npy_file(">f4", "(3,)", from_hex("3fc00000 00000000 c0000000")),
           npy_file(">f2", "(3, 1)", from_hex("3e00 0000 c000")),
       }) {
    EXPECT_EQ(read_vector<double>(save(bytes)), (Doubles{1.5, 0, -2})) << bytes;
    EXPECT_EQ(read_vector<float>(save_gzipped(bytes)), (std::vector<float>{1.5, 0, -2})) << bytes;
  }
}

TEST_F(Vectors, RefuseWhatWouldShiftOrChangeAValue) {
  expect_refusals(read_floats, {{"1\n2,5\n", ":2: \"2,5\" has 2 columns, or a decimal comma"},
                                {"1 2\n", ":1: expected one number on the line"},
                                {"nan\n1\n", ":1: the value is NaN"},
                                {"NA\n1\n", ":1: \"NA\" is not a number"},
                                {"O.5\n1\n", ":1: \"O.5\" is not a number"},
                                {"1\n#DIV/0!\n2\n", ":2: \"#DIV/0!\" is not a number"},
                                {"1e39\n", ":1: \"1e39\" is infinite as a float32"},
                                {general("1 1 1\n1 1 1e39\n"), ":3: the value is infinite as a float32"},
                                {general("1 2000000000 0\n"), ":2: the matrix is 1 x 2000000000 with only 0"},
                                {"title\n", ": holds no numbers"},
                                {general(clean_body), ": has the shape (2, 3)"},
                                {npy_file("|u1", "(2, 2)", "abcd"), ": has the shape (2, 2)"}});
}

TEST_F(Vectors, MustHaveTheLengthAskedFor) {
  EXPECT_EQ(read_vector<double>(save(general("3 1 1\n2 1 5\n")), 3), (Doubles{0, 5, 0}));
  expect_refusals([](const std::string& file) { read_vector<double>(file, 3); },
                  {{"1\n2\n", ": has 2 values, but 3 are needed"},
                   {npy_file("|u1", "(4,)", "abcd"), ": has 4 values"},
                   {general("2000000000 1 0\n"), ": has 2000000000 values"}});
}

TEST_F(Vectors, ReadAsSeveralColumnsFromEveryFormat) {
  for (const std::string& bytes : {
           std::string("1.5 2\n  2   -4\n"),
           std::string("1.5\t2\r\n2\t-4"),
           std::string("\xEF\xBB\xBF\"b1\",\"b2\"\n1.5,2,\n\n2, -4 # last\n"),
           std::string("first load;second load\n1.5;2\n2;-4\n"),
           banner("array real general") + "2 2\n1.5\n2\n2\n-4\n",
           banner("array real symmetric") + "2 2\n1.5\n2\n-4\n",
           npy_file(">f2", "(2, 2)", from_hex("3e00 4000 4000 c400")),
       }) {
    EXPECT_EQ(read_vectors<double>(save(bytes), 2), (std::vector<Doubles>{{1.5, 2}, {2, -4}})) << bytes;
  }
  EXPECT_EQ(read_vectors<double>(save(npy_file("|u1", "(2, 3)", "\1\2\3\4\5\6", true)), 2),
            (std::vector<Doubles>{{1, 2}, {3, 4}, {5, 6}}));
  for (const char* bytes : {"my values\n1\n2\n", "1 2\n"})
    EXPECT_EQ(read_vectors<double>(save(bytes), 2), (std::vector<Doubles>{{1, 2}}));
}

TEST_F(Vectors, PassOverASpreadsheetsEmptyRows) {
  EXPECT_EQ(read_vectors<double>(save("a,b\n1,2\n,\n3,4\n,\n"), 2), (std::vector<Doubles>{{1, 3}, {2, 4}}));
}

TEST_F(Vectors, RefuseColumnsThatCouldBeMisread) {
  expect_refusals([](const std::string& file) { read_vector<double>(file); },
                  {{"1.5,2\n", ":1: \"1.5,2\" has 2 columns; write one number on each line"},
                   {"1,5\n", ":1: \"1,5\" has 2 columns, or a decimal comma"}});
  expect_refusals(
      [](const std::string& file) { read_vectors<double>(file, 2); },
      {{"1,5\n-2,25e3\n", ": could hold one number on each line, with a decimal comma"},
       {"1,234.5\n2,000\n", ": could hold one number"},
       {"1,5\n2\n", ":2: has 1 number, but the first line has 2; write a decimal point"},
       {"1,5;2\n3;4\n", ":1: \"1,5\" is not a number; write a decimal point"},
       {",b\n0,1.5\n1,2.5\n", ":1: the first column has no title"},
       {"1\t\t2\n3\t4\t5\n", ":1: the value is missing"},
       {"1 2\n3 4\n5 6\n", ": has 3 rows, but 2 are needed"},
       {npy_file("|u1", "(3, 2)", "abcdef"), ": has the shape (3, 2), but each vector must be a column of 2"}});
}

// With lines of three bytes, some CR falls on the last byte of a block of any size that is a power of two.
TEST_F(Vectors, CountLinesRightlyAcrossBlocks) {
  std::string text;
  for (int line = 0; line < 200'000; ++line) text += "7\r\n";
  expect_refusals(read_floats, {{text + "x\r\n", ":200001: \"x\" is not a number"}});
}

TEST_F(Vectors, AreWrittenAsTheExtensionSays) {
  const Doubles values{0.1, -2e300, NAN};
  write_vector(path("x.txt"), values);
  write_vector(path("x.MTX"), values);
  write_vector(path("x.npy"), std::vector<float>{1.5});
  EXPECT_EQ(load(path("x.txt")), "0.1\n-2e+300\nnan\n");
  EXPECT_EQ(load(path("x.MTX")), banner("array real general") + "3 1\n0.1\n-2e+300\nnan\n");
  EXPECT_EQ(load(path("x.npy")), npy_file("<f4", "(1,)", from_hex("0000c03f")));
}

}  // namespace
}  // namespace graphloop::io
