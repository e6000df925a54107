// Which data a part of the tree uses and changes.
#pragma once

#include <optional>
#include <set>

#include "plan/tree.hpp"

namespace graphloop::detail {

struct Effects {
  std::set<BufferId> used;     ///< Includes `changed`.
  std::set<BufferId> changed;  ///< Written or swapped, including the variables of the loops inside.
  std::set<BufferId> read;     ///< By a step, a condition or a count.
  std::set<BufferId> history_counts;
  std::set<StepId> steps;

  bool changes(const Operand& operand) const { return operand.buffer && changed.contains(*operand.buffer); }
};

Effects effects_of(const Tree& tree, const tree::Block& block);

/// The Scalar that a loop publishes as its progress.
std::optional<Operand> watched_operand(const tree::Loop& loop, const Effects& body);

}  // namespace graphloop::detail
