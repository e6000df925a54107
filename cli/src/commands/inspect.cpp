// graphloop inspect: what a file holds.
#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

#include <graphloop/error.hpp>
#include <graphloop/io/errors.hpp>
#include <graphloop/io/file_kind.hpp>
#include <graphloop/io/graph.hpp>
#include <graphloop/io/vector.hpp>
#include <graphloop/solvers/linear_method.hpp>

#include "commands/commands.hpp"
#include "problems/host_matrix.hpp"
#include "problems/stacks.hpp"
#include "support/run.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"

namespace graphloop::cli {
namespace {

struct InspectArguments {
  std::string file;
  io::ImageOptions reading;
  Printing printing;
};

void declare_inspect(const Subcommand& command, InspectArguments& arguments) {
  command.file("FILE", arguments.file, "A matrix, image, array, vector or edge list");
  declare_last_axis(command, arguments.reading.last_axis);
  declare_palette(command, arguments.reading.palette);
  declare_printing(command, arguments.printing);
}

Outcome describe_matrix(const io::CsrMatrix& matrix) {
  const MatrixTraits traits = traits_of(matrix);
  const MethodAdvice advice = advice_for(traits);
  return {.fields = {{"kind", "matrix"},
                     {"rows", Index{matrix.rows}},
                     {"columns", Index{matrix.columns}},
                     {"nonzeros", traits.nonzeros},
                     {"sum", traits.sum},
                     {"symmetric", traits.symmetric},
                     {"zero_diagonals", traits.zero_diagonals},
                     {"suited_method", std::string(advice.method ? to_string(*advice.method) : "none")}},
          .summary = text("matrix: ", matrix.rows, " x ", matrix.columns, ", ", counted(traits.nonzeros, "nonzero"),
                          ", sum ", traits.sum, traits.symmetric ? ", symmetric, " : ", not symmetric, ",
                          counted(traits.zero_diagonals, "zero"), " on the diagonal\n", advice.sentence, "\n")};
}

Outcome describe_image(const io::Image<double>& image) {
  const auto& [format, samples] = image;
  const Index pixels = format.height * format.width;
  long double sum = 0;
  for (Index frame = 0; frame < format.frames; ++frame) {
    if (format.position('C', frame) != 0) continue;
    for (Index pixel = 0; pixel < pixels; ++pixel)
      sum += samples[static_cast<std::size_t>((frame * pixels + pixel) * format.channels)];
  }
  const Index count = format.frames / format.extent('C') * pixels;
  const auto mean = static_cast<double>(sum / static_cast<long double>(count));
  const auto [min, max] = std::ranges::minmax(samples);
  const std::string sample_type(name_of(format.sample_type));
  Outcome outcome{.fields = {{"kind", "image"}},
                  .summary = text("image: ", text_of_image(format, "frame"), " of ", sample_type, ", from ", min,
                                  " to ", max, "; the first channel's mean is ", mean, "\n")};
  outcome.add(size_fields(format));
  outcome.add({{"sample_type", sample_type}, {"first_channel_mean", mean}, {"min", min}, {"max", max}});
  if (!format.array_shape.empty()) outcome.add({{"shape", format.array_shape}});
  if (const io::Spacing& spacing = format.spacing; spacing.x > 0 && spacing.y > 0) {
    std::vector<double> distances{spacing.y, spacing.x};
    if (spacing.z > 0 && format.frames > 1) distances.insert(distances.begin(), spacing.z);
    outcome.add({{"spacing", distances}, {"unit", spacing.unit}});
    outcome.summary += text("spacing ", distances.size() == 3 ? text(spacing.z, " x ") : "", spacing.y, " x ",
                            spacing.x, " ", spacing.unit, "\n");
  }
  warn_of_ignored_description(format, outcome);
  return outcome;
}

Outcome describe_vector(const std::vector<double>& values) {
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  const auto [min, max] = std::ranges::minmax(values);
  return {
      .fields = {{"kind", "vector"}, {"length", Index{std::ssize(values)}}, {"sum", sum}, {"min", min}, {"max", max}},
      .summary =
          text("vector: ", counted(std::ssize(values), "value"), " from ", min, " to ", max, ", sum ", sum, "\n")};
}

Outcome describe_edge_list(const io::EdgeList& graph) {
  const Index nodes = std::ssize(graph.names);
  const Index edges = std::ssize(graph.sources);
  return {.fields = {{"kind", "edge_list"}, {"nodes", nodes}, {"listed_edges", edges}},
          .summary = text("edge list: ", counted(nodes, "node"), ", ", counted(edges, "edge"), " as listed\n"),
          .warnings = graph.doubts};
}

/// Plain text has no signature, so it is whichever of the two its lines allow.
Outcome describe_text(const std::string& path) {
  try {
    return describe_vector(io::read_vector<double>(path));
  } catch (const io::InputError& as_vector) {
    try {
      return describe_edge_list(io::read_graph(path));
    } catch (const io::InputError& as_edges) {
      throw UsageError(text("the file is neither a vector nor an edge list.\n  As a vector: ", as_vector.what(),
                            "\n  As an edge list: ", as_edges.what()));
    }
  }
}

Outcome describe_file(const InspectArguments& arguments) {
  const io::FileKind kind = io::identify(arguments.file);
  if (kind == io::FileKind::matrix_market) return describe_matrix(io::read_matrix(arguments.file));
  if (kind == io::FileKind::text) return describe_text(arguments.file);
  return describe_image(io::read_image<double>(arguments.file, arguments.reading));
}

Outcome run_inspect(const InspectArguments& arguments) {
  const Stopwatch stopwatch;
  const Outcome contents = describe_file(arguments);
  Outcome outcome{.fields = common_fields(Backend::host, "CPU", stopwatch.seconds()),
                  .summary = contents.summary,
                  .warnings = contents.warnings};
  outcome.add(contents.fields);
  return outcome;
}

}  // namespace

Action inspect_command(const Subcommand& command) { return make_action(command, declare_inspect, run_inspect); }

}  // namespace graphloop::cli
