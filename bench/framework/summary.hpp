// Prints the usual table, and after it the ratios between the medians of one run.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <benchmark/benchmark.h>

namespace graphloop::bench {

inline constexpr int smallest_side = 64;
inline constexpr int largest_side = 8192;

class SummaryReporter : public benchmark::ConsoleReporter {
 public:
  SummaryReporter() : ConsoleReporter(OO_Tabular) {}

  void ReportRuns(const std::vector<Run>& runs) override;
  void Finalize() override;

  bool failed() const { return failed_; }

 private:
  void print_jacobi_table(const std::string& norm) const;
  void print_ratio(const std::string& label, const std::string& numerator,
                   const std::vector<std::string>& denominators) const;

  std::map<std::string, double> microseconds_;
  std::vector<double> variations_;
  bool failed_ = false;
};

}  // namespace graphloop::bench
