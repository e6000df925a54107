// graphloop clustering: the triangles and clustering coefficients of a graph.
#include <string>
#include <vector>

#include <graphloop/io/csv.hpp>
#include <graphloop/io/graph.hpp>
#include <graphloop/solvers/clustering.hpp>

#include "commands/commands.hpp"
#include "support/run.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"

namespace graphloop::cli {
namespace {

struct ClusteringArguments : RunArguments {
  std::string graph;
  bool has_no_comments = false;
  ClusteringOptions clustering;
};

void declare_clustering(const Subcommand& command, ClusteringArguments& arguments) {
  command.file("GRAPH", arguments.graph, "An edge list or a Matrix Market file");
  command.flag("--directed", arguments.clustering.directed, "Let each edge run from its first node to its second");
  command.flag("--no-comments", arguments.has_no_comments, "Let # and % start an id, below the first row");
  declare_computation(command, arguments, "A .csv file to write, with a row for each node");
}

void write_node_table(const std::string& path, const std::vector<std::string>& names, const Clustering& clustering) {
  const std::vector<double> coefficients = clustering.coefficients().to_host();
  const std::vector<Index> triangles = clustering.node_triangles().to_host(), degrees = clustering.degrees().to_host();
  io::CsvWriter table(path, {"node", "clustering", "triangles", "degree"});
  for (std::size_t node = 0; node < names.size(); ++node) {
    table.write_row({names[node], coefficients[node], triangles[node], degrees[node]});
  }
  table.commit();
}

Outcome run_clustering(const ClusteringArguments& arguments) {
  check_destinations(arguments, {arguments.graph});
  if (arguments.output) io::check_csv_output(*arguments.output);
  const io::EdgeList graph = io::read_graph(arguments.graph, {.has_comments = !arguments.has_no_comments});
  const Context context = make_context(arguments.backend);

  const Stopwatch stopwatch;
  const Clustering clustering(context, std::ssize(graph.names), graph.sources, graph.targets, arguments.clustering);
  clustering.solve();
  const double seconds = stopwatch.seconds();
  if (arguments.output) write_node_table(*arguments.output, graph.names, clustering);

  const bool directed = arguments.clustering.directed;
  const Index triangles = clustering.triangles().to_host();
  const double average = clustering.average_clustering().to_host(), transitivity = clustering.transitivity().to_host();
  Outcome outcome{.fields = common_fields(context.backend(), context.device_name(), seconds)};
  outcome.add({{"directed", directed},
               {"nodes", clustering.nodes()},
               {"edges", clustering.edges()},
               {"self_loops_removed", clustering.self_loops()},
               {"triangles", triangles},
               {"average_clustering", average},
               {"transitivity", transitivity}});
  outcome.summary = text(
      "clustering: ", timing_text(context, seconds), "\n", counted(clustering.nodes(), "node"), ", ",
      counted(clustering.edges(), directed ? "directed edge" : "edge"),
      clustering.self_loops() > 0 ? text(" without the ", counted(clustering.self_loops(), "self-loop")) : "", ", ",
      counted(triangles, "triangle"), "; average clustering ", average, ", transitivity ", transitivity, "\n");
  outcome.warnings = graph.doubts;
  if (graph.commented_rows > 0) {
    outcome.warnings.push_back(text("the comments include ", counted(graph.commented_rows, "line"),
                                    " shaped like a row, first on line ", graph.first_commented_line,
                                    "; if ids can start with # or %, give --no-comments"));
  }
  return outcome;
}

}  // namespace

Action clustering_command(const Subcommand& command) {
  return make_action(command, declare_clustering, run_clustering);
}

}  // namespace graphloop::cli
