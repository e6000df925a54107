#include "plan/effects.hpp"

namespace graphloop::detail {
namespace {

class Collector {
 public:
  Collector(const Tree& tree, Effects& effects) : tree_(tree), effects_(effects) {}

  void visit(const tree::Block& block) {
    for (const tree::Node& node : block) std::visit(*this, node.what);
  }

  void operator()(const tree::Run& run) {
    effects_.steps.insert(run.step);
    for (const UseTraits& use : tree_.steps[run.step].uses) {
      read(Operand{use.buffer});
      if (changes_data(use.kind)) change(use.buffer);
    }
  }

  void operator()(const tree::Swap& swap) {
    change(swap.first);
    change(swap.second);
  }

  void operator()(const tree::Record& record) {
    read(record.value);
    change(record.count);
  }

  void operator()(const tree::Break& leave) { read(leave.condition); }

  void operator()(const tree::Loop& loop) {
    read(loop.cap);
    read(loop.stop);
    if (loop.batch_taken) read(*loop.batch_taken);
    change(tree_.loops[loop.id].counter);
    change(tree_.loops[loop.id].reason);
    visit(loop.body);
  }

  void operator()(const tree::Branch& branch) {
    for (const auto& arm : branch.arms) {
      read(arm.condition);
      visit(arm.body);
    }
  }

  void operator()(const tree::Fork& fork) {
    for (const auto& strand : fork.strands) visit(strand.body);
  }

 private:
  void read(const Operand& operand) {
    if (!operand.buffer) return;
    effects_.used.insert(*operand.buffer);
    effects_.read.insert(*operand.buffer);
  }

  void read(const Predicate& predicate) {
    for (const Clause& clause : predicate) {
      read(clause.left);
      read(clause.right);
    }
  }

  void change(BufferId buffer) {
    effects_.used.insert(buffer);
    effects_.changed.insert(buffer);
  }

  const Tree& tree_;
  Effects& effects_;
};

}  // namespace

Effects effects_of(const Tree& tree, const tree::Block& block) {
  Effects effects;
  Collector(tree, effects).visit(block);
  return effects;
}

std::optional<Operand> watched_operand(const tree::Loop& loop, const Effects& body) {
  for (const Clause& clause : loop.stop) {
    if (body.changes(clause.left)) return clause.left;
    if (body.changes(clause.right)) return clause.right;
  }
  return std::nullopt;
}

}  // namespace graphloop::detail
