// Writes one strand of a plan: launches, jumps and conditional nodes, keeping track of swaps and of possible skips.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "plan/control_queue.hpp"
#include "plan/permutation.hpp"

namespace graphloop::detail {

/// A place where jumps land. Jumps may arrive with the buffers swapped differently, and each arrangement gets a label.
struct Site {
  std::int32_t label(std::size_t variant) const;

  std::int32_t id;
  std::vector<Permutation> arrivals;
};

/// What the strands of one plan share.
struct Assembly {
  const Tree& tree;
  Lowering lowering;
  std::int32_t sites = 0;
};

class Emitter {
 public:
  using Writer = std::function<void()>;

  Emitter(Assembly& assembly, StrandId strand, Permutation where);

  /// Where each buffer's contents are at this point, if execution gets here.
  const Permutation& where() const { return where_; }
  void assume(Permutation where) { where_ = std::move(where); }
  bool may_be_skipping() const { return !open_sites_.empty(); }

  void run(StepId id);
  void assign(BufferId target, Word value);
  void swap(BufferId first, BufferId second) { where_.swap(first, second); }
  /// Emits the exchanges of contents that bring the buffers to the arrangement `target`.
  void restore(const Permutation& target);

  /// Returns the queue, after making room for ops that must share a kernel: those of `condition`, and `ops` more.
  ControlQueue& queue(const Predicate& condition = {}, std::size_t ops = 1);
  SlotIndex read(const Operand& operand);
  /// Queues the ops of a condition. Infinity counts as NaN in an operand for which `must_be_finite` holds.
  void evaluate(const Predicate& condition, const std::function<bool(const Operand&)>& must_be_finite = {});

  Site new_site() { return {++assembly_.sites, {}}; }
  /// Returns the label for a jump from here to `site`, and notes the present arrangement of the buffers in the site.
  std::int32_t jump_to(Site& site);
  /// Notes that execution never passes this point, except while it is skipping to a label.
  void unreachable() { reachable_ = false; }
  /// Lands the jumps to `site`. Each path that arrives in an arrangement other than `target` gets exchanges first.
  void land(const Site& site, const Permutation& target);

  /// Runs the queue in the control kernel, and leaves every variable in its first home.
  void flush();
  /// Writes the bodies of a conditional node, whose decision must have been queued. Each begins with no skip under way.
  void conditional(std::string label, bool loops, const std::vector<Writer>& bodies);
  void fork(std::string label, std::vector<plan::Block> strands);
  /// Ends the strand and returns it. With `reports`, its last launch sends the loops' records to the host.
  plan::Block finish(bool reports);

 private:
  /// The latest control kernel, for as long as it could steer one more step.
  struct Helm {
    std::size_t position;  ///< Its place in `block_`.
    std::size_t kernels = 0;
    std::size_t feeds = 0;
    std::set<BufferId> stale{};  ///< What the steps since then write, which it would read too early.
  };

  void launch(StepId id, std::vector<plan::Argument> arguments, std::int32_t run_if);
  void exchange(const Permutation& from, const Permutation& to, std::int32_t run_if);
  void increment(BufferId count);
  void run_queue();
  bool can_put_off_queue(const StepTraits& step, std::span<const plan::Argument> arguments) const;
  void steer(const StepTraits& step, std::span<const plan::Argument> arguments);

  Assembly& assembly_;
  ControlQueue queue_;
  plan::Block block_;
  std::optional<Helm> helm_;
  Permutation where_;
  std::set<std::int32_t> open_sites_;
  bool reachable_ = true;
  bool backwards_ = false;  ///< The direction of the next sweep of several waves.
  ScratchId scratch_;       ///< The area that the next reduction writes. The strand's other area is `scratch_ ^ 1`.
};

}  // namespace graphloop::detail
