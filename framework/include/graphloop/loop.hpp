// The options that a loop takes, and the handle through which later steps read its outcome.
#pragma once

#include <optional>
#include <utility>

#include <graphloop/condition.hpp>
#include <graphloop/count.hpp>
#include <graphloop/stop_reason.hpp>

namespace graphloop {

/// The largest LoopOptions::batch.
inline constexpr int max_batch = 16384;

struct LoopOptions {
  /// The cap, which a loop with a condition must have. `repeat` takes its count as an argument instead.
  std::optional<Count> max_iterations = std::nullopt;
  /// Tests the condition only after every this many iterations, and at the cap. The one option that moves a stop.
  int check_every = 1;
  /// For a body that does this many iterations each time it runs, up to `max_batch`. Sequence::iteration() and the
  /// report go up by it, but never past the cap: in its last run, the body must itself do only as many as are left.
  int batch = 1;
  /// How many iterations one trip of the graph's loop holds, up to 1024; 0 chooses from the size of the body. It is
  /// rounded up until a trip's swaps cancel out. It changes speed only.
  int unroll = 0;
  /// How many iterations come before the first trip, up to 1024; 0 chooses. A loop that ends within them pays for no
  /// trip, so give the usual count of a short loop. With only portable steps, they publish no progress and cannot be
  /// cancelled. A loop whose count is known in advance ignores it. Both this and `unroll` are lowered where nested
  /// loops would multiply them into a huge graph.
  int peel = 0;
  /// Whether the loop watches for cancellation. By default the outermost loops do, and also publish their progress.
  std::optional<bool> cancellable = std::nullopt;
  /// Whether ending as `non_finite` also ends the enclosing loop, once that has finished its iteration.
  bool propagate_non_finite = true;
  /// Whether reaching the cap ends the loop as `completed`, which is no failure, in place of `iteration_limit`.
  bool cap_is_success = false;
  /// For a body that can do fewer than `batch` iterations: the Scalar in which it leaves how many it did. The count
  /// goes up by that, which is taken to be at least 1 and at most `batch`.
  std::optional<Scalar<const int>> batch_taken = std::nullopt;
};

/// The outcome of a loop's latest entry, for later steps and conditions of the same program. The host reads the Report.
/// Until a launch has entered the loop, it is zero iterations and `completed`.
class Loop {
 public:
  /// The number of whole iterations.
  const Scalar<const Index>& iterations() const { return iterations_; }
  const Scalar<const StopReason>& stop_reason() const { return stop_reason_; }
  /// Whether its condition ended it. A `repeat` that runs its count has `completed` instead.
  Condition converged() const { return stop_reason_ == StopReason::converged; }

 private:
  friend class Sequence;

  Loop(Scalar<const Index> iterations, Scalar<const StopReason> stop_reason)
      : iterations_(std::move(iterations)), stop_reason_(std::move(stop_reason)) {}

  Scalar<const Index> iterations_;
  Scalar<const StopReason> stop_reason_;
};

}  // namespace graphloop
