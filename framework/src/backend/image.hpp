// A program placed in memory: its control state, and the translation of a plan's ids into addresses.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "cuda/control_kernel.hpp"
#include "data/allocation.hpp"
#include "describe/description.hpp"
#include "plan/plan.hpp"

namespace graphloop::detail {

/// A kernel, ready to be launched or to become a node.
struct KernelCall {
  const void* function;
  LaunchShape shape;
  void** arguments;
};

/// The room that one argument takes in Image::staging().
std::size_t staging_bytes(const Use& use);

class Image {
 public:
  explicit Image(const Description& description);

  const Description& description() const { return description_; }
  const Context& context() const { return description_.context(); }
  Mailbox& mailbox() const { return *reinterpret_cast<Mailbox*>(mail_.data()); }
  std::span<LoopMail> loop_mail() const;
  /// Returns pinned memory for a host step's arguments, or for the feeds of a step that the host launches.
  std::byte* staging() const { return staging_ ? staging_->data() : nullptr; }
  /// Returns the words for Steering::known_to_be_on, given how many nodes a graph has steered so far.
  Word* words_for_steering(std::size_t earlier_nodes) const;

  /// Stores the buffers' present addresses. Runs use these, even if another program rebinds a buffer meanwhile.
  void take_addresses();
  const std::vector<std::byte*>& addresses() const { return addresses_; }

  /// Puts the control state back as it was before the first run.
  void reset() const;

  template <class Code>
  Code encode(const plan::Action& action) const;

  /// Returns the addresses that the action's step is to be called with. The result is valid until the next call.
  Invocation bind(const plan::Action& action);

  /// Calls `use` with the kernel of a portable step, a launch step or the control kernel. A decision goes to the
  /// mailbox unless `duties` says otherwise. The control kernel follows `steering`, if that is given.
  void prepare_kernel(const plan::Action& action, ControlDuties duties, Steering* steering,
                      const std::function<void(const KernelCall&)>& use);

 private:
  std::byte* address_of(Place place) const;
  Slot encode(const plan::SlotPlan& slot) const;

  const Description& description_;
  std::size_t control_bytes_;  // The size of the fault word, loop records and variables. Steering and scratch follow.
  Allocation state_;
  Allocation mail_;
  std::optional<Allocation> staging_;
  std::vector<std::byte*> addresses_;
  std::vector<Word*> scratch_;
  std::vector<Binding> bindings_;
};

}  // namespace graphloop::detail
