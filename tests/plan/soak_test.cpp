// Random programs that are built, run and destroyed while others are in flight, each checked against the interpreter.
// GRAPHLOOP_SOAK_SECONDS makes each test go on to further programs for that long.
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <deque>
#include <future>
#include <iostream>
#include <random>

#include "support/backend_test.hpp"
#include "translation.hpp"

namespace graphloop::model {
namespace {

/// One program in eight is large: hundreds of conditional nodes, nested deeply.
Model model_of(int seed) {
  std::mt19937 random(static_cast<unsigned>(seed));
  const Draw draw = [&](int end) { return static_cast<int>(random() % static_cast<unsigned>(end)); };
  return generate(draw, seed % 8 == 7 ? Scale{.statements = 100, .depth = 7} : Scale{.statements = 8});
}

/// A random program with its data, and what the interpreter makes of it.
class Trial {
 public:
  Trial(const Context& context, int seed)
      : seed_(seed), model_(model_of(seed)), expected_(model_), program_(context, model_) {}

  void launch() {
    program_.launch();
    ++launches_;
  }

  /// Waits for the launches so far. The report adds up their entries, and has the outcome of the latest.
  void check() {
    std::vector<LoopOutcome> totals(expected_.loops.size());
    for (; launches_ > 0; --launches_) {
      interpret(model_, expected_);
      for (auto total = totals.begin(); const LoopOutcome& loop : expected_.loops) {
        if (loop.entries > 0) {
          *total = {loop.iterations, loop.reason, total->entries + loop.entries,
                    total->total_iterations + loop.total_iterations, total->failures + loop.failures};
        }
        ++total;
      }
    }
    expected_.loops = totals;
    EXPECT_EQ(differences(program_.outcome(), expected_), "") << "with the seed " << seed_;
  }

 private:
  int seed_;
  Model model_;
  State expected_;
  ModelProgram program_;
  int launches_ = 0;
};

class Soak : public testing::BackendTest {
 protected:
  static constexpr int launches_per_trial = 6;

  void TearDown() override {
    if (seconds_ > 0) std::cout << trials_ << " programs\n";
  }

  /// Each seed comes twice, so that a graph is often one that an earlier program left behind.
  std::optional<int> next_seed() {
    const int least_trials = GetParam() == Backend::graph ? 64 : 16;
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
    if (HasFailure() || (trials_ >= least_trials && elapsed.count() >= seconds_)) return std::nullopt;
    const int trial = trials_++;
    return first_seed_ + trial / 64 * 32 + trial % 32;
  }

  void run_on_threads(int count) {
    const auto work = [this, backend = GetParam()] {
      const Context own(backend);
      while (const std::optional<int> seed = next_seed()) {
        Trial trial(own, *seed);
        for (int launch = 0; launch < launches_per_trial; ++launch) trial.launch();
        trial.check();
      }
    };
    std::vector<std::future<void>> threads(static_cast<std::size_t>(count));
    for (auto& thread : threads) thread = std::async(std::launch::async, work);
    for (auto& thread : threads) thread.get();
  }

 private:
  static double seconds_asked_for() {
    const char* text = std::getenv("GRAPHLOOP_SOAK_SECONDS");
    return text ? std::stod(text) : 0;
  }

  double seconds_ = seconds_asked_for();
  // A short run is the same every time. Long ones cover new ground, and a failure names its seed.
  int first_seed_ = seconds_ > 0 ? static_cast<int>(std::random_device()() % 1'000'000'000) : 0;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::atomic<int> trials_ = 0;
};
GRAPHLOOP_TEST_ON_ALL_BACKENDS(Soak);

TEST_P(Soak, FourThreadsGetTheInterpretersResults) { run_on_threads(4); }

TEST_P(Soak, SixteenThreadsGetTheInterpretersResults) { run_on_threads(16); }

TEST_P(Soak, OneThreadWithProgramsInFlightOnManyStreamsGetsTheInterpretersResults) {
  constexpr std::size_t streams = 8;
  std::deque<Trial> trials;
  while (const std::optional<int> seed = next_seed()) {
    trials.emplace_back(Context(GetParam()), *seed);
    for (Trial& trial : trials) trial.launch();
    if (trials.size() < streams) continue;
    trials.front().check();
    trials.pop_front();
  }
  for (Trial& trial : trials) trial.check();
}

}  // namespace
}  // namespace graphloop::model
