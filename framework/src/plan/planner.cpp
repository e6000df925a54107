// Lowers the tree's loops and branches to jumps and conditional nodes, as the schedule says.
#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include <graphloop/error.hpp>

#include "plan/emitter.hpp"
#include "plan/hoisting.hpp"
#include "plan/schedule.hpp"

namespace graphloop::detail {
namespace {

/// A loop that is being written.
struct Frame {
  const tree::Loop& loop;
  const LoopSchedule& schedule;
  const Frame* outer;
  Site exit;
  int uncounted = 0;              ///< Iterations written since the counter was last advanced.
  std::size_t written_ahead = 0;  ///< How many nodes of the next iteration have been written already.
};

class Planner {
 public:
  Planner(Assembly& assembly, const Schedule& schedule, const Effects& whole, Emitter& out, Frame* frame)
      : assembly_(assembly), schedule_(schedule), whole_(whole), out_(out), frame_(frame) {}

  void write(std::span<const tree::Node> nodes) {
    for (; !nodes.empty(); nodes = nodes.subspan(1)) {
      if (out_.may_be_skipping() && schedule_.of(nodes.front()).needs_running) return fence([&] { write(nodes); });
      std::visit(*this, nodes.front().what);
    }
  }

  void operator()(const tree::Run& run) { out_.run(run.step); }

  void operator()(const tree::Swap& swap) { out_.swap(swap.first, swap.second); }

  void operator()(const tree::Record& record) {
    ControlQueue& queue = out_.queue();
    // Only the first block's copy of the count has any effect, so it needs no second home.
    queue.push({.code = Opcode::record,
                .a = out_.read(record.value),
                .b = queue.address_of(record.values),
                .counter = queue.write(record.count),
                .number = static_cast<std::int32_t>(record.capacity)});
  }

  void operator()(const tree::Break& leave) {
    ControlQueue& queue = out_.queue(leave.condition);
    out_.evaluate(leave.condition);
    Op op = exit_op(Opcode::leave, queue);
    op.detail = static_cast<std::uint8_t>(leave.reason);
    if (traits().counts_for) op.flags |= flag::ends_outer;
    if (frame_->schedule.body.interrupts) op.interrupt = queue.read(traits().interrupt);
    queue.push(op);
  }

  void operator()(const tree::Loop& loop) {
    const LoopSchedule& schedule = schedule_.of(loop);
    Frame frame{loop, schedule, frame_, out_.new_site()};
    Frame* const outer = std::exchange(frame_, &frame);
    const bool is_read = whole_.read.contains(traits().counter) || whole_.read.contains(traits().reason);
    if (schedule.counted && schedule.stages.empty() && !is_read) {
      write_iterations(schedule.peeled);
      ControlQueue& queue = out_.queue();
      queue.push({.code = Opcode::tally, .a = out_.read(loop.cap), .loop = static_cast<std::int32_t>(loop.id)});
    } else {
      write_loop();
    }
    frame_ = outer;
  }

  void operator()(const tree::Branch& branch) {
    const BranchSchedule& schedule = schedule_.of(branch);
    const Permutation target = out_.where().then(schedule.swaps);
    if (schedule.uses_node) {
      write_branch_node(branch, target);
    } else {
      write_guarded_branch(branch, target);
    }
  }

  void operator()(const tree::Fork& fork) {
    out_.flush();
    std::vector<plan::Block> blocks;
    for (const auto& strand : fork.strands) {
      Emitter out(assembly_, strand.id, out_.where());
      Planner(assembly_, schedule_, whole_, out, frame_).write(strand.body);
      out_.assume(out.where());
      blocks.push_back(out.finish(false));
    }
    out_.fork(fork.name, std::move(blocks));
  }

 private:
  const LoopTraits& traits() const { return assembly_.tree.loops[frame_->loop.id]; }

  /// Writes what cannot skip itself inside an IF node.
  void fence(const Emitter::Writer& write_body) {
    out_.queue().push({.code = Opcode::decide});
    out_.conditional("unless skipping", false, {write_body});
  }

  void write_loop() {
    const tree::Loop& loop = frame_->loop;
    const LoopSchedule& schedule = frame_->schedule;
    const Permutation entry = out_.where();

    ControlQueue& queue = out_.queue();
    if (!traits().counts_for) {
      queue.push({.code = Opcode::enter,
                  .counter = queue.update(traits().counter),
                  .interrupt = schedule.body.interrupts ? queue.write(traits().interrupt) : SlotIndex{0}});
    } else if (schedule.body.interrupts) {
      out_.assign(traits().interrupt, 0);
    }
    if (schedule.counted) {
      write_iterations(schedule.peeled);
      if (schedule.stages.empty()) test(When::after_iteration);
    } else {
      if (loop.tests_before || loop.cap.buffer || loop.cap.constant == 0) test(When::on_entry);
      write_tested_iterations(schedule.peeled, 1);
    }
    const Permutation target = schedule.counted ? out_.where() : entry;

    advance();
    // A loop that has ended among its peeled iterations passes one IF node sooner than two WHILE nodes.
    if (schedule.stages.size() > 1 && schedule.peeled > 0) {
      fence([&] { write_stages(); });
    } else if (!schedule.stages.empty()) {
      write_stages();
    }
    out_.unreachable();
    out_.land(frame_->exit, target);
  }

  /// The fills of Scalars that begin the body are written before each decision, where there is a control kernel anyway.
  /// They run only if no jump is under way, and then another iteration always follows.
  void write_stages() {
    const tree::Loop& loop = frame_->loop;
    const auto is_fill = [&](const tree::Node& node) {
      const auto* run = std::get_if<tree::Run>(&node.what);
      return run && assembly_.tree.steps[run->step].assigns && assembly_.lowering == Lowering::fused;
    };
    const std::span fills(loop.body.begin(), std::ranges::find_if_not(loop.body, is_fill));
    write(fills);
    for (const Stage& stage : frame_->schedule.stages) {
      decide(stage);
      const auto write_trip = [&] {
        frame_->written_ahead = fills.size();
        write_tested_iterations(stage.copies, stage.stride);
        if (loop.cancellable && !polls_after_each_test()) poll();
        write(fills);
        decide(stage);
      };
      out_.conditional(traits().name + ", " + std::to_string(stage.copies) + " a trip", true, {write_trip});
    }
  }

  /// Nobody knows how long a user's kernel takes, and a switched one is followed by a control kernel anyway.
  bool polls_after_each_test() const {
    const Summary& body = frame_->schedule.body;
    return polls_always(frame_->loop, body) || (frame_->loop.cancellable && body.is_switched);
  }

  void write_tested_iterations(int count, int stride) {
    for (int written = 0; written < count; written += stride) {
      write_iterations(stride);
      test(When::after_iteration);
      if (polls_after_each_test()) poll();
    }
  }

  void write_iterations(int count) {
    const LoopSchedule& schedule = frame_->schedule;
    for (; count > 0; --count) {
      if (out_.may_be_skipping() && schedule.body.needs_running) return fence([&] { write_iterations(count); });
      const int batch = frame_->loop.batch;
      if (schedule.effects.read.contains(traits().counter) || frame_->loop.batch_taken ||
          frame_->uncounted + batch > INT16_MAX)
        advance();
      const Permutation entry = out_.where();
      write(std::span(frame_->loop.body).subspan(std::exchange(frame_->written_ahead, 0)));
      if (schedule.restores_each_iteration) out_.restore(entry);
      if (!traits().has_cycle) frame_->uncounted += batch;
    }
  }

  void advance() {
    if (frame_->uncounted > 0) advance(out_.queue());
  }

  void advance(ControlQueue& queue) {
    const std::optional<Operand>& taken = frame_->loop.batch_taken;
    queue.push({.code = Opcode::advance,
                .a = taken ? out_.read(*taken) : SlotIndex{0},
                .counter = queue.update(traits().counter),
                .amount = static_cast<std::int16_t>(std::exchange(frame_->uncounted, 0))});
  }

  /// An op that can end the innermost loop.
  Op exit_op(Opcode code, ControlQueue& queue) {
    Op op{.code = code,
          .flags = frame_->loop.propagates ? flag::propagates : std::uint8_t{0},
          .counter = queue.update(traits().counter),
          .amount = static_cast<std::int16_t>(frame_->uncounted),
          .number = out_.jump_to(frame_->exit),
          .loop = static_cast<std::int32_t>(frame_->loop.id)};
    if (whole_.read.contains(traits().reason)) op.reason = queue.write(traits().reason);
    if (const Frame* outer = frame_->outer; outer && outer->schedule.body.interrupts) {
      op.outer_interrupt = queue.write(assembly_.tree.loops[outer->loop.id].interrupt);
    }
    return op;
  }

  enum class When { on_entry, after_iteration };

  void test(When when) {
    const tree::Loop& loop = frame_->loop;
    const bool iterated = when == When::after_iteration;
    const bool conditional = !loop.stop.empty() && (iterated || loop.tests_before);
    // A test can add only a constant to the counter. The condition must see the counter as the body did.
    const bool advances_first = loop.batch_taken && frame_->uncounted > 0;
    ControlQueue& queue = out_.queue(loop.stop, advances_first ? 2 : 1);
    if (conditional) {
      out_.evaluate(loop.stop,
                    [&](const Operand& operand) { return iterated && frame_->schedule.effects.changes(operand); });
    }
    if (advances_first) advance(queue);
    Op op = exit_op(Opcode::test, queue);
    frame_->uncounted = 0;
    op.detail = static_cast<std::uint8_t>(loop.cap_is_success ? StopReason::completed : StopReason::iteration_limit);
    op.a = out_.read(loop.cap);
    if (conditional) op.flags |= flag::conditional;
    if (iterated && loop.batch > 1) op.flags |= flag::limited;
    if (conditional && loop.check_every > 1) op.b = queue.constant(loop.check_every);
    if (iterated && frame_->schedule.body.interrupts) op.interrupt = queue.read(traits().interrupt);
    queue.push(op);
  }

  void poll() {
    ControlQueue& queue = out_.queue();
    Op op = exit_op(Opcode::poll, queue);
    if (!polls_always(frame_->loop, frame_->schedule.body)) op.flags |= flag::limited;
    if (traits().outermost) {
      op.flags |= flag::publishes;
      op.a = out_.read(frame_->loop.cap);
      if (const std::optional<Operand>& watched = traits().watched) op.b = out_.read(*watched);
    }
    queue.push(op);
  }

  void decide(const Stage& stage) {
    ControlQueue& queue = out_.queue();
    Op op{.code = Opcode::decide};
    if (stage.whole_trips_only || stage.until > 0) {
      op.flags = flag::limited;
      op.a = stage.until > 0 ? queue.constant(stage.until) : out_.read(frame_->loop.cap);
      op.counter = queue.read(traits().counter);
      op.amount = static_cast<std::int16_t>(stage.until > 0 ? 0 : stage.copies);
    }
    queue.push(op);
  }

  void jump(const Predicate& condition, std::int32_t label) {
    ControlQueue& queue = out_.queue(condition);
    out_.evaluate(condition);
    queue.push(
        {.code = Opcode::jump, .flags = condition.empty() ? std::uint8_t{0} : flag::conditional, .number = label});
  }

  void write_branch_node(const tree::Branch& branch, const Permutation& target) {
    if (constexpr std::size_t most = 1U << label_variant_bits; branch.arms.size() > most) {
      throw UsageError("step \"" + branch.name + "\" has " + std::to_string(branch.arms.size()) +
                       " arms, and a select can have at most " + std::to_string(most) +
                       ", `otherwise` included. Split it into selects within a select.");
    }
    const Site choice = out_.new_site();
    std::vector<Emitter::Writer> bodies;
    for (const auto& arm : branch.arms) {
      jump(arm.condition, choice.label(bodies.size()));
      bodies.emplace_back([this, &arm, &target] {
        write(arm.body);
        out_.restore(target);
      });
    }
    out_.queue().push({.code = Opcode::dispatch, .number = choice.id});
    out_.conditional(branch.name, false, bodies);
  }

  void write_guarded_branch(const tree::Branch& branch, const Permutation& target) {
    const Permutation entry = out_.where();
    Site end = out_.new_site();
    for (const auto& arm : branch.arms) {
      const bool last = &arm == &branch.arms.back();
      Site next = out_.new_site();
      if (!arm.condition.empty()) jump(negated(arm.condition), out_.jump_to(last ? end : next));
      write(arm.body);
      if (last) break;
      jump({}, out_.jump_to(end));
      out_.unreachable();
      out_.land(next, entry);
    }
    out_.land(end, target);
  }

  Assembly& assembly_;
  const Schedule& schedule_;
  const Effects& whole_;
  Emitter& out_;
  Frame* frame_;
};

/// Returns the swaps of handles that leave each with the memory where its contents are. Rings of buffers whose memory
/// is of different kinds are left out.
std::vector<tree::Swap> swaps_that_can_last(const Tree& tree, const Permutation& where) {
  std::vector<tree::Swap> swaps;
  for (const std::vector<BufferId>& ring : where.rings()) {
    const BufferTraits::Memory memory = tree.buffers[ring.front()].memory;
    const auto differs = [&](BufferId buffer) { return tree.buffers[buffer].memory != memory; };
    if (memory == BufferTraits::Memory::fixed || std::ranges::any_of(ring, differs)) continue;
    for (std::size_t index = 1; index < ring.size(); ++index) swaps.push_back({ring[index - 1], ring[index]});
  }
  return swaps;
}

}  // namespace

Plan make_plan(Tree tree, const PlanOptions& options) {
  hoist_fills(tree);
  const Schedule schedule(tree, options);
  const Effects whole = effects_of(tree, tree.root);
  Assembly assembly{tree, options.lowering};
  Emitter out(assembly, 0, {});
  for (const BufferId buffer : tree.cleared_variables) out.assign(buffer, 0);
  Planner(assembly, schedule, whole, out, nullptr).write(tree.root);

  Plan plan;
  if (options.swaps_last) plan.lasting_swaps = swaps_that_can_last(tree, out.where());
  Permutation at_end;
  for (const auto& [first, second] : plan.lasting_swaps) at_end.swap(first, second);
  out.restore(at_end);
  plan.root = out.finish(!tree.loops.empty());
  return plan;
}

}  // namespace graphloop::detail
