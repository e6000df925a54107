// graphloop texture: Haralick's features of an image, or of each image of a stack.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <iomanip>
#include <random>
#include <vector>

#include <graphloop/error.hpp>
#include <graphloop/io/csv.hpp>
#include <graphloop/solvers/haralick_texture.hpp>

#include "commands/commands.hpp"
#include "problems/stacks.hpp"
#include "problems/texture_input.hpp"
#include "support/run.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"

namespace graphloop::cli {
namespace {

struct TextureArguments : RunArguments {
  std::optional<std::string> image;
  std::optional<std::string> mask;
  std::optional<Index> channel;
  io::LastAxis last_axis = io::LastAxis::unknown;
  bool range_from_pixels = false;
  HaralickTextureOptions texture{.offsets = {}};
};

constexpr std::array<std::pair<const char*, double TextureFeatures::*>, 11> feature_columns{{
    {"angular_second_moment", &TextureFeatures::angular_second_moment},
    {"energy", &TextureFeatures::energy},
    {"contrast", &TextureFeatures::contrast},
    {"homogeneity", &TextureFeatures::homogeneity},
    {"variance", &TextureFeatures::variance},
    {"correlation", &TextureFeatures::correlation},
    {"cluster_shade", &TextureFeatures::cluster_shade},
    {"cluster_prominence", &TextureFeatures::cluster_prominence},
    {"max_probability", &TextureFeatures::max_probability},
    {"entropy", &TextureFeatures::entropy},
    {"mean", &TextureFeatures::mean},
}};

// The summary shows this many records side by side, which is as many as fit in a terminal.
constexpr std::size_t most_features_shown = 4;

void declare_texture(const Subcommand& command, TextureArguments& arguments) {
  HaralickTextureOptions& texture = arguments.texture;
  command.file("IMAGE", arguments.image, "A PNG, TIFF or .npy file; each frame is an image [a generated one]");
  command.count("--levels", texture.levels, "How many grey levels to count, up to 65536");
  command.value("--range", "LOW:HIGH|auto",
                "The values to split into levels; auto is the pixels' own [for whole numbers below --levels, none; "
                "else all of 8 or 16 bits; else auto]",
                [&arguments](const std::string& word) {
                  arguments.range_from_pixels = word == "auto";
                  if (arguments.range_from_pixels) return;
                  const Bounds any{"auto, or two numbers such as 0:4096", [](double) { return true; }};
                  const std::vector<double> ends = read_numbers("--range", word, ':', 2, 2, any);
                  arguments.texture.range = {ends[0], ends[1]};
                });
  command.values("--offset", "ROW,COLUMN", "From a pixel to its partner, down and to the right; repeatable [0,1]",
                 [&texture](const std::string& word) {
                   const Bounds whole{"two whole numbers such as -1,1", [](double value) {
                                        return std::abs(value) <= INT32_MAX && value == std::floor(value);
                                      }};
                   const std::vector<double> steps = read_numbers("--offset", word, ',', 2, 2, whole);
                   texture.offsets.push_back({static_cast<Index>(steps[0]), static_cast<Index>(steps[1])});
                 });
  command.file("--mask", arguments.mask, "An image that is zero at the pixels to leave out");
  command.count("--channel", arguments.channel, "Which channel of a colour image or a stack to use, from 0");
  declare_last_axis(command, arguments.last_axis);
  declare_palette(command, arguments.palette);
  declare_precision(command, arguments, "How the pixels are held; features are always summed in double");
  declare_computation(command, arguments, "A .csv file to write, with a row for each frame and offset");
}

/// Returns an image of slanting stripes, under noise that is the same every time.
template <Precision Real>
io::Image<Real> noisy_stripes() {
  constexpr int side = 256;
  io::Image<Real> image{.format = {.height = side, .width = side, .sample_type = io::SampleType::uint8}};
  std::mt19937 random;
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) {
      const double stripe = std::floor(110 + 90 * std::sin((x + 3 * y) / 12.0));
      image.samples.push_back(static_cast<Real>(stripe) + static_cast<Real>(random() % 32));
    }
  }
  return image;
}

/// Returns a record of the features for each frame and offset.
std::vector<Record> feature_records(const std::vector<TextureFeatures>& features,
                                    const std::vector<PixelOffset>& offsets, const io::ImageFormat& format) {
  std::vector<Record> records;
  for (std::size_t index = 0; index < features.size(); ++index) {
    const PixelOffset offset = offsets[index % offsets.size()];
    Record& record = records.emplace_back(Record{{"frame", static_cast<Index>(index / offsets.size())},
                                                 {"row_offset", offset.row},
                                                 {"column_offset", offset.column},
                                                 {"pairs", features[index].pairs}});
    for (const auto& [name, member] : feature_columns) record.push_back({name, features[index].*member});
    for (const auto& [name, letter] : {std::pair{"time_point", 'T'}, {"slice", 'Z'}, {"channel", 'C'}}) {
      if (format.axes.size() > 1 && format.extent(letter) > 1)
        record.push_back({name, format.position(letter, static_cast<Index>(index / offsets.size()))});
    }
  }
  return records;
}

void write_feature_table(const std::string& path, const std::vector<Record>& records) {
  std::vector<std::string> names;
  for (const Field& field : records.front()) names.push_back(field.key);
  io::CsvWriter table(path, names);
  for (const Record& record : records) {
    std::vector<io::CsvCell> cells;
    for (const Field& field : record) {
      const auto* const whole = std::get_if<Index>(&field.value);
      cells.push_back(whole ? io::CsvCell(*whole) : io::CsvCell(std::get<double>(field.value)));
    }
    table.write_row(cells);
  }
  table.commit();
}

/// Formats the first few records side by side, as a table.
std::string feature_summary(const std::vector<Record>& records) {
  const std::size_t shown = std::min(records.size(), most_features_shown);
  std::string lines;
  for (std::size_t row = 0; row < records.front().size(); ++row) {
    lines += text(std::left, std::setw(22), records.front()[row].key);
    for (std::size_t column = 0; column < shown; ++column) {
      const auto& value = records[column][row].value;
      const auto* const whole = std::get_if<Index>(&value);
      lines += text(std::setw(14), whole ? text(*whole) : text(std::setprecision(6), std::get<double>(value)));
    }
    lines += '\n';
  }
  if (shown < records.size()) lines += text("and ", records.size() - shown, " more, which --output and --json give\n");
  return lines;
}

template <Precision Real>
Outcome texture_in(const TextureArguments& arguments) {
  check_destinations(arguments, {arguments.image, arguments.mask});
  if (arguments.output) io::check_csv_output(*arguments.output);
  io::Image<Real> image = arguments.image
                              ? io::read_image<Real>(*arguments.image, {arguments.last_axis, arguments.palette, true})
                              : noisy_stripes<Real>();
  const std::string name = arguments.image.value_or("the generated image");
  Outcome outcome;
  warn_of_ignored_description(image.format, outcome);
  keep_one_channel(name, arguments.channel, image);
  const Shape<3> shape{image.format.frames, image.format.height, image.format.width};
  const auto kept = arguments.mask ? read_texture_mask(*arguments.mask, shape, outcome) : std::vector<std::uint8_t>();
  const PixelSurvey pixels = survey_pixels(name, image, kept);

  HaralickTextureOptions options = arguments.texture;
  if (options.offsets.empty()) options.offsets.emplace_back();
  const IntensityRange span = options.range ? *options.range
                              : arguments.range_from_pixels
                                  ? pixels.range()
                                  : default_range(pixels, image.format, options.levels, outcome);
  warn_of_one_level(pixels, span, options.levels, outcome);
  options.range = span;
  const Context context = make_context(arguments.backend);
  const HaralickTexture<Real> texture(context, options);
  const Array<const Real, 3> images(context, shape, image.samples);
  std::optional<Array<const std::uint8_t, 3>> mask;
  if (arguments.mask) mask.emplace(context, Shape<3>(std::ssize(kept) / shape[1] / shape[2], shape[1], shape[2]), kept);
  const Array<TextureFeatures, 2> results(context, {shape[0], options.offsets.size()});

  const Stopwatch stopwatch;
  texture.solve(images, mask, results);
  const double seconds = stopwatch.seconds();
  const std::vector<TextureFeatures> features = results.to_host();
  const std::vector<Record> records = feature_records(features, options.offsets, image.format);
  if (arguments.output) write_feature_table(*arguments.output, records);

  if (const Index empty = std::ranges::count(features, 0, &TextureFeatures::pairs); empty > 0) {
    outcome.warnings.push_back(text("the mask leaves no pairs in ", empty, " of ", counted(results.size(), "result"),
                                    ", whose features are given as 0"));
  }
  outcome.fields = common_fields(context.backend(), context.device_name(), seconds);
  outcome.add({precision_field(arguments),
               {"frames", shape[0]},
               {"height", shape[1]},
               {"width", shape[2]},
               {"levels", options.levels},
               {"range_low", span.low},
               {"range_high", span.high},
               {"features", records}});
  outcome.summary = text("texture: ", timing_text(context, seconds), "\n",
                         arguments.image ? "" : "generated image: ", stack_text(shape[0], "frame", shape[1], shape[2]),
                         ", ", counted(options.levels, "level"), " over the values ", std::setprecision(10), span.low,
                         " to ", span.high, "\n", feature_summary(records));
  return outcome;
}

}  // namespace

Action texture_command(const Subcommand& command) {
  return make_action(command, declare_texture, texture_in<float>, texture_in<double>);
}

}  // namespace graphloop::cli
