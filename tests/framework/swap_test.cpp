// swap against a plain loop that swaps vectors.
#include "framework/fixture.hpp"
#include "framework/steps/small_steps.hpp"

namespace graphloop::testing {
namespace {

/// Three arrays, and three vectors that begin with the same contents.
class Swaps : public FrameworkTest {
 protected:
  struct Mirrored {
    Ints plain;
    Array<int> array;
  };

  Mirrored mirrored(int first) { return {counting(301, first), array(counting(301, first))}; }

  static void expect_equal(std::initializer_list<const Mirrored*> all) {
    for (const Mirrored* each : all) EXPECT_EQ(each->array.to_host(), each->plain);
  }
};
GRAPHLOOP_TEST_ON_ALL_BACKENDS(Swaps);

TEST_P(Swaps, LeapfrogLeavesTheLatestValuesInTheUsersFirstBuffer) {
  for (const int count : {0, 1, 2, 3, 37}) {
    for (const int unroll : {0, 1, 3}) {
      SCOPED_TRACE(::testing::Message() << count << " swaps, unroll " << unroll);
      Mirrored a = mirrored(0);
      Mirrored b = mirrored(500);
      const auto u = DoubleBuffer<int>::wrap(context(), a.array.data(), b.array.data(), a.array.size());
      Program program(context(), [&](Sequence& steps) {
        steps.repeat("loop", count, {.unroll = unroll}, [&](Sequence& body) {
          mix(body, u.current(), u.next());
          body.swap(u);
        });
      });
      for (int round = 0; round < 2; ++round) {
        program.run();
        for (int i = 0; i < count; ++i) {
          mix(a.plain, b.plain);
          a.plain.swap(b.plain);
        }
        expect_equal({&a, &b});
      }
    }
  }
}

TEST_P(Swaps, ThreeBuffersRotateUpToADataDependentStop) {
  const auto counter = scalar(0);
  const auto stop = scalar(0);
  for (const int unroll : {0, 1, 2, 8}) {
    Mirrored a = mirrored(0);
    Mirrored b = mirrored(300);
    Mirrored c = mirrored(600);
    Program program(context(), [&](Sequence& steps) {
      steps.fill(counter, 0);
      steps.loop_while("loop", counter < stop, {.max_iterations = 99, .unroll = unroll}, [&](Sequence& body) {
        increment(body, counter);
        mix(body, a.array, c.array);
        body.swap(a.array, b.array);
        body.swap(a.array, c.array);
      });
      mix(steps, a.array, b.array);
    });
    for (const int count : counting(11)) {
      SCOPED_TRACE(::testing::Message() << count << " iterations, unroll " << unroll);
      stop.set(count);
      program.run();
      for (int i = 0; i < count; ++i) {
        mix(a.plain, c.plain);
        a.plain.swap(b.plain);
        a.plain.swap(c.plain);
      }
      mix(a.plain, b.plain);
      expect_equal({&a, &b, &c});
    }
  }
}

TEST_P(Swaps, InOneArmOfABranchHappensOnlyWhenThatArmRuns) {
  Mirrored a = mirrored(0);
  Mirrored b = mirrored(500);
  run([&](Sequence& steps) {
    steps.repeat("loop", 7, [&](Sequence& body) {
      mix(body, a.array, b.array);
      body.when("some", body.iteration() < 2 || body.iteration() == 5,
                [&](Sequence& then) { then.swap(a.array, b.array); });
    });
  });
  for (int i = 0; i < 7; ++i) {
    mix(a.plain, b.plain);
    if (i < 2 || i == 5) a.plain.swap(b.plain);
  }
  expect_equal({&a, &b});
}

TEST_P(Swaps, SurviveABreakAndAnInnerLoopOfVaryingLength) {
  Mirrored a = mirrored(0);
  Mirrored b = mirrored(500);
  run([&](Sequence& steps) {
    steps.repeat("outer", 9, [&](Sequence& outer) {
      outer.repeat("inner", outer.iteration(), [&](Sequence& inner) {
        mix(inner, a.array, b.array);
        inner.swap(a.array, b.array);
      });
      outer.break_if(outer.iteration() == 5, StopReason::stagnated);
      outer.swap(a.array, b.array);
    });
  });
  for (int outer = 0; outer <= 5; ++outer) {
    for (int inner = 0; inner < outer; ++inner) {
      mix(a.plain, b.plain);
      a.plain.swap(b.plain);
    }
    if (outer < 5) a.plain.swap(b.plain);
  }
  expect_equal({&a, &b});
}

TEST_P(Swaps, WorkInsideConcurrentBranches) {
  Mirrored a = mirrored(0);
  Mirrored b = mirrored(200);
  Mirrored c = mirrored(400);
  Mirrored d = mirrored(600);
  run([&](Sequence& steps) {
    steps.concurrently("pair", {[&](Sequence& branch) { branch.swap(a.array, b.array); },
                                [&](Sequence& branch) { branch.swap(c.array, d.array); }});
    mix(steps, a.array, c.array);
  });
  a.plain.swap(b.plain);
  c.plain.swap(d.plain);
  mix(a.plain, c.plain);
  expect_equal({&a, &b, &c, &d});
}

TEST_P(Swaps, ScalarsSwapAndConditionsFollowThem) {
  const auto small = scalar<Index>(0);
  const auto large = scalar<Index>(1);
  const Report report = run([&](Sequence& steps) {
    steps.loop_until("fibonacci", large > 1000, {.max_iterations = 99}, [&](Sequence& body) {
      add(body, small, large);
      body.swap(small, large);
    });
  });
  EXPECT_TRUE(ended(report, StopReason::converged, 16));
  EXPECT_EQ(small.to_host(), 987);
  EXPECT_EQ(large.to_host(), 1597);
}

TEST_P(Swaps, OfUnlikeOrOverlappingArraysAreRefused) {
  const auto a = array(counting(8), "a");
  const auto swaps = [](const auto& first, const auto& second) {
    return [=](Sequence& steps) { steps.swap(first, second); };
  };
  EXPECT_TRUE(refuses(swaps(a, array(counting(7), "b")), {"\"swap\"", "\"a\" (8)", "\"b\" (7)", "same layout"}));
  EXPECT_TRUE(refuses(swaps(a, a), {"\"swap\"", "same memory"}));
  EXPECT_TRUE(refuses(swaps(Array<int>::wrap(context(), a.data(), 5), Array<int>::wrap(context(), a.data() + 3, 5)),
                      {"\"swap\"", "same memory"}));
  EXPECT_TRUE(refuses(swaps(Array<int, 2>::wrap(context(), a.data(), {2, 2}, {16}), Array<int, 2>(context(), {2, 2})),
                      {"\"swap\"", "pitch differs"}));
}

}  // namespace
}  // namespace graphloop::testing
