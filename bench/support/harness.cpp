#include "harness.hpp"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <limits>
#include <stdexcept>

#include <benchmark/benchmark.h>

namespace graphloop::bench {
namespace {

/// A repetition is the mean of enough runs to fill this long, beside which the host's jitter is small.
constexpr double repetition_seconds = 0.01;
/// Beside a run this long, loading its kernels does not matter, so one run is enough to judge a tuning.
constexpr double long_run_seconds = 0.5;

std::map<std::string, const Suite*>& suites() {
  static std::map<std::string, const Suite*> all;
  return all;
}

std::optional<std::string> variable(const char* name) {
  const char* const value = std::getenv(name);
  return value && *value ? std::optional<std::string>(value) : std::nullopt;
}

double seconds_of(const Work& run, const Work& reset) {
  reset();
  const auto start = std::chrono::steady_clock::now();
  run();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Also warms it up.
Work fastest_tuning(const Contender& contender) {
  constexpr int most_trials = 3;
  Work fastest;
  double least = std::numeric_limits<double>::infinity();
  for (const Work& tuning : contender.tunings) {
    double seconds = seconds_of(tuning, contender.reset);
    for (int trial = 1; trial < most_trials && contender.tunings.size() > 1; ++trial) {
      if (seconds > (trial == 1 ? long_run_seconds : repetition_seconds)) break;
      seconds = std::min(seconds, seconds_of(tuning, contender.reset));
    }
    if (seconds >= least) continue;
    least = seconds;
    fastest = tuning;
  }
  return fastest;
}

/// Keeps one problem and one contender alive between Google Benchmark's calls, of which a benchmark gets several.
class Stage {
 public:
  using Prepare = std::function<Contender(const void*)>;

  void measure(benchmark::State& state, const detail::AnyCase& which, const std::string& name, const Prepare& prepare) {
    try {
      if (name != name_) enter(which, name, prepare);
      if (!error_) time(state);
    } catch (const std::exception& error) {
      error_ = error.what();
      any_failed_ = true;
      std::cerr << name << " failed: " << *error_ << '\n';
    }
    if (error_) state.SkipWithError(error_->c_str());
  }

  bool any_failed() const { return any_failed_; }

  /// Device memory must be freed before CUDA shuts down.
  void clear() {
    dismiss_contender();
    dismiss_problem();
  }

 private:
  void dismiss_contender() {
    run_ = {};
    contender_ = {};
    counters_.reset();
    error_.reset();
  }

  void dismiss_problem() {
    problem_.reset();
    case_name_.clear();
  }

  void enter(const detail::AnyCase& which, const std::string& name, const Prepare& prepare) {
    dismiss_contender();
    name_ = name;
    if (which.name != case_name_) {
      dismiss_problem();
      problem_ = which.make_problem();
      case_name_ = which.name;
    }
    contender_ = prepare(problem_.get());
    run_ = fastest_tuning(contender_);
    contender_.tunings.clear();
  }

  void time(benchmark::State& state) {
    for ([[maybe_unused]] const auto pass : state) state.SetIterationTime(seconds_of(run_, contender_.reset));
    if (!counters_) counters_ = contender_.check();
    for (const auto& [name, value] : *counters_) state.counters[name] = value;
  }

  std::string case_name_;
  std::shared_ptr<void> problem_;
  std::string name_;
  Contender contender_;
  Work run_;
  std::optional<Counters> counters_;  ///< Set once the answer has been checked.
  std::optional<std::string> error_;
  bool any_failed_ = false;
};

Stage stage;

}  // namespace

void expect(bool condition, const std::string& otherwise) {
  if (!condition) throw std::runtime_error("wrong answer: " + otherwise);
}

Suite::Suite(std::string name, Describe describe, Needs needs)
    : name_(std::move(name)), describe_(describe), needs_(needs) {
  suites()[name_] = this;
}

const std::map<std::string, const Suite*>& Suite::all() { return suites(); }

std::optional<std::string> Suite::public_data(const std::string& what) const {
  std::optional<std::string> folder = variable("GRAPHLOOP_TEST_DATA");
  if (!folder) benchmark::AddCustomContext("left_out_of_" + name_, what + ": GRAPHLOOP_TEST_DATA is not set");
  return folder;
}

void Suite::share_bytes(const std::string& case_name, const std::string& part, std::span<const std::byte> bytes) const {
  const std::optional<std::string> root = variable("GRAPHLOOP_BENCH_PROBLEMS");
  if (!root) return;
  const std::filesystem::path folder = std::filesystem::path(*root) / name_ / case_name;
  std::filesystem::create_directories(folder);
  std::ofstream file(folder / part, std::ios::binary);
  if (!file.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes)).flush()) {
    throw std::runtime_error("cannot write " + (folder / part).string() + ". TMPDIR chooses another place.");
  }
}

bool run_benchmarks() {
  const std::size_t matched = benchmark::RunSpecifiedBenchmarks();
  stage.clear();
  return matched > 0 && !stage.any_failed();
}

void detail::register_contender(const AnyCase& which, const std::string& name, Repetitions repetitions,
                                const std::function<Contender(const void* problem)>& prepare) {
  const std::string full_name = which.name + "/" + name;
  benchmark::RegisterBenchmark(full_name.c_str(),
                               [=](benchmark::State& state) { stage.measure(state, which, full_name, prepare); })
      ->UseManualTime()
      ->MinTime(repetition_seconds)
      ->Repetitions(static_cast<int>(repetitions))
      ->DisplayAggregatesOnly()
      ->Unit(benchmark::kMicrosecond);
}

}  // namespace graphloop::bench
