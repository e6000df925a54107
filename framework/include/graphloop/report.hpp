// What a program tells the host: its progress while it runs, and a report when it has ended.
#pragma once

#include <functional>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <graphloop/stop_reason.hpp>
#include <graphloop/types.hpp>

namespace graphloop {

/// What one loop did. Each time that the program reaches the loop counts as one entry.
struct LoopReport {
  std::string name;  ///< The loop's name, after those of what encloses it: "time/pressure".
  bool outermost = false;
  /// The iterations and stop reason of the latest entry, or zero and `completed` if the loop was never entered.
  Index iterations = 0;
  StopReason stop_reason = StopReason::completed;
  Index entries = 0;
  Index total_iterations = 0;
  Index failures = 0;  ///< Entries that ended as neither `converged` nor `completed`.
};

/// How often one step ran, and how long it took in all.
struct StepTime {
  std::string name;
  Index calls = 0;
  double seconds = 0;
};

/// What a program's loops did in all the launches since the previous report.
struct Report {
  /// The iterations and stop reason of the first outermost loop that failed or, if none did, of the last one that ran.
  Index iterations = 0;
  StopReason stop_reason = StopReason::completed;
  /// Every loop, in the order of the description.
  std::vector<LoopReport> loops;
  /// Every step, if ProgramOptions::time_steps is set.
  std::vector<StepTime> steps;

  /// Whether every entry of every loop, inner ones too, converged or completed.
  bool success() const;
  /// The loop with this full name. Throws UsageError if there is none.
  const LoopReport& loop(std::string_view name) const;
};

/// Prints a line for each loop and each timed step.
std::ostream& operator<<(std::ostream& stream, const Report& report);

/// How far an outermost loop has got. It is published after a trip, which is a group of iterations, and on a GPU at
/// most once a millisecond. Its fields may come from successive trips.
struct Progress {
  std::string loop;  ///< The loop's name, or empty until the first trip ends.
  Index iterations = 0;
  Index max_iterations = 0;
  /// The first Scalar in the loop's condition that the body writes: typically the residual.
  std::optional<double> value;
};

/// Called about 20 times a second by the thread that waits for a program. Returning false cancels the run.
using Monitor = std::function<bool(const Progress&)>;

}  // namespace graphloop
