#include "describe/validation.hpp"

#include <algorithm>
#include <vector>

#include <graphloop/error.hpp>

#include "cuda/support.hpp"
#include "plan/tree.hpp"

namespace graphloop::detail {
namespace {

std::string text_of(dim3 size) {
  return std::to_string(size.x) + " x " + std::to_string(size.y) + " x " + std::to_string(size.z);
}

/// A launch copies as many bytes of each argument as the device expects. The host can have more, since nvcc adds a
/// pointer to a marked lambda there.
void check_parameter_sizes(const KernelStep& step) {
  const std::vector<std::size_t>& on_host = step.inventory().argument_bytes;
  for (std::size_t position = 0; position < on_host.size(); ++position) {
    std::size_t offset = 0;
    std::size_t on_device = 0;
    check(cudaFuncGetParamInfo(step.function(), position, &offset, &on_device), "inspecting a kernel's parameters");
    if (on_device <= on_host[position]) continue;
    refuse(step.name(), "takes or captures a value that has " + std::to_string(on_host[position]) +
                            " bytes on the host and " + std::to_string(on_device) +
                            " on the GPU, which would misread it. Give it no members that depend on __CUDA_ARCH__, "
                            "and none that are marked [[no_unique_address]].");
  }
}

}  // namespace

void check_shared_use(const Step& step, const Use& written, const Use& other) {
  if (!changes_data(written.kind)) return;
  const std::string subject = written.buffer->describe();
  if (written.kind == UseKind::reduce && changes_data(other.kind)) {
    refuse(step.name(), "reduces into " + subject + " and also writes it. Give each result a Scalar of its own.");
  }
  if (written.kind == UseKind::reduce || changes_data(other.kind)) return;
  if (written.buffer->layout().rank > 0) {
    refuse(step.name(),
           "takes " + subject +
               " as both read-only and writable, so one thread could read what another has overwritten. Use "
               "a DoubleBuffer; or, if each thread touches only its own elements, pass the array once as "
               "writable (for your own kernel, as in_place(array)).");
  }
  if (step.kind() == StepKind::portable) {
    refuse(step.name(), "takes " + subject + " both as an input and as out(). Pass it once, as out(), and read that.");
  }
}

void check_step(const Step& step, const Context& context) {
  if (!context.on_gpu() && is_users(step.kind())) {
    refuse(step.name(),
           "runs only on a GPU, and this context uses the host back end. Use for_each, reduce or kernel, which run on "
           "both.");
  }
  const Inventory& inventory = step.inventory();
  if (inventory.reductions > max_reductions) {
    refuse(step.name(),
           "has more than " + std::to_string(max_reductions) + " results. Split it, or reduce into an Array.");
  }
  if (inventory.feeds.size() > max_feeds) {
    refuse(step.name(), "takes more than " + std::to_string(max_feeds) +
                            " Scalars by value or for its grid. Put several in one Scalar of a struct.");
  }
  for (const Use& use : inventory.uses) {
    const Layout& layout = use.buffer->layout();
    if (use.bare_pointer && !layout.contiguous() &&
        std::ranges::count(inventory.pitches_given, layout.pitch_bytes()) == 0) {
      refuse(step.name(), "takes " + use.buffer->describe() +
                              ", which is pitched, as a bare pointer. Also pass pitch_of(array) or "
                              "pitch_bytes_of(array), or take a View.");
    }
    for (const Use& other : inventory.uses) {
      if (&other != &use && other.buffer == use.buffer) check_shared_use(step, use, other);
    }
  }
}

cudaFuncAttributes check_launch(const KernelStep& step) {
  constexpr dim3 max_block(1024, 1024, 64);
  constexpr dim3 max_blocks(max_grid[0], max_grid[1], max_grid[2]);
  const auto exceeds = [](dim3 size, dim3 most) { return size.x > most.x || size.y > most.y || size.z > most.z; };

  cudaFuncAttributes attributes{};
  if (const cudaError_t status = cudaFuncGetAttributes(&attributes, step.function()); !succeeded(status)) {
    if (!is_fault_of_kernel(status)) throw_cuda_error(status, "loading the kernel of step \"" + step.name() + '"');
    refuse(step.name(), std::string("cannot be loaded: ") + cudaGetErrorString(status) +
                            ". It must be a __global__ function, compiled for this GPU's architecture.");
  }
  check_parameter_sizes(step);
  const auto [grid, block, shared_bytes, dependent_launch] = step.shape();
  const Index threads = Index{block.x} * block.y * block.z;
  if (exceeds(block, max_block) || threads == 0 || threads > attributes.maxThreadsPerBlock) {
    refuse(step.name(), "has blocks of " + text_of(block) + " threads. This kernel allows 1 to " +
                            std::to_string(attributes.maxThreadsPerBlock) + " in all, within " + text_of(max_block) +
                            ".");
  }
  if (exceeds(grid, max_blocks)) {
    refuse(step.name(), "has a grid of " + text_of(grid) + " blocks. Keep it within " + text_of(max_blocks) + ".");
  }
  if (!allow_shared_memory(step.function(), shared_bytes)) {
    refuse(step.name(),
           "asks for " + std::to_string(shared_bytes) +
               " bytes of dynamic shared memory, which is more than a block can have on this GPU. Use smaller tiles.");
  }
  return attributes;
}

}  // namespace graphloop::detail
