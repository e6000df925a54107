// Control code that is waiting for a kernel to run in.
#pragma once

#include <cstddef>
#include <set>
#include <span>

#include "plan/plan.hpp"

namespace graphloop::detail {

/// Collects the ops of one strand and the slots they work on. Buffer ids here name memory, after any swaps.
class ControlQueue {
 public:
  explicit ControlQueue(BufferId halt) : halt_(halt) {}

  BufferId halt() const { return halt_; }
  bool empty() const { return code_.slots.empty(); }
  /// Whether it must run before a step that has no prologue. Bookkeeping for the report can wait.
  bool urgent() const;
  /// Whether the control kernel can take this many more slots and ops.
  bool has_room(std::size_t slots, std::size_t ops) const;
  /// Whether it can run at the entry of this step.
  bool fits_before(const StepTraits& step, std::span<const plan::Argument> arguments) const;

  /// Starts the code with the finishing of a step's reductions.
  void finish_reductions(const StepTraits& step, std::span<const plan::Argument> arguments, ScratchId partials);

  SlotIndex constant(Word value, bool real = false);
  SlotIndex address_of(BufferId buffer);
  SlotIndex read(BufferId buffer);
  SlotIndex write(BufferId buffer);
  /// For a variable that every block reads and changes, which therefore moves between its two homes.
  SlotIndex update(BufferId buffer);
  void push(const Op& op);
  /// Makes the code load `halt` even if it has no ops, so that a step can be skipped.
  void guard() { begin(); }

  /// Where a buffer is once the code that has been taken has run.
  Place place_of(BufferId buffer) const { return {buffer, displaced_.contains(buffer) ? 1 : 0}; }
  /// The variables that are in their second home.
  const std::set<BufferId>& displaced() const { return displaced_; }

  /// Empties the queue. Code that runs in a single block leaves the variables that it holds in their first home.
  plan::Code take(bool single_block);

 private:
  void begin();
  SlotIndex slot_for(const plan::SlotPlan& wanted);

  BufferId halt_;
  plan::Code code_;
  std::set<BufferId> read_;
  std::set<BufferId> updated_;
  std::set<BufferId> displaced_;
  /// The code writes what it has read. A block that started late would read the first block's result.
  bool overwrites_input_ = false;
};

/// The slot in which `code` holds a buffer's contents, or zero.
SlotIndex slot_of(const plan::Code& code, BufferId buffer);

}  // namespace graphloop::detail
