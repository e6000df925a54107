// Control code that is waiting for a kernel to run in.
#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <span>

#include "plan/plan.hpp"

namespace graphloop::detail {

/// Collects the ops of one strand and the slots they work on. Buffer ids here name memory, after any swaps.
class ControlQueue {
 public:
  ControlQueue(const Tree& tree, BufferId halt) : tree_(tree), halt_(halt) {}

  BufferId halt() const { return halt_; }
  bool empty() const { return code_.slots.empty(); }
  /// Whether the queued code must run before a step that has no prologue. A `tally`, which only reports, can wait.
  bool urgent() const;
  /// Whether all that the code does is to report loops, and to add constants to counts that no step can reach unseen.
  bool only_counts() const;
  /// Returns the sum of the constants that the code adds to a buffer.
  std::int32_t added_to(BufferId buffer) const;
  /// Whether the control kernel can take this many more slots and ops.
  bool has_room(std::size_t slots, std::size_t ops) const;
  /// Whether the queued code can run as the prologue of this step.
  bool fits_before(const StepTraits& step, std::span<const plan::Argument> arguments) const;

  /// Begins the code with the slots that receive `step`'s reductions, whose partial results are in `partials`.
  void finish_reductions(const StepTraits& step, std::span<const plan::Argument> arguments, ScratchId partials);

  SlotIndex constant(Word value, ValueType type = ValueType::int64);
  SlotIndex address_of(BufferId buffer);
  SlotIndex read(BufferId buffer);
  SlotIndex write(BufferId buffer);
  /// Returns the slot of a variable that every block reads and changes, which therefore moves between its two homes.
  SlotIndex update(BufferId buffer);
  void push(const Op& op);
  /// Makes the code load `halt` even if it has no ops, so that a step can be skipped.
  void guard() { begin(); }

  /// Returns the home that a buffer is in after all the code that take() has returned so far has run.
  Place place_of(BufferId buffer) const { return {buffer, displaced_.contains(buffer) ? 1 : 0}; }
  /// The variables that are in their second home.
  const std::set<BufferId>& displaced() const { return displaced_; }

  /// Returns the code and empties the queue. Code for a single block leaves its variables in their first home.
  plan::Code take(bool single_block);

 private:
  void begin();
  SlotIndex slot_for(const plan::SlotPlan& wanted);
  SlotIndex contents_of(BufferId buffer);

  const Tree& tree_;
  BufferId halt_;
  plan::Code code_;
  std::set<BufferId> read_;
  std::set<BufferId> updated_;
  std::set<BufferId> displaced_;
  /// Whether the code writes a value that it has read, so that a block that started late would load the first block's
  /// result; or sets a Scalar that the step may reach without saying so.
  bool needs_one_block_ = false;
};

/// Returns the slot in which `code` holds a buffer's contents, or zero if there is none.
SlotIndex slot_of(const plan::Code& code, BufferId buffer);

}  // namespace graphloop::detail
