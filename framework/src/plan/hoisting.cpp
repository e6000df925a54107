#include "plan/hoisting.hpp"

#include <algorithm>
#include <iterator>

namespace graphloop::detail {
namespace {

const StepTraits* step_in(const Tree& tree, const tree::Node& node) {
  const auto* run = std::get_if<tree::Run>(&node.what);
  return run ? &tree.steps[run->step] : nullptr;
}

void hoist_within(const Tree& tree, tree::Block& block) {
  for (auto node = block.begin(); node != block.end(); ++node) {
    std::visit(Overloaded{[&](tree::Loop& loop) { hoist_within(tree, loop.body); },
                          [&](tree::Branch& branch) {
                            for (auto& arm : branch.arms) hoist_within(tree, arm.body);
                          },
                          [&](tree::Fork& fork) {
                            for (auto& strand : fork.strands) hoist_within(tree, strand.body);
                          },
                          [](const auto& /*leaf*/) {}},
               node->what);
    const StepTraits* fill = step_in(tree, *node);
    if (!fill || !fill->assigns || tree.buffers[fill->uses.front().buffer].is_exposed) continue;
    const auto is_blind_to_it = [&](const tree::Node& earlier) {
      const StepTraits* step = step_in(tree, earlier);
      return step && is_users(step->kind) &&
             std::ranges::count(step->uses, fill->uses.front().buffer, &UseTraits::buffer) == 0;
    };
    std::rotate(std::find_if_not(std::make_reverse_iterator(node), block.rend(), is_blind_to_it).base(), node,
                node + 1);
  }
}

}  // namespace

void hoist_fills(Tree& tree) { hoist_within(tree, tree.root); }

}  // namespace graphloop::detail
