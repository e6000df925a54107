#include "graph/recordings.hpp"

#include "data/callback_scope.hpp"
#include "graph/capture.hpp"

namespace graphloop::detail {

Recordings::Recordings(Image& image, const Plan& plan, const Recordings& previous) {
  const Description& description = image.description();
  for_each_action(plan.root, [&](const plan::Action& action) {
    if (!action.step || description.step(*action.step).kind() != StepKind::capture) return;
    auto& step = static_cast<CaptureStep&>(description.step(*action.step));
    const Invocation invocation = image.bind(action);
    const auto [entry, is_new] =
        by_binding_.try_emplace({*action.step, {invocation.bindings.begin(), invocation.bindings.end()}});
    if (const auto kept = previous.by_binding_.find(entry->first); kept != previous.by_binding_.end()) {
      entry->second = kept->second;
    } else if (is_new) {
      const CallbackScope scope(step.name(), description.swapped(), true);
      Graph graph = record(step, description.tree().steps[*action.step], invocation);
      const bool is_switchable = kernels_to_switch(graph.get()).has_value();
      entry->second = std::make_shared<Recording>(Recording{std::move(graph), is_switchable});
    }
    if (!entry->second->is_switchable) unswitchable_.insert(*action.step);
    by_action_.emplace(&action, entry->second.get());
  });
}

void Recordings::instantiate_each() {
  for (const auto& [key, recording] : by_binding_) {
    if (!recording->exec) recording->exec = instantiate(recording->graph.get());
  }
}

void Recordings::blame(const Description& description) const {
  for (const auto& [key, recording] : by_binding_) {
    const StepTraits& step = description.tree().steps[key.first];
    if (step.is_conditional) check_fits_in_loop(step.name, recording->graph.get());
  }
}

}  // namespace graphloop::detail
