// The graph back end: each longest run of nodes without a host step is one graph. Usually that is the whole plan.
#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include <graphloop/error.hpp>

#include "backend/executor.hpp"
#include "data/context_state.hpp"
#include "graph/graph_builder.hpp"

namespace graphloop::detail {
namespace {

// About how much of the GPU's memory an instantiated graph holds, as measured on an H200.
constexpr std::size_t bytes_per_kernel = std::size_t{4} << 10;
constexpr std::size_t bytes_per_conditional = std::size_t{200} << 10;

/// Updates `exec` without disturbing a launch in flight. Fails only if a capture step recorded other work this time.
bool update(void* exec, const BuiltGraph& built) {
  cudaGraphExecUpdateResultInfo outcome{};
  return succeeded(cudaGraphExecUpdate(static_cast<cudaGraphExec_t>(exec), built.graph.get(), &outcome));
}

/// Returns an instantiated graph. Destroying one with conditional nodes waits for the whole GPU, so such a graph goes
/// to Leftovers instead. A later program of the same shape then updates it, which is much quicker than instantiating.
std::shared_ptr<void> instantiate_or_reuse(const Context& context, BuiltGraph built) {
  Leftovers& leftovers = leftovers_of(context);
  std::shared_ptr<void> exec = leftovers.take(built.shape);
  const std::size_t bytes = built.kernels * bytes_per_kernel + built.conditionals * bytes_per_conditional;
  if (exec && !update(exec.get(), built)) leftovers.keep({}, bytes, std::exchange(exec, nullptr));
  if (!exec) exec = leftovers.making_room([&] { return instantiate(built.graph.get()); });
  if (built.conditionals == 0 && !built.is_steered) return exec;
  if (built.is_steered) {
    // Destroying a graph with steered nodes waits for the whole GPU too, even the one that was never launched.
    const auto both = std::make_shared<std::pair<Graph, std::shared_ptr<void>>>(std::move(built.graph), exec);
    exec = {both, exec.get()};
  }
  const auto owner = std::make_shared<Recycled>(leftovers, std::move(built.shape), bytes, std::move(exec));
  if (built.is_steered)
    check(cudaGraphUpload(static_cast<cudaGraphExec_t>(owner->get()), context.stream()), "uploading a graph");
  return {owner, owner->get()};
}

class GraphExecutor final : public Executor {
 public:
  using Executor::Executor;

 private:
  struct Segment {
    std::size_t length;
    std::shared_ptr<void> exec;
    bool is_steered = false;  ///< CUDA cannot update a graph that has steered nodes.
  };
  using Segments = std::map<const plan::Node*, Segment>;

  void find_segments(std::span<const plan::Node> nodes, Segments& segments) {
    while (!nodes.empty()) {
      const auto length =
          static_cast<std::size_t>(std::ranges::find_if(nodes, &plan::Node::needs_host) - nodes.begin());
      if (length > 0) {
        segments.emplace(nodes.data(), Segment{length});
      } else {
        if (std::holds_alternative<plan::Fork>(nodes.front().what) && !side_stream_) make_side_stream();
        for (const plan::Block& block : plan::blocks_of(nodes.front())) find_segments(block, segments);
      }
      nodes = nodes.subspan(std::max<std::size_t>(length, 1));
    }
  }

  void make_side_stream() {
    int priority = 0;
    check(cudaStreamGetPriority(image().context().stream(), &priority), "inspecting the stream");
    event_ = make_event(cudaEventDisableTiming);
    side_stream_ = make_stream(cudaStreamNonBlocking, priority);
  }

  void install(Linkage& linkage) override try {
    Segments segments;
    find_segments(linkage.plan().root, segments);
    for (auto& [first, segment] : segments) {
      BuiltGraph built = build_graph(image(), linkage.recordings(), {first, segment.length});
      segment.is_steered = built.is_steered;
      const auto old = segments_.find(first);
      const bool is_updated = old != segments_.end() && !old->second.is_steered && !built.is_steered &&
                              update(old->second.exec.get(), built);
      segment.exec = is_updated ? old->second.exec : instantiate_or_reuse(image().context(), std::move(built));
    }
    segments_ = std::move(segments);
  } catch (const OutOfMemory&) {
    throw;
  } catch (const DeviceError&) {
    linkage.recordings().blame(image().description());
    throw;
  }

  std::size_t submit(std::span<const plan::Node> nodes, Watch& /*watch*/) override {
    if (nodes.front().needs_host) return 0;
    return launch_segment(nodes.front(), image().context().stream());
  }

  std::size_t launch_segment(const plan::Node& first, cudaStream_t stream) const {
    const Segment& segment = segments_.at(&first);
    check(cudaGraphLaunch(static_cast<cudaGraphExec_t>(segment.exec.get()), stream), "launching the graph");
    return segment.length;
  }

  /// The strands without a host step go to a second stream, so that the host's waits in the others leave them running.
  void drive_fork(const plan::Fork& fork, Watch& watch) override {
    const auto needs_host = [](const plan::Block& strand) {
      return std::ranges::any_of(strand, &plan::Node::needs_host);
    };
    const auto join = [&] { return order(side_stream_.get(), image().context().stream()); };
    check(order(image().context().stream(), side_stream_.get()), "forking a stream");
    try {
      for (const plan::Block& strand : fork.strands) {
        if (!strand.empty() && !needs_host(strand)) launch_segment(strand.front(), side_stream_.get());
      }
      for (const plan::Block& strand : fork.strands) {
        if (needs_host(strand)) drive(strand, watch);
      }
    } catch (...) {
      succeeded(join());
      throw;
    }
    check(join(), "joining a stream");
  }

  /// Makes later work on `second` wait for all that is now on `first`.
  cudaError_t order(cudaStream_t first, cudaStream_t second) const {
    const cudaError_t status = cudaEventRecord(event_.get(), first);
    return status == cudaSuccess ? cudaStreamWaitEvent(second, event_.get()) : status;
  }

  Segments segments_;
  Event event_;
  Stream side_stream_;
};

}  // namespace

std::unique_ptr<Executor> make_graph_executor(ExecutorParts parts) {
  return std::make_unique<GraphExecutor>(std::move(parts));
}

}  // namespace graphloop::detail
