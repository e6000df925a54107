#include "support/run.hpp"

#include <algorithm>
#include <cfloat>
#include <filesystem>
#include <system_error>

#include <graphloop/io/csv.hpp>
#include <graphloop/io/errors.hpp>
#include <graphloop/io/memory.hpp>

#include "support/interrupt.hpp"
#include "support/text.hpp"

namespace graphloop::cli {
namespace {

// The most values in a history. They take 80 MB on the device, and are ten times the rows that a spreadsheet can open.
constexpr Index longest_history = 10'000'000;

bool is_same_file(const std::optional<std::string>& first, const std::optional<std::string>& second) {
  if (!first || !second) return false;
  const auto resolve = [](const std::string& path) {
    std::error_code error;  // Errors are ignored here, as whatever opens the path gives a better message.
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  };
  const std::filesystem::path resolved = resolve(*first);
  return !resolved.empty() && resolved == resolve(*second);
}

}  // namespace

void check_destinations(const RunArguments& arguments, std::initializer_list<std::optional<std::string>> kept,
                        const std::optional<std::string>& start) {
  if (arguments.history) {
    io::check_csv_output(*arguments.history);
    if (is_same_file(arguments.history, arguments.output)) {
      throw io::InputError(*arguments.history, "is both --output and --history; give each its own file");
    }
  }
  const auto keep = [](const std::optional<std::string>& input, const std::optional<std::string>& destination) {
    if (input && is_same_file(input, destination))
      throw io::InputError(*input, "is an input, and would be overwritten; write to another file");
  };
  keep(start, arguments.history);
  for (const std::optional<std::string>& input : kept) {
    keep(input, arguments.output);
    keep(input, arguments.history);
  }
}

Context make_context(Backend backend) {
  Context context(backend);
  if (!context.on_gpu()) io::limit_allocations();
  return context;
}

Index history_capacity(Index iterations) { return std::min(iterations, longest_history) + 1; }

History make_history(const Context& context, Index iterations) { return {context, history_capacity(iterations)}; }

std::optional<History> make_history(const RunArguments& arguments, const Context& context, Index iterations) {
  if (!arguments.history) return std::nullopt;
  return make_history(context, iterations);
}

Record common_fields(Backend backend, const std::string& device, double seconds) {
  return {{"backend", std::string(to_string(backend))}, {"device", device}, {"seconds", seconds}};
}

std::string timing_text(const Context& context, double seconds) {
  return text(seconds, " s on the ", to_string(context.backend()), " back end (", context.device_name(), ")");
}

Field precision_field(const RunArguments& arguments) { return {"precision", arguments.in_float ? "float" : "double"}; }

Outcome describe_run(const RunArguments& arguments, const Context& context, const std::string& method, const Run& run,
                     const std::string& cause, std::string_view iterate) {
  const std::string reason(to_string(run.stop_reason));
  const std::string iterations = counted(run.iterations, "iteration");
  Outcome outcome{.fields = common_fields(context.backend(), context.device_name(), run.seconds)};
  outcome.add({precision_field(arguments), {"iterations", run.iterations}, {"stop_reason", reason}});
  outcome.summary = text(method, ": ", reason, " after ", iterations, ", in ", timing_text(context, run.seconds), "\n");

  if (interrupted() || run.stop_reason == StopReason::cancelled) {
    outcome.status = ExitStatus::interrupted;
    outcome.failure = text("interrupted after ", iterations, ".");
  } else if (!is_success(run.stop_reason)) {
    outcome.status = ExitStatus::not_converged;
    outcome.failure = cause;
  }
  if (arguments.output && !outcome.failure.empty()) {
    outcome.failure += text(" The ", iterate, " iterate was written to ", *arguments.output, ".");
  }
  return outcome;
}

double either_tolerance(double relative, double absolute, double right_hand_side_norm) {
  return right_hand_side_norm > 0 ? std::clamp(absolute / right_hand_side_norm, relative, DBL_MAX) : relative;
}

std::string explain_shortfall(const RunArguments& arguments, const std::string& method, const Run& run,
                              double relative_residual, double tolerance, const std::string& remedy) {
  const std::string iterations = counted(run.iterations, "iteration");
  const std::string residual = text("the relative residual is ", relative_residual);
  const std::string shortfall = text(residual, ", and the tolerance ", tolerance);
  switch (run.stop_reason) {
    case StopReason::iteration_limit:
      return text(method, " did not converge in ", iterations, ": ", shortfall, ". Raise --max-iterations.", remedy);
    case StopReason::diverged:
      return text(method, " diverged: after ", iterations, " ", residual, ".", remedy);
    case StopReason::stagnated:
      return text(method, " stagnated after ", iterations, ", as the solution no longer improves: ", shortfall,
                  ". If rounding is the cause, raise --tolerance",
                  arguments.in_float ? " or use --precision double." : ".", remedy);
    case StopReason::breakdown:
      return text(method, " broke down after ", iterations, ".", remedy);
    default:
      return text("the residual is not finite after ", iterations,
                  ": a value overflowed. Scale the system nearer to 1.");
  }
}

void warn_unless_saved(const RunArguments& arguments, Outcome& outcome) {
  if (!arguments.output && !arguments.printing.json)
    outcome.warnings.emplace_back("the result was not saved; give --output FILE to keep it");
}

void write_history(const RunArguments& arguments, const std::string& column, Index first,
                   std::span<const double> values, const Run& run, Outcome& outcome, Index stride) {
  if (!arguments.history) return;
  io::CsvWriter table(*arguments.history, {"iteration", column});
  Index iteration = first - stride;
  for (const double value : values) table.write_row({std::min(iteration += stride, run.iterations), value});
  table.commit();
  if (iteration < run.iterations) {
    outcome.warnings.push_back(text(*arguments.history, " holds only the first ", values.size(), " values"));
  }
}

}  // namespace graphloop::cli
