// The kernels that run control code where no step can, and what they are told to do.
#pragma once

#include <cstdint>

#include <cuda_runtime_api.h>

#include <graphloop/detail/binding/conversion.hpp>
#include <graphloop/detail/control/control.hpp>

#include "plan/tree.hpp"

namespace graphloop::detail {

/// PTX older than this cannot wait for the previous kernel, so a kernel compiled to it must not be started early.
inline constexpr int ptx_with_dependent_launch = 90;

/// What the control kernel does besides running its code.
struct ControlDuties {
  enum class Decision : std::uint8_t { none, to_mailbox, to_if_or_while, to_switch };

  cudaGraphConditionalHandle handle = 0;
  Decision decision = Decision::none;
  bool polls = false;
  int loops_to_report = 0;
  /// If this is set, a poll is due only when enough time has passed since the one that it records.
  Word* polled_at = nullptr;
};

/// The user's kernels that one control kernel steers, through their device-updatable nodes.
struct Steering {
  static constexpr std::int8_t none = -1;

  struct Node {
    cudaGraphDeviceNode_t handle;
    unsigned grid[3];
    std::int8_t feed_of_axis[3];  ///< For each axis, the feed that replaces its size, or `none`.
    bool has_live_grid;
  };

  struct Feed {
    cudaGraphDeviceNode_t node;
    const void* address;
    Conversion conversion;
    std::uint32_t offset;  ///< Where the value goes among the kernel's parameters.
    std::int32_t step;
    std::int32_t lead;  ///< What is added to the value, which is then a count.
    SlotIndex slot;     ///< If nonzero, the control code holds the value.
  };

  std::uint32_t node_count = 0;
  std::uint32_t feed_count = 0;
  /// Switching a node on takes half a microsecond, even if it is on. So each node has a word here that holds its handle
  /// while it is known to be on. Nodes may share a word, which only makes them forget.
  Word* known_to_be_on = nullptr;
  std::int32_t first_step = 0;
  Node nodes[max_steered_kernels];
  Feed feeds[max_feeds];
};

/// The control kernel has one warp for the slots, and one for each segment of a reduction's partial results.
inline constexpr int control_kernel_threads = 288;

/// Returns the control kernel, which takes an Interlude and ControlDuties and runs as one block. Only the version
/// `for_graph` can set a conditional handle, because profilers refuse any kernel that contains that call.
const void* control_kernel(bool for_graph);

/// Returns the control kernel that takes a Steering as its third argument, and makes no decision.
const void* steering_kernel();

/// Returns the spacer kernel, which takes no arguments and only waits for the kernel before it.
const void* spacer_kernel();

/// Returns the lowest compute capability that the library's kernels were compiled for.
int lowest_compiled_architecture();

}  // namespace graphloop::detail
