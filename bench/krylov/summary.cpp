#include "summary.hpp"

#include <cmath>
#include <cstdio>
#include <numeric>

namespace graphloop::bench {

bool RatioReporter::ReportContext(const Context& context) {
  PrintBasicContext(&GetErrorStream(), context);
  std::printf("%-52s %12s %10s %12s %8s\n", "median", "microseconds", "iterations", "us/iteration", "ratio");
  return true;
}

void RatioReporter::ReportRuns(const std::vector<Run>& runs) {
  for (const Run& run : runs) {
    const std::string& name = run.run_name.function_name;
    if (!run.report_label.empty() && run.repetition_index == 0) {
      std::printf("%s: %s\n", name.c_str(), run.report_label.c_str());
      failed_ = true;
    }
    if (run.aggregate_name != "median" || !run.report_label.empty()) continue;
    const double time = run.GetAdjustedRealTime();
    const double steps = run.counters.at("steps");
    std::printf("%-52s %12.1f %10.0f %12.2f", name.c_str(), time, steps, time / steps);
    const std::string own = name.substr(0, name.rfind('/')) + "/graphloop";
    if (name != own && times_.contains(own)) {
      ratios_[name.substr(0, name.find('/'))].push_back(time / times_[own]);
      std::printf(" %7.2fx", time / times_[own]);
    }
    std::printf("\n");
    times_[name] = time;
  }
}

void RatioReporter::Finalize() {
  for (const auto& [group, ratios] : ratios_) {
    const double logarithms = std::transform_reduce(ratios.begin(), ratios.end(), 0.0, std::plus{},
                                                    [](double ratio) { return std::log(ratio); });
    std::printf("%s: graphloop is %.2fx faster (geometric mean of %zu)\n", group.c_str(),
                std::exp(logarithms / static_cast<double>(ratios.size())), ratios.size());
  }
}

}  // namespace graphloop::bench
