#include "validation.hpp"

#include <algorithm>
#include <utility>

#include <graphloop/error.hpp>

#include "cuda_support.hpp"
#include "overlap.hpp"

namespace graphloop::detail {
namespace {

/// Two of a step's arguments that are the same memory.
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

std::string text_of(dim3 size) {
  return std::to_string(size.x) + " x " + std::to_string(size.y) + " x " + std::to_string(size.z);
}

}  // namespace

void check_step(const Step& step, const Context& context) {
  if (!context.on_gpu() && (step.kind() == StepKind::launch || step.kind() == StepKind::capture)) {
    refuse(step.name(),
           "runs only on a GPU, and this context uses the host back end. Use for_each, reduce or kernel, which run on "
           "both.");
  }
  const Inventory& inventory = step.inventory();
  if (inventory.reductions > max_reductions) {
    refuse(step.name(),
           "has more than " + std::to_string(max_reductions) + " results. Split it, or reduce into an Array.");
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
  // These have been the same on every GPU that CUDA 13 supports.
  constexpr dim3 max_block(1024, 1024, 64);
  constexpr dim3 max_grid(2147483647, 65535, 65535);
  const auto exceeds = [](dim3 size, dim3 most) { return size.x > most.x || size.y > most.y || size.z > most.z; };

  cudaFuncAttributes attributes{};
  if (const cudaError_t status = cudaFuncGetAttributes(&attributes, step.function()); !succeeded(status)) {
    refuse(step.name(), std::string("cannot be loaded: ") + cudaGetErrorString(status) +
                            ". It must be a __global__ function, compiled for this GPU's architecture.");
  }
  const auto [grid, block, shared_bytes, dependent_launch] = step.shape();
  const Index threads = Index{block.x} * block.y * block.z;
  if (exceeds(block, max_block) || threads == 0 || threads > attributes.maxThreadsPerBlock) {
    refuse(step.name(), "has blocks of " + text_of(block) + " threads. This kernel allows 1 to " +
                            std::to_string(attributes.maxThreadsPerBlock) + " in all, within " + text_of(max_block) +
                            ".");
  }
  if (exceeds(grid, max_grid)) {
    refuse(step.name(), "has a grid of " + text_of(grid) + " blocks. Keep it within " + text_of(max_grid) + ".");
  }
  if (!allow_shared_memory(step.function(), shared_bytes)) {
    refuse(step.name(),
           "asks for " + std::to_string(shared_bytes) +
               " bytes of dynamic shared memory, which is more than a block can have on this GPU. Use smaller tiles.");
  }
  return attributes;
}

AliasChecker::AliasChecker(const Description& description)
    : description_(description), whole_(effects_of(description.tree(), description.tree().root)) {
  collect_forks(description.tree().root);
}

void AliasChecker::collect_forks(const tree::Block& block) {
  for (const tree::Node& node : block) {
    if (const auto* loop = std::get_if<tree::Loop>(&node.what)) collect_forks(loop->body);
    if (const auto* branch = std::get_if<tree::Branch>(&node.what)) {
      for (const auto& arm : branch->arms) collect_forks(arm.body);
    }
    if (const auto* fork = std::get_if<tree::Fork>(&node.what)) {
      Fork summary{fork->name};
      for (const auto& strand : fork->strands) {
        summary.strands.push_back(effects_of(description_.tree(), strand.body));
        collect_forks(strand.body);
      }
      forks_.push_back(std::move(summary));
    }
  }
}

void AliasChecker::check(std::span<std::byte* const> previous) const {
  const std::vector<BufferPointer>& buffers = description_.buffers();
  for (const BufferId changed : whole_.changed) {
    for (BufferId other = 0; other < buffers.size(); ++other) {
      if (other == changed || overlap(*buffers[changed], *buffers[other])) check_pair(changed, other);
    }
  }
  for (StepId id = 0; id < description_.tree().steps.size(); ++id) check_frozen(id, previous);
}

/// `first` is changed somewhere in the program, and `second` is the same buffer or shares memory with it.
void AliasChecker::check_pair(BufferId first, BufferId second) const {
  const Tree& tree = description_.tree();
  const BufferPointer& changed = description_.buffers()[first];
  const BufferPointer& other = description_.buffers()[second];
  for (const Fork& fork : forks_) {
    for (const Effects& writer : fork.strands) {
      if (!writer.changed.contains(first)) continue;
      for (const Effects& user : fork.strands) {
        if (&user == &writer || !user.used.contains(second)) continue;
        refuse(fork.name, "writes or swaps " + changed->describe() + " in branch " +
                              std::to_string(&writer - fork.strands.data()) + " and uses it in branch " +
                              std::to_string(&user - fork.strands.data()) +
                              ", which would race. Give each branch its own data, or run them one after the other.");
      }
    }
  }
  if (first == second) return;

  const bool swapped = tree.buffers[first].exchange || tree.buffers[second].exchange;
  if (swapped || changed->layout().rank == 0 || other->layout().rank == 0) {
    throw UsageError(changed->describe() + " shares memory with " + other->describe() + ", and one of them is " +
                     (swapped ? "swapped" : "a Scalar") +
                     ", so the other would not see its value. Use one handle for that memory.");
  }
  for (StepId id = 0; id < tree.steps.size(); ++id) {
    const Step& step = description_.step(id);
    for (const Use& written : step.inventory().uses) {
      for (const Use& use : step.inventory().uses) {
        if (written.buffer == changed && use.buffer == other) check_shared_use(step, written, use);
      }
    }
  }
}

bool AliasChecker::is_changed_alongside(StepId step, BufferId buffer) const {
  return std::ranges::any_of(forks_, [&](const Fork& fork) {
    const auto own =
        std::ranges::find_if(fork.strands, [&](const Effects& strand) { return strand.steps.contains(step); });
    return own != fork.strands.end() && std::ranges::any_of(fork.strands, [&](const Effects& other) {
             return &other != &*own && other.changed.contains(buffer);
           });
  });
}

void AliasChecker::check_frozen(StepId step_id, std::span<std::byte* const> previous) const {
  const Step& step = description_.step(step_id);
  const std::vector<BufferPointer>& buffers = description_.buffers();
  for (BufferId id = 0; id < buffers.size(); ++id) {
    const Buffer& buffer = *buffers[id];
    const auto points_inside = [&](std::uintptr_t word) { return contains(previous[id], buffer.layout(), word); };
    if (!previous[id] || std::ranges::none_of(step.inventory().frozen_words, points_inside)) continue;
    const char* hazard = nullptr;
    if (is_changed_alongside(step_id, id)) hazard = "is written by another branch of `concurrently`";
    if (buffer.layout().rank == 0)
      hazard = "is a Scalar, whose reads and writes graphloop must see to put them in order";
    if (description_.tree().buffers[id].exchange) hazard = "is swapped, and a frozen address would not follow";
    if (buffer.address() != previous[id]) hazard = "is being rebound, and a frozen address would not follow";
    if (!hazard) continue;
    refuse(step.name(), "holds the address of " + buffer.describe() + " in a capture or a plain argument. That data " +
                            hazard + ". Pass its handle as an argument; for a struct of pointers, use assemble().");
  }
}

}  // namespace graphloop::detail
