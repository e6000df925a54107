// graphloop denoise: Perona-Malik diffusion of an image, of each image of a stack, or of a volume.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <span>
#include <vector>

#include <graphloop/solvers/perona_malik.hpp>

#include "commands/commands.hpp"
#include "problems/field.hpp"
#include "problems/stacks.hpp"
#include "support/progress.hpp"
#include "support/run.hpp"
#include "support/text.hpp"

namespace graphloop::cli {
namespace {

struct DenoiseArguments : RunArguments {
  std::optional<std::string> image;
  io::LastAxis last_axis = io::LastAxis::unknown;
  bool is_volume = false;
  bool takes_files_spacing = false;
  bool has_no_alpha = false;
  /// The values of --kappa: none, one for a constant kappa, or two for the first and the last of a linear one.
  std::vector<double> kappa;
  bool estimates_kappa = false;
  std::vector<double> kappa_range;
  EdgeArguments edges{Boundary::reflect};
  PeronaMalikOptions diffusion;
};

void declare_denoise(const Subcommand& command, DenoiseArguments& arguments) {
  PeronaMalikOptions& diffusion = arguments.diffusion;
  command.file("IMAGE", arguments.image, "A PNG, TIFF or .npy file [a generated image]");
  command.count("--iterations", diffusion.iterations, "How many time steps to take");
  command.value(
      "--kappa", "K|FROM:TO|auto", "Steeper slopes are edges; in the file's units [20/255 of the image's range]",
      [&](const std::string& word) {
        arguments.estimates_kappa = word == "auto";
        if (word != "auto")
          arguments.kappa =
              read_numbers("--kappa", word, ':', 1, 2, {"a number above 0, two as FROM:TO, or auto", positive.admits});
      });
  command.value(
      "--kappa-range", "LEAST:MOST", "What --kappa auto is clamped to [1/255 to 100/255 of the image's range]",
      [&](const std::string& word) {
        arguments.kappa_range =
            read_numbers("--kappa-range", word, ':', 2, 2, {"two numbers above 0, as LEAST:MOST", positive.admits});
      });
  command.number("--lambda", diffusion.lambda, positive,
                 "The time step, up to the stability limit [0.8 of that: 0.2 for an image]");
  command.choice("--conductance", diffusion.conductance,
                 {{"exponential", Conductance::exponential}, {"rational", Conductance::rational}},
                 "exp(-(d/kappa)^2) or 1/(1+(d/kappa)^2)");
  declare_edges(command, arguments.edges);
  command.flag("--volume", arguments.is_volume, "Diffuse across the slices of a stack, or else its pages or frames");
  command.value("--spacing", "Y,X|Z,Y,X|file", "The distances between cells; three imply --volume [1]",
                [&](const std::string& word) {
                  arguments.takes_files_spacing = word == "file";
                  if (word == "file") return;
                  diffusion.spacing =
                      read_numbers("--spacing", word, ',', 2, 3,
                                   {"file, or two or three numbers above 0, such as 2.5,1,1", positive.admits});
                });
  command.flag("--no-alpha", arguments.has_no_alpha, "Diffuse every channel, even one that would be taken for alpha");
  declare_last_axis(command, arguments.last_axis);
  declare_palette(command, arguments.palette);
  declare_run(command, arguments, "Where to write the result: .png, .tif or .npy");
}

// The defaults for kappa are meant for values that span this much.
constexpr double default_kappa_span = 255;
constexpr AutomaticKappa default_kappa_range{.least = 1, .most = 100};

/// Returns an image of a bright disc on a dark ground, under noise that is the same every time.
template <Precision Real>
io::Image<Real> noisy_disc() {
  constexpr int side = 256;
  constexpr unsigned noise_levels = 25;
  io::Image<Real> image{.format = {.height = side, .width = side, .sample_type = io::SampleType::uint8}};
  std::mt19937 random;
  for (int y = -side / 2; y < side / 2; ++y) {
    for (int x = -side / 2; x < side / 2; ++x) {
      const unsigned level = std::hypot(y, x) < side / 3.0 ? 190 : 40;
      image.samples.push_back(static_cast<Real>(level + random() % noise_levels));
    }
  }
  return image;
}

/// Calls `visit(sample, cell)` to pair each sample of the image, apart from alpha, with its place in a stack of planes.
/// That goes colour by colour, and has the slices of each volume together.
template <Precision Real, class Visit>
void pair_with_planes(io::Image<Real>& image, std::span<Real> planes, Visit visit) {
  const io::ImageFormat& format = image.format;
  const Index pixels = format.height * format.width;
  std::vector<Index> frames(static_cast<std::size_t>(format.frames));
  std::iota(frames.begin(), frames.end(), 0);
  Index slice_stride = 1;
  for (const io::StackAxis& axis : format.axes) slice_stride = axis.letter == 'Z' ? 1 : slice_stride * axis.extent;
  // The key is the first frame of the volume that a frame belongs to.
  std::ranges::stable_sort(frames, {}, [&](Index frame) { return frame - format.position('Z', frame) * slice_stride; });

  auto cell = planes.begin();
  for (Index channel = 0; channel < format.channels; ++channel) {
    if (format.is_alpha(channel)) continue;
    for (const Index frame : frames) {
      const auto first = image.samples.begin() + frame * pixels * format.channels + channel;
      for (Index pixel = 0; pixel < pixels; ++pixel) visit(first[pixel * format.channels], *cell++);
    }
  }
}

/// Decides whether to diffuse across slices, and with what spacing. Adds warnings about how the image was understood.
DenoiseArguments fitted_to(const io::ImageFormat& format, DenoiseArguments arguments, Outcome& notes) {
  const std::string name = arguments.image.value_or("the generated image");
  std::vector<double>& spacing = arguments.diffusion.spacing;
  arguments.is_volume = arguments.is_volume || spacing.size() == 3;
  if (arguments.is_volume && !format.axes.empty() && slices_of(format) == 1) {
    if (format.extent('Q') > 1) {
      throw io::InputError(name,
                           text("has the axes ", text_of_axes(format), ", and does not say which is depth; save it as ",
                                "an ImageJ or OME stack, or leave out --volume"));
    }
    notes.warnings.push_back(text("the stack has ", text_of_axes(format), " and no slices, so --volume has no effect; ",
                                  "if those are slices, say so in the file"));
    arguments.is_volume = false;
    if (spacing.size() == 3) spacing.erase(spacing.begin());
  }
  if (arguments.takes_files_spacing) {
    spacing = {format.spacing.y, format.spacing.x};
    if (arguments.is_volume) spacing.insert(spacing.begin(), format.spacing.z);
    if (std::ranges::min(spacing) == 0) {
      throw io::InputError(name, text("does not say how far apart its ", spacing.back() == 0 ? "pixels" : "slices",
                                      " are; give --spacing ", arguments.is_volume ? "Z,Y,X" : "Y,X"));
    }
  }
  warn_of_ignored_description(format, notes);
  if (format.array_shape.size() == 4 && format.channels > 4 && format.height < format.channels) {
    notes.warnings.push_back(text("the array is read as (frames, height, width, channels), with ", format.channels,
                                  " channels; move the channels to its last axis if they are not there"));
  } else if (!format.array_shape.empty() && format.colours() < format.channels) {
    notes.warnings.emplace_back("the last channel is taken for alpha, and left alone; if it is data, give --no-alpha");
  }
  return arguments;
}

/// Returns the kappa that the arguments ask for. Defaults are scaled to the image and its spacing, to suit any units.
Kappa kappa_for(const DenoiseArguments& arguments, const Statistics& image) {
  const std::vector<double>& spacing = arguments.diffusion.spacing;
  const double span = image.max > image.min ? image.max - image.min : default_kappa_span;
  const auto scaled = [&](double kappa) {
    return kappa * span / default_kappa_span / (spacing.empty() ? 1 : std::ranges::min(spacing));
  };
  const std::vector<double>& range = arguments.kappa_range;
  if (arguments.estimates_kappa) {
    return range.empty() ? AutomaticKappa{scaled(default_kappa_range.least), scaled(default_kappa_range.most)}
                         : AutomaticKappa{range[0], range[1]};
  }
  if (!range.empty()) throw UsageError("--kappa-range is what --kappa auto is clamped to. Give both, or neither.");
  if (arguments.kappa.size() == 2) return LinearKappa{arguments.kappa[0], arguments.kappa[1]};
  return arguments.kappa.empty() ? scaled(PeronaMalikOptions{}.kappa.constant().value_or(0)) : arguments.kappa[0];
}

/// Returns the kappa of the last iteration, or NaN if it is not known.
double last_kappa(const PeronaMalikOptions& options, Index iterations) {
  if (const auto& fixed = options.kappa.constant()) return *fixed;
  if (const auto& linear = options.kappa.linear()) {
    return iterations > 1 ? std::lerp(linear->first, linear->last,
                                      static_cast<double>(iterations - 1) / static_cast<double>(options.iterations - 1))
                          : linear->first;
  }
  const std::vector<double> estimates =
      options.kappa_history ? options.kappa_history->to_host() : std::vector<double>{};
  return iterations > 0 && std::ssize(estimates) == iterations ? estimates.back() : NAN;
}

template <Precision Real, int Rank>
Run diffuse_planes(const Context& context, const PeronaMalikOptions& options, const Printing& printing,
                   const Shape<Rank + 1>& shape, std::vector<Real>& planes) {
  const PeronaMalik<Real, Rank> diffusion(options);
  const DoubleBuffer<Real, Rank + 1> u(context, shape);
  u.current().assign(planes);
  const Stopwatch stopwatch;
  const Report report = diffusion.solve(u, ProgressBar(printing).monitor());
  const Run run{report.iterations, report.stop_reason, stopwatch.seconds()};
  u.current().copy_to(planes);
  return run;
}

template <Precision Real>
Outcome denoise_in(const DenoiseArguments& given) {
  given.edges.check(given.in_float);
  check_destinations(given, {}, given.image);
  io::Image<Real> image =
      given.image ? io::read_image<Real>(*given.image, {given.last_axis, given.palette}) : noisy_disc<Real>();
  io::ImageFormat& format = image.format;
  if (given.output) io::check_image_output(*given.output, format);
  const io::ImageFormat written = format;
  if (given.has_no_alpha) format.bands.assign(static_cast<std::size_t>(format.channels), io::Band::data);
  Outcome notes;
  const DenoiseArguments arguments = fitted_to(format, given, notes);

  const Index colours = format.colours();
  std::vector<Real> planes(static_cast<std::size_t>(colours * format.frames * format.height * format.width));
  pair_with_planes<Real>(image, planes, [](Real sample, Real& cell) { cell = sample; });

  const Context context = make_context(arguments.backend);
  PeronaMalikOptions options = arguments.diffusion;
  options.kappa = kappa_for(arguments, statistics_of<Real>(planes));
  options.boundary = arguments.edges.boundary;
  options.boundary_value = arguments.edges.value;
  options.history = make_history(arguments, context, options.iterations);
  if (arguments.estimates_kappa) options.kappa_history = make_history(context, options.iterations);
  const bool is_volume = arguments.is_volume;
  const Index slices = slices_of(format);
  Run run = is_volume ? diffuse_planes<Real, 3>(context, options, arguments.printing,
                                                {colours * format.frames / slices, slices, format.height, format.width},
                                                planes)
                      : diffuse_planes<Real, 2>(context, options, arguments.printing,
                                                {colours * format.frames, format.height, format.width}, planes);

  const Statistics result = statistics_of<Real>(planes);
  if (!result.finite) run.stop_reason = StopReason::non_finite;
  pair_with_planes<Real>(image, planes, [](Real& sample, Real cell) { sample = cell; });
  if (arguments.output) io::write_image(*arguments.output, written, image.samples);

  Outcome outcome = describe_run(arguments, context, "perona_malik", run,
                                 "the difference between two pixels overflowed. Scale the image down.");
  if (options.history) write_history(arguments, "max_change", 1, options.history->to_host(), run, outcome);
  const double kappa = last_kappa(options, run.iterations);
  outcome.warnings.insert(outcome.warnings.end(), notes.warnings.begin(), notes.warnings.end());
  outcome.add(size_fields(format));
  outcome.add({{"volume", is_volume}, {"kappa", kappa}});
  if (!options.spacing.empty()) outcome.add({{"spacing", options.spacing}});
  outcome.add(result.fields());
  outcome.summary +=
      text(arguments.image ? "" : "generated image: ", text_of_image(format, is_volume ? "plane" : "frame"), ", kappa ",
           kappa, options.kappa.constant() ? "; " : " at the end; ", result.words(), "\n");
  if (arguments.image) warn_unless_saved(arguments, outcome);
  return outcome;
}

}  // namespace

Action denoise_command(const Subcommand& command) {
  return make_action(command, declare_denoise, denoise_in<float>, denoise_in<double>);
}

}  // namespace graphloop::cli
