// graphloop solve: a sparse linear system from a Matrix Market file.
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <graphloop/io/errors.hpp>
#include <graphloop/io/vector.hpp>

#include "commands/commands.hpp"
#include "problems/host_matrix.hpp"
#include "problems/linear_system.hpp"
#include "problems/method_flags.hpp"
#include "support/interrupt.hpp"
#include "support/progress.hpp"
#include "support/run.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"

namespace graphloop::cli {
namespace {

struct SolveArguments : RunArguments {
  std::string matrix;
  std::optional<std::string> rhs;
  std::optional<std::string> guess;
  std::optional<std::string> null_space;
  bool scaled_residual = false;
  std::optional<Index> block_size;
  std::optional<std::string> near_null_space;
  LinearSolverOptions solver;

  std::optional<std::string> null_space_file() const { return null_space == "constant" ? std::nullopt : null_space; }
};

void declare_solve(const Subcommand& command, SolveArguments& arguments) {
  LinearSolverOptions& stopping = arguments.solver;
  command.file("MATRIX", arguments.matrix, "A square Matrix Market file, plain or gzipped");
  command.file("--rhs", arguments.rhs, "b, as .mtx, .npy or text, with a column for each system [A times ones]");
  command.file("--guess", arguments.guess, "The first x, in the same formats [zero]");
  declare_method(command, arguments.solver.request);
  command.value("--null-space", "constant|FILE",
                "Vectors that A takes to zero, as columns; they are projected out of b and x",
                [&arguments](const std::string& word) { arguments.null_space = word; });
  command.count("--block-size", arguments.block_size, "For amg, the rows of each node [as the matrix's pattern shows]",
                {1, 32});
  command.file("--near-null-space", arguments.near_null_space,
               "For amg, vectors that A nearly takes to zero, as columns [constants]");
  command.flag("--scaled-residual", arguments.scaled_residual,
               "Meet the tolerance with the rows scaled alike too, as auto does where their scales differ");
  command.number("--tolerance", stopping.relative_tolerance, not_negative, "Stop once |b - Ax| / |b| is this small");
  command.number("--absolute-tolerance", stopping.absolute_tolerance, not_negative, "Or once |b - Ax| is this small");
  command.count("--max-iterations", stopping.max_iterations, "Give up after this many iterations");
  declare_run(command, arguments, "Where to write x: .mtx, .npy, .txt or .csv");
}

LinearSolverOptions checked_options(const SolveArguments& arguments) {
  LinearSolverOptions options = arguments.solver;
  if (arguments.block_size || arguments.near_null_space) {
    if (options.request.preconditioner.value_or(PreconditionerKind::amg) != PreconditionerKind::amg)
      throw UsageError(text(arguments.block_size ? "--block-size" : "--near-null-space",
                            " is for --preconditioner amg. Leave it out."));
    options.request.preconditioner = PreconditionerKind::amg;
  }
  options.request = reconcile(options.request);
  if (options.request.method == LinearMethod::jacobi && (arguments.null_space || arguments.scaled_residual)) {
    throw UsageError(text(arguments.null_space ? "--null-space" : "--scaled-residual",
                          " is for cg, minres, bicgstab and gmres, and not for jacobi. Leave it out."));
  }
  if (arguments.scaled_residual) options.test_scaled_residual = true;
  if (arguments.history) options.history_capacity = history_capacity(options.max_iterations);
  return options;
}

template <Precision Real>
std::vector<std::vector<Real>> read_guesses(const SolveArguments& arguments, const LinearSystem& system) {
  const std::size_t count = system.b.size();
  if (!arguments.guess) return {count, std::vector<Real>(system.b[0].size())};
  std::vector<std::vector<Real>> guesses = io::read_vectors<Real>(*arguments.guess, system.matrix.rows);
  if (guesses.size() == 1) return {count, guesses[0]};
  if (guesses.size() == count) return guesses;
  throw io::InputError(*arguments.guess, text("has ", guesses.size(), " columns, but b has ", count));
}

/// Returns a result for each column of b, and leaves the solutions in `x`. The solver sees the system rounded to the
/// working precision, but the verdict is on the system in the files.
template <Precision Real>
std::vector<LinearResult> solve_columns(const SolveArguments& arguments, LinearSolverOptions options,
                                        const Context& context, const LinearSystem& system,
                                        std::vector<std::vector<Real>>& x, double& seconds, Outcome& about_amg) {
  const Index rows = system.matrix.rows;
  const CsrMatrix<Real> matrix = to_device<Real>(context, system.matrix, arguments.matrix);
  std::vector<std::vector<Real>> b;
  b.reserve(system.b.size());
  for (const std::vector<double>& column : system.b)
    b.push_back(rounded<Real>(column, arguments.rhs.value_or("A times ones")));
  if (arguments.null_space) options.null_space.emplace();
  if (const auto path = arguments.null_space_file()) options.null_space = {read_basis(context, *path, rows)};
  AmgOptions& amg = options.amg.emplace();
  amg.block_size = static_cast<int>(arguments.block_size.value_or(system.traits.block_size));
  if (rows % amg.block_size != 0)
    throw UsageError(text("--block-size ", amg.block_size, " does not divide the ", rows, " rows."));
  if (arguments.near_null_space) amg.near_null_space = read_basis(context, *arguments.near_null_space, rows);

  const Stopwatch set_up;
  LinearSolver<Real> solver(matrix, system.traits, options);
  seconds = set_up.seconds();
  const auto basis = solver.a().null_space().value_or(NullSpace{}).vectors;
  const std::vector<double> null_basis = arguments.null_space && basis ? basis->to_host() : std::vector<double>();

  const Array<Real> device_b(context, rows), device_x(context, rows);
  std::vector<LinearResult> results;
  for (std::size_t column = 0; column < b.size(); ++column) {
    const double tolerance =
        either_tolerance(options.relative_tolerance, options.absolute_tolerance, io::norm(system.b[column]));
    if (column > 0 && interrupted()) {
      const LinearAttempt& first = results[0].attempts[0];
      results.push_back({.stop_reason = StopReason::cancelled,
                         .relative_residual = system.relative_residual(column, x[column], null_basis),
                         .tolerance = tolerance,
                         .attempts = {{first.method, first.preconditioner, 0, StopReason::cancelled}}});
      continue;
    }
    device_b.assign(b[column]);
    device_x.assign(x[column]);
    ProgressBar bar(arguments.printing, tolerance);
    const Stopwatch solving;
    results.push_back(solver.solve(device_b, device_x, bar.monitor(), [&] {
      const Stopwatch checking;
      device_x.copy_to(x[column]);
      const double residual = system.relative_residual(column, x[column], null_basis);
      seconds -= checking.seconds();
      return residual;
    }));
    seconds += solving.seconds();
  }
  if (const std::optional<Amg<Real>>& used = solver.amg()) {
    const Index levels = std::ssize(used->levels());
    about_amg.add({{"levels", levels},
                   {"operator_complexity", used->operator_complexity()},
                   {"setup_seconds", solver.amg_seconds()}});
    about_amg.summary = text("amg: ", counted(levels, "level"), ", operator complexity ", used->operator_complexity(),
                             ", set up in ", solver.amg_seconds(), " s\n");
  }
  return results;
}

/// Says which methods gave up, and whatever else a user should know of an x that is returned.
std::vector<std::string> warnings_for(const LinearResult& result) {
  std::vector<std::string> warnings;
  for (std::size_t index = 0; index + 1 < result.attempts.size(); ++index) {
    const LinearAttempt &attempt = result.attempts[index], &next = result.attempts[index + 1];
    const auto name = [&](const LinearAttempt& of) {
      return text(to_string(of.method),
                  attempt.preconditioner == next.preconditioner ? "" : text(" with ", to_string(of.preconditioner)));
    };
    const std::string_view what = attempt.stop_reason == StopReason::breakdown         ? "broke down"
                                  : attempt.stop_reason == StopReason::non_finite      ? "overflowed"
                                  : attempt.stop_reason == StopReason::iteration_limit ? "had not converged"
                                                                                       : to_string(attempt.stop_reason);
    warnings.push_back(text(name(attempt), " ", what, " after ", counted(attempt.iterations, "iteration"), ", so ",
                            name(next), " took over"));
  }
  if (result.is_hidden_by_scale) {
    warnings.push_back(
        text("the rows' scales differ so much that x may be wrong: with the rows scaled alike, the relative "
             "residual is ",
             result.scaled_residual, result.success() ? "; give --scaled-residual" : ""));
  }
  constexpr double rounding = 1e-6;
  if (const double share = result.null_space_share.value_or(0);
      result.success() && share > std::max(result.tolerance, rounding))
    warnings.push_back(text("a share of ", share, " of b lies in the null space, and was left out"));
  return warnings;
}

std::string explain(const SolveArguments& arguments, const LinearSystem& system, const LinearResult& result,
                    const Run& run) {
  if (result.is_inconsistent) {
    return text("the system has no solution: its rows sum to zero, and no x can account for a share of ",
                result.null_space_share.value_or(0),
                " of b. Correct b, or give --null-space constant to solve for the rest.");
  }
  const std::string remedy = result.stop_reason == StopReason::breakdown
                                 ? " " + result.explanation
                                 : remedy_for(result, arguments.solver.request, system.traits);
  const bool only_scaled_fails = result.relative_residual <= result.tolerance;
  return explain_shortfall(arguments, std::string(to_string(result.attempts.back().method)), run,
                           only_scaled_fails ? result.scaled_residual : result.relative_residual, result.tolerance,
                           only_scaled_fails ? " That residual is the scaled one." + remedy : remedy);
}

Record fields_of(const LinearAttempt& attempt) {
  return {{"method", std::string(to_string(attempt.method))},
          {"preconditioner", std::string(to_string(attempt.preconditioner))},
          {"iterations", attempt.iterations},
          {"stop_reason", std::string(to_string(attempt.stop_reason))},
          {"relative_residual", attempt.relative_residual}};
}

template <Precision Real>
Outcome solve_in(const SolveArguments& arguments) {
  const LinearSolverOptions options = checked_options(arguments);
  if (arguments.output) io::check_vector_output(*arguments.output);
  check_destinations(arguments,
                     {arguments.matrix, arguments.rhs, arguments.null_space_file(), arguments.near_null_space},
                     arguments.guess);
  const Context context = make_context(arguments.backend);
  const LinearSystem system(arguments.matrix, arguments.rhs, options.request);
  std::vector<std::vector<Real>> x = read_guesses<Real>(arguments, system);
  double seconds = 0;
  Outcome about_amg;
  const std::vector<LinearResult> results = solve_columns(arguments, options, context, system, x, seconds, about_amg);
  if (arguments.output) io::write_vectors(*arguments.output, x);

  const auto worst = std::ranges::max_element(results, {}, [](const LinearResult& result) {
    return std::pair(!result.success(), std::isnan(result.relative_residual) ? INFINITY : result.relative_residual);
  });
  const auto label = [&](auto place) {
    return results.size() > 1 ? text("column ", place - results.begin() + 1, ": ") : "";
  };
  const Run run{worst->iterations, worst->stop_reason, seconds};
  const LinearAttempt& last = worst->attempts.back();
  const std::string method(to_string(last.method)), preconditioner(to_string(last.preconditioner));
  const bool is_bare = last.preconditioner == PreconditionerKind::none;
  Outcome outcome =
      describe_run(arguments, context, is_bare ? method : text(method, " with the ", preconditioner, " preconditioner"),
                   run, label(worst) + explain(arguments, system, *worst, run),
                   run.stop_reason == StopReason::cancelled ? "last" : "best");
  outcome.warnings = system.warnings;
  std::vector<Record> attempts, columns;
  for (const LinearAttempt& attempt : worst->attempts) attempts.push_back(fields_of(attempt));
  for (auto result = results.begin(); result != results.end(); ++result) {
    for (const std::string& warning : warnings_for(*result)) outcome.warnings.push_back(label(result) + warning);
    const LinearAttempt& ending = result->attempts.back();
    columns.push_back(fields_of(
        {ending.method, ending.preconditioner, result->iterations, result->stop_reason, result->relative_residual}));
    if (result->null_space_share) columns.back().push_back({"null_space_share", *result->null_space_share});
  }
  write_history(arguments, "relative_residual", 0, worst->history, run, outcome);
  outcome.add({{"method", method},
               {"preconditioner", preconditioner},
               {"rows", Index{system.matrix.rows}},
               {"nonzeros", system.traits.nonzeros},
               {"relative_residual", worst->relative_residual},
               {"scaled_residual", worst->scaled_residual}});
  outcome.summary += text(counted(system.matrix.rows, "row"), ", ", counted(system.traits.nonzeros, "nonzero"),
                          ", relative residual ", worst->relative_residual);
  if (results.size() > 1) outcome.summary += text(" in the worst of ", results.size(), " columns");
  if (const std::optional<double>& share = worst->null_space_share) {
    outcome.add({{"null_space_share", *share}});
    outcome.summary += text("; the null space takes a share of ", *share, " of b");
  }
  outcome.summary += "\n" + about_amg.summary;
  outcome.add(about_amg.fields);
  outcome.add({{"right_hand_sides", columns}, {"attempts", attempts}});
  return outcome;
}

}  // namespace

Action solve_command(const Subcommand& command) {
  return make_action(command, declare_solve, solve_in<float>, solve_in<double>);
}

}  // namespace graphloop::cli
