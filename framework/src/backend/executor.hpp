// The base class of the back ends. It walks on the host over the parts of a plan that the device cannot run alone.
#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include <graphloop/report.hpp>

#include "backend/linkage.hpp"
#include "backend/watch.hpp"

namespace graphloop::detail {

/// How long each step has taken since the last report, or an empty list if steps are not being timed.
using StepTimes = std::vector<StepTime>;

/// What an Executor is made from.
struct ExecutorParts {
  Image& image;
  Linkage linkage;
  StepTimes& times;
};

/// An executor runs a program on the addresses that it was last linked for.
class Executor {
 public:
  explicit Executor(ExecutorParts parts);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  virtual ~Executor() = default;

  /// Builds or updates the back end's graphs, so that they use the image's present addresses. See Linkage::link.
  void link(const Recordings& earlier);
  const Linkage& linkage() const { return linkage_; }
  /// Runs the plan, or enqueues as much of it as needs no answer from the device.
  void launch(Watch& watch) { drive(linkage_.plan().root, watch); }

 protected:
  /// Turns the linkage into what the back end launches.
  virtual void install(Linkage& /*linkage*/) {}
  /// Runs or enqueues the first few `nodes`, and returns how many. If that is zero, drive() handles the first node.
  virtual std::size_t submit(std::span<const plan::Node> nodes, Watch& watch) = 0;
  /// Runs a fork that submit() left. By default, it takes the strands in order.
  virtual void drive_fork(const plan::Fork& fork, Watch& watch);
  void drive(std::span<const plan::Node> nodes, Watch& watch);

  Image& image() const { return image_; }
  bool times_steps() const { return !times_.empty(); }
  void add_time(StepId step, double seconds);
  /// In the checked mode: waits for a step, and throws in its name if it faulted or wrote outside an array.
  void inspect(StepId step) const;
  /// Waits for everything that has been submitted, and throws if a step has reported a Fault.
  void drain(Watch& watch) const;

 private:
  void drive(const plan::Conditional& conditional, Watch& watch);
  void call_host_step(const plan::Action& action, Watch& watch);

  Image& image_;
  Linkage linkage_;
  StepTimes& times_;
  std::vector<Binding> staged_;  // Where a host step finds its arguments.
};

std::unique_ptr<Executor> make_graph_executor(ExecutorParts parts);
std::unique_ptr<Executor> make_stream_executor(ExecutorParts parts);
std::unique_ptr<Executor> make_host_executor(ExecutorParts parts);

/// Throws the StepError for a fault of a step.
[[noreturn]] void throw_fault(const Step& step, Fault fault);
/// Throws StepError if a step has reported a Fault.
void check_faults(const Image& image);

inline double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace graphloop::detail
