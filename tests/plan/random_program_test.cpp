// Random programs of every control construct. RC_PARAMS="seed=7 max_success=10000" runs others, and more of them.
#include <algorithm>
#include <cstdlib>
#include <set>

#include <rapidcheck.h>

#include "describe/description.hpp"
#include "plan/plan.hpp"
#include "support/backend_test.hpp"
#include "translation.hpp"

namespace graphloop::model {
namespace {

template <class Property>
bool holds_for_random_models(const Property& property) {
  setenv("RC_PARAMS", "seed=1 max_success=500", 0);
  const Draw draw = [](int end) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, end)); };
  return rc::check([&] { property(generate(draw)); });
}

void compare_with_interpreter(const Context& context, const Model& model, bool time_steps = false) {
  ModelProgram program(context, model, time_steps);
  RC_LOG() << program.plan_text();
  State expected(model);
  for (int run = 0; run < (model.lasting_swaps ? 4 : 2); ++run) {
    interpret(model, expected);
    program.launch();
    RC_ASSERT(differences(program.outcome(), expected) == std::string());
  }
}

class RandomPrograms : public testing::BackendTest {};
GRAPHLOOP_TEST_ON_ALL_BACKENDS(RandomPrograms);

TEST_P(RandomPrograms, DoWhatANaiveInterpreterDoes) {
  EXPECT_TRUE(holds_for_random_models([&](const Model& model) { compare_with_interpreter(context(), model); }));
}

class RandomPlans : public testing::BackendTest {};
GRAPHLOOP_TEST_ON(RandomPlans, Backend::host);

TEST_P(RandomPlans, ForAPlainLaunchLoopDoWhatANaiveInterpreterDoes) {
  EXPECT_TRUE(holds_for_random_models([&](const Model& model) { compare_with_interpreter(context(), model, true); }));
}

using detail::Opcode;
using detail::SlotIndex;

/// The blocks of a kernel do not wait for one another, so none may depend on memory that the first one overwrites.
void check_free_of_races(const detail::plan::Action& action, const detail::StepTraits& step) {
  const detail::plan::Code& code = action.code;
  std::set<SlotIndex> read;
  const auto write = [&](SlotIndex slot) {
    RC_ASSERT(slot == 0 || code.slots[slot].move != 0 || !read.contains(slot));
  };
  for (const detail::Op& op : code.ops) {
    const bool can_end_loop = op.code == Opcode::test || op.code == Opcode::leave;
    if (can_end_loop || op.code == Opcode::jump || op.code == Opcode::land) RC_ASSERT(code.slots[0].move != 0);
    if (can_end_loop || op.code == Opcode::advance) RC_ASSERT(code.slots[op.counter].move != 0);
    if (op.code == Opcode::assign) {
      write(op.a);
    } else if (op.code == Opcode::enter) {
      write(op.interrupt);
    } else {
      read.insert({op.a, op.b, op.interrupt});
    }
    write(op.reason);
    write(op.outer_interrupt);
  }
  for (std::size_t index = 0; index < step.uses.size(); ++index) {
    const bool in_slot = std::ranges::any_of(code.slots, [&](const detail::plan::SlotPlan& slot) {
      return slot.source == detail::plan::SlotPlan::Source::contents &&
             slot.place.buffer == action.arguments[index].place.buffer;
    });
    RC_ASSERT(!in_slot || action.arguments[index].slot != 0 || step.uses[index].kind == detail::UseKind::reduce);
  }
  const bool reduces = std::ranges::count(step.uses, detail::UseKind::reduce, &detail::UseTraits::kind) > 0;
  RC_ASSERT(!reduces || code.reduction_count == 0 || code.partials != action.partials);
}

TEST_P(RandomPlans, NeverLetOneBlockOverwriteWhatAnotherMayYetRead) {
  EXPECT_TRUE(holds_for_random_models([&](const Model& model) {
    Translation translation(context(), model);
    const detail::Description description(context(), [&](Sequence& steps) { translation.describe(steps); });
    const detail::Tree& tree = description.tree();
    detail::plan::for_each_action(make_plan(tree, {}).root, [&](const detail::plan::Action& action) {
      if (action.step && tree.steps[*action.step].blocks > 1) check_free_of_races(action, tree.steps[*action.step]);
    });
  }));
}

/// Follows a plan's jumps, and checks that each of the user's kernels is steered wherever it has to be.
class SteeringCheck {
 public:
  explicit SteeringCheck(const detail::Tree& tree) : tree_(tree) {}

  /// Returns the sites to which a jump may be under way after the block.
  std::set<int> follow(const detail::plan::Block& block) {
    std::set<int> open;
    std::optional<std::set<detail::BufferId>> written;  // This is set while a control kernel can steer the next step.
    for (const detail::plan::Node& node : block) {
      const auto* action = std::get_if<detail::plan::Action>(&node.what);
      for (const detail::plan::Block& inner : detail::plan::blocks_of(node)) open.merge(follow(inner));
      if (action) follow(action->code, open);
      if (action && action->step) check(*action, tree_.steps[*action->step], !open.empty(), written);
      if (!action || (action->step && !is_users(tree_.steps[*action->step].kind))) {
        written.reset();
      } else if (!action->step) {
        written = std::set<detail::BufferId>();
      }
    }
    return open;
  }

  int steered = 0;

 private:
  static void follow(const detail::plan::Code& code, std::set<int>& open) {
    for (const detail::Op& op : code.ops) {
      if (op.code == Opcode::jump || op.code == Opcode::test || op.code == Opcode::leave || op.code == Opcode::poll)
        open.insert(op.number >> detail::label_variant_bits);
      if (op.code == Opcode::land || op.code == Opcode::dispatch) open.erase(op.number);
    }
  }

  void check(const detail::plan::Action& action, const detail::StepTraits& step, bool may_be_skipping,
             std::optional<std::set<detail::BufferId>>& written) {
    RC_ASSERT(action.is_steered == (step.kind == detail::StepKind::launch && (may_be_skipping || step.feeds > 0)));
    RC_ASSERT(!action.is_steered || written.has_value());
    if (!written || !is_users(step.kind)) return;
    steered += action.is_steered;
    for (std::size_t index = 0; index < step.uses.size(); ++index) {
      const detail::BufferId buffer = action.arguments[index].place.buffer;
      RC_ASSERT(step.uses[index].kind != detail::UseKind::value || !written->contains(buffer));
      if (changes_data(step.uses[index].kind)) written->insert(buffer);
    }
  }

  const detail::Tree& tree_;
};

// The host back end has no launch steps, so this poses portable ones as such, and looks only at the plan.
TEST_P(RandomPlans, SteerEveryUsersKernelThatMayBeSkippedOrTakesAValue) {
  int steered = 0;
  EXPECT_TRUE(holds_for_random_models([&](const Model& model) {
    Translation translation(context(), model);
    detail::Tree tree = detail::Description(context(), [&](Sequence& steps) { translation.describe(steps); }).tree();
    detail::PlanOptions options;
    for (detail::StepId id = 0; id < tree.steps.size(); ++id) {
      detail::StepTraits& step = tree.steps[id];
      const auto count = [&](detail::UseKind kind) {
        return std::ranges::count(step.uses, kind, &detail::UseTraits::kind);
      };
      const bool is_exchange = std::ranges::count(tree.buffers, id, &detail::BufferTraits::exchange) > 0;
      if (step.kind != detail::StepKind::portable || is_exchange || count(detail::UseKind::reduce) > 0) continue;
      step.kind = detail::StepKind::launch;
      step.feeds = static_cast<std::size_t>(count(detail::UseKind::value));
      if (id % 5 != 0) options.switchable.insert(id);
    }
    SteeringCheck check(tree);
    RC_ASSERT(check.follow(make_plan(tree, options).root).empty());
    steered += check.steered;
  }));
  EXPECT_GT(steered, 100);
}

}  // namespace
}  // namespace graphloop::model
