#include "summary.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <limits>

namespace graphloop::bench {
namespace {

constexpr std::array contenders{"graphloop", "host_1", "host_16", "while_1", "cooperative", "flat", "flat_early"};

}  // namespace

void SummaryReporter::ReportRuns(const std::vector<Run>& runs) {
  for (const Run& run : runs) {
    failed_ |= run.error_occurred;
    if (run.error_occurred || run.aggregate_name == "median") ConsoleReporter::ReportRuns({run});
    if (run.aggregate_name == "median") microseconds_[run.run_name.function_name] = run.GetAdjustedRealTime();
    if (run.aggregate_name == "cv") variations_.push_back(run.real_accumulated_time);
  }
}

void SummaryReporter::print_jacobi_table(const std::string& norm) const {
  std::printf("\nJacobi with the %s norm, microseconds an iteration\n%6s", norm.c_str(), "side");
  for (const char* contender : contenders) std::printf(" %11s", contender);
  for (int side = smallest_side; side <= largest_side; side *= 2) {
    std::printf("\n%6d", side);
    for (const char* contender : contenders) {
      const auto found = microseconds_.find("jacobi/" + norm + "/" + std::to_string(side) + "/" + contender);
      std::printf(" %11.2f", found == microseconds_.end() ? std::numeric_limits<double>::quiet_NaN() : found->second);
    }
  }
  std::printf("\n");
}

void SummaryReporter::print_ratio(const std::string& label, const std::string& numerator,
                                  const std::vector<std::string>& denominators) const {
  double best = std::numeric_limits<double>::infinity();
  for (const std::string& name : denominators) {
    if (!microseconds_.contains(name)) return;
    best = std::min(best, microseconds_.at(name));
  }
  if (microseconds_.contains(numerator)) std::printf("%7.3f  %s\n", microseconds_.at(numerator) / best, label.c_str());
}

void SummaryReporter::Finalize() {
  for (const char* norm : {"max", "l2"}) print_jacobi_table(norm);
  std::printf("\nRatios of times\n");
  for (const std::string norm : {"max", "l2"}) {
    const std::string small = "jacobi/" + norm + "/256/";
    const std::string large = "jacobi/" + norm + "/8192/";
    std::vector<std::string> rivals;
    for (std::size_t index = 1; index < contenders.size(); ++index) rivals.push_back(large + contenders[index]);
    print_ratio("host loop / graphloop, 256, " + norm, small + "host_1", {small + "graphloop"});
    print_ratio("one-iteration WHILE / graphloop, 256, " + norm, small + "while_1", {small + "graphloop"});
    print_ratio("graphloop / best rival, 8192, " + norm, large + "graphloop", rivals);
  }
  const std::string small = "jacobi/max/256/";
  print_ratio("own kernel in a repeat / flat graph", small + "own_kernel", {small + "flat"});
  print_ratio("the same, both with dependent launch", small + "own_kernel_early", {small + "flat_early"});
  print_ratio("one-iteration WHILE / own kernel with the guard", small + "while_1", {small + "guarded_kernel"});
  print_ratio("with / without progress and cancellation", small + "graphloop", {small + "unwatched"});
  print_ratio("16 loops / 1 loop, 10 us kernels", "concurrently/slow/16", {"concurrently/slow/1"});
  print_ratio("16 loops / 1 loop, Jacobi 64", "concurrently/jacobi/16", {"concurrently/jacobi/1"});
  print_ratio("rebinding / building", "program/rebind", {"program/build"});
  if (variations_.empty()) return;
  std::ranges::sort(variations_);
  std::printf("\nStandard deviation over mean: %.1f%% for the median benchmark, %.1f%% for the worst\n",
              100 * variations_[variations_.size() / 2], 100 * variations_.back());
}

}  // namespace graphloop::bench
