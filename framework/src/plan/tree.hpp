// What the user said, reduced to ids and traits. This is all that the planner sees.
#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include <graphloop/detail/binding/step_kind.hpp>
#include <graphloop/detail/control/control.hpp>
#include <graphloop/stop_reason.hpp>

namespace graphloop::detail {

using BufferId = std::size_t;
using StepId = std::size_t;
using LoopId = std::size_t;
using StrandId = std::size_t;

/// A control kernel steers the user's kernels that follow it: it switches them off, and sets their by-value Scalars and
/// their grids. These limits keep its parameters within 4 KiB.
inline constexpr std::size_t max_steered_kernels = 48;
inline constexpr std::size_t max_feeds = 16;
/// A capture step that records more kernels than this is long enough to bear a conditional node.
inline constexpr std::size_t max_kernels_in_switched_capture = 16;

struct BufferTraits {
  std::string name;
  ValueType type = ValueType::opaque;
  /// Set if the buffer is swapped: a step that exchanges the contents of two buffers like this one.
  std::optional<StepId> exchange;
  /// Whether the application has its address, so that a step may reach it without saying so: a wrapped `__device__`
  /// variable, for instance. This can come true at any time, so the Linkage sets it for each plan.
  bool is_exposed = false;
  /// A swap can outlast a run only between two buffers that are both `owned`, or both `wrapped`.
  enum class Memory { owned, wrapped, fixed } memory = Memory::fixed;
};

struct UseTraits {
  BufferId buffer;
  UseKind kind;
  Reduction reduction;
};

struct StepTraits {
  /// Whether a fused plan turns the step into an op, so that it has no launch.
  bool is_control_code() const { return assigns || increments; }

  std::string name;
  StepKind kind = StepKind::portable;
  bool takes_guard = false;
  bool is_conditional = false;  ///< It is inside a loop or a branch.
  std::vector<UseTraits> uses;
  std::size_t feeds = 0;  ///< How many Scalars a `launch` step takes by value or for its grid.
  /// Set for the `fill` of a Scalar: the value that it gives its first use.
  std::optional<Word> assigns = std::nullopt;
  bool increments = false;
  Index blocks = 1;
  Index partials = 1;     ///< How many partial results each of its reductions leaves.
  std::size_t bytes = 0;  ///< The size of its data, which stands for its duration.
};

/// A Scalar or a constant.
struct Operand {
  std::optional<BufferId> buffer;
  Word constant = 0;
  ValueType type = ValueType::int64;
};

/// A condition in postfix order.
struct Clause {
  Opcode code;
  Relation relation;
  Operand left;
  Operand right;
};
using Predicate = std::vector<Clause>;

namespace tree {

struct Node;
using Block = std::vector<Node>;

struct Run {
  StepId step;
};

struct Swap {
  BufferId first;
  BufferId second;
};

struct Record {
  Operand value;
  BufferId values;
  BufferId count;
  Index capacity;
};

struct Break {
  Predicate condition;
  StopReason reason;
};

struct Loop {
  LoopId id;
  Operand cap;
  Predicate stop;  ///< Empty for `repeat`.
  bool tests_before;
  int check_every;
  int batch;
  std::optional<Operand> batch_taken;  ///< Set if a run of the body may be worth fewer iterations than `batch`.
  int unroll;
  int peel;
  bool cancellable;
  bool propagates;
  bool cap_is_success;
  Block body;
};

/// The first arm whose condition holds runs. The last may have none, and then always holds.
struct Branch {
  struct Arm {
    Predicate condition;
    Block body;
  };
  std::string name;
  std::vector<Arm> arms;
};

struct Fork {
  struct Strand {
    StrandId id;
    Block body;
  };
  std::string name;
  std::vector<Strand> strands;
};

struct Node {
  std::variant<Run, Swap, Record, Break, Loop, Branch, Fork> what;
};

}  // namespace tree

struct LoopTraits {
  std::string name;
  bool outermost;
  BufferId counter;
  BufferId reason;
  BufferId interrupt;
  /// Set for a cycle: the loop around it, whose counter it advances and which is reported in its place.
  std::optional<LoopId> counts_for = std::nullopt;
  bool has_cycle = false;
  /// The Scalar that the loop publishes as its progress: the first in its condition that the body changes.
  std::optional<Operand> watched = std::nullopt;
};

/// The program itself is strand 0, and each branch of a `concurrently` is another.
struct StrandTraits {
  BufferId halt;
  Index scratch_words = 0;  ///< The most partial results that one of its steps leaves.
};

struct Tree {
  std::vector<BufferTraits> buffers;
  std::vector<StepTraits> steps;
  std::vector<LoopTraits> loops;
  /// Each launch starts these at zero: the lengths of histories, and the outcomes of loops that it may read without
  /// having entered the loop.
  std::set<BufferId> cleared_variables;
  std::vector<StrandTraits> strands;
  bool on_gpu = true;
  tree::Block root;
};

/// For std::visit.
template <class... Visitors>
struct Overloaded : Visitors... {
  using Visitors::operator()...;
};
template <class... Visitors>
Overloaded(Visitors...) -> Overloaded<Visitors...>;

}  // namespace graphloop::detail
