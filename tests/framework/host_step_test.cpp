// Callbacks on the host, inside loops.
#include <stdexcept>
#include <thread>

#include "framework/fixture.hpp"
#include "framework/steps/range_steps.hpp"
#include "framework/steps/small_steps.hpp"
#include "framework/steps/user_kernels.hpp"

namespace graphloop::testing {
namespace {

class HostSteps : public FrameworkTest {};
GRAPHLOOP_TEST_ON_ALL_BACKENDS(HostSteps);

TEST_P(HostSteps, RunOncePerIterationOnTheCallingThreadAfterTheStepsBefore) {
  const auto counter = scalar(0);
  Ints seen;
  const auto caller = std::this_thread::get_id();
  const auto look = [&](Index iteration, int count) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    seen.push_back(100 * static_cast<int>(iteration) + count);
  };
  const Report report = run([&](Sequence& steps) {
    steps.loop_until("outer", counter >= 9, {.max_iterations = 50, .unroll = 8}, [&](Sequence& outer) {
      outer.repeat("inner", scalar(3), [&](Sequence& inner) { increment(inner, counter); });
      outer.host("look", look, outer.iteration(), counter);
    });
  });
  EXPECT_EQ(seen, (Ints{3, 106, 209}));
  EXPECT_TRUE(ended(report, StopReason::converged, 3));
}

TEST_P(HostSteps, ReadAndWriteArraysThroughSwaps) {
  Ints a = counting(5);
  Ints b = counting(5, 50);
  const DoubleBuffer<int> u(array(a), array(b));
  const auto mix_on_host = [](View<const int> from, int* to) {
    for (Index i = 0; i < from.extent(0); ++i) to[i] = mixed(from(i), to[i]);
  };
  run([&](Sequence& steps) {
    steps.repeat("loop", scalar(5), [&](Sequence& body) {
      mix(body, u.current(), u.next());
      body.swap(u);
      body.host("mix", mix_on_host, u.current(), u.next());
    });
  });
  for (int i = 0; i < 5; ++i) {
    mix(a, b);
    a.swap(b);
    mix(a, b);
  }
  EXPECT_EQ(u.current().to_host(), a);
  EXPECT_EQ(u.next().to_host(), b);
}

TEST_P(HostSteps, WriteTwoRowsOfAPitchedArrayAndLeaveItsPadding) {
  const auto memory = array(counting(9));
  const auto table = Array<int, 2>::wrap(context(), memory.data(), {3, 2}, {3 * sizeof(int)});
  const auto index = scalar(2);
  Program program(context(), [&](Sequence& steps) {
    steps.host(
        "exchange", [](View<int> first, View<int> second) { std::swap(first(1), second(0)); }, row(table, 0),
        row(table, index));
  });
  program.run();
  index.set(3);
  EXPECT_TRUE(throws<StepError>([&] { program.run(); }, {"\"exchange\"", "row index"}));
  EXPECT_EQ(memory.to_host(), (Ints{0, 6, 2, 3, 4, 5, 1, 7, 8}));
}

TEST_P(HostSteps, SeeAReductionThatWasJustMadeAsAnArgumentAndThroughItsHandle) {
  const Statistics<int> of(context());
  Ints seen;
  run([&](Sequence& steps) {
    summarise(steps, array(counting(1000)), of);
    steps.host("look", [&](int sum) { seen = {sum, of.max.to_host()}; }, of.sum);
  });
  EXPECT_EQ(seen, (Ints{499'500, 999}));
}

TEST_P(HostSteps, EndALoopThroughAFlagAndAreSkippedByBranchesAndBreaks) {
  const auto enough = scalar(false);
  std::string trace;
  const Report report = run([&](Sequence& steps) {
    steps.repeat("loop", 9, [&](Sequence& body) {
      body.when("second", body.iteration() == 1, [&](Sequence& then) { then.host("b", [&] { trace += 'b'; }); });
      body.host("decide", [calls = 0](bool& flag) mutable { flag = ++calls == 3; }, out(enough));
      body.break_if(enough, StopReason::converged);
      body.host("a", [&] { trace += 'a'; });
    });
  });
  EXPECT_EQ(trace, "aba");
  EXPECT_TRUE(ended(report, StopReason::converged, 2));
}

TEST_P(HostSteps, MakeConcurrentBranchesRunInOrder) {
  Ints seen;
  run([&](Sequence& steps) {
    steps.concurrently("each", 3, [&](Sequence& branch, int index) {
      branch.repeat("loop", scalar(2),
                    [&](Sequence& body) { body.host("note", [&seen, index] { seen.push_back(index); }); });
    });
  });
  EXPECT_EQ(seen, (Ints{0, 0, 1, 1, 2, 2}));
}

TEST_P(HostSteps, ExceptionReachesTheCallerAndTheProgramRunsAgain) {
  const auto counter = scalar(0);
  int fatal = 5;
  const auto check = [&](int count) {
    if (count == fatal) throw std::out_of_range("the disk is full");
  };
  Program program(context(), [&](Sequence& steps) {
    steps.fill(counter, 0);
    steps.repeat("outer", scalar(3), [&](Sequence& outer) {
      outer.repeat("inner", scalar(4), [&](Sequence& inner) {
        increment(inner, counter);
        inner.host("check", check, counter);
      });
    });
  });
  EXPECT_TRUE(throws<std::out_of_range>([&] { program.run(); }, {"the disk is full"}));
  EXPECT_EQ(counter.to_host(), 5);
  fatal = -1;
  const Report report = program.run();
  EXPECT_TRUE(ended(report, StopReason::completed, 3));
  EXPECT_EQ(report.loop("outer/inner").total_iterations, 12);
  EXPECT_EQ(counter.to_host(), 12);
}

TEST_P(HostSteps, CannotReachSwappedDataThroughItsHandle) {
  const DoubleBuffer<int> u(context(), 2);
  u.set_name("u");
  u.fill(0);
  Program program(context(), [&](Sequence& steps) {
    steps.swap(u);
    steps.host("save", [&] { u.to_host(); });
  });
  EXPECT_TRUE(throws<UsageError>([&] { program.run(); }, {"\"save\"", "array \"u\"", "as an argument"}));
}

TEST_P(HostSteps, CanRunAnotherProgram) {
  const auto counter = scalar(0);
  Program inner(context(), [&](Sequence& steps) { increment(steps, counter); });
  run([&](Sequence& steps) {
    steps.repeat("loop", 3, [&](Sequence& body) { body.host("nested", [&] { inner.run(); }); });
  });
  EXPECT_EQ(counter.to_host(), 3);
}

TEST_P(HostSteps, CannotRunOrRebindTheirOwnProgram) {
  const auto memory = array(Ints{0, 0});
  const auto counter = Scalar<int>::wrap(context(), memory.data());
  std::function<void()> misuse;
  Program program(context(), [&](Sequence& steps) {
    increment(steps, counter);
    steps.host("callback", [&] { std::exchange(misuse, [] {})(); });
  });
  const std::vector<std::function<void()>> misuses{[&] { program.launch(); }, [&] { program.wait(); },
                                                   [&] { program.rebind(counter, memory.data() + 1); }};
  for (const auto& each : misuses) {
    misuse = each;
    EXPECT_TRUE(throws<UsageError>([&] { program.run(); }, {"while it is running", "cancel()"}));
  }
  program.run();
  EXPECT_EQ(memory.to_host(), (Ints{4, 0}));
}

TEST_P(HostSteps, WriteAWriteOnlyArrayThroughSwaps) {
  const DoubleBuffer<int> u(array(counting(3)), array(counting(3, 50)));
  const auto double_up = [](View<const int> from, View<int> to) {
    for (Index i = 0; i < from.extent(0); ++i) to(i) = 2 * from(i);
  };
  run([&](Sequence& steps) {
    steps.repeat("loop", 3, [&](Sequence& body) {
      body.host("double", double_up, u.current(), write_only(u.next()));
      body.swap(u);
    });
  });
  EXPECT_EQ(u.current().to_host(), (Ints{0, 8, 16}));
}

TEST_P(HostSteps, FindAWriteOnlyArraySpoiltInTheCheckedModeUnlessTheyAlsoReadIt) {
  const Context checked({.backend = GetParam(), .checked = true});
  const Array<int> alone(checked, 2, Ints{1, 2}), twice(checked, 2, Ints{3, 4});
  const auto write_first = [](int* first, int* second, int* /*again*/) { first[0] = second[0] = 7; };
  Program(checked, [&](Sequence& steps) {
    steps.host("write", write_first, write_only(alone), write_only(twice), twice);
  }).run();
  EXPECT_EQ(alone.to_host(), (Ints{7, -1}));
  EXPECT_EQ(twice.to_host(), (Ints{7, 4}));
}

TEST_P(HostSteps, TakeAGroupOfArgumentsAsOneStruct) {
  struct Ends {
    View<const int> from;
    View<int> to;
  };
  struct Move {
    Ends ends;
    Index place;
    int factor;
    int& total;
  };
  const auto from = array(Ints{1, 2, 3}), to = array(Ints{0, 0, 0});
  const auto total = scalar(100);
  const auto move = [](Move given) { given.total += given.ends.to(given.place) = given.factor * given.ends.from(2); };
  run([&](Sequence& steps) {
    steps.repeat("loop", 2, [&](Sequence& body) {
      body.host("move", move, group<Move>(group<Ends>(from, to), body.iteration(), 10, out(total)));
    });
  });
  EXPECT_EQ(to.to_host(), (Ints{30, 30, 0}));
  EXPECT_EQ(total.to_host(), 160);
  EXPECT_TRUE(refuses([&](Sequence& steps) { steps.host("same", [](Ends) {}, group<Ends>(to, to)); },
                      {"\"same\"", "both read-only and writable"}));
}

class HostStepsBesideTheGpu : public HostSteps {};
GRAPHLOOP_TEST_ON(HostStepsBesideTheGpu, Backend::graph);

// The first branch can converge only if the second's host step runs while it does.
TEST_P(HostStepsBesideTheGpu, RunWhileAnotherBranchDoesAndAreJoinedEvenAfterAnException) {
  Index* signal = nullptr;
  ASSERT_EQ(cudaMallocHost(reinterpret_cast<void**>(&signal), sizeof(Index)), cudaSuccess);
  const std::unique_ptr<Index, decltype(&cudaFreeHost)> owner(signal, cudaFreeHost);
  const Scalar<Index> total(context()), afterwards(context());
  bool fails = false;
  const Sequence::Body wait = [&](Sequence& branch) {
    branch.loop_until("wait", total >= 1000, {.max_iterations = 1'000'000, .cancellable = false}, [&](Sequence& body) {
      body.launch("look", add_kernel, {1, 1}, out(total), static_cast<const Index*>(signal));
    });
  };
  const Sequence::Body release = [&](Sequence& branch) {
    branch.host("release", [&] {
      *signal = 1;
      if (fails) throw std::out_of_range("the disk is full");
    });
  };
  Program program(context(), [&](Sequence& steps) {
    steps.fill(total, 0);
    steps.concurrently("both", {wait, release});
    steps.copy(total, afterwards);
  });
  *signal = 0;
  program.run();
  EXPECT_EQ(afterwards.to_host(), 1000);
  *signal = 0;
  fails = true;
  EXPECT_THROW(program.run(), std::out_of_range);
  EXPECT_EQ(total.to_host(), 1000);
}

}  // namespace
}  // namespace graphloop::testing
