// Times OSEM, texture and clustering beside their plain versions, after checking that each computes the same values.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <iostream>
#include <map>

#include <benchmark/benchmark.h>

#include <graphloop/context.hpp>

#include "cases.hpp"

namespace graphloop::bench {
namespace {

constexpr int repetitions = 5;
// Each repetition averages as many runs as fill this long, and at least one.
constexpr double seconds_per_repetition = 0.05;

class RatioReporter : public benchmark::ConsoleReporter {
 public:
  RatioReporter() : ConsoleReporter(OO_Tabular) {}

  void ReportRuns(const std::vector<Run>& runs) override {  // NOLINT(readability-identifier-naming)
    for (const Run& run : runs) {
      if (run.aggregate_name != "median" && run.aggregate_name != "cv") continue;
      ConsoleReporter::ReportRuns({run});
      if (run.aggregate_name == "median") microseconds_[run.run_name.function_name] = run.GetAdjustedRealTime();
    }
  }

  void print_ratios() const {
    std::printf("\n%-44s %14s %14s\n", "", "microseconds", "over graph");
    for (const auto& [name, time] : microseconds_) {
      const auto graph = microseconds_.find(name.substr(0, name.find('/')) + "/graph");
      std::printf("%-44s %14.1f %14.2f\n", name.c_str(), time,
                  graph == microseconds_.end() ? NAN : time / graph->second);
    }
  }

 private:
  std::map<std::string, double> microseconds_;
};

/// Runs every way once, which also warms it up.
bool ways_agree(const Case& problem) {
  const auto close = [&](double first, double second) {
    return std::abs(first - second) <= problem.tolerance * std::max(1.0, std::abs(first));
  };
  std::vector<double> expected;
  return std::ranges::all_of(problem.ways, [&](const Way& way) {
    way.run();
    if (expected.empty()) expected = way.result();
    if (std::ranges::equal(expected, way.result(), close)) return true;
    std::cerr << problem.name << "/" << way.name << " differs from the graph back end's result\n";
    return false;
  });
}

void register_way(const std::string& name, const Way& way) {
  const auto measure = [&way](benchmark::State& state) {
    for ([[maybe_unused]] const auto pass : state) way.run();
  };
  benchmark::RegisterBenchmark(name.c_str(), measure)
      ->UseRealTime()
      ->MinTime(seconds_per_repetition)
      ->Repetitions(repetitions)
      ->Unit(benchmark::kMicrosecond);
}

}  // namespace
}  // namespace graphloop::bench

int main(int argc, char** argv) try {
  using namespace graphloop::bench;
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::AddCustomContext("device", graphloop::Context(graphloop::Backend::graph).device_name());
  const std::vector cases{osem_case(), texture_case(), clustering_case()};
  int status = 0;
  for (const Case& problem : cases) {
    if (!ways_agree(problem)) {
      status = 1;
      continue;
    }
    for (const Way& way : problem.ways) register_way(problem.name + "/" + way.name, way);
  }
  RatioReporter reporter;
  benchmark::RunSpecifiedBenchmarks(&reporter);
  reporter.print_ratios();
  return status;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 3;
}
