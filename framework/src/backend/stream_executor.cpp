// The stream back end: a plain launch for each action, in an NVTX range, with every decision read by the host.
#include <array>
#include <string>
#include <utility>

#include <nvtx3/nvToolsExt.h>

#include "backend/executor.hpp"
#include "cuda/support.hpp"

namespace graphloop::detail {
namespace {

/// Names the work of a scope for a profiler, in the NVTX domain "graphloop".
class ProfiledRange {
 public:
  explicit ProfiledRange(const std::string& name) {
    const nvtxEventAttributes_t attributes{.version = NVTX_VERSION,
                                           .size = sizeof(nvtxEventAttributes_t),
                                           .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                           .message = {.ascii = name.c_str()}};
    nvtxDomainRangePushEx(domain(), &attributes);
  }
  ProfiledRange(const ProfiledRange&) = delete;
  ProfiledRange& operator=(const ProfiledRange&) = delete;
  ~ProfiledRange() { nvtxDomainRangePop(domain()); }

 private:
  static nvtxDomainHandle_t domain() {
    static auto* const handle = nvtxDomainCreateA("graphloop");
    return handle;
  }
};

class StreamExecutor final : public Executor {
 public:
  explicit StreamExecutor(ExecutorParts parts) : Executor(std::move(parts)) {
    if (!times_steps()) return;
    start_ = make_event(cudaEventDefault);
    end_ = make_event(cudaEventDefault);
  }

 private:
  void install(Linkage& linkage) override { linkage.recordings().instantiate_each(); }

  cudaStream_t stream() const { return image().context().stream(); }

  std::size_t submit(std::span<const plan::Node> nodes, Watch& watch) override {
    const auto* action = std::get_if<plan::Action>(&nodes.front().what);
    if (!action || nodes.front().needs_host) return 0;
    if (action->step) {
      run_step(*action, *action->step, watch);
    } else {
      image().prepare_kernel(*action, {}, nullptr, [this](const KernelCall& call) { launch_kernel(call); });
    }
    return 1;
  }

  /// Copies a launch step's feeds to the staging memory, one after another, and converts them there.
  void fetch_feeds(const plan::Action& action, const Step& step, Watch& watch) {
    const Inventory& inventory = step.inventory();
    const std::span<const Binding> bindings = image().bind(action).bindings;
    std::byte* next = image().staging();
    for (std::size_t index = 0; const Feed& feed : inventory.feeds) {
      const Use& use = inventory.uses[feed.use];
      copy_bytes(image().context(), next, bindings[feed.use].address, use.buffer->layout().element.bytes);
      fetched_.at(index++) = std::exchange(next, next + staging_bytes(use));
    }
    drain(watch);
    for (std::size_t index = 0; const Feed& feed : inventory.feeds) {
      void* value = fetched_.at(index++);
      if (feed.conversion.from == ValueType::opaque) continue;
      Word word = load_word(value, feed.conversion.from);
      if (!feed.conversion.apply(word)) throw_fault(step, Fault::conversion);
      store_as(value, word);
    }
  }

  KernelCall with_feeds(KernelCall call, const Step& step) const {
    const std::array axes{&call.shape.grid.x, &call.shape.grid.y, &call.shape.grid.z};
    for (std::size_t index = 0; const Feed& feed : step.inventory().feeds) {
      void* value = fetched_.at(index++);
      if (feed.conversion.is_for_grid()) {
        *axes.at(feed.position) = load_as<unsigned>(value);
      } else {
        call.arguments[feed.position] = value;
      }
    }
    return call;
  }

  void run_step(const plan::Action& action, StepId id, Watch& watch) {
    const Step& step = image().description().step(id);
    if (!step.inventory().feeds.empty()) fetch_feeds(action, step, watch);
    const ProfiledRange range(step.name());
    if (times_steps()) check(cudaEventRecord(start_.get(), stream()), "timing a step");
    if (step.kind() == StepKind::capture) {
      check(cudaGraphLaunch(linkage().recordings().of(action).exec.get(), stream()), "replaying a capture step");
    } else {
      image().prepare_kernel(action, {}, nullptr,
                             [&](const KernelCall& call) { launch_kernel(with_feeds(call, step)); });
    }
    if (times_steps()) check(cudaEventRecord(end_.get(), stream()), "timing a step");
    inspect(id);
    if (!times_steps()) return;
    float milliseconds = 0;
    check(cudaEventSynchronize(end_.get()), "timing a step");
    check(cudaEventElapsedTime(&milliseconds, start_.get(), end_.get()), "timing a step");
    add_time(id, milliseconds * 1e-3);
  }

  void launch_kernel(const KernelCall& call) const {
    if (blocks_in(call.shape.grid) == 0) return;
    check(cudaLaunchKernel(call.function, call.shape.grid, call.shape.block, call.arguments, call.shape.shared_bytes,
                           stream()),
          "launching a kernel");
  }

  std::array<void*, max_feeds> fetched_{};
  Event start_;
  Event end_;
};

}  // namespace

std::unique_ptr<Executor> make_stream_executor(ExecutorParts parts) {
  return std::make_unique<StreamExecutor>(std::move(parts));
}

}  // namespace graphloop::detail
