// The text in which ImageJ, OME and tifffile say what the pages of a TIFF are.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <graphloop/io/image.hpp>

namespace graphloop::io {

enum class Describer { other, imagej, ome, tifffile };

Describer describer_of(std::string_view description);

/// What a description says, once it is known to fit the pages.
struct DescribedStack {
  std::vector<StackAxis> axes;
  Spacing spacing;
  /// It is true of a file that has the pages in the order of the axes.
  std::string description;
  /// Which page holds each frame. It is empty if they are in order.
  std::vector<std::size_t> pages;
};

/// Returns nothing if the description is malformed or does not fit. `format` is what the pages themselves say.
std::optional<DescribedStack> read_description(std::string_view description, const ImageFormat& format,
                                               const std::string& path);
std::optional<DescribedStack> read_ome(std::string_view description, const ImageFormat& format,
                                       const std::string& path);

/// Returns the description to write with samples of this type, which may be empty.
std::string description_for(const ImageFormat& format, SampleType type);
std::string ome_for(const ImageFormat& format, SampleType type);

/// Whether the description is that of a stack, which is how ImageJ past 4 GB, and tifffile on request, store many
/// frames in one page.
bool describes_several_frames(std::string_view description);

/// Returns the product of the extents, which cannot overflow.
double frames_of(const std::vector<StackAxis>& axes);

/// Returns the spacing that a resolution alone implies.
Spacing spacing_of(const Resolution& resolution);

/// Converts a length between two units. Returns zero if it is not positive, or they differ and either is unknown.
double convert_length(double length, std::string_view from, std::string_view to);

}  // namespace graphloop::io
