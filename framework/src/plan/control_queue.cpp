#include "plan/control_queue.hpp"

#include <algorithm>
#include <utility>

#include "plan/shortcut.hpp"
#include "plan/waves.hpp"

namespace graphloop::detail {
namespace {

using Source = plan::SlotPlan::Source;

// Every block of a step repeats its prologue. So a launch of the control kernel is cheaper if the step has more than
// one wave of blocks, or if there are more partial results to finish than this, which is a few loads a thread.
constexpr Index max_partials_in_prologue = 8192;

bool changes_halt(const Op& op) {
  switch (op.code) {
    case Opcode::jump:
    case Opcode::land:
    case Opcode::test:
    case Opcode::leave:
    case Opcode::poll:
    case Opcode::dispatch:
      return true;
    default:
      return false;
  }
}

}  // namespace

SlotIndex slot_of(const plan::Code& code, BufferId buffer) {
  for (std::size_t index = 1; index < code.slots.size(); ++index) {
    const plan::SlotPlan& slot = code.slots[index];
    if (slot.source == Source::contents && slot.place.buffer == buffer) return static_cast<SlotIndex>(index);
  }
  return 0;
}

bool ControlQueue::urgent() const {
  return code_.reduction_count > 0 ||
         std::ranges::any_of(code_.ops, [](const Op& op) { return op.code != Opcode::tally; });
}

bool ControlQueue::only_counts() const {
  const auto counts = [&](const Op& op) {
    if (op.code != Opcode::advance) return op.code == Opcode::tally;
    return !op.a && !tree_.buffers[code_.slots[op.counter].place.buffer].is_exposed;
  };
  return code_.reduction_count == 0 && std::ranges::all_of(code_.ops, counts);
}

std::int32_t ControlQueue::added_to(BufferId buffer) const {
  std::int32_t sum = 0;
  for (const Op& op : code_.ops) {
    if (op.code == Opcode::advance && code_.slots[op.counter].place.buffer == buffer) sum += op.amount;
  }
  return sum;
}

bool ControlQueue::has_room(std::size_t slots, std::size_t ops) const {
  return code_.slots.size() + slots <= Interlude::max_slots && code_.ops.size() + ops <= Interlude::max_ops;
}

bool ControlQueue::fits_before(const StepTraits& step, std::span<const plan::Argument> arguments) const {
  if (code_.slots.size() > Prologue::max_slots || code_.ops.size() > Prologue::max_ops) return false;
  if (code_.reduction_count * code_.partial_count > max_partials_in_prologue) return false;
  if (step.blocks == 1) return true;
  if (needs_one_block_ || !fits_one_wave(step)) return false;
  // Only the first block stores the code's results, and no block waits for another to have loaded its inputs.
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const UseKind kind = step.uses[index].kind;
    const bool through_memory = kind == UseKind::read || kind == UseKind::write;
    if (through_memory && slot_of(code_, arguments[index].place.buffer) != 0) return false;
  }
  return true;
}

void ControlQueue::finish_reductions(const StepTraits& step, std::span<const plan::Argument> arguments,
                                     ScratchId partials) {
  // A step with a prologue has just emptied the queue, so these slots follow `halt` directly, as the device expects.
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    if (step.uses[index].kind != UseKind::reduce) continue;
    const SlotIndex slot = write(arguments[index].place.buffer);
    code_.slots[slot].reduction = step.uses[index].reduction;
    ++code_.reduction_count;
  }
  code_.partial_count = step.partials;
  code_.partials = partials;
}

void ControlQueue::begin() {
  if (empty()) code_.slots.push_back({.source = Source::contents, .place = place_of(halt_)});
}

SlotIndex ControlQueue::slot_for(const plan::SlotPlan& wanted) {
  begin();
  const auto found = std::ranges::find_if(code_.slots, [&](const plan::SlotPlan& slot) {
    return slot.source == wanted.source && slot.place.buffer == wanted.place.buffer &&
           slot.constant == wanted.constant && slot.type == wanted.type;
  });
  const auto index = static_cast<SlotIndex>(found - code_.slots.begin());
  if (found == code_.slots.end()) code_.slots.push_back(wanted);
  return index;
}

SlotIndex ControlQueue::contents_of(BufferId buffer) {
  return slot_for({.source = Source::contents, .place = place_of(buffer), .type = tree_.buffers[buffer].type});
}

SlotIndex ControlQueue::constant(Word value, ValueType type) { return slot_for({.constant = value, .type = type}); }

SlotIndex ControlQueue::address_of(BufferId buffer) { return slot_for({Source::address, {buffer}}); }

SlotIndex ControlQueue::read(BufferId buffer) {
  read_.insert(buffer);
  return contents_of(buffer);
}

SlotIndex ControlQueue::write(BufferId buffer) {
  needs_one_block_ |= read_.contains(buffer);
  return contents_of(buffer);
}

SlotIndex ControlQueue::update(BufferId buffer) {
  updated_.insert(buffer);
  return contents_of(buffer);
}

void ControlQueue::push(const Op& op) {
  begin();
  code_.ops.push_back(op);
  if (op.code == Opcode::assign) needs_one_block_ |= tree_.buffers[code_.slots[op.a].place.buffer].is_exposed;
  if (changes_halt(op)) updated_.insert(halt_);
  if (op.code == Opcode::poll) {
    const bool is_paced = (op.flags & flag::limited) != 0 && (!code_.polls || code_.paced_loop);
    code_.paced_loop = is_paced ? std::optional(static_cast<LoopId>(op.loop)) : std::nullopt;
    code_.polls = true;
  }
  code_.decides |= op.code == Opcode::decide || op.code == Opcode::dispatch;
}

plan::Code ControlQueue::take(bool single_block) {
  for (plan::SlotPlan& slot : code_.slots) {
    if (slot.source != Source::contents) continue;
    const BufferId buffer = slot.place.buffer;
    if (slot.place.home == 1 && (single_block || updated_.contains(buffer))) {
      slot.move = -1;
      displaced_.erase(buffer);
    } else if (!single_block && updated_.contains(buffer)) {
      slot.move = 1;
      displaced_.insert(buffer);
    }
  }
  read_.clear();
  updated_.clear();
  needs_one_block_ = false;
  add_shortcut(code_);
  return std::exchange(code_, {});
}

}  // namespace graphloop::detail
