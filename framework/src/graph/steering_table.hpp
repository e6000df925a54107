// Makes the nodes of the user's kernels device-updatable, and lists them for the control kernel that steers them.
#pragma once

#include <cstddef>

#include "backend/image.hpp"

namespace graphloop::detail {

class SteeringTable {
 public:
  /// `earlier_nodes` is how many nodes of this graph other control kernels steer.
  SteeringTable(Image& image, std::size_t earlier_nodes);

  /// Adds a `launch` step's kernel node, or the child graph node of a capture step.
  void add(const plan::Action& action, cudaGraphNode_t node);
  Steering& steering() { return steering_; }

 private:
  Steering::Node& add_kernel(cudaGraphNode_t node);

  Image& image_;
  Steering steering_{};
};

}  // namespace graphloop::detail
