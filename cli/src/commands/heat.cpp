// graphloop heat: explicit time steps of the heat equation, with snapshots on the way.
#include <charconv>
#include <filesystem>
#include <vector>

#include <graphloop/io/memory.hpp>
#include <graphloop/io/output_file.hpp>
#include <graphloop/solvers/heat.hpp>

#include "commands/commands.hpp"
#include "problems/field.hpp"
#include "problems/stacks.hpp"
#include "support/progress.hpp"

namespace graphloop::cli {
namespace {

constexpr Index default_heat_side = 256;

struct HeatArguments : RunArguments {
  std::optional<std::string> field;
  std::vector<Index> size;
  Index steps = 100;
  std::optional<double> rate;
  EdgeArguments edges{Boundary::zero};
  std::optional<Index> snapshot_every;
  MpiArguments mpi;
};

void declare_heat(const Subcommand& command, HeatArguments& arguments) {
  command.file("FIELD", arguments.field, "The first temperatures, as .npy, TIFF or PNG [a hot square or cube]");
  declare_size(command, arguments.size, "The cells along each axis [those of FIELD, or 256x256]");
  command.count("--steps", arguments.steps, "How many time steps to take");
  command.number("--rate", arguments.rate, positive,
                 "Diffusivity times dt over h^2, up to 1/4 in 2-D and 1/6 in 3-D [0.8 of that]");
  declare_edges(command, arguments.edges);
  command.count("--snapshot-every", arguments.snapshot_every,
                "Also write the field after every so many steps, as u_0100.npy for --output u.npy", {.least = 1});
  declare_palette(command, arguments.palette);
  declare_mpi(command, arguments.mpi);
  declare_run(command, arguments, "Where to write the result: .npy, .tif, or .png for a picture of a 2-D field");
}

/// Returns this process's part of a field that is 1 in the middle half of every axis, and 0 around that.
template <Precision Real>
std::vector<Real> hot_block(const std::vector<Index>& size, const Subdomain& part) {
  std::vector<Real> cells{1};
  for (std::size_t axis = 0; axis < size.size(); ++axis) {
    const Index first = axis == 0 ? part.begin - part.before : 0, count = axis == 0 ? part.held() : size[axis];
    std::vector<Real> more;
    more.reserve(cells.size() * static_cast<std::size_t>(count));
    for (const Real outer : cells) {
      for (Index index = first; index < first + count; ++index)
        more.push_back(index >= size[axis] / 4 && index < size[axis] - size[axis] / 4 ? outer : 0);
    }
    cells = std::move(more);
  }
  return cells;
}

/// Returns a snapshot's file name. The step's number is padded to as many digits as `steps`, so that the names sort.
std::string snapshot_path(const std::string& output, Index step, Index steps) {
  std::filesystem::path path = output;
  std::string digits = std::to_string(step);
  digits.insert(0, std::to_string(steps).size() - digits.size(), '0');
  return path.replace_filename(path.stem().string() + "_" + digits + path.extension().string());
}

void check_snapshots(const HeatArguments& arguments, Index every) {
  if (!arguments.output) throw UsageError("--snapshot-every needs --output, after which the snapshots are named");
  if (every > arguments.steps) return;
  const std::filesystem::path first = snapshot_path(*arguments.output, every, arguments.steps);
  io::check_writable(first);
  // The others differ only if something is in their place, such as the earlier snapshot that this run starts from.
  for (const auto& entry : std::filesystem::directory_iterator(std::filesystem::absolute(first).parent_path())) {
    const std::string stem = entry.path().stem();
    Index step = 0;
    std::from_chars(stem.data() + (stem.rfind('_') + 1), stem.data() + stem.size(), step);
    if (step <= 0 || step > arguments.steps || step % every != 0) continue;
    const std::string snapshot = snapshot_path(*arguments.output, step, arguments.steps);
    check_destinations({.output = snapshot}, {arguments.field});
    io::check_writable(snapshot);
  }
}

/// Returns one colour range for all pictures: that of the first field and its boundary, which no time step widens.
io::ColourRange colours_for(const Statistics& first, const EdgeArguments& edges) {
  if (edges.boundary == Boundary::reflect || edges.boundary == Boundary::periodic) return {first.min, first.max};
  return {std::min(first.min, edges.value), std::max(first.max, edges.value)};
}

/// Takes the steps in stretches between snapshots, and calls `after(run, is_whole)` with `u` ready after each.
/// `is_whole` is false for a stretch that was cut short.
template <Precision Real, int Rank, class After>
Run take_stretches(const HeatArguments& arguments, const Processes& processes, HeatOptions options,
                   const DoubleBuffer<Real, Rank>& u, const After& after) {
  const Index stretch = arguments.snapshot_every.value_or(arguments.steps);
  ProgressBar bar(arguments.printing);
  const Monitor draw = bar.monitor();
  Run run;
  const auto monitor = [&](const Progress& progress) {
    return draw({"heat", run.iterations + progress.iterations, arguments.steps});
  };
  std::optional<Program> program;
  do {
    const Index count = std::min(stretch, arguments.steps - run.iterations);
    if (!program || count != stretch) {
      options.steps = count;
      program.emplace(u.context(), [&](Sequence& steps) { Heat<Real, Rank>(options).append_to(steps, u); });
    }
    const Stopwatch stopwatch;
    const Report report = processes.run(*program, monitor);
    run = {run.iterations + report.iterations, report.stop_reason, run.seconds + stopwatch.seconds()};
    after(run, report.iterations == stretch);
    if (run.iterations < arguments.steps && processes.combine(Combination::max, monitor({}) ? 0 : 1) > 0)
      run.stop_reason = StopReason::cancelled;
  } while (run.iterations < arguments.steps && run.stop_reason == StopReason::completed);
  return run;
}

template <Precision Real, int Rank>
Outcome heat_in(const HeatArguments& arguments, const Processes& processes, GridField<Real> field) {
  const io::ImageFormat format = format_of_field<Real>(field.size, field.source);
  if (arguments.output) processes.check_output(*arguments.output, format);
  const Context context = processes.context(arguments.backend);
  const Subdomain part =
      processes.split(field.size[0], default_halo(Rank), arguments.edges.boundary == Boundary::periodic);
  const HeatOptions options{
      .rate = arguments.rate,
      .boundary = arguments.edges.boundary,
      .boundary_value = arguments.edges.value,
      .history = make_history(arguments, context, arguments.snapshot_every.value_or(arguments.steps)),
      .subdomain = if_shared(part)};
  const Shape<Rank> shape = part.local_shape(shape_of<Rank>(field.size));
  io::require_memory("a grid of " + text_of_size(field.size), "diffusing it",
                     cells_in(shape) * sizeof(Real) * ((field.values.empty() ? 1 : 0) + (context.on_gpu() ? 0 : 2)));
  const DoubleBuffer<Real, Rank> u(context, shape);
  if (arguments.field) {
    processes.read(*arguments.field, part, &field.values);
  } else {
    field.values = hot_block<Real>(field.size, part);
  }
  u.current().assign(field.values);
  const std::span<const Real> owned = owned_values(part, field.values);
  const io::ColourRange colours = colours_for(statistics_of(owned, processes), arguments.edges);

  Index snapshots = 0;
  std::vector<double> history;
  Run run = take_stretches(arguments, processes, options, u, [&](const Run& so_far, bool is_whole) {
    u.current().copy_to(field.values);
    if (options.history) std::ranges::copy(options.history->to_host(), std::back_inserter(history));
    if (!arguments.snapshot_every || !arguments.output || !is_whole) return;
    processes.write(snapshot_path(*arguments.output, so_far.iterations, arguments.steps), format, part, owned, colours);
    ++snapshots;
  });

  const Statistics last = statistics_of(owned, processes);
  if (!last.finite) run.stop_reason = StopReason::non_finite;
  if (arguments.output) processes.write(*arguments.output, format, part, owned, colours);
  Outcome outcome =
      describe_run(arguments, context, "heat", run, "the sum of a cell's neighbours overflowed. Scale the field down.");
  outcome.silent = !processes.leads();
  if (processes.leads()) write_history(arguments, "max_change", 1, history, run, outcome);
  outcome.add({{"size", field.size}, {"snapshots", snapshots}});
  outcome.add(last.fields());
  outcome.add(processes.fields());
  outcome.summary +=
      text(arguments.field ? "" : "generated field: ", text_of_size(field.size), " grid; ", last.words(), "\n");
  warn_of_ignored_description(field.source, outcome);
  if (arguments.field) warn_unless_saved(arguments, outcome);
  return outcome;
}

template <Precision Real>
Outcome heat_in(const HeatArguments& arguments) {
  const std::unique_ptr<Processes> processes = join_processes(arguments.mpi);
  arguments.edges.check(arguments.in_float);
  check_destinations(arguments, {}, arguments.field);
  if (arguments.snapshot_every) check_snapshots(arguments, *arguments.snapshot_every);
  GridField<Real> field{arguments.size.empty() ? std::vector(2, default_heat_side) : arguments.size, {}};
  if (arguments.field) {
    field.source = processes->open(*arguments.field, arguments.palette, arguments.size, &field.values);
    field.size = field.source.array_shape;
  }
  if (field.size.size() == 2) return heat_in<Real, 2>(arguments, *processes, std::move(field));
  return heat_in<Real, 3>(arguments, *processes, std::move(field));
}

}  // namespace

Action heat_command(const Subcommand& command) {
  return make_action(command, declare_heat, heat_in<float>, heat_in<double>);
}

}  // namespace graphloop::cli
