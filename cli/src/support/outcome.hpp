// What a subcommand has to say, to a person and to a script.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace graphloop::cli {

enum class ExitStatus { success = 0, not_converged = 1, bad_input = 2, system_failure = 3, interrupted = 130 };

struct Field;

/// A JSON object, whose fields are printed in this order.
using Record = std::vector<Field>;

struct Field {
  std::string key;
  /// A number that is not finite is printed as null.
  std::variant<bool, std::int64_t, double, std::string, std::vector<std::int64_t>, std::vector<double>,
               std::vector<std::string>, std::vector<Record>>
      value;
};

struct Outcome {
  ExitStatus status = ExitStatus::success;
  Record fields;
  std::string summary;
  std::vector<std::string> warnings;
  /// Why the status is not a success.
  std::string failure;
  /// Whether print() should print nothing, because another MPI rank reports the outcome.
  bool silent = false;

  void add(const Record& more) { fields.insert(fields.end(), more.begin(), more.end()); }
};

struct Printing {
  bool json = false;
  /// Leaves out the summary, warnings and the progress bar, but neither JSON nor failures.
  bool quiet = false;
};

/// Prints the summary or the fields on standard output, and the rest on standard error. Returns the status.
ExitStatus print(const Outcome& outcome, const Printing& printing);

void print_error(const std::string& message);

}  // namespace graphloop::cli
