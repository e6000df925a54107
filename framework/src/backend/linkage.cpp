#include "backend/linkage.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace graphloop::detail {

Linkage::Linkage(Image& image, Lowering lowering, bool switches, bool swaps_last)
    : image_(image), options_{.lowering = lowering, .swaps_last = swaps_last} {
  const Tree& tree = image.description().tree();
  for (StepId id = 0; switches && id < tree.steps.size(); ++id) {
    if (is_users(tree.steps[id].kind)) options_.switchable.insert(id);
  }
  make_new_plan();
}

void Linkage::make_new_plan() {
  const Description& description = image_.description();
  Tree tree = description.tree();
  for (BufferId id = 0; id < tree.buffers.size(); ++id) tree.buffers[id].is_exposed = description.is_exposed(id);
  assumed_hidden_.clear();
  for (const StepTraits& step : tree.steps) {
    for (const UseTraits& use : step.uses) {
      const bool matters = step.is_control_code() || (step.feeds > 0 && use.kind == UseKind::value);
      if (matters && !tree.buffers[use.buffer].is_exposed) assumed_hidden_.insert(use.buffer);
    }
  }
  plan_ = make_plan(std::move(tree), options_);
}

bool Linkage::is_outdated() const {
  return std::ranges::any_of(assumed_hidden_, [&](BufferId id) { return image_.description().is_exposed(id); });
}

void Linkage::link(const Recordings& earlier) {
  check_alignment();
  recordings_ = Recordings(image_, plan_, earlier);
  std::size_t withdrawn = 0;
  for (const StepId step : recordings_.unswitchable()) withdrawn += options_.switchable.erase(step);
  if (withdrawn == 0 && !is_outdated()) return;
  make_new_plan();
  link(recordings_);
}

// Wrapped memory is checked for its own type of element. A reinterpreted array can need more, and a swap or a rebinding
// can give it other memory.
void Linkage::check_alignment() const {
  const Description& description = image_.description();
  for_each_action(plan_.root, [&](const plan::Action& action) {
    if (!action.step) return;
    const Step& step = description.step(*action.step);
    for (std::size_t index = 0; index < action.arguments.size(); ++index) {
      const Use& use = step.inventory().uses[index];
      const BufferId memory = action.arguments[index].place.buffer;
      const auto address = reinterpret_cast<std::uintptr_t>(image_.addresses()[memory]);
      if (address % use.alignment == 0 || use.buffer->layout().size() == 0) continue;
      refuse(step.name(), "takes the memory of " + description.buffers()[memory]->describe() +
                              " as a type that must be aligned to " + std::to_string(use.alignment) +
                              " bytes, which it is not. Wrap memory that is.");
    }
  });
}

}  // namespace graphloop::detail
