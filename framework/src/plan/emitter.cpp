#include "plan/emitter.hpp"

#include <algorithm>
#include <utility>

#include <graphloop/error.hpp>

#include "plan/waves.hpp"

namespace graphloop::detail {
namespace {

// The slots of the largest op: a loop's four variables, its cap and its period. Then `halt`.
constexpr std::size_t slots_per_op = 7;

bool any_needs_host(const std::vector<plan::Block>& blocks) {
  return std::ranges::any_of(
      blocks, [](const plan::Block& block) { return std::ranges::any_of(block, &plan::Node::needs_host); });
}

}  // namespace

std::int32_t Site::label(std::size_t variant) const {
  if (id >> (31 - label_variant_bits) != 0 || variant >> label_variant_bits != 0) {
    throw UsageError("the program has too many loops or branches once it is unrolled. Lower its unroll factors.");
  }
  return id << label_variant_bits | static_cast<std::int32_t>(variant);
}

Emitter::Emitter(Assembly& assembly, StrandId strand, Permutation where)
    : assembly_(assembly),
      queue_(assembly.tree, assembly.tree.strands[strand].halt),
      where_(std::move(where)),
      scratch_(2 * strand) {}

void Emitter::run(StepId id) {
  const StepTraits& step = assembly_.tree.steps[id];
  if (step.is_control_code() && assembly_.lowering == Lowering::fused) {
    const BufferId target = step.uses.front().buffer;
    return step.assigns ? assign(target, *step.assigns) : increment(target);
  }
  std::vector<plan::Argument> arguments;
  arguments.reserve(step.uses.size());
  for (const UseTraits& use : step.uses) arguments.push_back({{where_[use.buffer]}});
  launch(id, std::move(arguments), 0);
}

void Emitter::assign(BufferId target, Word value) {
  ControlQueue& code = queue();
  code.push({.code = Opcode::assign, .a = code.write(where_[target]), .b = code.constant(value)});
}

void Emitter::increment(BufferId count) {
  ControlQueue& code = queue();
  // The user's Scalar has no second home. Reading it before writing it keeps the code within one block.
  code.read(where_[count]);
  code.push({.code = Opcode::advance, .counter = code.write(where_[count]), .amount = 1});
}

void Emitter::launch(StepId id, std::vector<plan::Argument> arguments, std::int32_t run_if) {
  const StepTraits& step = assembly_.tree.steps[id];
  plan::Action action{.step = id, .halt = queue_.halt()};
  // The schedule has put an IF node around any step that can neither skip itself nor be switched off.
  action.is_steered = step.kind != StepKind::portable && assembly_.lowering == Lowering::fused &&
                      (step.feeds > 0 || (may_be_skipping() && !step.takes_guard));
  if (action.is_steered) {
    steer(step, arguments);
  } else if (step.kind == StepKind::portable) {
    if (!queue_.empty() && (assembly_.lowering == Lowering::plain || !queue_.fits_before(step, arguments))) run_queue();
    if (may_be_skipping()) queue_.guard();
    action.code = queue_.take(step.blocks == 1);
    action.code.run_if = run_if;
    // A sweep that outgrows the cache begins where the last one ended, since that part of the data is still there.
    if (takes_several_waves(step)) action.backwards = std::exchange(backwards_, !backwards_);
  } else if (!can_put_off_queue(step, arguments) && (queue_.urgent() || !queue_.displaced().empty())) {
    flush();
  }
  if (!is_users(step.kind)) helm_.reset();

  const plan::Code& code = helm_ ? std::get<plan::Action>(block_[helm_->position].what).code : action.code;
  bool reduces = false;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    plan::Argument& argument = arguments[index];
    argument.place = queue_.place_of(argument.place.buffer);
    if (step.uses[index].kind == UseKind::value) {
      argument.slot = slot_of(code, argument.place.buffer);
      argument.lead = queue_.added_to(argument.place.buffer);
    }
    if (helm_ && changes_data(step.uses[index].kind)) helm_->stale.insert(argument.place.buffer);
    reduces |= step.uses[index].kind == UseKind::reduce;
  }
  if (reduces) {
    action.partials = std::exchange(scratch_, scratch_ ^ 1U);
    queue_.finish_reductions(step, arguments, action.partials);
  }
  action.arguments = std::move(arguments);
  block_.push_back({std::move(action), step.kind == StepKind::host});
}

// Counting can wait for the next control kernel, because the last one can add the same constants to its feeds. A step
// that takes a count by address would see the old value, though.
bool Emitter::can_put_off_queue(const StepTraits& step, std::span<const plan::Argument> arguments) const {
  if (!helm_ || !is_users(step.kind) || !queue_.only_counts()) return false;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    if (step.uses[index].kind != UseKind::value && queue_.added_to(arguments[index].place.buffer) != 0) return false;
  }
  return true;
}

// The user's steps in a row share one control kernel, unless a later one needs a value that an earlier one may write.
void Emitter::steer(const StepTraits& step, std::span<const plan::Argument> arguments) {
  std::vector<BufferId> values;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    if (step.uses[index].kind == UseKind::value) values.push_back(arguments[index].place.buffer);
  }
  const std::size_t kernels = step.kind == StepKind::capture ? max_kernels_in_switched_capture : 1;
  const auto may_have_changed = [&](BufferId value) {
    return helm_->stale.contains(value) || assembly_.tree.buffers[value].is_exposed;
  };
  if (!helm_ || !can_put_off_queue(step, arguments) || helm_->kernels + kernels > max_steered_kernels ||
      helm_->feeds + step.feeds > max_feeds || std::ranges::any_of(values, may_have_changed)) {
    // A value in a slot is loaded along with the others, and not after the code has run.
    for (const BufferId value : values) {
      if (assembly_.tree.buffers[value].type != ValueType::opaque) queue().read(value);
    }
    queue_.guard();
    flush();
    helm_ = {block_.size() - 1};
  }
  helm_->kernels += kernels;
  helm_->feeds += step.feeds;
}

void Emitter::exchange(const Permutation& from, const Permutation& to, std::int32_t run_if) {
  for (const auto& [first, second] : from.exchanges_to(to)) {
    if (const auto step = assembly_.tree.buffers[first].exchange) launch(*step, {{{first}}, {{second}}}, run_if);
  }
}

void Emitter::restore(const Permutation& target) {
  exchange(where_, target, 0);
  where_ = target;
}

ControlQueue& Emitter::queue(const Predicate& condition, std::size_t ops) {
  // The room for displaced variables lets flush() get by with one kernel, so a decision comes straight before its node.
  const std::size_t slots = condition.size() + ops + slots_per_op + queue_.displaced().size();
  if (!queue_.has_room(slots, condition.size() + ops)) flush();
  return queue_;
}

SlotIndex Emitter::read(const Operand& operand) {
  return operand.buffer ? queue_.read(where_[*operand.buffer]) : queue_.constant(operand.constant, operand.type);
}

void Emitter::evaluate(const Predicate& condition, const std::function<bool(const Operand&)>& must_be_finite) {
  for (const Clause& clause : condition) {
    Op op{.code = clause.code, .detail = clause.relation};
    if (clause.code == Opcode::compare) {
      op.a = read(clause.left);
      op.b = read(clause.right);
      if (must_be_finite && must_be_finite(clause.left)) op.flags |= flag::a_must_be_finite;
      if (must_be_finite && must_be_finite(clause.right)) op.flags |= flag::b_must_be_finite;
    }
    queue_.push(op);
  }
}

std::int32_t Emitter::jump_to(Site& site) {
  open_sites_.insert(site.id);
  const auto variant = static_cast<std::size_t>(std::ranges::find(site.arrivals, where_) - site.arrivals.begin());
  if (variant == site.arrivals.size()) site.arrivals.push_back(where_);
  return site.label(variant);
}

void Emitter::land(const Site& site, const Permutation& target) {
  if (reachable_) exchange(where_, target, 0);
  for (std::size_t variant = 0; variant < site.arrivals.size(); ++variant) {
    exchange(site.arrivals[variant], target, site.label(variant));
  }
  if (!site.arrivals.empty()) queue().push({.code = Opcode::land, .number = site.id});
  open_sites_.erase(site.id);
  where_ = target;
  reachable_ = true;
}

void Emitter::run_queue() { block_.push_back({plan::Action{.code = queue_.take(true)}}); }

void Emitter::flush() {
  helm_.reset();
  while (!queue_.empty() || !queue_.displaced().empty()) {
    for (const BufferId variable : std::set(queue_.displaced())) {
      if (queue_.has_room(2, 0)) queue_.read(variable);
    }
    run_queue();
  }
}

void Emitter::conditional(std::string label, bool loops, const std::vector<Writer>& bodies) {
  flush();
  plan::Block outer = std::exchange(block_, {});
  std::set<std::int32_t> open_after = open_sites_;
  const Permutation entry = where_;
  plan::Conditional node{std::move(label), loops, {}};
  for (const Writer& write_body : bodies) {
    open_sites_.clear();
    where_ = entry;
    write_body();
    flush();
    open_after.merge(open_sites_);
    node.bodies.push_back(std::exchange(block_, {}));
  }
  open_sites_ = std::move(open_after);
  block_ = std::move(outer);
  const bool needs_host = any_needs_host(node.bodies);
  block_.push_back({std::move(node), needs_host});
}

void Emitter::fork(std::string label, std::vector<plan::Block> strands) {
  const bool needs_host = any_needs_host(strands);
  block_.push_back({plan::Fork{std::move(label), std::move(strands)}, needs_host});
}

plan::Block Emitter::finish(bool reports) {
  if (reports) queue_.guard();
  flush();
  if (reports) std::get<plan::Action>(block_.back().what).code.reports = true;
  return std::move(block_);
}

}  // namespace graphloop::detail
