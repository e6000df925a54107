// The chunks of a PNG that say how large the picture is, which way up it goes, and whether it is animated. libpng
// only passes them on, so that a damaged one cannot keep the pixels from being read.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <graphloop/io/image.hpp>

#include "common/input_file.hpp"

namespace graphloop::io {

inline constexpr int png_chunk_count = 3;
inline constexpr const char* png_chunk_names = "pHYs\0eXIf\0acTL";

/// Adds what one of those chunks says to the format. Fails for an animation.
void read_png_chunk(std::string_view name, std::string_view data, const InputFile& file, ImageFormat& format);

struct PngChunk {
  const char* name;
  std::string data;
};

std::vector<PngChunk> png_chunks_for(const ImageFormat& format);

}  // namespace graphloop::io
