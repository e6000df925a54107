// What a file says of its image: axes, bands, palette, resolution, spacing and orientation.
#include <numeric>

#include <gmock/gmock.h>

#include <graphloop/io/image.hpp>

#include "files.hpp"
#include "image_files.hpp"

namespace graphloop::io {
namespace {

using Axes = std::vector<StackAxis>;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Stacks : public FileTest {
 protected:
  /// Each page is one pixel, which holds its number.
  static std::string numbered_pages(int count, const std::string& description,
                                    const decltype(TiffPage::tags)& tags = {}) {
    std::vector<TiffPage> pages;
    pages.reserve(static_cast<std::size_t>(count));
    for (int page = 0; page < count; ++page)
      pages.push_back(with(grey_page(1, 1, 8, ""), tags, {std::string(1, static_cast<char>(page))}));
    pages[0].description = description;
    return tiff_file(pages);
  }

  static std::string ome(const std::string& images) {
    return R"(<?xml version="1.0"?><!-- a note --><OME UUID="here">)" + images + "</OME>";
  }
  static std::string ome_image(const std::string& attributes, const std::string& children = "<TiffData/>") {
    return R"(<Image><Pixels Type="uint8" SizeX="1" SizeY="1" )" + attributes + ">" + children + "</Pixels></Image>";
  }

  /// Also expects it to be the same once it has been written and read again.
  Image<double> read(const std::string& bytes, Palette palette = Palette::automatic,
                     const char* name = "out.tif") const {
    Image<double> image = read_image<double>(save(bytes), {.palette = palette});
    write_image(path(name), image.format, image.samples);
    Image<double> again = read_image<double>(path(name), {.palette = palette});
    EXPECT_EQ(again.samples, image.samples);
    again.format.ignored_description = image.format.ignored_description;
    if (image.format.description.starts_with('<')) again.format.description = image.format.description;
    EXPECT_EQ(again.format, image.format);
    return image;
  }
};

TEST_F(Stacks, ImageJGivesAxesAndSpacingAndGetsItsPixelsWithNoGap) {
  const std::string description =
      "ImageJ=1.54\nimages=12\nchannels=2\nslices=3\nframes=2\nunit=micron\nzunit=nm\nspacing=1500\nc0=-32768\n";
  const ImageFormat format = read(numbered_pages(12, description,
                                                 {{TIFFTAG_XRESOLUTION, {4, 1}},
                                                  {TIFFTAG_YRESOLUTION, {1, 2}},
                                                  {TIFFTAG_RESOLUTIONUNIT, {1}},
                                                  {TIFFTAG_ORIENTATION, {6}}}))
                                 .format;
  EXPECT_EQ(format.axes, (Axes{{'T', 2}, {'Z', 3}, {'C', 2}}));
  EXPECT_THAT((std::vector{format.position('T', 9), format.position('Z', 9), format.position('C', 9)}),
              ElementsAre(1, 1, 1));
  EXPECT_THAT(format.spacing, testing::FieldsAre(0.25, 2, testing::DoubleEq(1.5), "micron"));
  EXPECT_EQ(format.orientation, 6);
  EXPECT_THAT(load(path("out.tif")), HasSubstr(description));
  EXPECT_THAT(load(path("out.tif")), HasSubstr(from_hex("00 01 02 03 04 05 06 07 08 09 0a 0b")));

  write_image(path("out.npy"), format, std::vector<double>(12));
  EXPECT_EQ(read_npy_header(path("out.npy")).shape, (Shape{2, 3, 2, 1, 1}));
  EXPECT_EQ(read(numbered_pages(3, "ImageJ=1.54\nimages=3\n")).format.axes, (Axes{{'Z', 3}}));
}

TEST_F(Stacks, OmeGivesAxesInItsOwnOrderWhereverThePagesLie) {
  const std::string sizes = R"(DimensionOrder="XYZTC" SizeZ="2" SizeT="1" SizeC="3" )";
  const Image<double> image = read(numbered_pages(
      6, ome(ome_image(sizes + R"(PhysicalSizeX="0.5" PhysicalSizeY="0.25" PhysicalSizeZ="2" PhysicalSizeZUnit="mm")",
                       R"(<TiffData IFD="0" FirstC="2" PlaneCount="2"/><TiffData IFD="2" FirstZ="1" PlaneCount="3"/>)"
                       R"(<TiffData IFD="5"><UUID FileName="input">here</UUID></TiffData>)"))));
  EXPECT_EQ(image.format.axes, (Axes{{'C', 3}, {'Z', 2}}));
  EXPECT_THAT(image.samples, ElementsAre(5, 2, 3, 4, 0, 1));
  EXPECT_THAT(image.format.spacing, testing::FieldsAre(0.5, 0.25, testing::DoubleEq(2000), "µm"));
  EXPECT_THAT(load(path("out.tif")), Not(HasSubstr("UUID")));

  const std::string two_positions = ome(ome_image(sizes) + ome_image(sizes, R"(<TiffData IFD="6" PlaneCount="6"/>)"));
  EXPECT_EQ(read(numbered_pages(12, two_positions)).format.axes, (Axes{{'P', 2}, {'C', 3}, {'Z', 2}}));

  const std::string one_channel_here = ome(ome_image(
      sizes, R"(<Channel Name="red"/><Channel Name="green"/><Channel Name="blue"/>)"
             R"(<TiffData PlaneCount="2"><UUID>there</UUID></TiffData><TiffData FirstC="1" PlaneCount="2"/>)"));
  const ImageFormat part = read(numbered_pages(2, one_channel_here)).format;
  EXPECT_EQ(part.axes, (Axes{{'Z', 2}}));
  EXPECT_THAT(part.description, testing::AllOf(HasSubstr(R"(SizeC="1")"), HasSubstr("green"), Not(HasSubstr("blue"))));
}

TEST_F(Stacks, TifffileGivesAShapeAndPerhapsLetters) {
  EXPECT_EQ(read(numbered_pages(6, R"({"shape": [3, 1, 2, 1, 1], "axes": "ZTCYX"})")).format.axes,
            (Axes{{'Z', 3}, {'C', 2}}));
  EXPECT_EQ(read(numbered_pages(6, R"({"shape": [3, 2, 1, 1]})")).format.axes, (Axes{{'Q', 3}, {'Q', 2}}));
  for (const char* description : {R"({"shape": [6, 1, 1]})", R"({"shape": [1, 1]})", "taken on Monday"})
    EXPECT_EQ(read(numbered_pages(6, description)).format, (ImageFormat{6, 1, 1, 1, SampleType::uint8}));
}

TEST_F(Stacks, ADescriptionThatDoesNotFitLeavesPlainFrames) {
  const std::string sizes = R"(DimensionOrder="XYZTC" SizeZ="2" SizeT="1" SizeC="2")";
  for (const std::string& description :
       {std::string("ImageJ=1.54\nimages=4\nchannels=2\nslices=2\n"), ome(ome_image(sizes)), ome("<Image>"),
        ome(ome_image(sizes, R"(<TiffData PlaneCount="2"/><TiffData IFD="2"/>)")), ome("<BinaryOnly/>")}) {
    const Image<double> image = read(numbered_pages(3, description));
    EXPECT_TRUE(image.format.ignored_description && image.format.axes.empty()) << description;
    EXPECT_THAT(image.samples, ElementsAre(0, 1, 2));
  }
}

TEST_F(Stacks, OnlyASampleThatIsMarkedSoIsAlpha) {
  const auto format_of = [&](std::uint64_t model, std::uint64_t samples, const std::vector<std::uint64_t>& extras) {
    TiffPage page = with(grey_page(1, 1, 8, ""), {{TIFFTAG_PHOTOMETRIC, {model}}, {TIFFTAG_SAMPLESPERPIXEL, {samples}}},
                         {std::string(samples, 'a')});
    if (!extras.empty()) page.tags[TIFFTAG_EXTRASAMPLES] = extras;
    return read(tiff_file({page})).format;
  };
  using enum Band;
  EXPECT_EQ(format_of(PHOTOMETRIC_MINISBLACK, 2, {EXTRASAMPLE_UNASSALPHA}).colours(), 1);
  EXPECT_EQ(format_of(PHOTOMETRIC_RGB, 4, {}).colours(), 4);
  EXPECT_THAT(format_of(PHOTOMETRIC_MINISBLACK, 3, {0, 0}).bands, ElementsAre(colour, data, data));
  EXPECT_THAT(format_of(PHOTOMETRIC_RGB, 5, {EXTRASAMPLE_ASSOCALPHA, 0}).bands,
              ElementsAre(colour, colour, colour, premultiplied_alpha, data));
  const ImageFormat two_bands = format_of(PHOTOMETRIC_MINISBLACK, 2, {EXTRASAMPLE_UNSPECIFIED});
  EXPECT_EQ(two_bands.colours(), 2);
  EXPECT_THAT(error_of([&] { check_image_output(path("a.png"), two_bands); }), HasSubstr("channel 1 is not alpha"));
}

TEST_F(Stacks, PlanesAreWrittenAsPlanes) {
  const TiffPage page =
      with(grey_page(2, 1, 8, ""), {{TIFFTAG_SAMPLESPERPIXEL, {2}}, {TIFFTAG_PLANARCONFIG, {2}}}, {"ab", "cd"});
  EXPECT_THAT(read(tiff_file({page})).samples, ElementsAre('a', 'c', 'b', 'd'));
  EXPECT_THAT(load(path("out.tif")), HasSubstr("abcd"));
}

TEST_F(Stacks, APaletteGivesColoursUnlessItIsForDisplayOrTheValuesAreAskedFor) {
  std::vector<std::uint64_t> levels(768);
  std::iota(levels.begin(), levels.begin() + 256, 0);  // These have only 8 bits.
  TiffPage page =
      with(grey_page(2, 1, 8, "07c8"), {{TIFFTAG_PHOTOMETRIC, {PHOTOMETRIC_PALETTE}}, {TIFFTAG_COLORMAP, levels}});
  EXPECT_THAT(read(tiff_file({page})).samples, ElementsAre(7, 0, 0, 200, 0, 0));
  EXPECT_THAT(read(tiff_file({page}), Palette::stored).samples, ElementsAre(7, 200));
  page.description = "ImageJ=1.54\n";
  EXPECT_THAT(read(tiff_file({page})).samples, ElementsAre(7, 200));
  EXPECT_THAT(read(tiff_file({page}), Palette::colours).samples, ElementsAre(7, 0, 0, 200, 0, 0));

  const std::string png = png_file({3, 1, 2, PngColour::palette, "00 90", png_chunk("PLTE", "abcdefghi")});
  EXPECT_THAT(read_image<double>(save(png), {.palette = Palette::stored}).samples, ElementsAre(2, 1, 0));
}

TEST_F(Stacks, APngKeepsItsResolutionAndOrientation) {
  const std::string size = png_chunk("pHYs", big_endian(11'811, 4) + big_endian(5000, 4) + '\1');
  const std::string turn = png_chunk("eXIf", from_hex("49492a00 08000000 0100 1201 0300 01000000 08000000 00000000"));
  const ImageFormat format = read(png_file({1, 1, 8, PngColour::grey, "00 07", size + turn}), {}, "out.png").format;
  EXPECT_EQ(format.resolution, (Resolution{118.11, 50, Resolution::Unit::centimetre}));
  EXPECT_EQ(format.spacing.y, 0.02);
  EXPECT_EQ(format.orientation, 8);
  EXPECT_THAT(load(path("out.png")), HasSubstr(size));

  write_image(path("field.png"), {.height = 1, .width = 1, .resolution = Resolution{300, 127, Resolution::Unit::inch}},
              std::vector{1.0});
  EXPECT_THAT(load(path("field.png")), HasSubstr(size));
}

}  // namespace
}  // namespace graphloop::io
