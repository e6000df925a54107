// PNG and TIFF files assembled byte by byte from their specifications, without the libraries that read them.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <tiff.h>
#include <zlib.h>

#include "files.hpp"

namespace graphloop::io {

inline std::string big_endian(std::uint64_t value, int size) {
  std::string bytes;
  while (size-- > 0) bytes += static_cast<char>(value >> (8 * size));
  return bytes;
}

inline std::string deflated(const std::string& bytes) {
  uLongf size = compressBound(bytes.size());
  std::string packed(size, '\0');
  compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  return packed.substr(0, size);
}

inline std::string png_chunk(const std::string& type, const std::string& data) {
  const std::string body = type + data;
  return big_endian(data.size(), 4) + body +
         big_endian(crc32_z(0, reinterpret_cast<const Bytef*>(body.data()), body.size()), 4);
}

enum class PngColour { grey = 0, rgb = 2, palette = 3, grey_alpha = 4, rgba = 6 };

struct PngSpec {
  std::uint32_t width;
  std::uint32_t height;
  std::uint32_t depth;
  PngColour colour;
  const char* rows;  ///< In hexadecimal, each with its filter byte.
  std::string chunks;
  bool interlaced = false;
};

inline std::string png_file(const PngSpec& spec) {
  const std::string header = big_endian(spec.width, 4) + big_endian(spec.height, 4) + big_endian(spec.depth, 1) +
                             static_cast<char>(spec.colour) + big_endian(spec.interlaced ? 1 : 0, 3);
  return "\x89PNG\r\n\x1A\n" + png_chunk("IHDR", header) + spec.chunks +
         png_chunk("IDAT", deflated(from_hex(spec.rows))) + png_chunk("IEND", "");
}

struct TiffPage {
  std::map<std::uint16_t, std::vector<std::uint64_t>> tags;  ///< All but those that locate the blocks.
  std::vector<std::string> blocks;                           ///< Tiles if the tags give their size, otherwise strips.
  std::string description;
};

inline TiffPage grey_page(std::uint64_t width, std::uint64_t height, std::uint64_t bits, const char* hex) {
  return {{{TIFFTAG_IMAGEWIDTH, {width}},
           {TIFFTAG_IMAGELENGTH, {height}},
           {TIFFTAG_BITSPERSAMPLE, {bits}},
           {TIFFTAG_PHOTOMETRIC, {PHOTOMETRIC_MINISBLACK}}},
          {from_hex(hex)}};
}

inline TiffPage with(TiffPage page, const decltype(TiffPage::tags)& tags, const std::vector<std::string>& blocks = {}) {
  for (const auto& [tag, values] : tags) page.tags[tag] = values;
  if (!blocks.empty()) page.blocks = blocks;
  return page;
}

/// A big-endian file in which each page's directory follows its data.
inline std::string tiff_file(std::vector<TiffPage> pages) {
  std::string file = from_hex("4d4d002a 00000000");
  for (std::size_t link = 4; TiffPage & page : pages) {
    const bool tiled = page.tags.contains(322);
    for (const std::string& block : page.blocks) {
      page.tags[tiled ? 324 : 273].push_back(file.size());
      page.tags[tiled ? 325 : 279].push_back(block.size());
      file += block;
    }
    if (!page.description.empty()) page.tags[270].assign(page.description.data(), &page.description.back() + 2);
    std::string directory = big_endian(page.tags.size(), 2);
    for (const auto& [tag, values] : page.tags) {
      // A resolution is a fraction, which takes two values.
      const bool is_text = tag == 270, is_fraction = tag == 282 || tag == 283;
      std::string bytes;
      for (const std::uint64_t value : values) bytes += big_endian(value, is_text ? 1 : 4);
      directory += big_endian(tag, 2) +
                   big_endian(is_text       ? 2
                              : is_fraction ? 5
                                            : 4,
                              2) +
                   big_endian(is_fraction ? 1 : values.size(), 4);
      directory += bytes.size() == 4 ? bytes : big_endian(file.size(), 4);
      if (bytes.size() > 4) file += bytes;
    }
    file.replace(link, 4, big_endian(file.size(), 4));
    link = file.size() + directory.size();
    file += directory + big_endian(0, 4);
  }
  return file;
}

}  // namespace graphloop::io
