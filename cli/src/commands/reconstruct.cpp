// graphloop reconstruct: OSEM of a parallel-beam sinogram, or of each sinogram of a stack.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <vector>

#include <graphloop/io/vector.hpp>
#include <graphloop/kernels/parallel_beam.hpp>
#include <graphloop/solvers/osem.hpp>

#include "commands/commands.hpp"
#include "problems/companion_image.hpp"
#include "problems/phantom.hpp"
#include "support/progress.hpp"
#include "support/run.hpp"
#include "support/text.hpp"

namespace graphloop::cli {
namespace {

constexpr Index phantom_detectors = 128;
constexpr Index phantom_angles = 180;

struct ReconstructArguments : RunArguments {
  std::optional<std::string> sinogram;
  std::optional<std::string> angles;
  std::optional<std::string> guess;
  std::optional<std::string> background_file;
  std::optional<std::string> subset_of_angle;
  std::optional<double> background_level;
  std::optional<double> centre;
  std::optional<Index> subsets;
  bool clip_negative = false;
  bool in_radians = false;
  OsemOptions osem;
};

const Bounds subset_numbers{"whole numbers from 0 up, with commas between them", [](double value) {
                              return value >= 0 && value <= INT32_MAX && value == std::floor(value);
                            }};

void store_background(const std::string& word, ReconstructArguments& arguments) {
  const char* const end = word.data() + word.size();
  if (double level = 0; std::from_chars(word.data(), end, level).ptr == end) {
    arguments.background_level = read_numbers("--background", word, ',', 1, 1, not_negative).front();
  } else {
    arguments.background_file = word;
  }
}

void declare_reconstruct(const Subcommand& command, ReconstructArguments& arguments) {
  OsemOptions& osem = arguments.osem;
  command.file("SINOGRAM", arguments.sinogram,
               "A .npy or TIFF file of (angles, detectors) or (slices, angles, detectors) [a generated phantom]");
  command.count("--iterations", osem.iterations, "Passes over all the subsets; with --tolerance, the most to make");
  command.number("--tolerance", osem.relative_tolerance, not_negative,
                 "Stop once an iteration changes the image by at most this share of its 2-norm");
  command.count("--subsets", arguments.subsets, "How many subsets to deal the angles into; 1 is MLEM [8]");
  command.value("--subset-order", "I,J,...", "The order in which to visit the subsets [0,1,2,...]",
                [&osem](const std::string& word) {
                  const std::vector<double> order =
                      read_numbers("--subset-order", word, ',', 1, SIZE_MAX, subset_numbers);
                  osem.subset_order.assign(order.begin(), order.end());
                });
  command.file("--subset-of-angle", arguments.subset_of_angle, "Each angle's subset, from 0 [dealt in turn]");
  command.file("--angles", arguments.angles, "Each row's angle [even, from 0 up to 180 degrees]");
  command.choice("--angle-unit", arguments.in_radians, {{"degrees", false}, {"radians", true}}, "The unit of --angles");
  command.number("--centre", arguments.centre, not_negative,
                 "The detector on which the axis of rotation falls [half their number, rounded down]");
  command.value("--background", "X|FILE", "What is added to each projection: a number, or a sinogram [0]",
                [&arguments](const std::string& word) { store_background(word, arguments); });
  command.file("--guess", arguments.guess, "The first image; its zeros stay zero [uniform]");
  command.flag("--clip-negative", arguments.clip_negative, "Take negative values in any file as zero");
  declare_palette(command, arguments.palette);
  declare_run(command, arguments, "Where to write the image: .npy, .tif or .png");
}

template <Precision Real>
void settle_negatives(const ReconstructArguments& arguments, const std::string& path, std::vector<Real>& values) {
  const auto is_negative = [](Real value) { return value < 0; };
  if (const Index count = std::ranges::count_if(values, is_negative); count > 0 && !arguments.clip_negative) {
    throw io::InputError(path, text("has ", counted(count, "negative value"), ", down to ", std::ranges::min(values),
                                    ", and OSEM allows none; give --clip-negative to take them as zero"));
  }
  std::ranges::replace_if(values, is_negative, Real{0});
}

template <Precision Real>
io::Image<Real> read_sinogram(const ReconstructArguments& arguments, ParallelBeamGeometry& geometry) {
  io::Image<Real> sinogram;
  std::optional<Index> angles;
  if (arguments.sinogram) {
    sinogram = io::read_image<Real>(*arguments.sinogram, {io::LastAxis::width, arguments.palette});
    if (sinogram.format.channels != 1) {
      throw io::InputError(*arguments.sinogram,
                           text("has ", sinogram.format.channels, " channels, but a sinogram has 1"));
    }
    settle_negatives(arguments, *arguments.sinogram, sinogram.samples);
    angles = sinogram.format.height;
  }
  geometry = {.detectors = arguments.sinogram ? sinogram.format.width : phantom_detectors,
              .angles_in_degrees = arguments.angles ? io::read_vector<double>(*arguments.angles, angles)
                                                    : even_angles(angles.value_or(phantom_angles)),
              .centre = arguments.centre};
  if (arguments.angles && arguments.in_radians) {
    for (double& angle : geometry.angles_in_degrees) angle *= 180 / std::numbers::pi;
  }
  if (arguments.sinogram) return sinogram;
  const std::vector<double> exact = phantom_sinogram(geometry);
  return {{.height = std::ssize(geometry.angles_in_degrees), .width = geometry.detectors},
          {exact.begin(), exact.end()}};
}

void warn_of_wrong_unit(const ReconstructArguments& arguments, const std::vector<double>& degrees, Outcome& outcome) {
  // Two turns in radians come to 12.6, and the narrowest scans in use span 15 degrees.
  constexpr double least_span = 13;
  const auto [least, most] = std::ranges::minmax(degrees);
  const std::string all = text("all ", degrees.size(), " angles lie within ", most - least, " degrees");
  if (!arguments.angles || degrees.size() < 2) return;
  if (most - least < least_span) {
    outcome.warnings.push_back(text(
        all, arguments.in_radians ? "; check --angles" : ", so they may be in radians; give --angle-unit radians"));
  } else if (arguments.in_radians && most - least > 10 * 360) {
    outcome.warnings.emplace_back("the angles span over ten turns, so they may be in degrees; leave out --angle-unit");
  }
}

OsemOptions osem_options(const ReconstructArguments& arguments, Index angles) {
  OsemOptions options = arguments.osem;
  options.use_guess = arguments.guess.has_value();
  options.subsets = options.subset_order.empty() ? std::min(options.subsets, angles) : std::ssize(options.subset_order);
  if (arguments.subset_of_angle) {
    const std::vector<double> numbers = io::read_vector<double>(*arguments.subset_of_angle, angles);
    if (const auto bad = std::ranges::find_if_not(numbers, subset_numbers.admits); bad != numbers.end()) {
      throw io::InputError(*arguments.subset_of_angle,
                           text("has ", *bad, ", but subsets are numbered 0, 1, 2 and so on"));
    }
    options.subset_of_angle.assign(numbers.begin(), numbers.end());
    options.subsets = std::ranges::max(options.subset_of_angle) + 1;
  }
  options.subsets = arguments.subsets.value_or(options.subsets);
  return options;
}

/// Fills every slice of `array` from a file of one slice, or of them all. Returns whether any value is above zero.
template <Precision Real>
bool load_slices(const ReconstructArguments& arguments, const std::string& path, const std::string& role,
                 const Array<Real, 3>& array) {
  std::vector<Real> values = read_companion_image<Real>(path, arguments.palette, role, array.shape()).samples;
  settle_negatives(arguments, path, values);
  const std::size_t given = values.size();
  values.resize(static_cast<std::size_t>(array.size()));
  for (std::size_t index = given; index < values.size(); ++index) values[index] = values[index - given];
  array.assign(values);
  return std::ranges::max(values) > 0;
}

template <Precision Real>
std::optional<Array<const Real, 3>> load_background(const ReconstructArguments& arguments,
                                                    const Array<const Real, 3>& sinogram) {
  if (!arguments.background_file && !arguments.background_level) return std::nullopt;
  Array<Real, 3> background(sinogram.context(), sinogram.shape());
  if (arguments.background_level) background.fill(static_cast<Real>(*arguments.background_level));
  if (arguments.background_file) load_slices(arguments, *arguments.background_file, "the background", background);
  return background;
}

template <Precision Real>
double error_from_phantom(const std::vector<Real>& image) {
  const std::vector<double> truth = phantom_image(phantom_detectors);
  double error = 0, size = 0;
  for (std::size_t index = 0; index < truth.size(); ++index) {
    error = std::hypot(error, image[index] - truth[index]);
    size = std::hypot(size, truth[index]);
  }
  return error / size;
}

template <Precision Real>
Outcome reconstruct_in(const ReconstructArguments& arguments) {
  check_destinations(arguments,
                     {arguments.sinogram, arguments.angles, arguments.background_file, arguments.subset_of_angle},
                     arguments.guess);
  ParallelBeamGeometry geometry;
  const io::Image<Real> measured = read_sinogram<Real>(arguments, geometry);
  const Index slices = measured.format.frames, angles = measured.format.height, side = geometry.detectors;
  io::ImageFormat format{.frames = slices, .height = side, .width = side, .sample_type = io::sample_type_of<Real>};
  format.axes = measured.format.axes;
  if (const auto& detector = measured.format.resolution) format.resolution = {detector->x, detector->x, detector->unit};
  if (measured.format.array_shape.size() > 2) format.array_shape = {slices, side, side};
  if (arguments.output) io::check_image_output(*arguments.output, format);

  const Context context = make_context(arguments.backend);
  OsemOptions options = osem_options(arguments, angles);
  options.history = make_history(arguments, context, options.iterations);
  const Osem<Real> osem(context, parallel_beam<Real>(context, geometry), options);
  const Array<const Real, 3> sinogram(context, {slices, angles, side}, measured.samples);
  const std::optional<Array<const Real, 3>> background = load_background(arguments, sinogram);
  const Array<Real, 3> image(context, {slices, side, side});
  if (arguments.guess && !load_slices(arguments, *arguments.guess, "the guess", image)) {
    throw io::InputError(*arguments.guess, "is all zero, and OSEM can only multiply it; leave out --guess");
  }

  const Stopwatch stopwatch;
  const Report report = osem.solve(sinogram, background, image, ProgressBar(arguments.printing).monitor());
  const Run run{report.iterations, report.stop_reason, stopwatch.seconds()};
  const std::vector<Real> result = image.to_host();
  if (arguments.output) io::write_image(*arguments.output, format, result);

  const double change = osem.relative_change().to_host(), likelihood = osem.log_likelihood().to_host();
  const Index unexplained = osem.unexplained_measurements().to_host();
  Outcome outcome = describe_run(arguments, context, "osem", run,
                                 run.stop_reason == StopReason::non_finite
                                     ? "the image or its projection overflowed. Scale the data down."
                                     : text("the last iteration changed the image by ", change,
                                            " of its norm. Raise --iterations or --tolerance."));
  if (options.history) write_history(arguments, "log_likelihood", 0, options.history->to_host(), run, outcome);
  outcome.add({{"slices", slices},
               {"angles", angles},
               {"detectors", side},
               {"subsets", options.subsets},
               {"log_likelihood", likelihood},
               {"relative_change", change},
               {"unexplained_measurements", unexplained}});
  outcome.summary += text(arguments.sinogram ? "" : "generated phantom: ", stack_text(slices, "slice", side, side),
                          " from ", counted(angles, "angle"), " in ", counted(options.subsets, "subset"),
                          "; log-likelihood ", likelihood, ", last relative change ", change, "\n");
  if (!arguments.sinogram) {
    const double error = error_from_phantom(result);
    outcome.add({{"relative_error", error}});
    outcome.summary += text("relative error ", error, "\n");
  } else {
    warn_unless_saved(arguments, outcome);
  }
  warn_of_wrong_unit(arguments, geometry.angles_in_degrees, outcome);
  if (unexplained > 0) {
    outcome.warnings.push_back(text("the image projects to zero at ", counted(unexplained, "measurement"),
                                    " above zero, which OSEM cannot fit; give a --background, or fewer --subsets"));
  }
  return outcome;
}

}  // namespace

Action reconstruct_command(const Subcommand& command) {
  return make_action(command, declare_reconstruct, reconstruct_in<float>, reconstruct_in<double>);
}

}  // namespace graphloop::cli
