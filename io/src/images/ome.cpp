// OME-XML describes one or more images. Each is an array of planes along Z, C and T, and its TiffData elements say
// which page holds which plane. A data set can be spread over several files, whose XML is the same.
#include <algorithm>
#include <array>
#include <bit>
#include <filesystem>
#include <map>
#include <set>
#include <sstream>
#include <utility>

#include <pugixml.hpp>

#include "common/numbers.hpp"
#include "images/stack_description.hpp"

namespace graphloop::io {
namespace {

/// Returns the children with this name, whatever the prefix of their namespace.
std::vector<pugi::xml_node> children_named(const pugi::xml_node& parent, std::string_view name) {
  std::vector<pugi::xml_node> found;
  for (const pugi::xml_node& child : parent.children()) {
    const std::string_view full = child.name();
    if (full.substr(full.find(':') + 1) == name) found.push_back(child);
  }
  return found;
}

std::vector<pugi::xml_node> all_pixels(const pugi::xml_document& document) {
  std::vector<pugi::xml_node> found;
  for (const pugi::xml_node& image : children_named(document.document_element(), "Image"))
    std::ranges::copy(children_named(image, "Pixels"), std::back_inserter(found));
  return found;
}

template <class Value>
void set_attribute(pugi::xml_node node, const std::string& name, Value value) {
  const pugi::xml_attribute old = node.attribute(name.c_str());
  (old.empty() ? node.append_attribute(name.c_str()) : pugi::xml_attribute(old)).set_value(value);
}

bool parse_ome(pugi::xml_document& document, std::string_view text) {
  return document.load_buffer(text.data(), text.size(), pugi::parse_default | pugi::parse_declaration,
                              pugi::encoding_utf8);
}

std::string text_of(const pugi::xml_document& document) {
  std::ostringstream text;
  document.save(text, "", pugi::format_raw);
  return text.str();
}

/// The number of an image, and then the place of a plane along each of its axes, slowest first.
using Plane = std::array<std::int64_t, 4>;

bool is_in_this_file(const pugi::xml_node& data, const std::string& path) {
  const std::vector<pugi::xml_node> files = children_named(data, "UUID");
  if (files.empty()) return true;
  // The ancestors are the Pixels, the Image and the root.
  const std::string_view own = data.parent().parent().parent().attribute("UUID").value();
  return own.empty() ? std::filesystem::path(path).filename() == files[0].attribute("FileName").value()
                     : own == files[0].child_value();
}

/// Adds the page of each plane of an image that this file holds. Returns false if that makes no sense.
bool find_planes(const pugi::xml_node& pixels, std::int64_t image, const std::string& letters,
                 const ImageFormat& format, const std::string& path, std::map<Plane, std::size_t>& pages) {
  Plane sizes{image + 1};
  for (std::size_t axis = 1; axis < sizes.size(); ++axis) {
    sizes[axis] = pixels.attribute((std::string("Size") + letters[axis]).c_str()).as_int();
    // SizeC counts each sample of a pixel.
    if (letters[axis] == 'C' && sizes[axis] % format.channels == 0) sizes[axis] /= format.channels;
  }
  for (const pugi::xml_node& data : children_named(pixels, "TiffData")) {
    if (!is_in_this_file(data, path)) continue;
    Plane plane{image};
    for (std::size_t axis = 1; axis < plane.size(); ++axis) {
      plane[axis] = data.attribute((std::string("First") + letters[axis]).c_str()).as_int();
      if (plane[axis] < 0 || plane[axis] >= sizes[axis]) return false;
    }
    const std::int64_t first = data.attribute("IFD").as_uint();
    const std::int64_t count =
        data.attribute("PlaneCount")
            .as_llong(data.attribute("NumPlanes").as_llong(data.attribute("IFD").empty() ? format.frames : 1));
    for (std::int64_t page = first; page - first < count && plane[0] == image; ++page) {
      if (page >= format.frames || !pages.emplace(plane, page).second || std::ssize(pages) > format.frames)
        return false;
      for (std::size_t axis = plane.size() - 1; ++plane[axis] == sizes[axis] && axis > 0; --axis) plane[axis] = 0;
    }
  }
  return true;
}

/// Makes an image's element describe only the planes at these places, in `count` pages from `first` on.
void describe_pages(pugi::xml_node pixels, const std::string& letters,
                    const std::array<std::set<std::int64_t>, 4>& places, std::int64_t samples, std::int64_t first,
                    std::int64_t count) {
  for (std::size_t axis = 1; axis < places.size(); ++axis) {
    const std::string name = std::string("Size") + letters[axis];
    const std::int64_t size = std::ssize(places[axis]) * (letters[axis] == 'C' ? samples : 1);
    if (pixels.attribute(name.c_str()).as_int() == size) continue;
    set_attribute(pixels, name, size);
    for (const pugi::xml_node& plane : children_named(pixels, "Plane")) pixels.remove_child(plane);
    for (std::int64_t index = 0; const pugi::xml_node& channel : children_named(pixels, "Channel")) {
      if (letters[axis] == 'C' && !places[axis].contains(index++)) pixels.remove_child(channel);
    }
  }
  const std::vector<pugi::xml_node> old = children_named(pixels, "TiffData");
  const pugi::xml_node data = pixels.insert_child_before(old[0].name(), old[0]);
  set_attribute(data, "IFD", first);
  set_attribute(data, "PlaneCount", count);
  for (const pugi::xml_node& node : old) pixels.remove_child(node);
}

Spacing spacing_in(const pugi::xml_node& pixels) {
  const auto unit = [&](const std::string& name) { return pixels.attribute((name + "Unit").c_str()).as_string("µm"); };
  const auto length = [&](const std::string& name) {
    return convert_length(to_real<double>(pixels.attribute(name.c_str()).value()).value_or(0), unit(name),
                          unit("PhysicalSizeX"));
  };
  return {length("PhysicalSizeX"), length("PhysicalSizeY"), length("PhysicalSizeZ"), unit("PhysicalSizeX")};
}

}  // namespace

std::optional<DescribedStack> read_ome(std::string_view description, const ImageFormat& format,
                                       const std::string& path) {
  pugi::xml_document document;
  if (!parse_ome(document, description)) return std::nullopt;
  const std::vector<pugi::xml_node> images = all_pixels(document);
  if (images.empty()) return std::nullopt;
  const std::string order = images[0].attribute("DimensionOrder").value();
  if (!order.starts_with("XY") || !std::ranges::is_permutation(order, std::string_view("XYZCT"))) return std::nullopt;
  const std::string letters{'P', order[4], order[3], order[2]};

  std::map<Plane, std::size_t> pages;
  for (std::int64_t image = 0; const pugi::xml_node& pixels : images) {
    if (order != pixels.attribute("DimensionOrder").value() ||
        !find_planes(pixels, image++, letters, format, path, pages))
      return std::nullopt;
  }

  // The planes must fill a box, and take each page once.
  DescribedStack stack;
  std::array<std::set<std::int64_t>, 4> places;
  for (const auto& [plane, page] : pages) {
    for (std::size_t axis = 0; axis < plane.size(); ++axis) places[axis].insert(plane[axis]);
    stack.pages.push_back(page);
  }
  for (std::size_t axis = 0; axis < places.size(); ++axis) {
    // This annotation folds something that is not space, such as angles, into Z.
    const bool is_folded = letters[axis] == 'Z' && description.find("ModuloAlongZ") != description.npos;
    stack.axes.push_back({is_folded ? 'M' : letters[axis], std::ssize(places[axis])});
  }
  if (frames_of(stack.axes) != static_cast<double>(format.frames) ||
      std::ssize(std::set(stack.pages.begin(), stack.pages.end())) != format.frames)
    return std::nullopt;

  stack.spacing = spacing_in(images[static_cast<std::size_t>(*places[0].begin())]);
  if (stack.spacing.x == 0) stack.spacing = format.spacing;

  // Whatever names a file has to go, or a reader of the output would take its pixels from the input.
  document.document_element().remove_attribute("UUID");
  const std::int64_t count = format.frames / std::ssize(places[0]);
  for (std::int64_t image = 0, first = 0; const pugi::xml_node& pixels : images) {
    if (places[0].contains(image++)) {
      describe_pages(pixels, letters, places, format.channels, std::exchange(first, first + count), count);
    } else {
      pixels.parent().remove_child(pixels);
    }
  }
  for (const pugi::xml_node& image : children_named(document.document_element(), "Image")) {
    if (children_named(image, "Pixels").empty()) image.parent().remove_child(image);
  }
  stack.description = text_of(document);
  return stack;
}

std::string ome_for(const ImageFormat& format, SampleType type) {
  pugi::xml_document document;
  if (!parse_ome(document, format.description)) return {};
  const std::string name(type == SampleType::float32   ? "float"
                         : type == SampleType::float64 ? "double"
                                                       : name_of(type));
  for (pugi::xml_node pixels : all_pixels(document)) {
    if (name != pixels.attribute("Type").value()) pixels.remove_attribute("SignificantBits");
    set_attribute(pixels, "Type", name.c_str());
    set_attribute(pixels, "BigEndian", std::endian::native == std::endian::big);
  }
  return text_of(document);
}

}  // namespace graphloop::io
