// PNG, TIFF and .npy.
#include <cmath>

#include <sys/resource.h>

#include <graphloop/io/image.hpp>
#include <graphloop/io/npy.hpp>

#include "files.hpp"
#include "image_files.hpp"

namespace graphloop::io {
namespace {

using Doubles = std::vector<double>;
using enum SampleType;

class ImageTest : public FileTest {
 protected:
  static void read(const std::string& file) { read_image<float>(file); }

  void expect_image(const std::string& bytes, const ImageFormat& format, const Doubles& samples) const {
    const Image<double> image = read_image<double>(save(bytes));
    EXPECT_EQ(image.format, format) << testing::PrintToString(samples);
    EXPECT_EQ(image.samples, samples);
  }
};
using Npy = ImageTest;
using Png = ImageTest;
using Tiff = ImageTest;

TEST_F(Npy, ReadsEveryTypeInEitherByteOrder) {
  const auto value_of = [&](const char* type, const char* hex) {
    return read_npy<double>(save(npy_file(type, "()", from_hex(hex)))).values.at(0);
  };
  EXPECT_EQ(value_of("|b1", "01"), 1);
  EXPECT_EQ(value_of("|u1", "fe"), 254);
  EXPECT_EQ(value_of("|i1", "fe"), -2);
  EXPECT_EQ(value_of("<u2", "01ff"), 0xff01);
  EXPECT_EQ(value_of(">i2", "ff01"), -255);
  EXPECT_EQ(value_of(">u4", "ff000001"), 0xff000001);
  EXPECT_EQ(value_of("<i4", "feffffff"), -2);
  EXPECT_EQ(value_of("<u8", "0000000000000080"), 0x1p63);
  EXPECT_EQ(value_of(">i8", "ffffff0000000000"), -0x1p40);
  EXPECT_EQ(value_of("<f2", "ff7b"), 65504);
  EXPECT_EQ(value_of(">f2", "8001"), -0x1p-24);
  EXPECT_EQ(value_of("<f4", "0000c03f"), 1.5);
  EXPECT_EQ(value_of(">f8", "3fb999999999999a"), 0.1);
}

TEST_F(Npy, ReadsFortranOrderIntoCOrder) {
  const std::string file = npy_file("|u1", "(2, 3, 2)", from_hex("00 06 02 08 04 0a 01 07 03 09 05 0b"), true);
  EXPECT_EQ(read_npy<double>(save(file)).values, (Doubles{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}));
}

TEST_F(Npy, ReadsHeadersThatOtherWritersMake) {
  const std::string dictionary = R"({"shape":(1L,2L),"fortran_order":False,"descr":">u2"})";
  const std::string start = "\x93NUMPY" + from_hex("0200") + static_cast<char>(dictionary.size()) + from_hex("000000");
  const NpyHeader header = read_npy_header(save(start + dictionary + "abcd"));
  EXPECT_EQ(header.shape, (Shape{1, 2}));
  EXPECT_EQ(header.sample_type, uint16);
  EXPECT_EQ(header.data_offset, 12 + std::ssize(dictionary));
}

TEST_F(Npy, RefusesWhatItCannotReadFaithfully) {
  expect_truncations_refused(read, npy_file("<u2", "(2, 2)", "abcdefgh"));
  expect_refusals(
      read, {{npy_file("<f8", "(1000000, 1000000)", "abc"),
              ": is truncated: an array of shape (1000000, 1000000) and type float64 needs 8 TB"},
             {npy_file("|u1", "(4294967296, 4294967296)", ""), ": is truncated"},
             {npy_file("|u1", "(-1,)", ""), ": the .npy header is malformed"},
             {npy_file("|u1", "(2,)", "abc"), ": has more data than its shape (2,) describes"},
             {npy_file("|u1", "(0, 9)", ""), ": has the shape (0, 9)"},
             {npy_file("<c8", "(1,)", "abcdefgh"), ": complex arrays are not supported"},
             {npy_file("<U1", "(1,)", "abcd"), ": its type \"<U1\" is not"},
             {npy_file(">f2", "(2, 2)", from_hex("0000 7e00 0000 0000"), true), ": the value at [1, 0] is NaN"},
             {npy_file(">f8", "(1,)", from_hex("7fe0000000000000")), ": the value at [0] is infinite as a float32"}});
}

TEST_F(Npy, AsksWhatAShortLastAxisIs) {
  const std::string bytes = npy_file("|u1", "(1, 2, 3)", "abcdef");
  expect_refusals(read, {{bytes, ": has the shape (1, 2, 3), which could be"}});
  EXPECT_EQ(read_image<float>(save(bytes), LastAxis::width).format, (ImageFormat{1, 2, 3, 1, uint8, false, {1, 2, 3}}));
  EXPECT_EQ(read_image<float>(save(bytes), LastAxis::channels).format,
            (ImageFormat{1, 1, 2, 3, uint8, false, {1, 2, 3}}));
}

TEST_F(Npy, IsWrittenUnroundedAndShapedLikeTheInput) {
  const std::vector<float> samples{1.5, -2};
  const std::string data = from_hex("0000c03f 000000c0");
  write_image(path("a.npy"), {1, 1, 2, 1, uint8}, samples);
  write_image(path("b.npy"), {1, 1, 2, 1, uint8, false, {1, 1, 2}}, samples);
  EXPECT_EQ(load(path("a.npy")), npy_file("<f4", "(1, 2)", data));
  EXPECT_EQ(load(path("b.npy")), npy_file("<f4", "(1, 1, 2)", data));
  EXPECT_THROW(write_npy(path("c.npy"), {3}, samples), std::invalid_argument);
}

TEST_F(Png, ReadsEveryDepthAndColourType) {
  using enum PngColour;
  expect_image(png_file({3, 1, 1, grey, "00 a0"}), {1, 1, 3, 1, uint8}, {255, 0, 255});
  expect_image(png_file({3, 1, 2, grey, "00 6c"}), {1, 1, 3, 1, uint8}, {85, 170, 255});
  expect_image(png_file({1, 2, 4, grey, "00 10 00 e0"}), {1, 2, 1, 1, uint8}, {17, 238});
  expect_image(png_file({1, 1, 8, grey, "00 40", png_chunk("gAMA", big_endian(20'000, 4))}), {1, 1, 1, 1, uint8}, {64});
  expect_image(png_file({1, 1, 16, grey, "00 0102"}), {1, 1, 1, 1, uint16}, {258});
  expect_image(png_file({1, 1, 8, grey_alpha, "00 0102"}), {1, 1, 1, 2, uint8}, {1, 2});
  expect_image(png_file({1, 1, 16, grey_alpha, "00 0001 0100"}), {1, 1, 1, 2, uint16}, {1, 256});
  expect_image(png_file({1, 1, 8, rgb, "00 010203"}), {1, 1, 1, 3, uint8}, {1, 2, 3});
  expect_image(png_file({1, 1, 16, rgb, "00 0001 0002 0300"}), {1, 1, 1, 3, uint16}, {1, 2, 768});
  expect_image(png_file({1, 1, 8, rgba, "00 01020304"}), {1, 1, 1, 4, uint8}, {1, 2, 3, 4});
  expect_image(png_file({1, 1, 16, rgba, "00 0001 0002 0003 ffff"}), {1, 1, 1, 4, uint16}, {1, 2, 3, 65535});
  expect_image(png_file({2, 2, 8, grey, "00 01  00 02  00 0304", "", true}), {1, 2, 2, 1, uint8}, {1, 2, 3, 4});

  const std::string colours = png_chunk("PLTE", from_hex("010203 040506"));
  expect_image(png_file({2, 1, 1, palette, "00 80", colours}), {1, 1, 2, 3, uint8}, {4, 5, 6, 1, 2, 3});
  expect_image(png_file({2, 1, 8, palette, "00 0100", colours + png_chunk("tRNS", "\x07")}), {1, 1, 2, 4, uint8},
               {4, 5, 6, 255, 1, 2, 3, 7});
}

TEST_F(Png, RefusesDamage) {
  std::string bytes = png_file({2, 1, 8, PngColour::grey, "00 0102"});
  expect_truncations_refused(read, bytes);
  bytes[bytes.size() - 13] ^= 1;  // In the pixels' checksum.
  expect_refusals(read, {{bytes, ": is not a valid PNG"},
                         {png_file({1, 1, 8, PngColour::grey, "00 01 00 02"}), ": is not a valid PNG"},
                         {png_file({1'000'000, 1'000'000, 8, PngColour::grey, "00"}),
                          ": is truncated: it is too short for 1000000 x 1000000 pixels, 1 TB"}});
}

TEST_F(Png, SkipsAnyAmountOfTextAndRefusesAnAnimation) {
  const auto grey = [](const std::string& chunks) { return png_file({1, 1, 8, PngColour::grey, "00 07", chunks}); };
  const auto frames = [](std::uint64_t count) { return png_chunk("acTL", big_endian(count << 32, 8)); };
  expect_image(grey(png_chunk("tEXt", std::string(9'000'000, 'x')) + png_chunk("pHYs", "?")), {1, 1, 1, 1, uint8}, {7});
  expect_image(grey(frames(1)), {1, 1, 1, 1, uint8}, {7});
  expect_refusals(read, {{grey(frames(2)), ": is an animated PNG of 2 frames"}});
}

TEST_F(Png, SaysHowMuchMemoryWasNeeded) {
  const std::string file =
      save(png_file({5000, 5000, 1, PngColour::grey, "00", png_chunk("juNk", std::string(4000, 'x'))}));
  const ScopedLimit memory(RLIMIT_RSS, 50'000'000);
  EXPECT_TRUE(has_prefix(error_of([&] { read(file); }), "system: " + file + ": reading it needs 100 MB of memory"));
}

TEST_F(Png, IsRoundedAndClampedOnWriting) {
  write_image(path("a.png"), {1, 1, 5, 1, uint8}, Doubles{-3, 1.4, 1.6, 300, NAN});
  expect_image(load(path("a.png")), {1, 1, 5, 1, uint8}, {0, 1, 2, 255, 0});
}

TEST_F(Png, ShowsAFieldInColoursThatBrightenWithItsValues) {
  Doubles field{NAN};
  for (int step = -16; step <= 16; ++step) field.push_back(step * 1e307);
  write_image(path("a.png"), {.height = 2, .width = 17, .sample_type = float64}, field);
  const auto [format, rgb] = read_image<double>(path("a.png"));
  ASSERT_EQ(format, (ImageFormat{1, 2, 17, 3, uint8}));
  const auto luma = [](const double* pixel) { return 0.299 * pixel[0] + 0.587 * pixel[1] + 0.114 * pixel[2]; };
  EXPECT_EQ(Doubles(rgb.begin(), rgb.begin() + 3), (Doubles{0, 255, 0}));
  for (std::size_t i = 6; i < rgb.size(); i += 3) EXPECT_GT(luma(&rgb[i]), luma(&rgb[i - 3]) + 3) << i;

  write_colour_map(path("b.png"), 1, 1, Doubles{5}, ColourRange{0, 1});
  EXPECT_EQ(read_image<double>(path("b.png")).samples, Doubles(rgb.end() - 3, rgb.end()));
}

TEST_F(Tiff, ReadsEachSampleType) {
  expect_image(tiff_file({grey_page(2, 2, 1, "80 40")}), {1, 2, 2, 1, uint8}, {255, 0, 0, 255});
  expect_image(tiff_file({grey_page(1, 1, 16, "0102")}), {1, 1, 1, 1, uint16}, {258});
  expect_image(tiff_file({with(grey_page(1, 1, 16, "fffe"), {{TIFFTAG_SAMPLEFORMAT, {SAMPLEFORMAT_INT}}})}),
               {1, 1, 1, 1, int16}, {-2});
  expect_image(tiff_file({with(grey_page(1, 1, 32, "3fc00000"), {{TIFFTAG_SAMPLEFORMAT, {SAMPLEFORMAT_IEEEFP}}})}),
               {1, 1, 1, 1, float32}, {1.5});
  expect_image(tiff_file({with(grey_page(2, 1, 1, "80"), {{TIFFTAG_PHOTOMETRIC, {PHOTOMETRIC_PALETTE}},
                                                          {TIFFTAG_COLORMAP, {257, 514, 771, 1028, 1285, 65535}}})}),
               {1, 1, 2, 3, uint8}, {2, 4, 255, 1, 3, 5});
}

TEST_F(Tiff, ReadsPackedAndUntypedSamples) {
  const auto packed = [](int bits) {
    return ImageFormat{.height = 2, .width = 3, .sample_type = uint16, .packed_bits = bits};
  };
  expect_image(tiff_file({grey_page(3, 2, 10, "ffc01804 00400ffc")}), packed(10), {1023, 1, 513, 1, 0, 1023});
  expect_image(tiff_file({grey_page(3, 2, 12, "1234567890 abcdef0120")}), packed(12),
               {0x123, 0x456, 0x789, 0xabc, 0xdef, 0x12});
  expect_image(tiff_file({grey_page(3, 2, 14, "fffc00180040 00040003ffc0")}), packed(14), {16383, 1, 8193, 1, 0, 4095});
  expect_image(tiff_file({with(grey_page(1, 1, 8, "fe"), {{TIFFTAG_SAMPLEFORMAT, {SAMPLEFORMAT_VOID}}})}),
               {1, 1, 1, 1, uint8}, {254});
}

TEST_F(Tiff, ReadsStripsPlanesAndPagesButNotThumbnails) {
  const TiffPage page = with(
      grey_page(1, 3, 8, ""),
      {{TIFFTAG_SAMPLESPERPIXEL, {2}}, {TIFFTAG_EXTRASAMPLES, {EXTRASAMPLE_UNASSALPHA}}, {TIFFTAG_ROWSPERSTRIP, {2}}});
  const TiffPage interleaved =
      with(page, {{TIFFTAG_COMPRESSION, {COMPRESSION_ADOBE_DEFLATE}}}, {deflated("\1\2\3\4"), deflated("\5\6")});
  const TiffPage planar = with(page, {{TIFFTAG_PLANARCONFIG, {PLANARCONFIG_SEPARATE}}}, {"\6\4", "\2", "\5\3", "\1"});
  const TiffPage thumbnail = with(grey_page(1, 1, 8, "09"), {{TIFFTAG_SUBFILETYPE, {FILETYPE_REDUCEDIMAGE}}});
  expect_image(tiff_file({interleaved, thumbnail, planar}), {2, 3, 1, 2, uint8}, {1, 2, 3, 4, 5, 6, 6, 5, 4, 3, 2, 1});
}

TEST_F(Tiff, ReadsTilesThatOverhangTheEdges) {
  std::vector<std::string> tiles(4, std::string(256, '\xFF'));
  Doubles expected;
  for (std::size_t y = 0; y < 17; ++y) {
    for (std::size_t x = 0; x < 18; ++x) {
      tiles[y / 16 * 2 + x / 16][y % 16 * 16 + x % 16] = static_cast<char>(5 * y + x);
      expected.push_back(static_cast<double>(5 * y + x));
    }
  }
  const TiffPage page = with(grey_page(18, 17, 8, ""), {{TIFFTAG_TILEWIDTH, {16}}, {TIFFTAG_TILELENGTH, {16}}}, tiles);
  expect_image(tiff_file({page}), {1, 17, 18, 1, uint8}, expected);
}

TEST_F(Tiff, KeepsTheSamplesAndTheLookOfANegative) {
  const ImageFormat negative{1, 1, 1, 1, uint8, true};
  expect_image(tiff_file({with(grey_page(1, 1, 8, "05"), {{TIFFTAG_PHOTOMETRIC, {PHOTOMETRIC_MINISWHITE}}})}), negative,
               {5});
  for (const char* name : {"a.tif", "a.png"}) write_image(path(name), negative, Doubles{5});
  expect_image(load(path("a.tif")), negative, {5});
  expect_image(load(path("a.png")), {1, 1, 1, 1, uint8}, {250});
}

TEST_F(Tiff, RefusesWhatItCannotReadFaithfully) {
  const TiffPage page = grey_page(2, 1, 8, "0102");
  TiffPage stack = page;
  stack.description = "ImageJ=1.54\nimages=9\n";
  const TiffPage short_strip = with(page, {{TIFFTAG_COMPRESSION, {COMPRESSION_ADOBE_DEFLATE}}}, {deflated("\1")});
  const TiffPage nan = with(grey_page(1, 1, 32, "7fc00000"), {{TIFFTAG_SAMPLEFORMAT, {SAMPLEFORMAT_IEEEFP}}});
  expect_truncations_refused(read, tiff_file({page, page}));
  expect_refusals(
      read,
      {{tiff_file({grey_page(1'000'000, 1'000'000, 8, "01")}), ": is truncated: it is too short for page 1, 1 TB"},
       {tiff_file({page, grey_page(1, 2, 8, "0102")}), ": page 2 is 1 x 2 with 1 x uint8, but page 1 is 2 x 1"},
       {tiff_file({stack}), ": is a stack with a single page"},
       {tiff_file({short_strip}), ": is not a valid TIFF"},
       {tiff_file({nan}), ": the value at [0, 0] is NaN"},
       {tiff_file({grey_page(1, 1, 20, "010203")}), ": TIFF samples of 20 bits"},
       {tiff_file({with(page, {{TIFFTAG_PHOTOMETRIC, {PHOTOMETRIC_CIELAB}}})}), ": TIFF colour model 8"}});
}

}  // namespace
}  // namespace graphloop::io
