// The problems, and the ways of solving each that are timed against one another.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "support/harness.hpp"

namespace graphloop::bench::applications {

using Values = std::vector<double>;

/// Unless its name says otherwise, a way starts with its input on the device, its memory allocated and its program
/// built, and ends when the host has waited for the result, which stays on the device.
struct Way {
  std::string name;
  Work run;
  std::function<Values()> result;
};

struct Application {
  /// Two ways agree if every value differs by at most this times its size, or times one if that is more.
  double tolerance;
  std::vector<Way> ways;
};

Application osem_case();
Application texture_case();
/// Uses facebook_combined from the public data, or else a generated graph of about its size.
Application clustering_case(const std::optional<std::string>& data_folder);

}  // namespace graphloop::bench::applications
