// graphloop solve: a sparse linear system from a Matrix Market file.
#include <algorithm>
#include <cmath>
#include <vector>

#include <graphloop/io/errors.hpp>
#include <graphloop/io/vector.hpp>
#include <graphloop/solvers/jacobi.hpp>

#include "commands.hpp"
#include "host_matrix.hpp"
#include "progress.hpp"
#include "run.hpp"
#include "text.hpp"

namespace graphloop::cli {
namespace {

/// `automatic` chooses the best of the others for the matrix.
enum class Method { automatic, jacobi };

struct SolveArguments : RunArguments {
  std::string matrix;
  std::optional<std::string> rhs;
  std::optional<std::string> guess;
  Method method = Method::automatic;
  JacobiOptions jacobi;
};

void declare_solve(const Subcommand& command, SolveArguments& arguments) {
  const Bounds weights{"a number above 0 and below 2", [](double value) { return value > 0 && value < 2; }};
  JacobiOptions& jacobi = arguments.jacobi;
  command.file("MATRIX", arguments.matrix, "A square Matrix Market file, plain or gzipped");
  command.file("--rhs", arguments.rhs, "b, as .mtx, .npy or one number a line [A times ones]");
  command.file("--guess", arguments.guess, "The first x, in the same formats [zero]");
  command.choice("--method", arguments.method, {{"auto", Method::automatic}, {"jacobi", Method::jacobi}},
                 "The iteration");
  command.number("--weight", jacobi.weight, weights, "The share of each Jacobi correction to apply");
  command.number("--tolerance", jacobi.relative_tolerance, not_negative, "Stop once |b - Ax| / |b| is this small");
  command.number("--absolute-tolerance", jacobi.absolute_tolerance, not_negative, "Or once |b - Ax| is this small");
  command.count("--max-iterations", jacobi.max_iterations, "Give up after this many iterations");
  declare_run(command, arguments, "Where to write x: .mtx, .npy, .txt or .csv");
}

// A solve that goes on aims this much lower than seems needed, so that it seldom has to go on again.
constexpr double retry_margin = 0.9;

/// The system as the files give it, before any rounding to the working precision.
struct System {
  io::CsrMatrix matrix;
  MatrixTraits traits;
  std::vector<double> b;
  double tolerance = 0;  ///< On the relative residual, allowing for the absolute tolerance too.
};

template <Precision Real>
struct Solution {
  std::vector<Real> x;
  Run run;
  double relative_residual = 0;
  std::vector<double> history;
};

System read_system(const SolveArguments& arguments) {
  System system{.matrix = io::read_matrix(arguments.matrix)};
  const io::CsrMatrix& matrix = system.matrix;
  const MatrixTraits& traits = system.traits = traits_of(matrix);
  if (!traits.square || matrix.rows == 0) {
    throw io::InputError(arguments.matrix, text("is ", matrix.rows, " x ", matrix.columns,
                                                ", but a linear system needs a square matrix of at least one row"));
  }
  if (traits.zero_diagonals > 0) {
    throw io::InputError(arguments.matrix, text("has a zero diagonal in ", counted(traits.zero_diagonals, "row"),
                                                ", first in row ", traits.first_zero_diagonal + 1,
                                                ", and Jacobi divides by the diagonal. ", advice_for(traits).sentence));
  }
  system.b = arguments.rhs ? io::read_vector<double>(*arguments.rhs, matrix.rows)
                           : multiply<double>(matrix, std::vector(static_cast<std::size_t>(matrix.rows), 1.0));
  const double b_norm = norm(system.b);
  if (!std::isfinite(b_norm)) {
    throw io::InputError(arguments.rhs.value_or(arguments.matrix), "the norm of b overflows; scale the system down");
  }
  system.tolerance =
      std::max(arguments.jacobi.relative_tolerance, b_norm > 0 ? arguments.jacobi.absolute_tolerance / b_norm : 0);
  return system;
}

/// The solver sees the system rounded to the working precision, but the verdict is on the system in the files. Where
/// only the former has converged, this goes on with a tighter tolerance for as long as that can help.
template <Precision Real>
Solution<Real> iterate(const SolveArguments& arguments, const Context& context, const System& system) {
  const Index rows = system.matrix.rows;
  Solution<Real> solution{.x = arguments.guess ? io::read_vector<Real>(*arguments.guess, rows)
                                               : std::vector<Real>(static_cast<std::size_t>(rows))};
  const CsrMatrix<Real> matrix = to_device<Real>(context, system.matrix, arguments.matrix);
  const Array<Real> b(context, rows, rounded<Real>(system.b, arguments.rhs.value_or("A times ones")));
  const Array<Real> x(context, rows, solution.x);
  JacobiOptions options = arguments.jacobi;
  options.history = make_history(arguments, context, options.max_iterations);

  ProgressBar bar(arguments.printing, system.tolerance);
  Run& run = solution.run;
  do {
    const Jacobi<Real> jacobi(matrix, options);
    const Stopwatch stopwatch;
    const Report report = jacobi.solve(b, x, bar.monitor());
    run.seconds += stopwatch.seconds();
    if (options.history && std::ssize(solution.history) >= run.iterations) {
      const std::vector<double> values = options.history->to_host();
      solution.history.resize(static_cast<std::size_t>(run.iterations));
      solution.history.insert(solution.history.end(), values.begin(), values.end());
    }
    run.iterations += report.iterations;
    run.stop_reason = report.stop_reason;
    x.copy_to(solution.x);
    solution.relative_residual = relative_residual<Real>(system.matrix, system.b, solution.x);
    if (solution.relative_residual <= system.tolerance) {
      run.stop_reason = StopReason::converged;
      break;
    }

    const double reached = jacobi.relative_residual().to_host();
    if (run.stop_reason == StopReason::converged && reached == 0) run.stop_reason = StopReason::stagnated;
    options.relative_tolerance = retry_margin * reached * system.tolerance / solution.relative_residual;
    options.absolute_tolerance = 0;
    options.max_iterations -= report.iterations;
  } while (run.stop_reason == StopReason::converged);
  return solution;
}

std::string explain_failure(const SolveArguments& arguments, const System& system, const Run& run, double residual) {
  const std::string iterations = counted(run.iterations, "iteration");
  const std::string shortfall = text("the relative residual is ", residual, ", and the tolerance ", system.tolerance);
  switch (run.stop_reason) {
    case StopReason::iteration_limit:
      return text("Jacobi did not converge in ", iterations, ": ", shortfall, ". Raise --max-iterations. ",
                  advice_for(system.traits).sentence);
    case StopReason::diverged:
      return text("Jacobi diverged: after ", iterations, " the relative residual is ", residual,
                  ". A lower --weight may help. ", advice_for(system.traits).sentence);
    case StopReason::stagnated:
      return text("Jacobi stagnated after ", iterations, ", as x no longer improves: ", shortfall,
                  ". If rounding is the cause, raise --tolerance",
                  arguments.in_float ? " or use --precision double" : "", "; if x oscillates, lower --weight.");
    default:
      return text("the residual is not finite after ", iterations, ": a value overflowed. Scale the system down.");
  }
}

template <Precision Real>
Outcome solve_in(const SolveArguments& arguments) {
  if (arguments.output) io::check_vector_output(*arguments.output);
  check_destinations(arguments, {arguments.matrix, arguments.rhs});
  const Context context(arguments.backend);
  const System system = read_system(arguments);

  const auto [x, run, residual, history] = iterate<Real>(arguments, context, system);
  if (arguments.output) io::write_vector(*arguments.output, x);

  Outcome outcome = describe_run(arguments, context, "jacobi", run, explain_failure(arguments, system, run, residual));
  write_history(arguments, "relative_residual", 0, history, run, outcome);
  outcome.add({{"method", "jacobi"},
               {"rows", Index{system.matrix.rows}},
               {"nonzeros", system.traits.nonzeros},
               {"relative_residual", residual}});
  outcome.summary += text(counted(system.matrix.rows, "row"), ", ", counted(system.traits.nonzeros, "nonzero"),
                          ", relative residual ", residual, "\n");
  if (norm(system.b) == 0) outcome.warnings.emplace_back("the right-hand side is zero, so x is too");
  return outcome;
}

Outcome run_solve(const SolveArguments& arguments) {
  return arguments.in_float ? solve_in<float>(arguments) : solve_in<double>(arguments);
}

}  // namespace

Action solve_command(const Subcommand& command) { return make_action(command, declare_solve, run_solve); }

}  // namespace graphloop::cli
