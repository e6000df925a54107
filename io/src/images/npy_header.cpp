// An .npy header is a signature, a version, a length, and a Python dictionary of that length:
//   {'descr': '<f4', 'fortran_order': False, 'shape': (180, 128), }
#include <algorithm>
#include <array>
#include <charconv>

#include "common/text.hpp"
#include "images/npy_reader.hpp"
#include "images/sample_codec.hpp"

namespace graphloop::io {
namespace {

constexpr std::string_view signature = "\x93NUMPY";
constexpr std::size_t longest_dictionary = 65'535;
constexpr std::size_t most_axes = 64;  // NumPy's own limit.
constexpr std::size_t data_alignment = 64;

class DictionaryParser {
 public:
  DictionaryParser(std::string_view text, const InputFile& file) : rest_(text), file_(file) {}

  NpyHeader parse() {
    std::vector<std::string_view> missing{"descr", "fortran_order", "shape"};
    expect("{");
    parse_list("}", [&] {
      const std::string_view key = take_string();
      if (std::erase(missing, key) == 0) file_.fail("the .npy header has an unknown or repeated key, " + excerpt(key));
      expect(":");
      if (key == "descr") parse_type();
      if (key == "fortran_order") parse_order();
      if (key == "shape") parse_shape();
    });
    if (!missing.empty()) file_.fail("the .npy header lacks " + excerpt(missing.front()));
    skip_space();
    if (!rest_.empty()) fail_here();
    return header_;
  }

 private:
  [[noreturn]] void fail_here() const { file_.fail("the .npy header is malformed at " + excerpt(trim(rest_))); }

  void skip_space() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool accept(std::string_view token) {
    skip_space();
    const bool found = rest_.starts_with(token);
    if (found) rest_.remove_prefix(token.size());
    return found;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail_here();
  }

  // Parses items up to `closer`. They have commas between them, and perhaps one after the last.
  template <class ParseItem>
  void parse_list(std::string_view closer, ParseItem parse_item) {
    while (!accept(closer)) {
      parse_item();
      if (!accept(",")) return expect(closer);
    }
  }

  std::string_view take_string() {
    const char quote = accept("'") ? '\'' : '"';
    if (quote == '"') expect("\"");
    const std::size_t end = rest_.find(quote);
    if (end == std::string_view::npos) fail_here();
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  // Parses a type such as '<f4', which gives the byte order, the kind and the size.
  void parse_type() {
    if (accept("[")) file_.fail("holds a structured array; save one of its fields");
    const std::string_view description = take_string();
    const std::string_view code = description.ends_with("b1") && description.size() == 3 ? "|u1" : description;
    std::optional<SampleType> type;
    if (code.size() == 3 && is_digit(code[2]) && is_one_of(code.substr(0, 1), code[2] == '1' ? "< > |" : "< >")) {
      type = find_sample_type(static_cast<SampleKind>(code[1]), static_cast<std::size_t>(code[2] - '0'));
    }
    if (code.find('c') == 1) file_.fail("complex arrays are not supported");
    if (!type)
      file_.fail(concat("its type ", excerpt(description), " is not a bool, integer or float of up to 64 bits"));
    header_.sample_type = *type;
    header_.byte_order = code[0] == '>' ? std::endian::big : std::endian::little;
  }

  void parse_order() {
    header_.fortran_order = accept("True");
    if (!header_.fortran_order) expect("False");
  }

  void parse_shape() {
    expect("(");
    parse_list(")", [&] {
      std::int64_t extent = -1;
      const char* end = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent).ptr;
      if (extent < 0 || header_.shape.size() == most_axes) fail_here();
      rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
      accept("L");  // Python 2 marks long integers.
      header_.shape.push_back(extent);
    });
  }

  std::string_view rest_;
  const InputFile& file_;
  NpyHeader header_;
};

std::size_t read_little_endian(InputFile& file, std::size_t size) {
  std::array<char, 4> bytes{};
  file.read_exactly(std::span(bytes).first(size));
  std::size_t value = 0;
  while (size-- > 0) value = value << 8 | static_cast<unsigned char>(bytes[size]);
  return value;
}

void require_room_for_data(const NpyHeader& header, const InputFile& file) {
  const bool is_empty = std::count(header.shape.begin(), header.shape.end(), 0) > 0;
  Bytes data_size = is_empty ? 0 : product(size_of(header.sample_type));
  for (const std::int64_t extent : header.shape) data_size *= product(extent);
  if (data_size + product(header.data_offset) > std::min(file.capacity(), 0x1p62)) {
    file.fail(concat("is truncated: an array of shape ", describe_shape(header.shape), " and type ",
                     name_of(header.sample_type), " needs ", describe_size(data_size)));
  }
}

}  // namespace

NpyHeader read_npy_header(InputFile& file) {
  if (file.kind() != FileKind::npy) file.fail("is not an .npy file");
  std::array<char, signature.size()> skipped{};
  file.read_exactly(skipped);
  const std::size_t major_version = read_little_endian(file, 1);
  const std::size_t minor_version = read_little_endian(file, 1);
  if (major_version < 1 || major_version > 3 || minor_version != 0) {
    file.fail(concat(".npy version ", major_version, ".", minor_version, " is not supported"));
  }
  const std::size_t length_size = major_version == 1 ? 2 : 4;
  const std::size_t length = read_little_endian(file, length_size);
  if (length > longest_dictionary) file.fail("the .npy header claims a length of " + describe_size(product(length)));
  std::string dictionary(length, ' ');
  file.read_exactly(dictionary);

  NpyHeader header = DictionaryParser(dictionary, file).parse();
  header.data_offset = static_cast<std::int64_t>(signature.size() + 2 + length_size + length);
  require_room_for_data(header, file);
  return header;
}

NpyHeader read_npy_header(const std::string& path) {
  InputFile file(path);
  return read_npy_header(file);
}

std::string make_npy_header(const Shape& shape, SampleType sample_type) {
  const std::string code{std::endian::native == std::endian::big ? '>' : '<', static_cast<char>(kind_of(sample_type))};
  std::string dictionary = concat("{'descr': '", code, size_of(sample_type),
                                  "', 'fortran_order': False, 'shape': ", describe_shape(shape), ", }");
  constexpr std::size_t prefix_size = signature.size() + 4;
  dictionary.append(data_alignment - 1 - (prefix_size + dictionary.size()) % data_alignment, ' ') += '\n';
  const std::string version_and_length{1, 0, static_cast<char>(dictionary.size() & 0xFF),
                                       static_cast<char>(dictionary.size() >> 8)};
  return concat(signature, version_and_length, dictionary);
}

}  // namespace graphloop::io
