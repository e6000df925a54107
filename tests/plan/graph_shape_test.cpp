// The shapes of graph that CUDA cannot run safely beside other work, and that the graph back end must therefore avoid.
#include <vector>

#include "data/context_state.hpp"
#include "graph/graph_builder.hpp"
#include "support/backend_test.hpp"
#include "translation.hpp"

namespace graphloop::model {
namespace {

class GraphShapes : public testing::BackendTest {
 protected:
  /// How many more kernels a program's graph has than its plan.
  Index spacers_in(const Sequence::Body& describe) {
    const detail::DeviceScope scope = detail::enter(context());
    const detail::Description description(context(), describe);
    detail::Image image(description);
    const detail::Plan plan = make_plan(description.tree(), {});
    Index actions = 0;
    detail::plan::for_each_action(plan.root, [&](const detail::plan::Action& /*action*/) { ++actions; });
    return static_cast<Index>(detail::build_graph(image, {}, plan.root).kernels) - actions;
  }

  /// A loop whose trip is so many steps and the control kernel.
  static Sequence::Body short_loop(int step_count, Index trips) {
    return [=](Sequence& steps) {
      const Scalar<int> target(steps.context());
      const Array<int> cells(steps.context(), 1);
      steps.loop_until("loop", target == 9, {.max_iterations = trips, .unroll = 1}, [&](Sequence& body) {
        for (int step = 0; step < step_count; ++step) body.fill(cells, step);
      });
    };
  }
};
GRAPHLOOP_TEST_ON(GraphShapes, Backend::graph);

TEST_P(GraphShapes, ATripIsAtLeastFourKernels) {
  EXPECT_EQ(spacers_in(short_loop(0, 5)), 3);
  EXPECT_EQ(spacers_in(short_loop(1, 5)), 2);
  EXPECT_EQ(spacers_in(short_loop(3, 5)), 0);
}

TEST_P(GraphShapes, NoStrandEndsInAConditionalNode) {
  const auto ends_in_a_node = [&](Sequence& strand, int /*index*/) {
    strand.when("when", Scalar<bool>(context(), true), short_loop(9, 5));
  };
  EXPECT_EQ(spacers_in([&](Sequence& steps) { steps.concurrently("fork", 3, ends_in_a_node); }), 3);
}

// Without the spacers, this faults within a few thousand trips.
TEST_P(GraphShapes, LoopsWithTinyTripsRunSideBySide) {
  constexpr Index trips = 500;
  constexpr Index launches = 100;
  std::vector<Program> programs;
  for (const int step_count : {0, 0, 0, 1, 1, 1, 2, 2})
    programs.emplace_back(Context(Backend::graph), short_loop(step_count, trips));
  for (Index launch = 0; launch < launches; ++launch) {
    for (Program& program : programs) program.launch();
  }
  for (Program& program : programs) EXPECT_EQ(program.wait().loop("loop").total_iterations, trips * launches);
}

}  // namespace
}  // namespace graphloop::model
