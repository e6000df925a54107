#include "plan/shortcut.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <set>
#include <utility>

namespace graphloop::detail {
namespace {

/// Each method returns false if the shortcut cannot express what it was asked for.
class ShortcutWriter {
 public:
  explicit ShortcutWriter(const plan::Code& code) : slots_(code.slots), reduction_count_(code.reduction_count) {}

  bool add(const Op& op) {
    switch (op.code) {
      case Opcode::both:
      case Opcode::either:
      case Opcode::land:
      case Opcode::leave:
        return true;
      case Opcode::jump:
        return (op.flags & flag::conditional) != 0;
      case Opcode::poll:
        return (op.flags & flag::limited) != 0;
      case Opcode::decide:
        return (op.flags & flag::limited) == 0 ||
               (op.amount == 0 && observe(op.a) && check(op.counter, op.a, relation::greater));
      case Opcode::compare:
        return observe(op.a) && observe(op.b) &&
               check(op.a, op.b, is_exact_in_doubles(op) ? op.detail : op.detail | relation::equal);
      case Opcode::assign:
        slots_[op.a].lane = {slots_[op.a].lane.increment, op.b, 0, Lane::assigns};
        return true;
      case Opcode::advance:
        return increment(op.counter, op.amount) &&
               (!op.a || (observe(op.a) && check(op.a, constant(op.amount), relation::less)));
      case Opcode::test:
        return observe(op.a) && increment(op.counter, op.amount) && check(op.counter, op.a, relation::greater_equal) &&
               (!op.interrupt || (observe(op.interrupt) && check(op.interrupt, 0, relation::not_equal)));
      case Opcode::record:
        return record(op);
      default:
        return false;
    }
  }

  /// Gives each check a lane that has no other work, and stores the slots in `code` if they fit in a prologue.
  bool finish(plan::Code& code) {
    std::size_t index = 0;
    for (const Lane& lane : checks_) {
      while (index < slots_.size() && slots_[index].lane.holds_if != 0) ++index;
      if (index == slots_.size()) slots_.emplace_back();
      slots_[index].lane = {slots_[index].lane.increment, lane.a, lane.b, lane.holds_if};
    }
    if (slots_.size() > Prologue::max_slots) return false;
    code.slots = std::move(slots_);
    return true;
  }

 private:
  /// Whether comparing as doubles is exact. Two different integers can be equal as doubles, but only if both are large.
  bool is_exact_in_doubles(const Op& compare) const {
    const auto is_small_constant = [](const plan::SlotPlan& slot) {
      constexpr Word limit = Word{1} << std::numeric_limits<double>::digits;
      return slot.source == plan::SlotPlan::Source::constant && slot.constant > -limit && slot.constant < limit;
    };
    return is_real(slots_[compare.a].type) || is_real(slots_[compare.b].type) || is_small_constant(slots_[compare.a]) ||
           is_small_constant(slots_[compare.b]);
  }

  bool is_assigned(SlotIndex slot) const { return slots_[slot].lane.holds_if == Lane::assigns; }

  /// Notes that an op reads a slot. Assignments come last in the shortcut, so this fails if the slot has had one.
  bool observe(SlotIndex slot) {
    if (observed_.insert(slot).second && slots_[slot].type == ValueType::uint64) check(slot, 0, relation::less);
    return !is_assigned(slot);
  }

  /// Adds to a slot's increment. The shortcut sees only a slot's final value, so this fails if an op has read the slot.
  /// It adds to what it loads, so this also fails if the slot receives a reduction.
  bool increment(SlotIndex slot, int amount) {
    const int total = slots_[slot].lane.increment + amount;
    slots_[slot].lane.increment = static_cast<std::int8_t>(total);
    return total <= INT8_MAX && slot > reduction_count_ && !is_assigned(slot) &&
           (amount == 0 || !observed_.contains(slot));
  }

  bool check(SlotIndex a, SlotIndex b, int relation) {
    checks_.push_back({0, a, b, static_cast<Relation>(relation)});
    return true;
  }

  bool record(const Op& op) {
    if (!increment(op.counter, 1) || !observe(op.a) || !observe(op.counter)) return false;
    slots_[op.b].lane = {0, op.a, op.counter, Lane::appends};
    return check(op.counter, constant(op.number), relation::greater);
  }

  SlotIndex constant(Word value) {
    slots_.push_back({.constant = value});
    return static_cast<SlotIndex>(slots_.size() - 1);
  }

  std::vector<plan::SlotPlan> slots_;
  int reduction_count_;
  std::vector<Lane> checks_;
  std::set<SlotIndex> observed_;
};

}  // namespace

void add_shortcut(plan::Code& code) {
  ShortcutWriter writer(code);
  if (!std::ranges::all_of(code.ops, [&](const Op& op) { return writer.add(op); }) || !writer.finish(code)) return;
  code.shortcut =
      std::ranges::count(code.ops, Opcode::land, &Op::code) > 0 ? Shortcut::while_running : Shortcut::always;
}

}  // namespace graphloop::detail
