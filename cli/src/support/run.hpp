// What the iterative subcommands have in common, before and after their work.
#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string>

#include <graphloop/history.hpp>
#include <graphloop/stop_reason.hpp>

#include "support/arguments.hpp"

namespace graphloop::cli {

/// Throws unless the history can be written, and neither it nor the output would replace the other or a file in `kept`.
/// The output may replace the `start` of the iterations, but the history may not.
void check_destinations(const RunArguments& arguments, std::initializer_list<std::optional<std::string>> kept,
                        const std::optional<std::string>& start = {});

/// Makes a subcommand's context. On the host back end, it also makes allocations throw once they outgrow the memory.
Context make_context(Backend backend);

/// Returns how many values a history of `iterations` iterations may hold, which is up to ten million.
Index history_capacity(Index iterations);
/// Returns a History with room for that many.
History make_history(const Context& context, Index iterations);
/// Returns such a History if --history was given, and otherwise nothing.
std::optional<History> make_history(const RunArguments& arguments, const Context& context, Index iterations);

struct Run {
  Index iterations = 0;
  StopReason stop_reason = StopReason::completed;
  double seconds = 0;
};

/// The fields that every JSON object begins with.
Record common_fields(Backend backend, const std::string& device, double seconds);

/// Returns text such as "0.25 s on the host back end (CPU)".
std::string timing_text(const Context& context, double seconds);

/// The field `precision`, for a subcommand that takes that option.
Field precision_field(const RunArguments& arguments);

/// Returns the Outcome of a run of `method`. If the run failed, its message is `cause` and where the output went,
/// which is the "last" or the "best" `iterate`.
Outcome describe_run(const RunArguments& arguments, const Context& context, const std::string& method, const Run& run,
                     const std::string& cause, std::string_view iterate = "last");

/// Returns the relative residual that meets the looser of a relative and an absolute tolerance.
double either_tolerance(double relative, double absolute, double right_hand_side_norm);

/// Says why a linear solve failed, such as "cg did not converge in 9 iterations". `remedy` is appended for the causes
/// that another method might avoid.
std::string explain_shortfall(const RunArguments& arguments, const std::string& method, const Run& run,
                              double relative_residual, double tolerance, const std::string& remedy = {});

/// Warns that the result was not saved if there is no --output. A script that asks for JSON gets no such warning.
void warn_unless_saved(const RunArguments& arguments, Outcome& outcome);

/// Writes the history if one was asked for. `values` belong to every `stride`th iteration from `first` on, and to the
/// last; a warning is added if they end before the run did.
void write_history(const RunArguments& arguments, const std::string& column, Index first,
                   std::span<const double> values, const Run& run, Outcome& outcome, Index stride = 1);

}  // namespace graphloop::cli
