// Writes one strand of a plan: launches, jumps and conditional nodes, keeping track of swaps and of possible skips.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "plan/control_queue.hpp"
#include "plan/permutation.hpp"

namespace graphloop::detail {

/// A place where jumps land. They may arrive with different swaps behind them, and each arrangement gets a label.
struct Site {
  std::int32_t label(std::size_t variant) const;

  std::int32_t id;
  std::vector<Permutation> arrivals;
};

/// What the strands of one plan share.
struct Assembly {
  const Tree& tree;
  Lowering lowering;
  Plan plan;
  std::int32_t sites = 0;
};

class Emitter {
 public:
  using Writer = std::function<void()>;

  Emitter(Assembly& assembly, BufferId halt, Permutation where);

  /// Where each buffer's contents are at this point, if execution gets here.
  const Permutation& where() const { return where_; }
  void assume(Permutation where) { where_ = std::move(where); }
  bool may_be_skipping() const { return !open_sites_.empty(); }

  void run(StepId step);
  void swap(BufferId first, BufferId second) { where_.swap(first, second); }
  /// Moves contents until they are arranged as `target`.
  void restore(const Permutation& target);

  /// The queue, with room for a group of ops that must stay in one kernel: `condition`, and one op that uses it.
  ControlQueue& queue(const Predicate& condition = {});
  SlotIndex read(const Operand& operand);
  /// Queues the ops of a condition. Infinity counts as NaN in an operand for which `must_be_finite` holds.
  void evaluate(const Predicate& condition, const std::function<bool(const Operand&)>& must_be_finite = {});

  Site new_site() { return {++assembly_.sites, {}}; }
  /// The label for a jump from here.
  std::int32_t jump_to(Site& site);
  /// Says that execution never passes this point, except by skipping.
  void unreachable() { reachable_ = false; }
  /// Ends the jumps to a site, moving contents on each way in that needs it.
  void land(const Site& site, const Permutation& target);

  /// Runs the queue in the control kernel, and leaves every variable in its first home.
  void flush();
  /// Writes the bodies of a conditional node, whose decision must have been queued. Each begins with no skip under way.
  void conditional(std::string label, bool loops, const std::vector<Writer>& bodies);
  void fork(std::string label, std::vector<plan::Block> strands);
  /// Ends the strand. With `reports`, its last act is to send the loops' records to the host.
  plan::Block finish(bool reports);

 private:
  void launch(StepId id, std::vector<plan::Argument> arguments, std::int32_t run_if);
  void exchange(const Permutation& from, const Permutation& to, std::int32_t run_if);
  void run_queue();

  Assembly& assembly_;
  ControlQueue queue_;
  plan::Block block_;
  Permutation where_;
  std::set<std::int32_t> open_sites_;
  bool reachable_ = true;
  ScratchId scratch_;  ///< The area that the next reduction writes. The strand's other one differs in the last bit.
};

}  // namespace graphloop::detail
