#include <set>
#include <utility>

#include <graphloop/error.hpp>
#include <graphloop/sequence.hpp>

#include "cuda/builtin_steps.hpp"
#include "describe/body_watch.hpp"
#include "describe/description.hpp"
#include "plan/effects.hpp"

namespace graphloop {
namespace {

using namespace detail;

// Keeps a trip's iteration count within Op::amount.
constexpr int max_unroll = 1024;

Operand operand_of(Description& description, const Value& value, const std::string& user) {
  if (!value.buffer) return {.constant = value.constant, .type = value.type};
  return {.buffer = description.id_of(value.buffer, user), .type = value.type};
}

Predicate predicate_of(Description& description, const std::vector<Term>& terms, const std::string& user) {
  Predicate predicate;
  for (const Term& term : terms) {
    predicate.push_back({term.code, term.relation, operand_of(description, term.left, user),
                         operand_of(description, term.right, user)});
  }
  return predicate;
}

/// What differs between the bodies of a loop, a branch and a strand of `concurrently`.
struct Nesting {
  std::optional<LoopId> loop;
  bool can_break;
  bool is_conditional;
  const tree::Loop* owner = nullptr;
  std::optional<StrandId> new_strand = std::nullopt;
};

tree::Block describe_inner(Scope& outer, const std::string& name, const Nesting& nesting, const Sequence::Body& body) {
  tree::Block block;
  Scope inner{.description = outer.description,
              .block = block,
              .path = name + "/",
              .strand = nesting.new_strand.value_or(outer.strand),
              .loop = nesting.loop,
              .can_break = nesting.can_break,
              .is_conditional = nesting.is_conditional,
              .checks_addresses = outer.checks_addresses,
              .owner = nesting.owner};
  const auto release = [](Scope* scope) { scope->inner = nullptr; };
  const std::unique_ptr<Scope, decltype(release)> hold(&outer, release);
  outer.inner = &inner;
  Description::describe(inner, body);
  outer.description.close(block);
  return block;
}

tree::Branch::Arm describe_arm(Scope& outer, const std::string& name, Predicate condition, const Sequence::Body& body) {
  const Nesting nesting{.loop = outer.loop, .can_break = outer.can_break, .is_conditional = true};
  return {std::move(condition), describe_inner(outer, name, nesting, body)};
}

void check_options(const std::string& loop, const LoopOptions& options) {
  if (options.check_every < 1) {
    refuse(loop, "has check_every = " + std::to_string(options.check_every) + ". It must be at least 1.");
  }
  if (options.batch < 1 || options.batch > max_batch) {
    refuse(loop,
           "has batch = " + std::to_string(options.batch) + ". Choose from 1 to " + std::to_string(max_batch) + ".");
  }
  if (options.batch > 1 && options.check_every > 1) {
    refuse(loop, "sets both batch and check_every. Its condition is tested after each batch, so set only that.");
  }
  for (const auto& [name, copies] : {std::pair{"unroll", options.unroll}, {"peel", options.peel}}) {
    if (copies >= 0 && copies <= max_unroll) continue;
    refuse(loop, "has " + std::string(name) + " = " + std::to_string(copies) + ". Choose from 1 to " +
                     std::to_string(max_unroll) + ", or 0 to leave it to graphloop.");
  }
}

/// With a cap that stays put, these make every pass of the enclosing loop either advance its count or end it.
void check_cycle(const std::string& cycle, const LoopOptions& options, const Scope& scope) {
  const std::vector<LoopTraits>& loops = scope.description.tree().loops;
  if (!scope.owner || loops[scope.owner->id].has_cycle || loops[scope.owner->id].counts_for) {
    refuse(cycle, "is a cycle, so it must be the only one directly in the body of an ordinary loop. Use loop_until.");
  }
  if (options.max_iterations || options.cap_is_success) {
    refuse(cycle, "is a cycle, which has its loop's cap. Leave max_iterations unset, and cap_is_success.");
  }
  if (options.check_every > 1 || scope.owner->check_every > 1 || scope.owner->batch > 1) {
    refuse(cycle, "is a cycle, so it can start at any count. Leave check_every unset, and the batch of its loop.");
  }
}

}  // namespace

const Context& Sequence::context() const { return scope_.description.context(); }

std::string Sequence::step_name(std::string_view name) const {
  const std::string full = scope_.path + std::string(name);
  if (scope_.inner) {
    const std::string& path = scope_.inner->path;
    refuse(full,
           "was added to an outer Sequence while \"" + path.substr(0, path.size() - 1) +
               "\" was being described, which would put it outside. Add it to the Sequence that the body receives.");
  }
  return scope_.description.unique_name(full);
}

void Sequence::add(std::unique_ptr<Step> step) {
  const auto id = scope_.description.add_step(std::move(step), scope_);
  if (id) scope_.block.push_back({tree::Run{*id}});
}

void Sequence::without_address_check(const Body& body) {
  const auto restore = [before = scope_.checks_addresses](Scope* scope) { scope->checks_addresses = before; };
  const std::unique_ptr<Scope, decltype(restore)> hold(&scope_, restore);
  scope_.checks_addresses = false;
  if (body) body(*this);
}

void Sequence::add_copy(const Part& from, const Part& to) {
  const std::string name = step_name("copy");
  const auto describe = [](const Part& part) {
    return (part.count ? std::to_string(*part.count) + " rows of "
            : part.row ? "a row of "
                       : "") +
           part.buffer->describe();
  };
  for (const Part& part : {from, to}) {
    if (part.count && (*part.count < 0 || *part.count > part.buffer->layout().extents[0]))
      refuse(name, "takes " + describe(part) + ". Keep the count within its first extent.");
  }
  if ((from.count || to.count) && storage_of(from.buffer) == storage_of(to.buffer))
    refuse(name,
           "copies a range of rows within " + from.buffer->describe() + ", which could overlap. Use a second array.");
  if (from.layout().extents != to.layout().extents) {
    refuse(name, "copies " + describe(from) + " to " + describe(to) + ". The shapes must be equal.");
  }
  if (from.row || to.row || storage_of(from.buffer) != storage_of(to.buffer))
    add(make_copy_step(name, context(), from, to));
}

void Sequence::add_fill(const BufferPointer& target, const void* element) {
  const auto add_step = [&](Sequence& steps) {
    steps.add(make_fill_step(step_name("fill"), context(), target, element));
  };
  // The step repeats its value, and two small ones side by side can look like an address.
  const ElementType& type = target->layout().element;
  if (type.alignment < alignof(void*) || is_real(type.value_type)) return without_address_check(add_step);
  add_step(*this);
}

void Sequence::increment(const Scalar<Index>& count) {
  add(make_increment_step(step_name("increment"), context(), Access::buffer(count)));
}

void Sequence::add_swap(const BufferPointer& first, const BufferPointer& second) {
  const std::string name = step_name("swap");
  const tree::Swap swap{scope_.description.id_of(first, name), scope_.description.id_of(second, name)};
  check_swappable("step \"" + name + '"', *first, *second);
  if (first->layout().size() == 0) return;
  scope_.description.mark_swapped(swap.first, swap.second, name);
  scope_.block.push_back({swap});
}

void Sequence::add_record(const History& history, const Value& value) {
  const std::string name = step_name("record");
  Description& description = scope_.description;
  const tree::Record record{operand_of(description, value, name), description.id_of(Access::values(history), name),
                            description.id_of(Access::count(history), name), history.capacity()};
  description.clear_at_launch(record.count);
  scope_.block.push_back({record});
}

Loop Sequence::add_loop(std::string_view name, const std::optional<Condition>& stop, bool tests_before,
                        const LoopOptions& options, const Body& body, bool is_cycle) {
  const std::string loop = step_name(name);
  check_options(loop, options);
  if (is_cycle) check_cycle(loop, options, scope_);
  if (!is_cycle && !options.max_iterations) {
    refuse(loop, "has a condition but no cap, so it might never end. Set max_iterations.");
  }
  Description& description = scope_.description;
  const Operand cap = is_cycle ? scope_.owner->cap : operand_of(description, options.max_iterations->value_, loop);
  if (cap.constant < 0)
    refuse(loop, "is to run " + std::to_string(cap.constant) + " times. A count cannot be negative.");

  const bool outermost = !scope_.loop;
  const LoopId id = is_cycle ? description.add_cycle(loop, scope_.owner->id) : description.add_loop(loop, outermost);
  tree::Loop node{.id = id,
                  .cap = cap,
                  .stop = stop ? predicate_of(description, stop->terms_, loop) : Predicate{},
                  .tests_before = tests_before,
                  .check_every = options.check_every,
                  .batch = options.batch,
                  .batch_taken = std::nullopt,
                  .unroll = options.unroll,
                  .peel = options.peel,
                  .cancellable = options.cancellable.value_or(is_cycle ? scope_.owner->cancellable : outermost),
                  .propagates = options.propagate_non_finite,
                  .cap_is_success = !stop || options.cap_is_success};
  if (options.batch_taken && options.batch > 1)
    node.batch_taken = operand_of(description, Count(*options.batch_taken).value_, loop);
  const BodyWatch watch;
  node.body =
      describe_inner(scope_, loop, {.loop = id, .can_break = true, .is_conditional = true, .owner = &node}, body);
  const Effects effects = effects_of(description.tree(), node.body);
  for (const BufferId changed : effects.changed) watch.check(loop, *description.buffers()[changed]);
  if (description.tree().loops[id].has_cycle && effects.changes(cap)) {
    refuse(loop, "has a cycle and changes its own cap, so it might never end. Give the cap a Scalar of its own.");
  }
  if (description.tree().loops[id].outermost) description.set_watched(id, watched_operand(node, effects));
  scope_.block.push_back({std::move(node)});
  const LoopTraits& traits = description.tree().loops[id];
  return {Access::make<Scalar<const Index>>(description.buffers()[traits.counter]),
          Access::make<Scalar<const StopReason>>(description.buffers()[traits.reason])};
}

Loop Sequence::repeat(std::string_view name, const Count& count, const LoopOptions& options, const Body& body) {
  if (options.max_iterations || options.check_every != 1) {
    refuse(step_name(name), "is a repeat, which has no use for max_iterations or check_every. Leave them unset.");
  }
  LoopOptions counted = options;
  counted.max_iterations = count;
  return add_loop(name, std::nullopt, false, counted, body);
}

Loop Sequence::loop_until(std::string_view name, const Condition& condition, const LoopOptions& options,
                          const Body& body) {
  return add_loop(name, condition, false, options, body);
}

Loop Sequence::loop_while(std::string_view name, const Condition& condition, const LoopOptions& options,
                          const Body& body) {
  return add_loop(name, !condition, true, options, body);
}

void Sequence::cycle_until(std::string_view name, const Condition& condition, const LoopOptions& options,
                           const Body& body) {
  add_loop(name, condition, false, options, body, true);
}

void Sequence::break_if(const Condition& condition, StopReason reason) {
  const std::string name = step_name("break_if");
  if (!scope_.loop) refuse(name, "is not inside a loop. To skip steps, put them in a `when`.");
  if (!scope_.can_break) {
    refuse(name,
           "would leave a loop from inside one branch of `concurrently`. Write a Scalar there, and break afterwards.");
  }
  if (reason == StopReason::completed && scope_.description.tree().loops[*scope_.loop].counts_for) {
    refuse(name, "would end a cycle as `completed`. Give another reason, or put this in the cycle's condition.");
  }
  scope_.block.push_back({tree::Break{predicate_of(scope_.description, condition.terms_, name), reason}});
}

Scalar<const Index> Sequence::iteration() const {
  if (!scope_.loop)
    throw UsageError("iteration() was called outside any loop. Call it on the Sequence that a loop's body receives.");
  const Description& description = scope_.description;
  return Access::make<Scalar<const Index>>(description.buffers()[description.tree().loops[*scope_.loop].counter]);
}

void Sequence::when(std::string_view name, const Condition& condition, const Body& then, const Body& otherwise) {
  tree::Branch branch{step_name(name)};
  branch.arms.push_back(
      describe_arm(scope_, branch.name, predicate_of(scope_.description, condition.terms_, branch.name), then));
  if (otherwise) branch.arms.push_back(describe_arm(scope_, branch.name + "/otherwise", {}, otherwise));
  scope_.block.push_back({std::move(branch)});
}

void Sequence::add_select(std::string_view name, const Value& selector, const std::vector<Case>& cases,
                          const Body& otherwise) {
  tree::Branch branch{step_name(name)};
  const Operand chosen = operand_of(scope_.description, selector, branch.name);
  std::set<Index> seen;
  for (const auto& [value, body] : cases) {
    if (!seen.insert(value).second) refuse(branch.name, "has two cases for " + std::to_string(value) + ". Merge them.");
    branch.arms.push_back(describe_arm(scope_, branch.name + "/" + std::to_string(value),
                                       {{Opcode::compare, relation::equal, chosen, {.constant = value}}}, body));
  }
  if (otherwise) branch.arms.push_back(describe_arm(scope_, branch.name + "/otherwise", {}, otherwise));
  scope_.block.push_back({std::move(branch)});
}

void Sequence::concurrently(std::string_view name, const std::vector<Body>& branches) {
  concurrently(name, static_cast<int>(branches.size()), [&](Sequence& branch, int index) {
    if (const Body& body = branches[static_cast<std::size_t>(index)]) body(branch);
  });
}

void Sequence::concurrently(std::string_view name, int count, const std::function<void(Sequence&, int)>& branch) {
  tree::Fork fork{step_name(name)};
  if (count < 0) refuse(fork.name, "has " + std::to_string(count) + " branches. A count cannot be negative.");
  Nesting nesting{.loop = scope_.loop, .can_break = false, .is_conditional = scope_.is_conditional};
  for (int index = 0; index < count; ++index) {
    const std::string strand = fork.name + "/" + std::to_string(index);
    const StrandId id = nesting.new_strand.emplace(scope_.description.add_strand(strand + "."));
    fork.strands.push_back(
        {id, describe_inner(scope_, strand, nesting, [&](Sequence& steps) { branch(steps, index); })});
  }
  scope_.block.push_back({std::move(fork)});
}

}  // namespace graphloop
