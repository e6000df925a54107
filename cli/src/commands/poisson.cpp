// graphloop poisson: -laplace(u) = f on the unit square or cube, with u = 0 on the boundary.
#include "commands/poisson.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <sstream>
#include <vector>

#include <graphloop/io/errors.hpp>
#include <graphloop/io/memory.hpp>
#include <graphloop/solvers/multigrid.hpp>
#include <graphloop/solvers/poisson_jacobi.hpp>

#include "commands/commands.hpp"
#include "problems/field.hpp"
#include "problems/host_matrix.hpp"
#include "problems/host_poisson.hpp"
#include "problems/stacks.hpp"
#include "support/progress.hpp"
#include "support/run.hpp"
#include "support/text.hpp"

namespace graphloop::cli {
namespace {

std::vector<Wall> read_walls(const std::string& words) {
  const std::map<std::string, Wall> names{
      {"dirichlet", Wall::dirichlet}, {"neumann", Wall::neumann}, {"periodic", Wall::periodic}};
  std::vector<Wall> walls;
  std::istringstream list(words + ",");
  for (std::string word; std::getline(list >> std::ws, word, ',');) {
    if (!names.contains(word))
      throw UsageError(
          text("--walls: \"", word, "\" is not dirichlet, neumann or periodic. Put commas between the sides."));
    walls.push_back(names.at(word));
  }
  return walls;
}

void declare_poisson(const Subcommand& command, PoissonArguments& arguments) {
  declare_size(command, arguments.size, "The unknowns along each axis [those of --rhs, or 255x255]");
  command.file("--rhs", arguments.rhs, "f at the unknowns, as .npy, TIFF or PNG [a problem with a known solution]");
  command.file("--coefficient", arguments.coefficient,
               "k in each cell, for -div(k grad u) = f; a cell with 0 is solid [1]");
  command.value("--walls", "W[,W...]",
                "dirichlet, neumann or periodic, or one for each side, slowest axis first [dirichlet]",
                [&arguments](const std::string& words) { arguments.walls = read_walls(words); });
  command.choice<std::optional<PoissonMethod>>(
      "--method", arguments.method, {{"multigrid", PoissonMethod::multigrid}, {"jacobi", PoissonMethod::jacobi}},
      "The iteration [multigrid, or with --mpi jacobi]");
  command.number("--tolerance", arguments.tolerance, not_negative, "Stop once |f - Au| / |f| is this small");
  command.number("--absolute-tolerance", arguments.absolute_tolerance, not_negative, "Or once |f - Au| is this small");
  command.count("--max-iterations", arguments.max_iterations,
                "Give up after this many iterations [enough for the method and size]");
  command.count(
      "--check-every", arguments.check_every,
      text("Test Jacobi's residual after every so many iterations [", PoissonJacobiOptions{}.check_every, "]"),
      {1, max_batch});
  declare_palette(command, arguments.palette);
  declare_mpi(command, arguments.mpi);
  declare_run(command, arguments, "Where to write u: .npy, .tif, or .png for a picture of a 2-D field");
}

// Besides f in double: a copy in the working precision, and on the host back end f, u and the most workspace there is.
constexpr std::size_t staged_fields = 1;
constexpr std::size_t host_backend_fields = 6;

/// A problem's values are f, and are empty for the built-in problem until there is known to be room for them.
using PoissonProblem = GridField<double>;

/// What a method did, whichever it was.
struct PoissonRun {
  std::string method;
  Run run;
  std::optional<History> history;
  Index history_stride = 1;
};

template <Precision Real, int Rank>
PoissonRun run_multigrid(const PoissonArguments& arguments, const PoissonGrid<Rank>& grid, double tolerance,
                         const Array<Real, Rank>& f, const Array<Real, Rank>& u) {
  MultigridOptions options{.relative_tolerance = tolerance};
  options.max_iterations = arguments.max_iterations.value_or(options.max_iterations);
  options.history = make_history(arguments, u.context(), options.max_iterations);
  const Multigrid<Real, Rank> multigrid(u.context(), grid, options);
  const Stopwatch stopwatch;
  const Report report = multigrid.solve(f, u, ProgressBar(arguments.printing, tolerance).monitor());
  return {"multigrid", {report.iterations, report.stop_reason, stopwatch.seconds()}, options.history};
}

template <Precision Real, int Rank>
PoissonRun run_poisson_jacobi(const PoissonArguments& arguments, const Processes& processes, const Subdomain& part,
                              const PoissonGrid<Rank>& grid, double tolerance, const Array<Real, Rank>& f,
                              const Array<Real, Rank>& u) {
  PoissonJacobiOptions options{
      .relative_tolerance = tolerance, .max_iterations = arguments.max_iterations, .subdomain = if_shared(part)};
  const Index check_every = arguments.check_every.value_or(options.check_every);
  options.check_every = static_cast<int>(check_every);
  options.history = make_history(arguments, u.context(), arguments.max_iterations.value_or(INT64_MAX));
  const PoissonJacobi<Real, Rank> jacobi(u.context(), grid, options);
  const Stopwatch stopwatch;
  Program program(u.context(), [&](Sequence& steps) {
    jacobi.append_to(steps, f, u);
    if (part.exchange) part.exchange(steps, u);
  });
  const Report report = processes.run(program, ProgressBar(arguments.printing, tolerance).monitor());
  return {"jacobi", {report.iterations, report.stop_reason, stopwatch.seconds()}, options.history, check_every};
}

/// The solver sees f rounded to the working precision, but the verdict is on f as it was given. This is the tolerance
/// that allows for the difference.
template <Precision Real>
double tolerance_after_rounding(const Processes& processes, double tolerance, std::span<const double> f,
                                double f_norm) {
  double squares = 0;
  for (const double value : f) {
    const double lost = value - static_cast<Real>(value);
    if (lost != 0) squares += (lost / f_norm) * (lost / f_norm);
  }
  const double rounding = std::sqrt(processes.combine(Combination::sum, squares));
  return std::max(0.0, (tolerance - rounding) / (1 + rounding));
}

template <Precision Real, int Rank>
Outcome poisson_in(const PoissonArguments& arguments, const Processes& processes, PoissonProblem problem) {
  const PoissonGrid<Rank> grid(shape_of<Rank>(problem.size));
  const io::ImageFormat format = format_of_field<Real>(problem.size, problem.source);
  if (arguments.output) processes.check_output(*arguments.output, format);

  const Context context = processes.context(arguments.backend);
  const Index check_every = arguments.check_every.value_or(PoissonJacobiOptions{}.check_every);
  const Subdomain part =
      processes.split(problem.size[0], static_cast<int>(std::min<Index>(default_halo(Rank), check_every)), false);
  const Shape<Rank> shape = part.local_shape(grid.shape());
  const std::size_t fields = staged_fields + (context.on_gpu() ? 0 : host_backend_fields);
  const std::size_t bytes_per_unknown = fields * sizeof(Real) + (problem.values.empty() ? sizeof(double) : 0);
  io::require_memory("a grid of " + text_of_size(problem.size), "solving on it",
                     cells_in(shape) * static_cast<double>(bytes_per_unknown));
  const Array<Real, Rank> f(context, shape), u(context, shape);
  if (arguments.rhs) {
    processes.read(*arguments.rhs, part, &problem.values);
  } else {
    problem.values = built_in_source(grid, part);
  }
  const std::string source = arguments.rhs.value_or("the built-in problem");
  const std::span<const double> owned_f = owned_values(part, problem.values);
  const double f_norm = processes.combine(Combination::norm, io::norm(owned_f));
  if (!std::isfinite(f_norm)) throw io::InputError(source, "the norm of f overflows; scale it down");
  f.assign(rounded<Real>(problem.values, source));
  u.fill(0);

  const double wanted = either_tolerance(arguments.tolerance, arguments.absolute_tolerance, f_norm);
  const double tolerance = tolerance_after_rounding<Real>(processes, wanted, owned_f, f_norm);
  PoissonRun solved = arguments.uses_jacobi() ? run_poisson_jacobi(arguments, processes, part, grid, tolerance, f, u)
                                              : run_multigrid(arguments, grid, tolerance, f, u);

  const std::vector<Real> solution = u.to_host();
  if (arguments.output) processes.write(*arguments.output, format, part, owned_values(part, solution));
  const double residual = processes.combine(
      Combination::norm, poisson_residual<Real>(grid, part, problem.values, solution, f_norm > 0 ? f_norm : 1));
  Run& run = solved.run;
  if (residual <= wanted) {
    run.stop_reason = StopReason::converged;
  } else if (run.stop_reason == StopReason::converged) {
    run.stop_reason = StopReason::stagnated;
  }

  Outcome outcome = describe_run(arguments, context, solved.method, run,
                                 explain_shortfall(arguments, solved.method, run, residual, wanted));
  outcome.silent = !processes.leads();
  outcome.add(processes.fields());
  if (solved.history && processes.leads())
    write_history(arguments, "relative_residual", 0, solved.history->to_host(), run, outcome, solved.history_stride);
  outcome.add({{"method", solved.method}, {"size", problem.size}, {"relative_residual", residual}});
  outcome.summary += text(text_of_size(problem.size), " grid, relative residual ", residual);
  if (!arguments.rhs) {
    const double error = processes.combine(Combination::max, built_in_error<Real>(grid, part, solution));
    outcome.add({{"max_error", error}});
    outcome.summary += text(", largest error ", error, " against the built-in problem's solution");
  }
  outcome.summary += "\n";
  warn_of_ignored_description(problem.source, outcome);
  if (f_norm == 0) outcome.warnings.emplace_back("the right-hand side is zero, so u is too");
  return outcome;
}

template <Precision Real>
Outcome poisson_in(const PoissonArguments& arguments) {
  if (arguments.coefficient || !arguments.walls.empty()) return poisson_on_cells<Real>(arguments);
  const std::unique_ptr<Processes> processes = join_processes(arguments.mpi);
  if (arguments.mpi.enabled && !arguments.uses_jacobi())
    throw UsageError("multigrid runs in one process. With --mpi, use --method jacobi.");
  check_destinations(arguments, {arguments.rhs});
  if (arguments.check_every && !arguments.uses_jacobi()) {
    throw UsageError("--check-every is for --method jacobi; multigrid's test costs it nothing");
  }
  PoissonProblem problem{arguments.size.empty() ? std::vector(2, default_poisson_side) : arguments.size, {}};
  if (arguments.rhs) {
    problem.source = processes->open(*arguments.rhs, arguments.palette, arguments.size, &problem.values);
    problem.size = problem.source.array_shape;
  }
  if (problem.size.size() == 2) return poisson_in<Real, 2>(arguments, *processes, std::move(problem));
  return poisson_in<Real, 3>(arguments, *processes, std::move(problem));
}

}  // namespace

Action poisson_command(const Subcommand& command) {
  return make_action(command, declare_poisson, poisson_in<float>, poisson_in<double>);
}

}  // namespace graphloop::cli
