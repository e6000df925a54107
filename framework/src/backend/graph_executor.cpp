// The graph back end: each longest run of nodes without a host step is one graph. Usually that is the whole plan.
#include <algorithm>
#include <map>

#include <graphloop/error.hpp>

#include "backend/executor.hpp"
#include "backend/graph_builder.hpp"

namespace graphloop::detail {
namespace {

class GraphExecutor final : public Executor {
 public:
  explicit GraphExecutor(Image& image) : Executor(image, false) { find_segments(image.plan().root); }

  void link() override {
    Recordings fresh(image(), recordings_);
    std::vector<Graph> graphs;
    graphs.reserve(segments_.size());
    for (const auto& [first, segment] : segments_)
      graphs.push_back(build_graph(image(), fresh, {first, segment.length}));
    try {
      auto graph = graphs.begin();
      for (auto& [first, segment] : segments_) install(segment, std::move(*graph++));
    } catch (const DeviceError&) {
      fresh.blame(image().description());
      throw;
    }
    recordings_ = std::move(fresh);
  }

 private:
  struct Segment {
    std::size_t length;
    Graph graph;
    GraphExec exec;
  };

  void find_segments(std::span<const plan::Node> nodes) {
    while (!nodes.empty()) {
      const auto length =
          static_cast<std::size_t>(std::ranges::find_if(nodes, &plan::Node::needs_host) - nodes.begin());
      if (length > 0) {
        segments_.emplace(nodes.data(), Segment{length});
      } else {
        for (const plan::Block& block : plan::blocks_of(nodes.front())) find_segments(block);
      }
      nodes = nodes.subspan(std::max<std::size_t>(length, 1));
    }
  }

  /// An update leaves a launch in flight alone, and so does destroying the old graph. It fails only if a capture step
  /// recorded different work for its new addresses.
  static void install(Segment& segment, Graph graph) {
    cudaGraphExecUpdateResultInfo outcome{};
    if (segment.exec && succeeded(cudaGraphExecUpdate(segment.exec.get(), graph.get(), &outcome))) return;
    segment.exec = instantiate(graph.get());
    segment.graph = std::move(graph);
  }

  std::size_t submit(std::span<const plan::Node> nodes) override {
    if (nodes.front().needs_host) return 0;
    const Segment& segment = segments_.at(nodes.data());
    check(cudaGraphLaunch(segment.exec.get(), image().context().stream()), "launching the graph");
    return segment.length;
  }

  std::map<const plan::Node*, Segment> segments_;
  Recordings recordings_;
};

}  // namespace

std::unique_ptr<Executor> make_graph_executor(Image& image) { return std::make_unique<GraphExecutor>(image); }

}  // namespace graphloop::detail
