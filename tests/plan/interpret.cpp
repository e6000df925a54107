#include <algorithm>
#include <utility>

#include "model.hpp"

namespace graphloop::model {
namespace {

using Kind = Statement::Kind;

template <class T>
T& at(std::vector<T>& values, int index) {
  return values.at(static_cast<std::size_t>(index));
}

bool writes_real(const Block& block, int real) {
  return std::ranges::any_of(block, [&](const Statement& statement) {
    return (statement.kind == Kind::summarize && statement.third == real) ||
           std::ranges::any_of(statement.blocks, [&](const Block& inner) { return writes_real(inner, real); });
  });
}

struct RunningLoop {
  const Source* cap = nullptr;
  Index iteration = 0;
  std::optional<StopReason> interrupt;  ///< Why an inner loop has asked this one to end.
};

class Interpreter {
 public:
  explicit Interpreter(State& state) : state_(state) {}

  /// Returns the reason if a break_if was taken.
  std::optional<StopReason> run(const Block& block, RunningLoop& loop) {
    for (const Statement& statement : block) {
      if (const auto reason = run(statement, loop)) return reason;
    }
    return std::nullopt;
  }

 private:
  double value(const Source& source, const RunningLoop& loop) {
    switch (source.kind) {
      case Source::Kind::integer:
        return at(state_.integers, source.index);
      case Source::Kind::real:
        return at(state_.reals, source.index);
      case Source::Kind::wide:
        return static_cast<double>(state_.wide);
      case Source::Kind::clock:
        return static_cast<double>(state_.clock);
      case Source::Kind::iteration:
        return static_cast<double>(loop.iteration);
      case Source::Kind::loop_iterations:
        return static_cast<double>(at(state_.loops, source.index).iterations);
      default:
        return source.index;
    }
  }

  bool holds(const Test& test, const RunningLoop& loop) {
    if (test.kind == Test::Kind::negation) return !holds(test.parts[0], loop);
    if (test.kind == Test::Kind::both) return holds(test.parts[0], loop) && holds(test.parts[1], loop);
    if (test.kind == Test::Kind::either) return holds(test.parts[0], loop) || holds(test.parts[1], loop);
    if (test.kind == Test::Kind::converged) return at(state_.loops, test.left.index).reason == StopReason::converged;
    const double a = value(test.left, loop);
    const double b = value(test.right, loop);
    const bool outcomes[] = {a < b, a <= b, (a > b), a >= b, a == b, a != b};
    return outcomes[static_cast<int>(test.kind)];
  }

  /// Whether a compared value is NaN, or is infinite and written by `body`.
  bool is_non_finite(const Test& test, const Block& body) {
    const auto bad = [&](const Source& source) {
      if (source.kind != Source::Kind::real) return false;
      const float real = at(state_.reals, source.index);
      return std::isnan(real) || (std::isinf(real) && writes_real(body, source.index));
    };
    return bad(test.left) || bad(test.right) ||
           std::ranges::any_of(test.parts, [&](const Test& part) { return is_non_finite(part, body); });
  }

  StopReason iterate(const Statement& loop, const RunningLoop& outer, RunningLoop& running) {
    for (bool has_run = false;; has_run = true) {
      const bool at_cap = static_cast<double>(running.iteration) >= value(loop.source, outer);
      if (running.interrupt) return *running.interrupt;
      const bool tests = loop.kind == Kind::loop_while || (loop.kind == Kind::loop_until && has_run);
      if (tests && (at_cap || running.iteration % loop.check_every == 0)) {
        if (is_non_finite(loop.test, has_run ? loop.blocks[0] : Block{})) return StopReason::non_finite;
        if (holds(loop.test, outer) == (loop.kind == Kind::loop_until)) return StopReason::converged;
      }
      if (at_cap)
        return loop.kind == Kind::repeat || loop.cap_is_success ? StopReason::completed : StopReason::iteration_limit;
      if (const auto reason = run(loop.blocks[0], running)) return running.interrupt.value_or(*reason);
      if (std::ranges::count(loop.blocks[0], Kind::cycle_until, &Statement::kind) == 0) advance(running, loop);
    }
  }

  Index cap_of(const RunningLoop& loop) { return static_cast<Index>(value(*loop.cap, loop)); }

  void advance(RunningLoop& loop, const Statement& statement) {
    const int batch = statement.batch;
    loop.iteration +=
        statement.batch_taken < 0 ? batch : std::clamp(at(state_.integers, statement.batch_taken), 1, batch);
    if (batch > 1) loop.iteration = std::min(loop.iteration, cap_of(loop));
  }

  void run_cycle(const Statement& cycle, RunningLoop& outer) {
    RunningLoop running{outer.cap, outer.iteration};
    for (bool ends = false; !ends && running.iteration < cap_of(running);) {
      if (const auto reason = run(cycle.blocks[0], running)) {
        outer.interrupt = running.interrupt.value_or(*reason);
        break;
      }
      const bool non_finite = running.interrupt || is_non_finite(cycle.test, cycle.blocks[0]);
      if (non_finite && cycle.propagates) outer.interrupt = StopReason::non_finite;
      ends = non_finite || holds(cycle.test, running);
      advance(running, cycle);
    }
    outer.iteration = running.iteration;
  }

  void run_loop(const Statement& loop, RunningLoop& outer) {
    RunningLoop running{&loop.source};
    const StopReason reason = iterate(loop, outer, running);
    LoopOutcome& outcome = at(state_.loops, loop.first);
    const bool failed = reason != StopReason::converged && reason != StopReason::completed;
    outcome = {running.iteration, reason, outcome.entries + 1, outcome.total_iterations + running.iteration,
               outcome.failures + failed};
    if (reason == StopReason::non_finite && loop.propagates) outer.interrupt = reason;
  }

  std::optional<StopReason> run_branch(const Statement& branch, RunningLoop& loop) {
    const std::size_t cases = branch.blocks.size() - branch.has_otherwise;
    auto chosen =
        static_cast<std::size_t>(branch.kind == Kind::when ? !holds(branch.test, loop) : value(branch.source, loop));
    chosen = std::min(chosen, cases);
    return chosen < branch.blocks.size() ? run(branch.blocks[chosen], loop) : std::nullopt;
  }

  void summarize(const Statement& statement) {
    const std::vector<Cell>& cells = at(state_.arrays, statement.first);
    const Index size = std::ssize(cells);
    int sum = 0;
    for (Index position = 0; const Cell cell : cells) sum += share_of_sum(position++, size, cell);
    at(state_.integers, statement.second) = sum;
    if (statement.third >= 0) at(state_.reals, statement.third) = share_of_max(size / 2, size, cells[cells.size() / 2]);
  }

  void mix(const Statement& statement, Index salt) {
    if (statement.kind == Kind::mix_in_live_grid && salt == 0) return;
    std::vector<Cell>& to = at(state_.arrays, statement.first);
    const std::vector<Cell>& from = at(state_.arrays, statement.second);
    for (std::size_t i = 0; i < to.size(); ++i) to[i] = mixed(to[i], from[to.size() - 1 - i], salt);
  }

  std::optional<StopReason> run(const Statement& statement, RunningLoop& loop) {
    switch (statement.kind) {
      case Kind::summarize:
        summarize(statement);
        break;
      case Kind::step:
        at(state_.integers, statement.first) =
            stepped(at(state_.integers, statement.first), static_cast<Index>(value(statement.source, loop)));
        break;
      case Kind::copy:
      case Kind::copy_as_bytes:
        at(state_.arrays, statement.first) = at(state_.arrays, statement.second);
        break;
      case Kind::fill_integer:
        at(state_.integers, statement.first) = statement.third;
        break;
      case Kind::fill_wide:
        state_.wide = wide_value(statement.third);
        break;
      case Kind::tick:
        ++state_.clock;
        break;
      case Kind::swap_arrays:
        std::swap(at(state_.arrays, statement.first), at(state_.arrays, statement.second));
        break;
      case Kind::swap_integers:
        std::swap(at(state_.integers, statement.first), at(state_.integers, statement.second));
        break;
      case Kind::record:
        if (std::ssize(state_.history) < history_capacity) state_.history.push_back(value(statement.source, loop));
        break;
      case Kind::break_if:
        if (is_non_finite(statement.test, {})) return StopReason::non_finite;
        if (holds(statement.test, loop)) return statement.reason;
        break;
      case Kind::repeat:
      case Kind::loop_until:
      case Kind::loop_while:
        run_loop(statement, loop);
        break;
      case Kind::cycle_until:
        run_cycle(statement, loop);
        break;
      case Kind::when:
      case Kind::select:
        return run_branch(statement, loop);
      case Kind::concurrently:
        for (const Block& strand : statement.blocks) run(strand, loop);
        break;
      default:
        mix(statement, static_cast<Index>(value(statement.source, loop)));
    }
    return std::nullopt;
  }

  State& state_;
};

template <class T>
bool same_values(const std::vector<T>& left, const std::vector<T>& right) {
  return std::ranges::equal(left, right, [](T a, T b) { return a == b || (std::isnan(a) && std::isnan(b)); });
}

}  // namespace

std::string differences(const State& actual, const State& expected) {
  std::string parts;
  if (actual.loops != expected.loops) parts += " loops";
  if (actual.integers != expected.integers || actual.wide != expected.wide) parts += " integers";
  if (actual.clock != expected.clock) parts += " clock";
  if (!same_values(actual.reals, expected.reals)) parts += " reals";
  if (!same_values(actual.history, expected.history)) parts += " history";
  if (actual.arrays != expected.arrays) parts += " arrays";
  return parts;
}

State::State(const Model& model)
    : integers{3, 1, 4, 6}, reals{2, 5}, loops(static_cast<std::size_t>(model.loop_count)) {
  Cell seed = 1;
  arrays.assign(array_count, std::vector<Cell>(static_cast<std::size_t>(model.size)));
  for (std::vector<Cell>& array : arrays) std::ranges::generate(array, [&] { return seed = mixed(seed, 1, 0); });
}

void interpret(const Model& model, State& state) {
  state.history.clear();
  std::ranges::fill(state.loops, LoopOutcome{});
  RunningLoop none;
  Interpreter(state).run(model.root, none);
}

}  // namespace graphloop::model
