// graphloop poisson with --walls or --coefficient: -div(k grad u) = f on a grid of cells.
#include <algorithm>
#include <cmath>
#include <limits>

#include <graphloop/error.hpp>
#include <graphloop/io/memory.hpp>
#include <graphloop/solvers/pressure.hpp>

#include "commands/poisson.hpp"
#include "problems/field.hpp"
#include "problems/host_cells.hpp"
#include "problems/host_matrix.hpp"
#include "problems/stacks.hpp"
#include "support/progress.hpp"

namespace graphloop::cli {
namespace {

// A cell takes up to this many bytes on the host, and this many more if the solver runs there too.
constexpr double host_bytes_a_cell = 56;
constexpr double solver_bytes_a_cell = 170;

/// Reads k and f, which is left empty for the built-in problem.
HostCells read_cells(const PoissonArguments& arguments, GridField<double>& f) {
  HostCells grid{.size = arguments.size};
  if (arguments.coefficient) {
    f.source = Processes().open(*arguments.coefficient, arguments.palette, arguments.size, &grid.k);
    grid.size = f.source.array_shape;
  }
  if (arguments.rhs) {
    f.source = Processes().open(*arguments.rhs, arguments.palette, arguments.size, &f.values);
    const std::vector<Index>& size = f.source.array_shape;
    if (arguments.coefficient && size != grid.size)
      throw io::InputError(*arguments.rhs, text("is ", text_of_size(size), ", but ", *arguments.coefficient, " is ",
                                                text_of_size(grid.size)));
    grid.size = size;
  }
  if (grid.size.empty()) grid.size.assign(2, default_poisson_side);

  // A k that the working precision rounded to zero would make its cell solid.
  const double least = arguments.in_float ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
  if (const auto bad = std::ranges::find_if(grid.k, [&](double k) { return k != 0 && k < least; });
      bad != grid.k.end()) {
    throw io::InputError(
        arguments.coefficient.value_or(""),
        text("the value at ", place_of(grid.size, bad - grid.k.begin()), " is ", *bad,
             *bad < 0 ? ", but k cannot be negative" : ", which is too small for the working precision"));
  }
  const std::size_t sides = 2 * grid.size.size();
  grid.walls = arguments.walls.size() > 1
                   ? arguments.walls
                   : std::vector(sides, arguments.walls.empty() ? Wall::dirichlet : arguments.walls[0]);
  if (grid.walls.size() != sides)
    throw UsageError(text("--walls names ", grid.walls.size(), " walls, but a grid of ", text_of_size(grid.size),
                          " has ", sides, " sides"));
  return grid;
}

template <Precision Real, int Rank>
Outcome solve_on_cells(const PoissonArguments& arguments, const HostCells& grid, GridField<double> given) {
  std::vector<double>& source = given.values;
  const Shape<Rank> shape = shape_of<Rank>(grid.size);
  const io::ImageFormat format = format_of_field<Real>(grid.size, given.source);
  if (arguments.output) io::check_image_output(*arguments.output, format);
  const Context context = make_context(arguments.backend);
  io::require_memory("a grid of " + text_of_size(grid.size), "solving on it",
                     cells_in(shape) * (host_bytes_a_cell + (context.on_gpu() ? 0 : solver_bytes_a_cell)));
  if (source.empty()) source = grid.built_in(true);

  // The mean is removed before f is rounded, since it can be far larger than the rest.
  const bool is_free = grid.is_free();
  const double mean = is_free ? grid.open_mean(source) : 0;
  const std::vector<double> b = grid.right_side(source, is_free);
  const double b_norm = io::norm(b);
  const std::string f_name = arguments.rhs.value_or("the built-in problem");
  if (!std::isfinite(b_norm)) throw io::InputError(f_name, "the norm of f overflows; scale it down");
  const double wanted = either_tolerance(arguments.tolerance, arguments.absolute_tolerance, b_norm);

  // The verdict is on the files, so in float the solver leaves room for the rounding of k and f.
  PressureOptions<Real, Rank> options{.walls = Walls(std::vector<WallSide>(grid.walls.begin(), grid.walls.end())),
                                      .relative_tolerance = arguments.in_float ? wanted / 2 : wanted};
  if (arguments.coefficient)
    options.coefficient = Array<Real, Rank>(context, shape, rounded<Real>(grid.k, *arguments.coefficient));
  options.max_iterations = arguments.max_iterations.value_or(options.max_iterations);
  options.history = make_history(arguments, context, options.max_iterations);
  const Array<Real, Rank> f(context, shape, rounded<Real>(b, f_name)), u(context, shape);
  u.fill(0);
  const Stopwatch stopwatch;
  const PressureSolver<Real, Rank> solver(context, shape, options);
  const Report report = solver.solve(f, u, ProgressBar(arguments.printing, wanted).monitor());
  Run run{report.iterations, report.stop_reason, stopwatch.seconds()};

  const std::vector<Real> solution = u.to_host();
  if (arguments.output) io::write_image(*arguments.output, format, solution);
  const std::vector<double> wide(solution.begin(), solution.end());
  const double residual = io::norm(grid.residual(b, wide)) / (b_norm > 0 ? b_norm : 1);
  if (residual <= wanted) {
    run.stop_reason = StopReason::converged;
  } else if (run.stop_reason == StopReason::converged) {
    run.stop_reason = StopReason::stagnated;
  }

  const std::string cause = is_success(run.stop_reason) ? "" : solver.describe_pocket();
  Outcome outcome =
      describe_run(arguments, context, "multigrid", run,
                   cause.empty() ? explain_shortfall(arguments, "multigrid", run, residual, wanted)
                                 : text("multigrid did not converge: the relative residual is ", residual, ". ", cause),
                   run.stop_reason == StopReason::cancelled ? "last" : "best");
  if (options.history) write_history(arguments, "relative_residual", 0, options.history->to_host(), run, outcome);
  outcome.add({{"method", "multigrid"}, {"size", grid.size}, {"relative_residual", residual}, {"removed_mean", mean}});
  outcome.summary += text(text_of_size(grid.size), " cells, relative residual ", residual);
  if (is_free) outcome.summary += text("; no value is fixed, so a mean of ", mean, " was removed from f");
  if (!arguments.rhs && !arguments.coefficient) {
    const std::vector<double> exact = grid.built_in(false);
    double error = 0;
    for (std::size_t cell = 0; cell < exact.size(); ++cell) error = std::max(error, std::abs(wide[cell] - exact[cell]));
    outcome.add({{"max_error", error}});
    outcome.summary += text("; largest error ", error, " against the built-in problem's solution");
  }
  outcome.summary += "\n";
  warn_of_ignored_description(given.source, outcome);
  if (b_norm == 0)
    outcome.warnings.push_back(
        text("the right-hand side is ", mean == 0 ? "zero" : "only its mean", " in every open cell, so u is zero"));
  return outcome;
}

}  // namespace

template <Precision Real>
Outcome poisson_on_cells(const PoissonArguments& arguments) {
  if (arguments.mpi.enabled || arguments.uses_jacobi() || arguments.check_every)
    throw UsageError(
        "--walls and --coefficient are for multigrid in one process. Leave out --method, --check-every and --mpi.");
  check_destinations(arguments, {arguments.rhs, arguments.coefficient});
  GridField<double> f;
  const HostCells grid = read_cells(arguments, f);
  if (grid.size.size() == 2) return solve_on_cells<Real, 2>(arguments, grid, std::move(f));
  return solve_on_cells<Real, 3>(arguments, grid, std::move(f));
}

template Outcome poisson_on_cells<float>(const PoissonArguments&);
template Outcome poisson_on_cells<double>(const PoissonArguments&);

}  // namespace graphloop::cli
