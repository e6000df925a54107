// graphloop denoise: Perona-Malik diffusion of an image, or of each image of a stack.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <span>
#include <vector>

#include <graphloop/solvers/perona_malik.hpp>

#include "commands.hpp"
#include "progress.hpp"
#include "run.hpp"
#include "text.hpp"

namespace graphloop::cli {
namespace {

struct DenoiseArguments : RunArguments {
  std::optional<std::string> image;
  io::LastAxis last_axis = io::LastAxis::unknown;
  std::optional<double> kappa;
  PeronaMalikOptions diffusion;
};

void declare_denoise(const Subcommand& command, DenoiseArguments& arguments) {
  PeronaMalikOptions& diffusion = arguments.diffusion;
  command.file("IMAGE", arguments.image, "A PNG, TIFF or .npy file [a generated image]");
  command.count("--iterations", diffusion.iterations, "How many time steps to take");
  command.number("--kappa", arguments.kappa, positive,
                 "Larger differences are edges; in the file's units [20/255 of the image's range]");
  command.number("--lambda", diffusion.lambda, positive, "The time step, up to the stability limit of 0.25 [0.2]");
  command.choice("--conductance", diffusion.conductance,
                 {{"exponential", Conductance::exponential}, {"rational", Conductance::rational}},
                 "exp(-(d/kappa)^2) or 1/(1+(d/kappa)^2)");
  command.choice("--boundary", diffusion.boundary, {{"reflect", Boundary::reflect}, {"zero", Boundary::zero}},
                 "What lies past the edge");
  declare_last_axis(command, arguments.last_axis);
  declare_run(command, arguments, "Where to write the result: .png, .tif or .npy");
}

// The library's default kappa is meant for values that span this much.
constexpr double default_kappa_span = 255;

/// A bright disc on a dark ground, under noise that is the same every time.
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

/// Every channel but alpha, which is the last of two or four.
Index colours_of(const io::ImageFormat& format) {
  return format.channels == 2 || format.channels == 4 ? format.channels - 1 : format.channels;
}

/// Calls `visit(sample, cell)` to pair each colour sample of the image with its place in a stack of planes.
template <Precision Real, class Visit>
void pair_with_planes(io::Image<Real>& image, std::span<Real> planes, Visit visit) {
  const io::ImageFormat& format = image.format;
  const Index pixels = format.height * format.width;
  auto cell = planes.begin();
  for (Index frame = 0; frame < format.frames; ++frame) {
    for (Index colour = 0; colour < colours_of(format); ++colour) {
      const auto first = image.samples.begin() + frame * pixels * format.channels + colour;
      for (Index pixel = 0; pixel < pixels; ++pixel) visit(first[pixel * format.channels], *cell++);
    }
  }
}

struct Statistics {
  double mean;
  double min;
  double max;
};

template <Precision Real>
Statistics statistics_of(const std::vector<Real>& values) {
  const auto [min, max] = std::ranges::minmax(values);
  return {std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size()), min, max};
}

/// Scales the library's default to the image, so that its units do not matter.
double default_kappa(const Statistics& image) {
  const double kappa = PeronaMalikOptions{}.kappa;
  return image.max > image.min ? kappa * (image.max - image.min) / default_kappa_span : kappa;
}

template <Precision Real>
Outcome denoise_in(const DenoiseArguments& arguments) {
  check_destinations(arguments, {});
  io::Image<Real> image =
      arguments.image ? io::read_image<Real>(*arguments.image, arguments.last_axis) : noisy_disc<Real>();
  const io::ImageFormat& format = image.format;
  if (arguments.output) io::check_image_output(*arguments.output, format);

  const Shape<3> shape{format.frames * colours_of(format), format.height, format.width};
  std::vector<Real> planes(static_cast<std::size_t>(shape[0] * shape[1] * shape[2]));
  pair_with_planes<Real>(image, planes, [](Real sample, Real& cell) { cell = sample; });

  const Context context(arguments.backend);
  PeronaMalikOptions options = arguments.diffusion;
  options.kappa = arguments.kappa ? *arguments.kappa : default_kappa(statistics_of(planes));
  options.history = make_history(arguments, context, options.iterations);
  const PeronaMalik<Real> diffusion(options);
  const DoubleBuffer<Real, 3> u(context, shape);
  u.current().assign(planes);

  const Stopwatch stopwatch;
  const Report report = diffusion.solve(u, ProgressBar(arguments.printing).monitor());
  Run run{report.iterations, report.stop_reason, stopwatch.seconds()};

  u.current().copy_to(planes);
  if (!std::ranges::all_of(planes, [](Real value) { return std::isfinite(value); })) {
    run.stop_reason = StopReason::non_finite;
  }
  pair_with_planes<Real>(image, planes, [](Real& sample, Real cell) { sample = cell; });
  if (arguments.output) io::write_image(*arguments.output, format, image.samples);

  Outcome outcome = describe_run(arguments, context, "perona_malik", run,
                                 "the difference between two pixels overflowed. Scale the image down.");
  if (options.history) write_history(arguments, "max_change", 1, options.history->to_host(), run, outcome);
  const auto [mean, min, max] = statistics_of(planes);
  outcome.add({{"frames", format.frames},
               {"height", format.height},
               {"width", format.width},
               {"channels", format.channels},
               {"kappa", options.kappa},
               {"mean", mean},
               {"min", min},
               {"max", max}});
  outcome.summary += text(arguments.image ? "" : "generated image: ", counted(format.frames, "frame"), " of ",
                          format.height, " x ", format.width, ", ", counted(format.channels, "channel"), ", kappa ",
                          options.kappa, "; mean ", mean, ", from ", min, " to ", max, "\n");
  if (arguments.image && !arguments.output && !arguments.printing.json) {
    outcome.warnings.emplace_back("the result was not saved; give --output FILE to keep it");
  }
  return outcome;
}

Outcome run_denoise(const DenoiseArguments& arguments) {
  return arguments.in_float ? denoise_in<float>(arguments) : denoise_in<double>(arguments);
}

}  // namespace

Action denoise_command(const Subcommand& command) { return make_action(command, declare_denoise, run_denoise); }

}  // namespace graphloop::cli
