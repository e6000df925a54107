#include "images/png_chunks.hpp"

#include <cmath>
#include <cstdint>

#include "common/text.hpp"
#include "images/stack_description.hpp"

namespace graphloop::io {
namespace {

constexpr std::uint32_t exif_orientation_tag = 274;

/// Returns the number of `size` bytes at `offset`, or zero if the data ends first.
std::uint32_t number_at(std::string_view data, std::size_t offset, std::size_t size, bool is_big_endian = true) {
  std::uint32_t number = 0;
  for (std::size_t byte = 0; byte < size && offset + size <= data.size(); ++byte)
    number = number << 8 | static_cast<unsigned char>(data[offset + (is_big_endian ? byte : size - 1 - byte)]);
  return number;
}

std::string big_endian_bytes(std::uint32_t number, int size) {
  std::string bytes;
  while (size-- > 0) bytes += static_cast<char>(number >> 8 * size);
  return bytes;
}

// Exif is laid out as a TIFF, whose header points to a count and then to entries of 12 bytes.
int exif_orientation(std::string_view data) {
  const auto number = [&](std::size_t offset, std::size_t size) {
    return number_at(data, offset, size, data.starts_with("MM"));
  };
  const std::size_t first = std::size_t{number(4, 4)} + 2;
  for (std::size_t entry = first; entry < first + 12 * std::size_t{number(first - 2, 2)}; entry += 12) {
    const std::uint32_t value = number(entry + 8, 2);
    if (number(entry, 2) == exif_orientation_tag && value >= 1 && value <= 8) return static_cast<int>(value);
  }
  return 1;
}

}  // namespace

void read_png_chunk(std::string_view name, std::string_view data, const InputFile& file, ImageFormat& format) {
  const std::uint32_t first = number_at(data, 0, 4), second = number_at(data, 4, 4);
  if (name == "acTL" && first > 1)
    file.fail(concat("is an animated PNG of ", first, " frames; save it as a TIFF with a page for each frame"));
  if (name == "eXIf") format.orientation = exif_orientation(data);
  if (name == "pHYs" && first > 0 && second > 0) {
    const bool is_in_metres = number_at(data, 8, 1) == 1;
    const double scale = is_in_metres ? 100 : 1;
    format.resolution = {first / scale, second / scale,
                         is_in_metres ? Resolution::Unit::centimetre : Resolution::Unit::none};
    format.spacing = spacing_of(*format.resolution);
  }
}

std::vector<PngChunk> png_chunks_for(const ImageFormat& format) {
  std::vector<PngChunk> chunks;
  if (const std::optional<Resolution>& resolution = format.resolution; resolution && spacing_of(*resolution).x > 0) {
    const bool has_unit = resolution->unit != Resolution::Unit::none;
    // With no unit only the ratio matters, and that needs digits.
    const double scale = !has_unit                                    ? 1e6 / std::fmax(resolution->x, resolution->y)
                         : resolution->unit == Resolution::Unit::inch ? 1 / 0.0254
                                                                      : 100;
    const double x = std::round(resolution->x * scale), y = std::round(resolution->y * scale);
    if (std::fmin(x, y) >= 1 && std::fmax(x, y) <= INT32_MAX) {
      chunks.push_back({"pHYs", big_endian_bytes(static_cast<std::uint32_t>(x), 4) +
                                    big_endian_bytes(static_cast<std::uint32_t>(y), 4) + (has_unit ? '\1' : '\0')});
    }
  }
  if (format.orientation != 1) {
    // This is a header, a directory of one entry that holds one short number, and the end of the directories.
    using namespace std::string_literals;
    chunks.push_back({"eXIf", "MM\0*\0\0\0\x08\0\1"s + big_endian_bytes(exif_orientation_tag, 2) + "\0\3\0\0\0\1"s +
                                  big_endian_bytes(static_cast<std::uint32_t>(format.orientation), 2) +
                                  std::string(6, '\0')});
  }
  return chunks;
}

}  // namespace graphloop::io
