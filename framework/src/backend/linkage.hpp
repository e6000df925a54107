// A plan together with the recordings of its capture steps. Each depends on the other: the plan says which bindings to
// record, and a recording says whether its step can be switched off.
#pragma once

#include <set>

#include "backend/image.hpp"
#include "graph/recordings.hpp"

namespace graphloop::detail {

class Linkage {
 public:
  /// With `switches`, a fused plan skips the user's kernels by switching them off.
  Linkage(Image& image, Lowering lowering, bool switches, bool swaps_last);

  /// Records the capture steps for the image's addresses, sharing what `earlier` has for the same ones. If a recording
  /// cannot be switched off after all, or the plan is outdated, this makes a new plan. Throws UsageError if an address
  /// is misaligned.
  void link(const Recordings& earlier);
  /// Whether the application has since taken the address of a Scalar that the plan assumes only its own steps can
  /// reach.
  bool is_outdated() const;

  const Plan& plan() const { return plan_; }
  const Recordings& recordings() const { return recordings_; }
  Recordings& recordings() { return recordings_; }

 private:
  void make_new_plan();
  void check_alignment() const;

  Image& image_;
  PlanOptions options_;
  std::set<BufferId> assumed_hidden_;
  Plan plan_;
  Recordings recordings_;
};

}  // namespace graphloop::detail
