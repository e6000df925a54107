#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <utility>

#include <graphloop/error.hpp>
#include <graphloop/program.hpp>

#include "backend/linker.hpp"
#include "cuda/loans.hpp"
#include "data/callback_scope.hpp"
#include "data/context_state.hpp"
#include "describe/body_watch.hpp"
#include "graph/graph_builder.hpp"
#include "graph/joining.hpp"

namespace graphloop {

using namespace detail;

namespace detail {

/// What a graph of the application's needs in order to run the program, and so may outlive the Program.
struct Resident {
  Resident(const Context& context, const Sequence::Body& describe) : description(context, describe) {}

  Description description;
  Image image{description};
};

}  // namespace detail

namespace {

StepTimes zero_times(const Description& description) {
  StepTimes times;
  for (const StepTraits& step : description.tree().steps) times.push_back({step.name});
  return times;
}

}  // namespace

class Program::Implementation {
 public:
  Implementation(const Context& context, const ProgramOptions& options, const Sequence::Body& describe)
      : resident_(std::make_shared<Resident>(context, describe)),
        times_(options.time_steps ? zero_times(description_) : StepTimes()),
        linker_(image_, options, times_),
        reported_(description_.tree().loops.size()) {
    if (context.on_gpu()) ended_ = make_event(cudaEventDisableTiming);
  }

  Implementation(const Implementation&) = delete;
  Implementation& operator=(const Implementation&) = delete;
  ~Implementation() {
    release_returned_loans();
    if (!run_) return;
    if (const DeviceScope scope{ended_.get_deleter().context, std::nothrow}) {
      const OutsideCapture outside_capture;
      succeeded(cudaEventSynchronize(ended_.get()));
    }
  }

  const Context& context() const { return description_.context(); }
  const Description& description() const { return description_; }
  const Plan& plan() const { return linker_.linkage().plan(); }
  void link() { linker_.update(); }

  /// Throws if a host step or a monitor calls back into this program, which cannot take another request in mid-run.
  void refuse_if_running() const {
    if (!running_) return;
    throw UsageError(
        "a host step or a monitor cannot launch, wait for or rebind its own Program while it is running. Call "
        "cancel() there, and do the rest after the run.");
  }

  /// Throws where a launch would happen only once, though it looks as if it were part of something that repeats.
  void check_may_launch() const {
    refuse_if_running();
    CallbackScope::refuse_if_recording("solve() or another Program");
    for (const BufferPointer& buffer : description_.buffers()) BodyWatch::note_access(*buffer, "solve() or a Program");
  }

  cudaGraphNode_t join(cudaGraph_t graph, std::span<const cudaGraphNode_t> dependencies) {
    check_may_launch();
    check_can_join(description_);
    const OutsideCapture outside_capture;
    const Linkage linkage = linker_.link_for_joining();
    lend(resident_, graph);
    for (const BufferPointer& buffer : description_.buffers()) buffer->set_tenancy(Buffer::Tenancy::in_graph);
    has_joined_ = true;
    return extend_graph(image_, linkage.recordings(), linkage.plan().root, graph, dependencies);
  }

  void launch(const Monitor& monitor) {
    check_may_launch();
    Executor& executor = linker_.update();
    if (std::exchange(idle_, false)) post(image_.mailbox().latest_loop, 0);
    if (context().on_gpu() && !run_) run_.emplace(leftovers_of(context()));
    Watch watch = watch_with(monitor);
    abandon_on_error([&] {
      executor.launch(watch);
      if (ended_) check(cudaEventRecord(ended_.get(), context().stream()), "marking the end of a launch");
    });
    for (const auto& [first, second] : plan().lasting_swaps)
      description_.buffers()[first]->swap_memory(*description_.buffers()[second]);
  }

  /// The launches of the application's graphs leave no event, so a program that has joined one follows its stream.
  bool done() const {
    if (!ended_) return true;
    return (has_joined_ ? cudaStreamQuery(context().stream()) : cudaEventQuery(ended_.get())) != cudaErrorNotReady;
  }

  Report wait(const Monitor& monitor) {
    refuse_if_running();
    abandon_on_error([&] {
      watch_with(monitor).wait_while([&] { return !done(); });
      if (ended_) check(cudaEventSynchronize(ended_.get()), "running the program");
      if (has_joined_) check(cudaStreamSynchronize(context().stream()), "running the program");
      check_faults(image_);
    });
    post(image_.mailbox().cancel, 0);
    idle_ = true;
    run_.reset();
    return make_report();
  }

  void cancel() const noexcept { post(image_.mailbox().cancel, 1); }

  Progress progress() const {
    const Word latest = peek(image_.mailbox().latest_loop);
    if (latest == 0) return {};
    const auto loop = static_cast<LoopId>(latest - 1);
    const LoopMail& mail = image_.loop_mail()[loop];
    const std::vector<LoopTraits>& loops = description_.tree().loops;
    Progress result{loops[loops[loop].counts_for.value_or(loop)].name, peek(mail.iterations), peek(mail.cap)};
    if (loops[loop].watched) result.value = real_of(peek(mail.value));
    return result;
  }

 private:
  StepTimes take_times() { return times_.empty() ? StepTimes() : std::exchange(times_, zero_times(description_)); }

  Watch watch_with(const Monitor& monitor) const {
    if (!monitor) return Watch({});
    return Watch([this, &monitor] {
      const std::string name = "monitor";
      const CallbackScope scope(name, description_.swapped());
      if (!monitor(progress())) cancel();
    });
  }

  /// Calls `work`. If it throws, waits for the device, resets the control state for a new run, and rethrows.
  template <class Work>
  void abandon_on_error(const Work& work) {
    running_ = true;
    try {
      work();
      running_ = false;
    } catch (...) {
      running_ = false;
      cancel();
      idle_ = true;
      std::ranges::fill(reported_, LoopRecord{});
      take_times();
      const bool device_is_alive = !context().on_gpu() || succeeded(cudaStreamSynchronize(context().stream()));
      run_.reset();
      if (device_is_alive) image_.reset();
      throw;
    }
  }

  /// The device's totals only ever grow, so a report is the difference from the one before.
  Report make_report() {
    Report report{.steps = take_times()};
    bool failed = false;
    for (LoopId id = 0; id < reported_.size(); ++id) {
      const LoopTraits& traits = description_.tree().loops[id];
      if (traits.counts_for) continue;
      const LoopRecord now = image_.loop_mail()[id].record;
      const LoopRecord before = std::exchange(reported_[id], now);
      LoopReport& loop = report.loops.emplace_back(LoopReport{traits.name, traits.outermost});
      if (now.entries == before.entries) continue;
      loop.iterations = now.iterations;
      loop.stop_reason = from_word<StopReason>(now.reason);
      loop.entries = now.entries - before.entries;
      loop.total_iterations = now.total_iterations - before.total_iterations;
      loop.failures = now.failures - before.failures;
      if (!loop.outermost || failed) continue;
      report.iterations = loop.iterations;
      report.stop_reason = loop.stop_reason;
      failed = loop.failures > 0;
    }
    return report;
  }

  std::shared_ptr<Resident> resident_;
  const Description& description_ = resident_->description;
  Image& image_ = resident_->image;
  StepTimes times_;
  Linker linker_;
  std::vector<LoopRecord> reported_;
  Event ended_;
  std::optional<Leftovers::Run> run_;  // Tells Leftovers that this program is running, from launch() to wait().
  bool has_joined_ = false;
  bool idle_ = true;
  bool running_ = false;
};

Program::Program(const Context& context, const ProgramOptions& options, const Sequence::Body& describe) {
  const DeviceScope scope = enter(context);
  refuse_if_capturing(context, "the constructor of a Program, or solve()");
  release_returned_loans();
  implementation_ = std::make_unique<Implementation>(context, options, describe);
}

Program::Program(Program&&) noexcept = default;
Program& Program::operator=(Program&&) noexcept = default;
Program::~Program() = default;

Program::Implementation& Program::implementation() const {
  if (!implementation_) throw UsageError("this Program has been moved from.");
  return *implementation_;
}

const Context& Program::context() const { return implementation().context(); }

Report Program::run(const Monitor& monitor) {
  const DeviceScope scope = enter(context());
  refuse_if_capturing(context(), "run()");
  implementation().launch(monitor);
  return implementation().wait(monitor);
}

void Program::launch() {
  const DeviceScope scope = enter(context());
  if (context().on_gpu() && is_capturing(context().stream())) return append_to(context().stream());
  implementation().launch({});
}

cudaGraphNode_t Program::append_to(cudaGraph_t graph, std::span<const cudaGraphNode_t> dependencies) {
  const DeviceScope scope = enter(context());
  if (!graph) throw UsageError("append_to was given a null graph. Make one with cudaGraphCreate.");
  return implementation().join(graph, dependencies);
}

void Program::append_to(cudaStream_t capturing) {
  const DeviceScope scope = enter(context());
  check_can_join(implementation().description());
  extend_capture(capturing, std::bind_front(&Implementation::join, &implementation()));
}

bool Program::done() const {
  const DeviceScope scope = enter(context());
  refuse_if_capturing(context(), "done()");
  return implementation().done();
}

Report Program::wait(const Monitor& monitor) {
  const DeviceScope scope = enter(context());
  refuse_if_capturing(context(), "wait()");
  return implementation().wait(monitor);
}

void Program::cancel() noexcept {
  if (implementation_) implementation_->cancel();
}

Progress Program::progress() const {
  // A reset of the GPU frees the mailbox. Entering the context then throws, before the mailbox is read.
  const DeviceScope scope = enter(context());
  return implementation().progress();
}

void Program::rebind(std::initializer_list<Rebinding> rebindings) {
  const DeviceScope scope = enter(context());
  implementation().refuse_if_running();
  refuse_if_capturing(context(), "rebind()");
  const std::vector<BufferPointer>& buffers = implementation().description().buffers();
  std::map<Buffer*, const void*> undo;
  try {
    for (const Rebinding& rebinding : rebindings) {
      const BufferPointer storage = storage_of(rebinding.buffer_);
      Buffer& buffer = *storage;
      if (std::ranges::find(buffers, storage) == buffers.end()) {
        throw UsageError("this program does not use " + buffer.describe() +
                         ". Rebind the handle that its steps were given.");
      }
      const void* previous = buffer.user_address();
      buffer.point_at(rebinding.data_);
      undo.emplace(&buffer, previous);
    }
    implementation().link();
  } catch (...) {
    for (const auto& [buffer, previous] : undo) buffer->place(previous);
    throw;
  }
}

std::string Program::plan_text() const {
  return to_text(implementation().plan(), implementation().description().tree());
}

std::string Program::plan_graphviz() const {
  return to_graphviz(implementation().plan(), implementation().description().tree());
}

}  // namespace graphloop
