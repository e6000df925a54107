#include "plan/schedule.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include <graphloop/detail/toolkit.hpp>

namespace graphloop::detail {
namespace {

// A step's duration is guessed from the size of its data, at the speeds of an H100 or of one core.
constexpr double launch_microseconds = 1.5;
constexpr double gpu_bytes_per_microsecond = 2.5e6;
constexpr double cpu_bytes_per_microsecond = 1e4;

// A trip, which is one run of a WHILE body, aims to last this long. Its overhead of about 5 us is then negligible, and
// cancelling still feels immediate.
constexpr double trip_microseconds = 4000;
// The most launches in a trip. A trip that always runs to its end costs only build time for its length. In a guarded
// one, the launches after the loop has stopped are wasted, and an inner loop pays for them on every entry.
constexpr Index unguarded_trip_launches = 128;
constexpr Index guarded_trip_launches = 64;
constexpr Index inner_trip_launches = 24;
// An inner loop's first iterations come before its WHILE node, so that a loop that stops at once pays for no trip.
constexpr int peeled_iterations = 4;
constexpr Index peeled_launches = 12;
// A loop of switched steps goes over to long trips after this many of those would have passed. The last one then wastes
// at most a fifth of the time.
constexpr int long_trips_to_wait = 4;

// If a body's swaps need more iterations or launches than these to cancel out, exchanging contents is cheaper than
// unrolling. The limit on launches keeps deep nests from growing exponentially.
constexpr int max_swap_order = 8;
constexpr Index max_cycle_launches = 2048;

// A launch takes about 10 KB of the GPU's memory and 10 us to build. In a program that would have more than this many,
// every trip is shortened in proportion, down to a length at which trips cost about a quarter of the time.
constexpr Index max_program_launches = 32768;
constexpr Index min_trip_launches = 8;
// The options `unroll` and `peel` multiply through a nest of loops, so they are followed only up to these sizes. A body
// that has conditional nodes gains little from being copied.
constexpr Index max_requested_launches = 16384;
constexpr Index max_requested_launches_with_nodes = 512;

// A skipped launch costs under 1 us and an IF node 3 to 7 us, so a branch with more launches or arms than this gets a
// node.
constexpr Index max_guarded_branch_launches = 8;

void append(Summary& whole, const Summary& part) {
  whole.swaps = std::move(whole.swaps).then(part.swaps);
  whole.launches += part.launches;
  whole.microseconds += part.microseconds;
  whole.needs_running |= part.needs_running;
  whole.is_switched |= part.is_switched;
  whole.has_conditional |= part.has_conditional;
  whole.has_host_step |= part.has_host_step;
  whole.breaks |= part.breaks;
  whole.interrupts |= part.interrupts;
}

/// Returns the most times that the body of a loop with a fixed cap can run.
Index most_runs(const tree::Loop& loop) { return ceil_div(loop.cap.constant, loop.batch_taken ? 1 : loop.batch); }

/// How many iterations fill a trip of at most `max_launches`, in a program whose trips are `shortening` times shorter.
int fitting_copies(const Summary& body, Index max_launches, Index shortening) {
  if (body.has_conditional || body.has_host_step) return 1;
  const auto by_time = static_cast<Index>(trip_microseconds / std::max(body.microseconds, launch_microseconds));
  const Index launches = std::max(max_launches / shortening, min_trip_launches);
  return static_cast<int>(std::max<Index>(1, std::min(by_time, launches / std::max<Index>(body.launches, 1))));
}

/// Returns how many of the copies of a body that `unroll` or `peel` requested fit within the limits on launches.
int granted_copies(int requested, const Summary& body) {
  const Index most = body.has_conditional ? max_requested_launches_with_nodes : max_requested_launches;
  return static_cast<int>(std::min<Index>(requested, most / std::max<Index>(body.launches, 1)));
}

/// Returns the loop's `unroll` option, cut down to what fits. Zero leaves the choice to the schedule.
int unroll_of(const tree::Loop& loop, const Summary& body) {
  return loop.unroll == 0 ? 0 : std::max(granted_copies(loop.unroll, body), 1);
}

void schedule_counted(const tree::Loop& loop, int order, Index shortening, LoopSchedule& schedule) {
  const Index count = most_runs(loop);
  const int copies = round_up(
      loop.unroll ? unroll_of(loop, schedule.body) : fitting_copies(schedule.body, unguarded_trip_launches, shortening),
      order);
  if (count < Index{2} * copies) {
    schedule.peeled = static_cast<int>(count);
    schedule.restores_each_iteration = false;
  } else {
    schedule.peeled = static_cast<int>(count % copies);
    schedule.stages = {{copies, copies}};
  }
}

/// Returns a trip's length in iterations, such that tests every `period` iterations fall at fixed places in the trip.
int copies_for_period(int period, int order, int wanted, int most) {
  if (const Index cycle = std::lcm<Index, Index>(period, order); cycle <= most) {
    return static_cast<int>(std::max<Index>(wanted / cycle, 1) * cycle);
  }
  int divisor = most;
  while (period % divisor != 0) --divisor;
  return round_up(std::max(wanted, divisor) / divisor * divisor, std::lcm(divisor, order));
}

void schedule_tested(const tree::Loop& loop, const LoopTraits& traits, int order, Index shortening,
                     LoopSchedule& schedule) {
  const Summary& body = schedule.body;
  Summary iteration = body;
  iteration.launches += body.is_switched;  // It also has a control kernel.
  const auto fitting = [&](Index max_launches) { return fitting_copies(iteration, max_launches, shortening); };
  const bool is_entered_once = traits.outermost && !traits.counts_for;
  const bool guarded = !body.needs_running;
  const bool tests_always = body.interrupts || polls_always(loop, body) || schedule.effects.changes(loop.cap);
  const bool fixed_cap = !loop.cap.buffer;
  const Index guarded_launches = is_entered_once && !body.is_switched ? guarded_trip_launches : inner_trip_launches;
  const int guarded_copies = guarded ? fitting(guarded_launches) : 1;
  const int unguarded_copies = body.breaks || tests_always ? guarded_copies : fitting(unguarded_trip_launches);

  int copies = unroll_of(loop, body);
  if (copies == 0) {
    copies = loop.stop.empty() ? unguarded_copies
                               : copies_for_period(loop.check_every, order, guarded_copies, unguarded_copies);
  }
  if (fixed_cap) copies = static_cast<int>(std::clamp<Index>(most_runs(loop), 1, copies));
  copies = round_up(copies, order);

  int stride = loop.stop.empty() ? copies : std::gcd(copies, loop.check_every);
  // A body with a break and no guards is tested after every iteration. Otherwise each break's IF node would have to
  // hold all the iterations up to the next test.
  if (tests_always || loop.batch > 1 || (body.breaks && !guarded)) stride = 1;

  if (loop.peel > 0) {
    schedule.peeled = granted_copies(loop.peel, body);
    schedule.stages = {{copies, 1}};
  } else if (guarded && loop.unroll == 0 && fixed_cap && most_runs(loop) <= copies && !body.has_conditional) {
    schedule.peeled = static_cast<int>(most_runs(loop));
  } else if (stride == 1 && guarded && body.is_switched && loop.unroll == 0 && copies > 1) {
    // Skipping a switched step costs as much as running a short one, so trips are long only once the loop has been.
    schedule.peeled = fitting(peeled_launches);
    const int short_trip = round_up(schedule.peeled, order);
    const int long_trip = round_up(fitting(guarded_trip_launches), order);
    const Index until = Index{long_trips_to_wait} * long_trip * loop.batch;
    schedule.stages = {{copies, 1}};
    if (is_entered_once && long_trip > 2 * short_trip && (!fixed_cap || loop.cap.constant > 2 * until))
      schedule.stages = {{.copies = short_trip, .until = until}, {long_trip, 1}};
  } else if (stride == 1) {
    if (guarded && loop.unroll == 0 && !traits.outermost && copies > peeled_iterations) {
      schedule.peeled = std::min(peeled_iterations, fitting(peeled_launches));
    }
    schedule.stages = {{copies, 1}};
  } else if (fixed_cap && loop.cap.constant % stride == 0) {
    schedule.stages = {{copies, stride}};
  } else {
    const int tail = guarded && !body.is_switched ? std::min(copies, fitting(inner_trip_launches)) : 1;
    schedule.stages = {{copies, stride, true}, {round_up(tail, order), 1}};
  }
}

}  // namespace

Schedule::Schedule(const Tree& tree, const PlanOptions& options) : tree_(tree), options_(options) {
  const Index launches = summarize(tree.root).launches;
  if (launches <= max_program_launches) return;
  shortening_ = ceil_div(launches, max_program_launches);
  summarize(tree.root);
}

Summary Schedule::summarize(const tree::Block& block) {
  const auto swapping = [](const tree::Swap& swap) {
    Summary summary;
    summary.swaps.swap(swap.first, swap.second);
    return summary;
  };
  const Overloaded visitor{
      swapping,
      [](const tree::Record&) { return Summary{}; },
      [](const tree::Break&) { return Summary{.breaks = true}; },
      [this](const auto& other) { return summarize(other); },
  };
  Summary whole;
  for (const tree::Node& node : block) append(whole, nodes_[&node] = std::visit(visitor, node.what));
  return whole;
}

Summary Schedule::summarize(const tree::Run& run) const {
  const StepTraits& step = tree_.steps[run.step];
  const bool is_fused = options_.lowering == Lowering::fused;
  if (is_fused && step.is_control_code()) return {};
  const bool skips_itself = is_fused && (step.kind == StepKind::portable || step.takes_guard);
  const bool is_switched = is_fused && !skips_itself && options_.switchable.contains(run.step);
  const double bytes_per_microsecond = tree_.on_gpu ? gpu_bytes_per_microsecond : cpu_bytes_per_microsecond;
  return {.launches = 1,
          .microseconds = launch_microseconds + static_cast<double>(step.bytes) / bytes_per_microsecond,
          .needs_running = !skips_itself && !is_switched,
          .is_switched = is_switched,
          .has_host_step = step.kind == StepKind::host};
}

Summary Schedule::summarize(const tree::Loop& loop) {
  LoopSchedule schedule{.body = summarize(loop.body), .effects = effects_of(tree_, loop.body)};
  const Summary& body = schedule.body;
  schedule.counted = !loop.cap.buffer && !loop.batch_taken && loop.stop.empty() && !body.breaks && !body.interrupts &&
                     !polls_always(loop, body);

  int order = body.swaps.order(max_swap_order);
  schedule.restores_each_iteration =
      order > max_swap_order || (order > 1 && order * body.launches > max_cycle_launches);
  if (schedule.restores_each_iteration) order = 1;
  if (schedule.counted) {
    schedule_counted(loop, order, shortening_, schedule);
  } else {
    schedule_tested(loop, tree_.loops[loop.id], order, shortening_, schedule);
  }

  Index copies = schedule.peeled;
  for (const Stage& stage : schedule.stages) copies += stage.copies;
  Summary summary{.launches = copies * std::max<Index>(body.launches, 1) + 2 * std::ssize(schedule.stages),
                  .microseconds = static_cast<double>(copies) * body.microseconds,
                  .needs_running = schedule.peeled > 0 && body.needs_running,
                  .is_switched = body.is_switched,
                  .has_conditional = body.has_conditional || !schedule.stages.empty(),
                  .has_host_step = body.has_host_step,
                  .interrupts = body.interrupts || loop.cancellable || tree_.loops[loop.id].counts_for.has_value() ||
                                (loop.propagates && (!loop.stop.empty() || body.breaks))};
  if (schedule.counted && !schedule.restores_each_iteration) summary.swaps = body.swaps.repeated(schedule.peeled);
  loops_.insert_or_assign(&loop, std::move(schedule));
  return summary;
}

Summary Schedule::summarize(const tree::Branch& branch) {
  Summary summary;
  std::vector<Permutation> outcomes;
  for (const auto& arm : branch.arms) {
    const Summary part = summarize(arm.body);
    append(summary, part);
    outcomes.push_back(part.swaps);
  }
  // The first arm is assumed to be the usual one, so the other arms pay for the exchanges that match its swaps.
  const bool one_always_runs = !branch.arms.empty() && branch.arms.back().condition.empty();
  summary.swaps = one_always_runs ? outcomes.front() : Permutation{};

  const bool uses_node =
      summary.needs_running || std::max(summary.launches, std::ssize(branch.arms)) > max_guarded_branch_launches;
  summary.needs_running = false;
  summary.has_conditional |= uses_node;
  branches_.insert_or_assign(&branch, BranchSchedule{summary.swaps, uses_node});
  return summary;
}

Summary Schedule::summarize(const tree::Fork& fork) {
  Summary summary{.needs_running = true};
  for (const auto& strand : fork.strands) append(summary, summarize(strand.body));
  return summary;
}

}  // namespace graphloop::detail
