// The problems, and the ways of solving each that are timed against one another.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace graphloop::bench {

/// Unless its name says otherwise, a way starts with its input on the device, its memory allocated and its program
/// built, and ends when the host has waited for the result, which stays on the device.
struct Way {
  std::string name;
  std::function<void()> run;
  std::function<std::vector<double>()> result;
};

/// The first way is graphloop on the graph back end, which the others are compared with.
struct Case {
  std::string name;
  /// Two ways agree if every value differs by at most this times its size, or times one if that is more.
  double tolerance;
  std::vector<Way> ways;
};

Case osem_case();
Case texture_case();
/// Uses facebook_combined from the folder in GRAPHLOOP_TEST_DATA, or else a generated graph of about its size.
Case clustering_case();

}  // namespace graphloop::bench
