// graphloop poisson: -laplace(u) = f on the unit square or cube, with u = 0 on the boundary.
#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include <graphloop/io/errors.hpp>
#include <graphloop/io/memory.hpp>
#include <graphloop/solvers/multigrid.hpp>

#include "commands.hpp"
#include "host_matrix.hpp"
#include "host_poisson.hpp"
#include "progress.hpp"
#include "run.hpp"
#include "text.hpp"

namespace graphloop::cli {
namespace {

enum class PoissonMethod { multigrid };

struct PoissonArguments : RunArguments {
  std::vector<Index> size;
  std::optional<std::string> rhs;
  PoissonMethod method = PoissonMethod::multigrid;
  double tolerance = MultigridOptions{}.relative_tolerance;
  std::optional<Index> max_iterations;
};

void declare_poisson(const Subcommand& command, PoissonArguments& arguments) {
  declare_size(command, arguments.size, "The unknowns along each axis [those of --rhs, or 255x255]");
  command.file("--rhs", arguments.rhs, "f at the unknowns, as .npy, TIFF or PNG [a problem with a known solution]");
  command.choice("--method", arguments.method, {{"multigrid", PoissonMethod::multigrid}}, "The iteration");
  command.number("--tolerance", arguments.tolerance, not_negative, "Stop once |f - Au| / |f| is this small");
  command.count("--max-iterations", arguments.max_iterations,
                "Give up after this many iterations [enough for the method and size]");
  declare_run(command, arguments, "Where to write u: .npy, .tif, or .png for a picture of a 2-D field");
}

constexpr Index default_poisson_side = 255;
// Besides f in double: a copy in the working precision, and on the host back end f, u and the most workspace there is.
constexpr std::size_t staged_fields = 1;
constexpr std::size_t host_backend_fields = 6;

struct PoissonProblem {
  std::vector<Index> size;
  std::vector<double> f;  ///< Empty for the built-in problem, until there is known to be room for it.
};

std::string text_of_size(const std::vector<Index>& size) {
  std::string words = text(size.front());
  for (std::size_t axis = 1; axis < size.size(); ++axis) words += text(" x ", size[axis]);
  return words;
}

PoissonProblem read_poisson_problem(const PoissonArguments& arguments) {
  if (!arguments.rhs) return {arguments.size.empty() ? std::vector(2, default_poisson_side) : arguments.size, {}};
  io::Image<double> image = io::read_image<double>(*arguments.rhs, io::LastAxis::width);
  const io::ImageFormat& format = image.format;
  std::vector<Index> size = format.array_shape;
  if (size.empty()) {
    if (format.channels != 1)
      throw io::InputError(*arguments.rhs, text("has ", format.channels, " channels, but f has 1"));
    size = {format.height, format.width};
    if (format.frames > 1 || arguments.size.size() == 3) size.insert(size.begin(), format.frames);
  }
  if (size.size() != 2 && size.size() != 3) {
    throw io::InputError(*arguments.rhs, text("has the shape ", text_of_size(size), ", but f has 2 or 3 axes"));
  }
  if (!arguments.size.empty() && arguments.size != size) {
    throw io::InputError(*arguments.rhs, text("is ", text_of_size(size), ", but --size is ",
                                              text_of_size(arguments.size), "; leave --size out"));
  }
  return {size, std::move(image.samples)};
}

/// What a method did, whichever it was.
struct PoissonRun {
  std::string method;
  Run run;
  std::optional<History> history;
};

template <Precision Real, int Rank>
PoissonRun run_multigrid(const PoissonArguments& arguments, const PoissonGrid<Rank>& grid, double tolerance,
                         const Array<Real, Rank>& f, const Array<Real, Rank>& u) {
  MultigridOptions options{.relative_tolerance = tolerance};
  options.max_iterations = arguments.max_iterations.value_or(options.max_iterations);
  options.history = make_history(arguments, u.context(), options.max_iterations);
  const Multigrid<Real, Rank> multigrid(u.context(), grid, options);
  const Stopwatch stopwatch;
  const Report report = multigrid.solve(f, u, ProgressBar(arguments.printing, arguments.tolerance).monitor());
  return {"multigrid", {report.iterations, report.stop_reason, stopwatch.seconds()}, options.history};
}

/// The solver sees f rounded to the working precision, but the verdict is on f as it was given. This is the tolerance
/// that allows for the difference.
template <Precision Real>
double tolerance_after_rounding(double tolerance, const std::vector<double>& f, double f_norm) {
  double squares = 0;
  for (const double value : f) {
    const double lost = value - static_cast<Real>(value);
    if (lost != 0) squares += (lost / f_norm) * (lost / f_norm);
  }
  const double rounding = std::sqrt(squares);
  return std::max(0.0, (tolerance - rounding) / (1 + rounding));
}

std::string explain_poisson_failure(const PoissonArguments& arguments, const PoissonRun& solved, double residual) {
  const std::string iterations = counted(solved.run.iterations, "iteration");
  const std::string shortfall =
      text("the relative residual is ", residual, ", and the tolerance ", arguments.tolerance);
  switch (solved.run.stop_reason) {
    case StopReason::iteration_limit:
      return text(solved.method, " did not converge in ", iterations, ": ", shortfall, ". Raise --max-iterations.");
    case StopReason::stagnated:
      return text(solved.method, " stagnated after ", iterations, ": ", shortfall,
                  ". Rounding allows no less on this grid, so raise --tolerance",
                  arguments.in_float ? " or use --precision double." : ".");
    default:
      return text("the residual is not finite after ", iterations, ": a value overflowed. Scale f nearer to 1.");
  }
}

template <Precision Real, int Rank>
Outcome poisson_in(const PoissonArguments& arguments, PoissonProblem problem) {
  std::array<Index, Rank> extents{};
  std::ranges::copy(problem.size, extents.begin());
  const PoissonGrid<Rank> grid(extents);
  const io::ImageFormat format{.frames = Rank == 3 ? extents[0] : 1,
                               .height = extents[Rank - 2],
                               .width = extents[Rank - 1],
                               .sample_type = io::sample_type_of<Real>,
                               .array_shape = problem.size};
  if (arguments.output) io::check_image_output(*arguments.output, format);

  const Context context(arguments.backend);
  const std::size_t fields = staged_fields + (context.on_gpu() ? 0 : host_backend_fields);
  const std::size_t bytes_per_unknown = fields * sizeof(Real) + (arguments.rhs ? 0 : sizeof(double));
  io::require_memory("a grid of " + text_of_size(problem.size), "solving on it",
                     static_cast<double>(grid.size()) * static_cast<double>(bytes_per_unknown));
  const Array<Real, Rank> f(context, grid.shape()), u(context, grid.shape());
  if (!arguments.rhs) problem.f = built_in_source(grid);
  const std::string source = arguments.rhs.value_or("the built-in problem");
  const double f_norm = norm(problem.f);
  if (!std::isfinite(f_norm)) throw io::InputError(source, "the norm of f overflows; scale it down");
  f.assign(rounded<Real>(problem.f, source));
  u.fill(0);

  const double tolerance = tolerance_after_rounding<Real>(arguments.tolerance, problem.f, f_norm);
  PoissonRun solved = run_multigrid(arguments, grid, tolerance, f, u);

  const std::vector<Real> solution = u.to_host();
  if (arguments.output) io::write_image(*arguments.output, format, solution);
  const double residual = poisson_residual<Real>(grid, problem.f, solution, f_norm > 0 ? f_norm : 1);
  Run& run = solved.run;
  if (residual <= arguments.tolerance) {
    run.stop_reason = StopReason::converged;
  } else if (run.stop_reason == StopReason::converged) {
    run.stop_reason = StopReason::stagnated;
  }

  Outcome outcome =
      describe_run(arguments, context, solved.method, run, explain_poisson_failure(arguments, solved, residual));
  if (solved.history) write_history(arguments, "relative_residual", 0, solved.history->to_host(), run, outcome);
  outcome.add({{"method", solved.method}, {"size", problem.size}, {"relative_residual", residual}});
  outcome.summary += text(text_of_size(problem.size), " grid, relative residual ", residual);
  if (!arguments.rhs) {
    const double error = built_in_error<Real>(grid, solution);
    outcome.add({{"max_error", error}});
    outcome.summary += text(", largest error ", error, " against the built-in problem's solution");
  }
  outcome.summary += "\n";
  if (f_norm == 0) outcome.warnings.emplace_back("the right-hand side is zero, so u is too");
  return outcome;
}

template <Precision Real>
Outcome poisson_in(const PoissonArguments& arguments) {
  check_destinations(arguments, {arguments.rhs});
  PoissonProblem problem = read_poisson_problem(arguments);
  if (problem.size.size() == 2) return poisson_in<Real, 2>(arguments, std::move(problem));
  return poisson_in<Real, 3>(arguments, std::move(problem));
}

Outcome run_poisson(const PoissonArguments& arguments) {
  return arguments.in_float ? poisson_in<float>(arguments) : poisson_in<double>(arguments);
}

}  // namespace

Action poisson_command(const Subcommand& command) { return make_action(command, declare_poisson, run_poisson); }

}  // namespace graphloop::cli
