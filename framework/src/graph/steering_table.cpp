#include "graph/steering_table.hpp"

#include <cstdint>

#include "cuda/support.hpp"
#include "graph/capture.hpp"

namespace graphloop::detail {

SteeringTable::SteeringTable(Image& image, std::size_t earlier_nodes) : image_(image) {
  steering_.known_to_be_on = image.words_for_steering(earlier_nodes);
}

Steering::Node& SteeringTable::add_kernel(cudaGraphNode_t node) {
  cudaKernelNodeAttrValue value{};
  value.deviceUpdatableKernelNode.deviceUpdatable = 1;
  check(cudaGraphKernelNodeSetAttribute(node, cudaLaunchAttributeDeviceUpdatableKernelNode, &value),
        "making a kernel's node device-updatable");
  return steering_.nodes[steering_.node_count++] = {.handle = value.deviceUpdatableKernelNode.devNode};
}

void SteeringTable::add(const plan::Action& action, cudaGraphNode_t node) {
  const StepId id = action.step.value_or(0);
  if (steering_.node_count == 0) steering_.first_step = static_cast<std::int32_t>(id);
  if (image_.description().step(id).kind() == StepKind::capture) {
    // The node holds a copy of the recording, so each copy of the step has nodes of its own.
    cudaGraph_t copy = nullptr;
    check(cudaGraphChildGraphNodeGetGraph(node, &copy), "inspecting a recording");
    const auto kernels = kernels_to_switch(copy).value_or(std::vector<cudaGraphNode_t>());
    for (cudaGraphNode_t kernel : kernels) add_kernel(kernel);
    return;
  }

  const auto& step = static_cast<const KernelStep&>(image_.description().step(id));
  const dim3 grid = step.shape().grid;
  Steering::Node& steered = add_kernel(node);
  steered = {steered.handle, {grid.x, grid.y, grid.z}, {Steering::none, Steering::none, Steering::none}};
  const std::span<const Binding> bindings = image_.bind(action).bindings;
  for (const Feed& feed : step.inventory().feeds) {
    std::size_t offset = 0;
    if (std::size_t bytes = 0; !feed.conversion.is_for_grid()) {
      check(cudaFuncGetParamInfo(step.function(), feed.position, &offset, &bytes), "inspecting a kernel's parameters");
    } else {
      steered.feed_of_axis[feed.position] = static_cast<std::int8_t>(steering_.feed_count);
      steered.has_live_grid = true;
    }
    steering_.feeds[steering_.feed_count++] = {.node = steered.handle,
                                               .address = bindings[feed.use].address,
                                               .conversion = feed.conversion,
                                               .offset = static_cast<std::uint32_t>(offset),
                                               .step = static_cast<std::int32_t>(id),
                                               .lead = action.arguments[feed.use].lead,
                                               .slot = bindings[feed.use].slot};
  }
}

}  // namespace graphloop::detail
