// The host back end. It runs the plan that a GPU would get, so tests without a GPU cover unrolling, guards and swaps.
#include <array>
#include <atomic>

#include <graphloop/detail/control/interpreter.hpp>
#include <graphloop/detail/control/partials.hpp>
#include <graphloop/error.hpp>

#include "backend/executor.hpp"
#include "backend/parallel.hpp"
#include "data/callback_scope.hpp"

namespace graphloop::detail {
namespace {

using Slots = std::array<Word, Interlude::max_slots>;

/// What a warp does in one pass. Returns false, having changed nothing, if the ops must run.
bool try_shortcut(const Interlude& code, Slots& slots) {
  if (code.shortcut == Shortcut::none) return false;
  if (slots[0] != 0) return code.shortcut == Shortcut::always;
  const std::span<const Slot> lanes(code.slots, code.slot_count);
  const auto number = [&](std::size_t index) {
    return as_number(slots[index] + lanes[index].lane.increment, lanes[index].type);
  };
  for (const Slot& slot : lanes) {
    if (ends_shortcut(slot.lane, number(slot.lane.a), number(slot.lane.b))) return false;
  }
  for (const Slot& slot : lanes) {
    if (slot.lane.holds_if == Lane::appends) append(slot, number(slot.lane.a), number(slot.lane.b));
  }
  for (std::size_t index = 0; index < lanes.size(); ++index) {
    const Lane& lane = lanes[index].lane;
    slots[index] = lane.holds_if == Lane::assigns ? slots[lane.a] : slots[index] + lane.increment;
  }
  return true;
}

class HostExecutor final : public Executor {
 public:
  using Executor::Executor;

 private:
  std::size_t submit(std::span<const plan::Node> nodes, Watch& /*watch*/) override {
    const auto* action = std::get_if<plan::Action>(&nodes.front().what);
    if (!action || nodes.front().needs_host) return 0;
    const bool runs = action->code.slots.empty() || run_control(*action) == action->code.run_if;
    if (runs && action->step) run_step(*action, *action->step);
    return 1;
  }

  /// Returns `halt`.
  Word run_control(const plan::Action& action) const {
    const auto code = image().encode<Interlude>(action);
    Slots loaded{};
    for (std::size_t index = 0; index < code.slot_count; ++index) {
      const Slot& slot = code.slots[index];
      loaded[index] = slot.bytes == 0 ? slot.source : load_word(cuda::std::bit_cast<void*>(slot.source), slot.type);
    }

    Slots slots = loaded;
    const Word* partial = code.partials;
    for (std::size_t index = 1; index <= code.reduction_count && loaded[0] == 0; ++index) {
      const Slot& slot = code.slots[index];
      const Combine how = combine_of(slot.reduction, slot.type);
      Word combined = identity_of(how);
      for (int chunk = 0; chunk < code.partial_count; ++chunk) combined = combine(how, combined, *partial++);
      slots[index] = finish_reduction(slot.reduction, slot.type, combined);
    }

    const Poll poll = peek(code.mailbox->cancel) != 0 ? Poll::cancel : Poll::go_on;
    if (!action.code.polls && try_shortcut(code, slots)) {
      post(code.mailbox->decision, slots[0] == 0);
    } else {
      post(code.mailbox->decision, Interpreter<Interlude, true>(code, slots.data(), true, poll).run());
    }

    for (std::size_t index = 0; index < code.slot_count; ++index) {
      const Slot& slot = code.slots[index];
      if (slot.move != 0 || slots[index] != loaded[index])
        store_word(cuda::std::bit_cast<Word*>(slot.source) + slot.move, slot.type, slots[index]);
    }
    if (action.code.reports) {
      const LoopRecord* record = code.records;
      for (LoopMail& mail : image().loop_mail()) mail.record = *record++;
    }
    return slots[0];
  }

  void run_step(const plan::Action& action, StepId id) {
    const Description& description = image().description();
    auto& step = static_cast<PortableStep&>(description.step(id));
    const CallbackScope scope(step.name(), description.swapped());
    struct {
      PortableStep::HostFunction function;
      void** arguments;
      Index items;
      Index chunks;
      std::atomic<Fault> fault = Fault::none;

      Index boundary(Index chunk) const { return items / chunks * chunk + std::min(chunk, items % chunks); }
    } work{step.host_function(), step.bind(image().bind(action)),
           blocks_in(step.shape().grid) > 0 ? step.host_items() : 0, description.tree().steps[id].partials};

    const auto start = std::chrono::steady_clock::now();
    try {
      for_each_chunk(work.chunks, [&work](Index chunk) {
        const Fault fault = work.function(work.arguments, chunk, work.boundary(chunk), work.boundary(chunk + 1));
        if (fault != Fault::none) work.fault = fault;
      });
    } catch (const StepError& error) {
      throw StepError("step \"" + step.name() + "\": " + error.what());
    }
    add_time(id, seconds_since(start));
    if (work.fault != Fault::none) post(image().mailbox().fault, fault_word(work.fault, static_cast<Word>(id)));
    inspect(id);
  }
};

}  // namespace

std::unique_ptr<Executor> make_host_executor(ExecutorParts parts) {
  return std::make_unique<HostExecutor>(std::move(parts));
}

}  // namespace graphloop::detail
