#include "backend/graph_builder.hpp"

#include <optional>
#include <vector>

#include "plan/waves.hpp"

namespace graphloop::detail {
namespace {

// Starting a kernel while the one before it runs hides the launch gap. It does harm only to long kernels of one wave:
// their early blocks crowd onto the multiprocessors that happen to be free, and the whole kernel then waits for those.
constexpr std::size_t max_overlapped_bytes = std::size_t{12} << 20;

bool overlaps_well(const StepTraits& step) { return step.bytes <= max_overlapped_bytes || takes_several_waves(step); }

/// The nodes that whatever comes next depends on.
struct Frontier {
  std::vector<cudaGraphNode_t> nodes;
  bool is_overlappable_kernel = false;
};

class GraphBuilder {
 public:
  GraphBuilder(Image& image, const Recordings& recordings) : image_(image), recordings_(recordings) {
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, control_kernel(true)), "loading the control kernel");
    control_awaits_previous_ = attributes.ptxVersion >= ptx_with_dependent_launch;
  }

  /// `at_end` is where a decision by the last action goes.
  Frontier add(cudaGraph_t graph, std::span<const plan::Node> nodes, Frontier frontier, ControlDuties at_end = {}) {
    ControlDuties duties;
    for (std::size_t index = 0; index < nodes.size(); ++index) {
      const auto& what = nodes[index].what;
      if (const auto* action = std::get_if<plan::Action>(&what)) {
        duties = index + 1 == nodes.size() ? at_end : duties_before(graph, nodes[index + 1]);
        frontier = add(graph, *action, duties, frontier);
      } else if (const auto* conditional = std::get_if<plan::Conditional>(&what)) {
        frontier = add(graph, *conditional, duties, frontier);
      } else {
        frontier = add(graph, std::get<plan::Fork>(what), frontier);
      }
    }
    return frontier;
  }

 private:
  static ControlDuties duties_before(cudaGraph_t graph, const plan::Node& next) {
    using enum ControlDuties::Decision;
    const auto* conditional = std::get_if<plan::Conditional>(&next.what);
    if (!conditional) return {};
    ControlDuties duties{.decision = conditional->bodies.size() > 1 ? to_switch : to_if_or_while};
    check(cudaGraphConditionalHandleCreate(&duties.handle, graph), "creating a conditional handle");
    return duties;
  }

  static cudaGraphNode_t add_node(cudaGraph_t graph, cudaGraphNodeParams& parameters, const Frontier& after,
                                  bool starts_early = false) {
    cudaGraphEdgeData early{};
    early.from_port = cudaGraphKernelNodePortProgrammatic;
    early.type = cudaGraphDependencyTypeProgrammatic;
    cudaGraphNode_t node = nullptr;
    check(cudaGraphAddNode(&node, graph, after.nodes.data(), starts_early ? &early : nullptr, after.nodes.size(),
                           &parameters),
          "adding a node to the graph");
    return node;
  }

  Frontier add(cudaGraph_t graph, const plan::Action& action, ControlDuties duties, const Frontier& after) {
    const Description& description = image_.description();
    if (action.step && description.step(*action.step).kind() == StepKind::capture) {
      cudaGraphNodeParams child{cudaGraphNodeTypeGraph};
      child.graph.graph = recordings_.of(action).graph.get();
      return {{add_node(graph, child, after)}};
    }
    const bool overlaps = !action.step || overlaps_well(description.tree().steps[*action.step]);
    const bool awaits = action.step ? description.awaits_previous(*action.step) : control_awaits_previous_;
    Frontier result{.is_overlappable_kernel = overlaps};
    image_.prepare_kernel(action, duties, [&](const KernelCall& call) {
      cudaGraphNodeParams parameters{cudaGraphNodeTypeKernel};
      parameters.kernel.func = const_cast<void*>(call.function);
      parameters.kernel.gridDim = call.shape.grid;
      parameters.kernel.blockDim = call.shape.block;
      parameters.kernel.sharedMemBytes = static_cast<unsigned>(call.shape.shared_bytes);
      parameters.kernel.kernelParams = call.arguments;
      result.nodes = {add_node(graph, parameters, after, awaits && overlaps && after.is_overlappable_kernel)};
    });
    return result;
  }

  Frontier add(cudaGraph_t graph, const plan::Conditional& conditional, ControlDuties duties, const Frontier& after) {
    cudaGraphNodeParams parameters{cudaGraphNodeTypeConditional};
    parameters.conditional.handle = duties.handle;
    parameters.conditional.size = static_cast<unsigned>(conditional.bodies.size());
    parameters.conditional.type = conditional.bodies.size() > 1 ? cudaGraphCondTypeSwitch : cudaGraphCondTypeIf;
    if (conditional.loops) parameters.conditional.type = cudaGraphCondTypeWhile;
    cudaGraphNode_t node = add_node(graph, parameters, after);
    for (std::size_t index = 0; index < conditional.bodies.size(); ++index) {
      add(parameters.conditional.phGraph_out[index], conditional.bodies[index], {},
          conditional.loops ? duties : ControlDuties{});
    }
    return {{node}};
  }

  Frontier add(cudaGraph_t graph, const plan::Fork& fork, const Frontier& after) {
    Frontier joined;
    for (const plan::Block& strand : fork.strands) {
      const Frontier end = add(graph, strand, {after.nodes});
      if (end.nodes != after.nodes) joined.nodes.insert(joined.nodes.end(), end.nodes.begin(), end.nodes.end());
    }
    return joined.nodes.empty() ? after : joined;
  }

  Image& image_;
  const Recordings& recordings_;
  bool control_awaits_previous_;
};

}  // namespace

Graph build_graph(Image& image, const Recordings& recordings, std::span<const plan::Node> nodes) {
  Graph graph = make_graph();
  GraphBuilder(image, recordings).add(graph.get(), nodes, {});
  return graph;
}

}  // namespace graphloop::detail
