#include "graph/graph_builder.hpp"

#include <algorithm>
#include <cstdint>
#include <ranges>
#include <utility>
#include <vector>

#include <graphloop/detail/toolkit.hpp>

#include "graph/steering_table.hpp"
#include "plan/waves.hpp"

namespace graphloop::detail {
namespace {

// Starting a kernel while the one before it runs hides the launch gap. It does harm only to long kernels of one wave:
// their early blocks crowd onto the multiprocessors that happen to be free, and the whole kernel then waits for those.
constexpr std::size_t max_overlapped_bytes = std::size_t{12} << 20;

bool overlaps_well(const StepTraits& step) { return step.bytes <= max_overlapped_bytes || takes_several_waves(step); }

// Two shapes of graph fail in CUDA itself once other work shares the GPU. The builder avoids both by adding spacers,
// which are kernels that only wait for the kernel before them. docs/architecture.md has the evidence.
//
// The first shape is a WHILE body that is a chain of one or two kernels. CUDA can start one of them again before the
// GPU has retired it, which is a fault. That was never seen with three kernels, and a fourth is the margin.
constexpr std::size_t min_trip_nodes = 4;

bool is_steered(const plan::Node& node) {
  const auto* action = std::get_if<plan::Action>(&node.what);
  return action && action->is_steered;
}

/// Returns the steps from the first of `nodes`, if it is steered, to the last that the same control kernel steers.
std::span<const plan::Node> steps_to_steer(std::span<const plan::Node> nodes) {
  if (nodes.empty() || !is_steered(nodes.front())) return {};
  const auto is_step = [](const plan::Node& node) {
    const auto* action = std::get_if<plan::Action>(&node.what);
    return action && action->step;
  };
  nodes = {nodes.begin(), std::ranges::find_if_not(nodes, is_step)};
  while (!is_steered(nodes.back())) nodes = nodes.first(nodes.size() - 1);
  return nodes;
}

/// The number of nodes on the shortest way through a block, not counting those that may be switched off.
std::size_t shortest_path(std::span<const plan::Node> block) {
  std::size_t length = 0;
  for (const plan::Node& node : block) {
    const auto* fork = std::get_if<plan::Fork>(&node.what);
    if (!fork && !is_steered(node)) ++length;
    if (fork && !fork->strands.empty())
      length += std::ranges::min(fork->strands | std::views::transform(shortest_path));
  }
  return length;
}

/// How a kernel can overlap with its neighbours.
struct Overlap {
  bool awaits = false;         ///< Whether its code waits for the kernel before it, and so may start early.
  bool is_helpful = false;     ///< See overlaps_well().
  bool is_unmodified = false;  ///< Whether it is a user's kernel that never tells the next one to start.
  bool is_one_block = false;
};

/// Returns the edge between two kernels that starts the second as soon as is useful. The default is a plain edge.
cudaGraphEdgeData edge_between(const Overlap& first, const Overlap& second) {
  const auto early = [](unsigned char port) {
    return cudaGraphEdgeData{.from_port = port, .type = cudaGraphDependencyTypeProgrammatic};
  };
  if (!second.awaits) return {};
  const bool both_gain = first.is_helpful && second.is_helpful;
  if (first.is_unmodified && (both_gain || second.is_one_block)) return early(cudaGraphKernelNodePortLaunchCompletion);
  if (both_gain) return early(cudaGraphKernelNodePortProgrammatic);
  return {};
}

/// The graph nodes that the next node to be added must depend on.
struct Frontier {
  std::vector<cudaGraphNode_t> nodes;
  Overlap overlap{};  ///< This is set only for a single kernel.
  bool is_conditional = false;
};

class GraphBuilder {
 public:
  GraphBuilder(Image& image, const Recordings& recordings) : image_(image), recordings_(recordings) {
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, control_kernel(true)), "loading the control kernel");
    control_overlap_.awaits = attributes.ptxVersion >= ptx_with_dependent_launch;
  }

  BuiltGraph build(std::span<const plan::Node> nodes) && {
    built_.graph = make_graph();
    add(built_.graph.get(), nodes, {});
    built_.is_steered = steered_nodes_ > 0;
    if (has_recording_ || built_.is_steered) built_.shape.clear();
    return std::move(built_);
  }

  cudaGraphNode_t extend(cudaGraph_t graph, std::span<const plan::Node> nodes, const Frontier& after) && {
    // The application may make this one of several branches, or the whole body of a WHILE node.
    Frontier start = after;
    for (std::size_t length = shortest_path(nodes); length < min_trip_nodes; ++length) start = add_spacer(graph, start);
    const Frontier end = add(graph, nodes, start);
    return (end.nodes.size() == 1 && !end.is_conditional ? end : add_spacer(graph, end)).nodes.front();
  }

 private:
  /// The tags in BuiltGraph::shape, each of which says what the values after it describe.
  enum Mark : std::uintptr_t { kernel_node, conditional_node, fork_of_strands, end_of_block };

  template <class... Values>
  void note(Mark mark, Values... values) {
    built_.shape.insert(built_.shape.end(), {mark, static_cast<std::uintptr_t>(values)...});
  }

  /// Adds `nodes` after `frontier`. `at_end` says where the last action sends its decision, if it makes one.
  Frontier add(cudaGraph_t graph, std::span<const plan::Node> nodes, Frontier frontier, ControlDuties at_end = {}) {
    ControlDuties duties;
    for (std::size_t index = 0; index < nodes.size(); ++index) {
      const auto& what = nodes[index].what;
      if (const auto steered = steps_to_steer(nodes.subspan(index + 1)); !steered.empty()) {
        frontier = add_steered(graph, std::get<plan::Action>(what), steered, frontier);
        index += steered.size();
      } else if (const auto* action = std::get_if<plan::Action>(&what)) {
        duties = index + 1 == nodes.size() ? at_end : duties_before(graph, nodes[index + 1]);
        frontier = add(graph, *action, duties, frontier);
      } else if (const auto* conditional = std::get_if<plan::Conditional>(&what)) {
        frontier = add(graph, *conditional, duties, frontier);
      } else {
        frontier = add(graph, std::get<plan::Fork>(what), frontier);
      }
    }
    note(end_of_block);
    return frontier;
  }

  static ControlDuties duties_before(cudaGraph_t graph, const plan::Node& next) {
    using enum ControlDuties::Decision;
    const auto* conditional = std::get_if<plan::Conditional>(&next.what);
    if (!conditional) return {};
    ControlDuties duties{.decision = conditional->bodies.size() > 1 ? to_switch : to_if_or_while};
    check(cudaGraphConditionalHandleCreate(&duties.handle, graph), "creating a conditional handle");
    return duties;
  }

  static cudaGraphNode_t add_node(cudaGraph_t graph, cudaGraphNodeParams& parameters, const Frontier& after,
                                  const cudaGraphEdgeData& edge = {}) {
    cudaGraphNode_t node = nullptr;
    check(add_graph_node(&node, graph, after.nodes.data(), edge.from_port != 0 ? &edge : nullptr, after.nodes.size(),
                         &parameters),
          "adding a node to the graph");
    return node;
  }

  Frontier add_kernel(cudaGraph_t graph, const KernelCall& call, const Overlap& overlap, const Frontier& after) {
    const auto [grid, block, shared_bytes, dependent_launch] = call.shape;
    const cudaGraphEdgeData edge = edge_between(after.overlap, overlap);
    cudaGraphNodeParams parameters{cudaGraphNodeTypeKernel};
    parameters.kernel.func = const_cast<void*>(call.function);
    parameters.kernel.gridDim = grid;
    parameters.kernel.blockDim = block;
    parameters.kernel.sharedMemBytes = static_cast<unsigned>(shared_bytes);
    parameters.kernel.kernelParams = call.arguments;
    ++built_.kernels;
    note(kernel_node, reinterpret_cast<std::uintptr_t>(call.function), grid.x, grid.y, grid.z, block.x, block.y,
         block.z, shared_bytes, edge.from_port);
    return {.nodes = {add_node(graph, parameters, after, edge)}, .overlap = overlap};
  }

  Frontier add_spacer(cudaGraph_t graph, const Frontier& after) {
    return add_kernel(graph, {spacer_kernel(), {1, 1}, nullptr}, control_overlap_, after);
  }

  Overlap overlap_of(const plan::Action& action) const {
    if (!action.step) return control_overlap_;
    const StepTraits& step = image_.description().tree().steps[*action.step];
    const bool is_dependent = image_.description().awaits_previous(*action.step);
    // A steered kernel must not start before the control kernel has finished with its node.
    return {.awaits = is_dependent && !action.is_steered,
            .is_helpful = overlaps_well(step),
            .is_unmodified = !is_dependent,
            .is_one_block = step.blocks == 1};
  }

  Frontier add(cudaGraph_t graph, const plan::Action& action, ControlDuties duties, const Frontier& after) {
    const Description& description = image_.description();
    if (action.step && description.step(*action.step).kind() == StepKind::capture) {
      cudaGraphNodeParams child{cudaGraphNodeTypeGraph};
      child.graph.graph = recordings_.of(action).graph.get();
      has_recording_ = true;
      return {{add_node(graph, child, after)}};
    }
    const Overlap overlap = overlap_of(action);
    Frontier result;
    image_.prepare_kernel(action, duties, nullptr,
                          [&](const KernelCall& call) { result = add_kernel(graph, call, overlap, after); });
    return result;
  }

  /// Adds a control kernel and the steps up to the last that it steers. It learns their handles only once their nodes
  /// exist.
  Frontier add_steered(cudaGraph_t graph, const plan::Action& control, std::span<const plan::Node> steps,
                       const Frontier& after) {
    SteeringTable table(image_, steered_nodes_);
    Frontier frontier;
    image_.prepare_kernel(control, {}, &table.steering(), [&](const KernelCall& call) {
      frontier = add_kernel(graph, call, control_overlap_, after);
      cudaGraphNode_t helm = frontier.nodes.front();
      for (const plan::Node& step : steps) {
        const auto& action = std::get<plan::Action>(step.what);
        frontier = add(graph, action, {}, frontier);
        if (action.is_steered) table.add(action, frontier.nodes.front());
      }
      const cudaKernelNodeParams complete{const_cast<void*>(call.function), call.shape.grid, call.shape.block, 0,
                                          call.arguments};
      check(cudaGraphKernelNodeSetParams(helm, &complete), "giving a control kernel the nodes that it steers");
    });
    steered_nodes_ += table.steering().node_count;
    return frontier;
  }

  Frontier add(cudaGraph_t graph, const plan::Conditional& conditional, ControlDuties duties, const Frontier& after) {
    cudaGraphNodeParams parameters{cudaGraphNodeTypeConditional};
    parameters.conditional.handle = duties.handle;
    parameters.conditional.size = static_cast<unsigned>(conditional.bodies.size());
    parameters.conditional.type = conditional.bodies.size() > 1 ? cudaGraphCondTypeSwitch : cudaGraphCondTypeIf;
    if (conditional.loops) parameters.conditional.type = cudaGraphCondTypeWhile;
    cudaGraphNode_t node = add_node(graph, parameters, after);
    ++built_.conditionals;
    note(conditional_node, parameters.conditional.type, parameters.conditional.size);
    for (std::size_t index = 0; index < conditional.bodies.size(); ++index) {
      cudaGraph_t body = parameters.conditional.phGraph_out[index];
      const plan::Block& block = conditional.bodies[index];
      Frontier start;
      for (std::size_t length = shortest_path(block); conditional.loops && length < min_trip_nodes; ++length)
        start = add_spacer(body, start);
      add(body, block, start, conditional.loops ? duties : ControlDuties{});
    }
    return {.nodes = {node}, .is_conditional = true};
  }

  Frontier add(cudaGraph_t graph, const plan::Fork& fork, Frontier after) {
    // Two forks in a row would need an edge from every strand of the first to every strand of the second.
    if (after.nodes.size() > 1) after = add_spacer(graph, after);
    note(fork_of_strands, fork.strands.size());
    Frontier joined;
    for (const plan::Block& strand : fork.strands) {
      Frontier end = add(graph, strand, {after.nodes});
      // This is the second shape that fails: where strands join straight after conditional nodes, the join can miss one
      // of them and wait for ever.
      if (end.is_conditional) end = add_spacer(graph, end);
      if (end.nodes != after.nodes) joined.nodes.insert(joined.nodes.end(), end.nodes.begin(), end.nodes.end());
    }
    return joined.nodes.empty() ? after : joined;
  }

  Image& image_;
  const Recordings& recordings_;
  Overlap control_overlap_{.is_helpful = true, .is_one_block = true};
  BuiltGraph built_;
  bool has_recording_ = false;
  std::size_t steered_nodes_ = 0;
};

}  // namespace

BuiltGraph build_graph(Image& image, const Recordings& recordings, std::span<const plan::Node> nodes) {
  return GraphBuilder(image, recordings).build(nodes);
}

cudaGraphNode_t extend_graph(Image& image, const Recordings& recordings, std::span<const plan::Node> nodes,
                             cudaGraph_t graph, std::span<const cudaGraphNode_t> dependencies) {
  return GraphBuilder(image, recordings).extend(graph, nodes, {{dependencies.begin(), dependencies.end()}});
}

}  // namespace graphloop::detail
