// What the subcommands say of a stack whose frames run along channels, slices and time points.
#pragma once

#include <string>
#include <vector>

#include <graphloop/io/image.hpp>

#include "support/outcome.hpp"
#include "support/text.hpp"

namespace graphloop::cli {

/// Returns words such as "5 slices".
inline std::string text_of_axis(const io::StackAxis& axis) {
  if (axis.letter == 'Z') return counted(axis.extent, "slice");
  if (axis.letter == 'C') return counted(axis.extent, "channel");
  if (axis.letter == 'T') return counted(axis.extent, "time point");
  return text(axis.extent, axis.letter == 'Q' ? " unnamed" : text(" along ", axis.letter));
}

/// Returns words such as "5 slices x 2 channels".
inline std::string text_of_axes(const io::ImageFormat& format) {
  std::string words;
  for (const io::StackAxis& axis : format.axes) words += text(words.empty() ? "" : " x ", text_of_axis(axis));
  return words;
}

/// Returns how many frames make a volume. Those of a file that names no axes are all slices.
inline std::int64_t slices_of(const io::ImageFormat& format) {
  return format.axes.empty() ? format.frames : format.extent('Z');
}

/// Returns the JSON fields for an image's size. The channels of a stack count as channels, and not as frames.
inline Record size_fields(const io::ImageFormat& format) {
  Record fields{{"frames", format.frames / format.extent('C')},
                {"height", format.height},
                {"width", format.width},
                {"channels", format.channels * format.extent('C')}};
  if (format.axes.empty()) return fields;
  std::string letters;
  for (const io::StackAxis& axis : format.axes) letters += axis.letter;
  fields.insert(fields.end(), {{"axes", letters + (format.channels > 1 ? "YXS" : "YX")},
                               {"slices", format.extent('Z')},
                               {"time_points", format.extent('T')}});
  return fields;
}

/// Returns words such as "5 planes of 16 x 16, 2 channels".
inline std::string text_of_image(const io::ImageFormat& format, std::string_view frame) {
  if (format.axes.empty())
    return text(stack_text(format.frames, frame, format.height, format.width), ", ",
                counted(format.channels, "channel"));
  return text(text_of_axes(format), " of ", format.height, " x ", format.width, ", ",
              counted(format.channels, "sample"));
}

inline void warn_of_ignored_description(const io::ImageFormat& format, Outcome& outcome) {
  if (!format.ignored_description) return;
  outcome.warnings.push_back(text(
      "the file's ImageJ or OME description does not fit its ", counted(format.frames, "page"),
      ", so any channels or time points among them are taken for plain frames; ", "save the whole stack as one file"));
}

}  // namespace graphloop::cli
