#include "describe/description.hpp"

#include <algorithm>
#include <utility>

#include <graphloop/sequence.hpp>

#include "cuda/builtin_steps.hpp"
#include "cuda/control_kernel.hpp"
#include "data/allocation.hpp"
#include "describe/validation.hpp"

namespace graphloop::detail {
namespace {

// The most chunks into which the host back end splits a step.
constexpr Index max_chunks = 256;

}  // namespace

Description::Description(Context context, const Sequence::Body& body) : context_(std::move(context)) {
  tree_.on_gpu = context_.on_gpu();
  add_strand("");
  Scope scope{*this, tree_.root};
  describe(scope, body);
  for (BufferId id = 0; id < buffers_.size(); ++id) {
    const Buffer& buffer = *buffers_[id];
    tree_.buffers[id].name =
        buffer.name().empty() ? (buffer.layout().rank == 0 ? "scalar" : "array") + std::to_string(id) : buffer.name();
  }
}

bool Description::is_exposed(BufferId id) const {
  const Buffer& buffer = *buffers_[id];
  return buffer.allocation() ? buffer.allocation()->is_exposed() : buffer.origin() == Buffer::Origin::wrapped;
}

void Description::describe(Scope& scope, const Sequence::Body& body) {
  Sequence sequence(scope);
  if (body) body(sequence);
}

std::string Description::unique_name(std::string name) {
  const int count = ++name_counts_[name];
  return count == 1 ? std::move(name) : unique_name(name + "#" + std::to_string(count));
}

BufferId Description::add_buffer(const BufferPointer& buffer) {
  ids_.emplace(buffer.get(), buffers_.size());
  buffers_.push_back(buffer);
  tree_.buffers.push_back({.type = buffer->layout().element.value_type});
  return buffers_.size() - 1;
}

BufferId Description::id_of(const BufferPointer& handle, const std::string& user) {
  const BufferPointer buffer = storage_of(handle);
  if (const auto found = ids_.find(buffer.get()); found != ids_.end()) {
    if (closed_variables_.contains(found->second)) clear_at_launch(found->second);
    return found->second;
  }
  if (buffer->origin() == Buffer::Origin::program) {
    refuse(user, "uses " + buffer->describe() + ", which belongs to another program. Copy it into a Scalar there.");
  }
  if (buffer->context() != context_) {
    refuse(user, "uses " + buffer->describe() +
                     " from another Context, whose stream is not ordered with this one. Make the data and the program "
                     "from one Context, or wrap the data's pointer.");
  }
  return add_buffer(buffer);
}

BufferId Description::add_variable(std::string name, ValueType type) {
  const auto bytes = static_cast<std::size_t>(size_of(type));
  const auto buffer = std::make_shared<Buffer>(context_, Layout({bytes, bytes, type}, {}), Buffer::Origin::program);
  buffer->set_name(std::move(name));
  return add_buffer(buffer);
}

StrandId Description::add_strand(const std::string& prefix) {
  tree_.strands.push_back({add_variable(prefix + "halt", ValueType::int64)});
  return tree_.strands.size() - 1;
}

LoopId Description::add_loop(const std::string& name, bool outermost) {
  tree_.loops.push_back({.name = name,
                         .outermost = outermost,
                         .counter = add_variable(name + ".iterations", ValueType::int64),
                         .reason = add_variable(name + ".stop_reason", value_type_for<StopReason>),
                         .interrupt = add_variable(name + ".interrupt", ValueType::int64)});
  return tree_.loops.size() - 1;
}

LoopId Description::add_cycle(const std::string& name, LoopId outer) {
  const LoopId id = add_loop(name, tree_.loops[outer].outermost);
  tree_.loops[id].counter = tree_.loops[outer].counter;
  tree_.loops[id].counts_for = outer;
  tree_.loops[outer].has_cycle = true;
  return id;
}

void Description::close(const tree::Block& block) {
  for (const tree::Node& node : block) {
    const auto* loop = std::get_if<tree::Loop>(&node.what);
    if (!loop || tree_.loops[loop->id].counts_for) continue;
    closed_variables_.insert({tree_.loops[loop->id].counter, tree_.loops[loop->id].reason});
  }
}

std::optional<StepId> Description::add_step(std::unique_ptr<Step> step, const Scope& scope) {
  const Inventory& inventory = step->inventory();
  StepTraits traits{.name = step->name(),
                    .kind = step->kind(),
                    .takes_guard = inventory.takes_guard,
                    .is_conditional = scope.is_conditional,
                    .feeds = inventory.feeds.size(),
                    .assigns = inventory.assigns,
                    .increments = inventory.increments};
  for (const Use& use : inventory.uses) {
    traits.uses.push_back({id_of(use.buffer, step->name()), use.kind, use.reduction});
    if (use.starts_at_zero) clear_at_launch(traits.uses.back().buffer);
    traits.bytes += static_cast<std::size_t>(use.buffer->layout().size()) * use.buffer->layout().element.bytes;
  }
  check_step(*step, context_);

  bool awaits_previous = false;
  if (const auto* kernel = dynamic_cast<const KernelStep*>(step.get())) {
    traits.blocks = blocks_in(kernel->shape().grid);
    if (traits.blocks == 0 && inventory.reductions == 0) return std::nullopt;
    traits.partials = traits.blocks = std::max<Index>(traits.blocks, 1);
    if (context_.on_gpu()) {
      awaits_previous =
          check_launch(*kernel).ptxVersion >= ptx_with_dependent_launch && kernel->shape().dependent_launch;
    } else {
      const Index items = static_cast<const PortableStep*>(kernel)->host_items();
      traits.partials = std::clamp<Index>(std::min(items, traits.blocks), 1, max_chunks);
    }
  }
  Index& scratch_words = tree_.strands[scope.strand].scratch_words;
  scratch_words = std::max(scratch_words, inventory.reductions * traits.partials);
  tree_.steps.push_back(std::move(traits));
  steps_.push_back({std::move(step), awaits_previous, scope.checks_addresses});
  return steps_.size() - 1;
}

void Description::mark_swapped(BufferId first, BufferId second, const std::string& name) {
  if (tree_.buffers[first].exchange && tree_.buffers[second].exchange) return;
  const Scope anywhere{.description = *this, .block = tree_.root, .is_conditional = true, .checks_addresses = false};
  const std::optional<StepId> exchange =
      add_step(make_exchange_step(name, context_, buffers_[first], buffers_[second]), anywhere);
  for (const BufferId id : {first, second}) {
    if (tree_.buffers[id].exchange) continue;
    using enum BufferTraits::Memory;
    tree_.buffers[id].exchange = exchange;
    if (buffers_[id]->tenancy() != Buffer::Tenancy::in_graph)
      tree_.buffers[id].memory = buffers_[id]->origin() == Buffer::Origin::owned ? owned : wrapped;
    swapped_.push_back(buffers_[id].get());
  }
}

}  // namespace graphloop::detail
