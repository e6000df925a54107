// Prints, for each case, both medians and their ratio; and then each group's geometric mean.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <benchmark/benchmark.h>

namespace graphloop::bench {

/// Benchmarks are named "GROUP/CASE/graphloop" and "GROUP/CASE/library", and count their `steps`. A label is a failure.
class RatioReporter : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& context) override;
  void ReportRuns(const std::vector<Run>& runs) override;
  void Finalize() override;

  bool failed() const { return failed_; }

 private:
  std::map<std::string, double> times_;
  std::map<std::string, std::vector<double>> ratios_;
  bool failed_ = false;
};

}  // namespace graphloop::bench
