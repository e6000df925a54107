// How a program will run: launches in order, the control code at the entry of each, and conditional nodes.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "plan/tree.hpp"

namespace graphloop::detail {

/// A buffer's memory. Loop counters and `halt` have a second home, one word after the first: control.hpp says why.
struct Place {
  BufferId buffer = 0;
  int home = 0;
};

/// One of the two areas that a strand's reductions write in turn, so that a kernel can finish the previous reduction
/// while it makes the next.
using ScratchId = std::size_t;

namespace plan {

struct SlotPlan {
  enum class Source { constant, contents, address };
  Source source = Source::constant;
  Place place;
  Word constant = 0;
  ValueType type = ValueType::int64;
  int move = 0;
  Reduction reduction{};
  Lane lane;
};

/// Control code, before addresses are known. The fields are those of Control.
struct Code {
  std::vector<SlotPlan> slots;
  std::vector<Op> ops;
  Shortcut shortcut = Shortcut::none;
  int reduction_count = 0;
  Index partial_count = 0;
  ScratchId partials = 0;
  std::int32_t run_if = 0;
  bool decides = false;  ///< Whether it decides the next conditional node or, at a trip's end, the loop.
  bool polls = false;
  /// Set if every poll in the code is `limited`: the loop whose last poll says whether another is due.
  std::optional<LoopId> paced_loop;
  bool reports = false;  ///< Whether the loops' records are copied to the host after the ops.
};

struct Argument {
  Place place;
  SlotIndex slot = 0;
  /// For a steered action's feed: how far the Scalar will have been counted up since the control kernel read it.
  std::int32_t lead = 0;
};

/// One launch: a step with `code` as its prologue or, with no step, the control kernel.
struct Action {
  Code code;
  std::optional<StepId> step;
  std::vector<Argument> arguments;  ///< One for each of the step's uses.
  ScratchId partials = 0;
  BufferId halt = 0;
  bool backwards = false;  ///< Whether a sweep that can do so visits its range from the end.
  /// Whether the last control kernel before this action steers it. Only the user's kernels come between the two.
  bool is_steered = false;
};

struct Node;
using Block = std::vector<Node>;

/// An IF, SWITCH or WHILE node, decided by the action before it. A loop's body ends with an action that decides again.
struct Conditional {
  std::string label;
  bool loops = false;
  std::vector<Block> bodies;
};

struct Fork {
  std::string label;
  std::vector<Block> strands;
};

struct Node {
  std::variant<Action, Conditional, Fork> what;
  bool needs_host = false;  ///< Whether the node is a host step, or contains one.
};

/// Returns a conditional node's bodies or a fork's strands. An action has neither.
inline std::span<const Block> blocks_of(const Node& node) {
  if (const auto* conditional = std::get_if<Conditional>(&node.what)) return conditional->bodies;
  if (const auto* fork = std::get_if<Fork>(&node.what)) return fork->strands;
  return {};
}

/// Calls `visit` for every action of a block, at any depth.
template <class Visit>
void for_each_action(const Block& block, const Visit& visit) {
  for (const Node& node : block) {
    if (const auto* action = std::get_if<Action>(&node.what)) visit(*action);
    for (const Block& inner : blocks_of(node)) for_each_action(inner, visit);
  }
}

}  // namespace plan

struct Plan {
  plan::Block root;
  /// The handles that exchange their memory after each launch, in order.
  std::vector<tree::Swap> lasting_swaps;
};

enum class Lowering {
  /// For a graph: several guarded iterations a trip, and control code at the entry of the steps.
  fused,
  /// A plain launch loop: no step is launched unless it will run, and control code has a kernel of its own.
  plain,
};

struct PlanOptions {
  Lowering lowering = Lowering::fused;
  /// The `launch` and `capture` steps that a fused plan may switch off from the device, to skip them.
  std::set<StepId> switchable{};
  bool swaps_last = false;
};

Plan make_plan(Tree tree, const PlanOptions& options);

std::string to_text(const Plan& plan, const Tree& tree);
std::string to_graphviz(const Plan& plan, const Tree& tree);

}  // namespace graphloop::detail
