// A random program as plain data, with the arithmetic of its steps. Every step's result depends on the order of all
// the steps before it, so one that is skipped, repeated or given the wrong buffer changes the outcome.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <graphloop/stop_reason.hpp>

namespace graphloop::model {

using Cell = std::uint32_t;

inline constexpr int array_count = 6;
inline constexpr int integer_count = 4;
inline constexpr int real_count = 2;
inline constexpr Index history_capacity = 50;

GRAPHLOOP_FUNCTION inline Cell mixed(Cell old, Cell neighbour, Index salt) {
  return (old ^ old >> 13) * 2654435761U + neighbour + static_cast<Cell>(salt);
}

/// Summed over an array, a number from 0 to 6.
GRAPHLOOP_FUNCTION inline int share_of_sum(Index position, Index size, Cell cell) {
  return position == 0 || position == size - 1 ? static_cast<int>(cell >> 16) % 4 : 0;
}

/// The largest over an array is a small number, or now and then NaN or infinity.
GRAPHLOOP_FUNCTION inline float share_of_max(Index position, Index size, Cell cell) {
  if (position != size / 2) return -1;
  const Cell draw = (cell >> 16) % 40;
  return draw == 0 ? NAN : draw == 1 ? INFINITY : static_cast<float>(draw % 7);
}

GRAPHLOOP_FUNCTION inline int stepped(int old, Index salt) { return static_cast<int>((old * 3 + 2 + salt) % 7); }

/// The unsigned 64-bit Scalar is small, or too large for an Index. A double holds it exactly.
inline std::uint64_t wide_value(int choice) { return static_cast<std::uint64_t>(choice) << (choice > 3 ? 61 : 0); }

/// Where an integer, or a real number, comes from.
struct Source {
  enum class Kind { constant, integer, real, wide, clock, iteration, loop_iterations };
  Kind kind = Kind::constant;
  int index = 0;  ///< The constant, or which Scalar or loop.
};

struct Test {
  enum class Kind { less, less_equal, greater, greater_equal, equal, not_equal, converged, negation, both, either };
  Kind kind{};
  Source left;  ///< For `converged`, the loop.
  Source right;
  std::vector<Test> parts;
};

struct Statement;
using Block = std::vector<Statement>;

struct Statement {
  enum class Kind {
    mix,  ///< Array `first` from array `second` and `source`; the next seven do the same in other kinds of step.
    mix_launched,
    mix_guarded,
    mix_captured,
    mix_with_memset,  ///< A capture step that cannot be switched off.
    mix_by_value,
    mix_in_live_grid,  ///< With as many blocks as `source` says, and so not at all if that is zero.
    mix_on_host,
    summarize,  ///< Array `first` into integer `second` and, if `third` is not negative, real `third`.
    step,       ///< Integer `first` from itself and `source`.
    copy,
    copy_as_bytes,
    fill_integer,
    fill_wide,
    tick,  ///< Increments the clock, an Index that only grows.
    swap_arrays,
    swap_integers,
    record,
    break_if,
    repeat,
    loop_until,
    loop_while,
    cycle_until,
    when,
    select,
    concurrently,
  };
  Kind kind{};
  int first = 0;  ///< For a loop, its number.
  int second = 0;
  int third = 0;
  Source source;  ///< For a loop, its cap.
  Test test;
  StopReason reason{};
  int unroll = 0;
  int peel = 0;
  int check_every = 1;
  int batch = 1;
  int batch_taken = -1;  ///< The integer that says how much of the batch was taken, if there is one.
  bool propagates = true;
  bool cap_is_success = false;
  /// The last block of a branch runs if no other does. Case i of a select has the value i.
  bool has_otherwise = false;
  std::vector<Block> blocks;
};

struct Model {
  enum class Launching { alone, in_capture, in_graph };

  Index size = 1;
  int loop_count = 0;
  Block root;
  bool lasting_swaps = false;
  bool switches_kernels = true;
  Launching launching = Launching::alone;
};

struct LoopOutcome {
  Index iterations = 0;
  StopReason reason = StopReason::completed;
  Index entries = 0;
  Index total_iterations = 0;
  Index failures = 0;

  friend bool operator==(const LoopOutcome&, const LoopOutcome&) = default;
};

struct State {
  explicit State(const Model& model);

  std::vector<std::vector<Cell>> arrays;
  std::vector<int> integers;
  std::vector<float> reals;
  std::uint64_t wide = 2;
  Index clock = 0;
  std::vector<double> history;
  std::vector<LoopOutcome> loops;
};

/// Returns a random number from zero up to, but not including, `end`.
using Draw = std::function<int(int end)>;

/// The most statements at a program's top level, and the deepest nesting.
struct Scale {
  int statements = 4;
  int depth = 4;
};

Model generate(const Draw& draw, const Scale& scale = {});

/// The reference: runs the model as nested C++ loops, with real swaps.
void interpret(const Model& model, State& state);

/// Names the parts in which two states differ. It is empty if they agree, and NaN agrees with NaN.
std::string differences(const State& actual, const State& expected);

}  // namespace graphloop::model
