// The graphs that a program's capture steps recorded: one for each step and distinct binding.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "backend/image.hpp"
#include "cuda/support.hpp"

namespace graphloop::detail {

struct Recording {
  Graph graph;
  bool is_switchable;
  GraphExec exec;  ///< Only the stream back end instantiates a recording by itself.
};

class Recordings {
 public:
  Recordings() = default;
  /// Records every capture step in the plan. Where `previous` has the same step and bindings, shares its recording.
  Recordings(Image& image, const Plan& plan, const Recordings& previous);

  const Recording& of(const plan::Action& action) const { return *by_action_.at(&action); }
  /// The steps with a recording that the device cannot switch off.
  const std::set<StepId>& unswitchable() const { return unswitchable_; }
  void instantiate_each();
  /// Explains why CUDA refused a whole graph, by trying each recording alone. Throws in the name of one that fails.
  void blame(const Description& description) const;

 private:
  std::map<std::pair<StepId, std::vector<Binding>>, std::shared_ptr<Recording>> by_binding_;
  std::map<const plan::Action*, const Recording*> by_action_;
  std::set<StepId> unswitchable_;
};

}  // namespace graphloop::detail
