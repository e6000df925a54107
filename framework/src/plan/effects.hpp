// Which data a part of the tree uses and changes.
#pragma once

#include <optional>
#include <set>

#include "plan/tree.hpp"

namespace graphloop::detail {

struct Effects {
  std::set<BufferId> used;     ///< Every buffer that is read or changed.
  std::set<BufferId> changed;  ///< The buffers that are written or swapped, and the variables of the loops inside.
  std::set<BufferId> read;     ///< The buffers that a step, a condition or a count may read.
  std::set<StepId> steps;

  bool changes(const Operand& operand) const { return operand.buffer && changed.contains(*operand.buffer); }
};

Effects effects_of(const Tree& tree, const tree::Block& block);

/// Returns the first Scalar in a loop's condition that the body changes.
std::optional<Operand> watched_operand(const tree::Loop& loop, const Effects& body);

}  // namespace graphloop::detail
