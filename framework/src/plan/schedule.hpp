// Decides how each loop is unrolled and how each branch is taken.
#pragma once

#include <map>
#include <vector>

#include "plan/effects.hpp"
#include "plan/permutation.hpp"
#include "plan/plan.hpp"

namespace graphloop::detail {

/// What the planner needs to know about a part of the tree, as it will be written out.
struct Summary {
  Permutation swaps;  ///< The net effect of the part's swaps, when it runs to its end.
  Index launches = 0;
  double microseconds = 0;
  /// Whether the part cannot skip itself, and so needs an IF node wherever a jump may be under way.
  bool needs_running = false;
  bool is_switched = false;  ///< Whether the part holds a step that is skipped by switching it off.
  bool has_conditional = false;
  bool has_host_step = false;
  bool breaks = false;      ///< Whether the part may break out of the enclosing loop.
  bool interrupts = false;  ///< Whether the part holds a loop that may ask the enclosing loop to end.
};

/// Whether a loop checks for a request to cancel after every iteration, not every trip. A loop with a host step does,
/// so that processes whose trips differ in length can agree, in that step, to stop together.
inline bool polls_always(const tree::Loop& loop, const Summary& body) { return loop.cancellable && body.has_host_step; }

/// One WHILE node of a loop. A trip is one run of its body.
struct Stage {
  int copies = 1;                 ///< Iterations in a trip.
  int stride = 1;                 ///< Iterations between tests; divides `copies`.
  bool whole_trips_only = false;  ///< Leaves the iterations that do not fill a trip to the next stage.
  Index until = 0;                ///< If nonzero, leaves the iterations after about this many to the next stage.
};

/// A loop is written as `peeled` iterations in a row, then its stages.
struct LoopSchedule {
  Summary body;
  Effects effects;  ///< What the body uses and changes.
  /// Whether the count is known and nothing else can end the loop within a trip, so that its steps need no guards.
  bool counted = false;
  /// Whether each iteration ends by undoing its swaps with exchanges, because they would take too long to cancel out.
  bool restores_each_iteration = false;
  int peeled = 0;
  std::vector<Stage> stages;
};

struct BranchSchedule {
  Permutation swaps;
  bool uses_node = false;  ///< If false, there is no conditional node, and the arms not taken skip themselves.
};

class Schedule {
 public:
  Schedule(const Tree& tree, const PlanOptions& options);

  const Summary& of(const tree::Node& node) const { return nodes_.at(&node); }
  const LoopSchedule& of(const tree::Loop& loop) const { return loops_.at(&loop); }
  const BranchSchedule& of(const tree::Branch& branch) const { return branches_.at(&branch); }

 private:
  Summary summarize(const tree::Block& block);
  Summary summarize(const tree::Run& run) const;
  Summary summarize(const tree::Loop& loop);
  Summary summarize(const tree::Branch& branch);
  Summary summarize(const tree::Fork& fork);

  const Tree& tree_;
  const PlanOptions& options_;
  Index shortening_ = 1;  // The factor by which the trips of a very large program are shortened.
  std::map<const tree::Node*, Summary> nodes_;
  std::map<const tree::Loop*, LoopSchedule> loops_;
  std::map<const tree::Branch*, BranchSchedule> branches_;
};

}  // namespace graphloop::detail
