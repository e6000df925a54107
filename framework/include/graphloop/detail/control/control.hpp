// Control code: the few instructions between two steps that finish reductions, test conditions and count iterations.
//
// Control flow is forward jumps over one word, `halt`. It is zero while the program runs normally, and otherwise holds
// the label that execution is skipping to. A step whose kernel is launched meanwhile does nothing.
//
// Control code normally runs at the entry of the next kernel, so it needs no launch of its own. Every block works out
// the same result for itself, and only the first block stores it. Blocks do not wait for one another, so a value that
// the code both reads and changes has two homes, and moves from one to the other.
#pragma once

#include <cstdint>

#include <graphloop/detail/control/word.hpp>

namespace graphloop::detail {

enum class Reduction : std::uint8_t { sum, norm, max, min };

/// The set of outcomes for which a comparison is true. Its complement is the negation, also for NaN.
using Relation = std::uint8_t;

namespace relation {
inline constexpr Relation less = 1;
inline constexpr Relation equal = 2;
inline constexpr Relation greater = 4;
inline constexpr Relation unordered = 8;
inline constexpr Relation less_equal = less | equal;
inline constexpr Relation greater_equal = greater | equal;
inline constexpr Relation not_equal = less | greater | unordered;
inline constexpr Relation any = not_equal | equal;
}  // namespace relation

/// A label is a place to land, `site`, and which of the ways of getting there was taken.
inline constexpr int label_variant_bits = 12;

/// `a` and `b` are the slots of Op. Ops that change anything do so only while `halt` is zero, except for `land`.
enum class Opcode : std::uint8_t {
  compare,  ///< Pushes whether a and b stand in the relation `detail`.
  both,     ///< Replaces the top two results with their conjunction.
  either,   ///< Replaces the top two results with their disjunction.
  jump,     ///< Skips to the label `number`; with `conditional`, only if the top result is true.
  land,     ///< Ends a skip to any label of the site `number`.
  enter,    ///< Resets a loop's variables.
  advance,  ///< Adds `amount` to `counter`; or adds a, if it is given, held between 1 and `amount`.
  test,     ///< Advances, then ends the loop if that is due: at the cap a with the reason `detail`, or by the top
            ///< result, which counts every b iterations. With `limited`, the counter ends no higher than a.
  leave,    ///< If the top result is true, advances and ends the loop with the reason `detail`.
  tally,    ///< Reports a iterations of a loop that was written out in full.
  assign,   ///< Sets a to the constant b.
  record,   ///< Appends a to the `number` doubles at address b, of which `counter` are in use.
  // Only the control kernel runs the rest.
  poll,      ///< Publishes the counter, the cap a and the value b, then ends the loop if it was cancelled. With
             ///< `limited`, the control kernel may pass over it if the loop has polled a moment ago.
  decide,    ///< Enters a conditional node unless skipping; with `limited`, only if `amount` more iterations fit in a.
  dispatch,  ///< Lands at the site `number`, and enters the body that the label's variant names.
};

/// The opposite of a condition, given as a list of terms in postfix order, by De Morgan's laws.
template <class Terms>
Terms negated(Terms terms) {
  for (auto& term : terms) {
    term.relation ^= relation::any;
    if (term.code != Opcode::compare) term.code = term.code == Opcode::both ? Opcode::either : Opcode::both;
  }
  return terms;
}

namespace flag {
inline constexpr std::uint8_t a_must_be_finite = 1;  ///< compare: an infinite a counts as a NaN would.
inline constexpr std::uint8_t b_must_be_finite = 2;
inline constexpr std::uint8_t conditional = 4;  ///< jump, test: there is a result to look at.
inline constexpr std::uint8_t limited = 8;
inline constexpr std::uint8_t publishes = 16;   ///< poll: this is an outermost loop.
inline constexpr std::uint8_t propagates = 32;  ///< Ending as non-finite interrupts the enclosing loop.
inline constexpr std::uint8_t ends_outer = 64;  ///< leave: whatever the reason, it interrupts the enclosing loop.
}  // namespace flag

/// Slot 0 always holds `halt`, so in the fields of an Op it can stand for "none".
using SlotIndex = std::uint8_t;

struct Op {
  Opcode code{};
  std::uint8_t flags = 0;
  std::uint8_t detail = 0;
  SlotIndex a = 0;
  SlotIndex b = 0;
  SlotIndex counter = 0;
  SlotIndex reason = 0;
  SlotIndex interrupt = 0;  ///< Nonzero once an inner loop has asked this one to end; holds the reason.
  SlotIndex outer_interrupt = 0;
  std::int16_t amount = 0;
  std::int32_t number = 0;
  std::int32_t loop = 0;
};

/// Ops run one after another in one thread, which takes a GPU about a microsecond. Nearly always, though, no jump is
/// taken and they only count. So the code also comes as a shortcut that a warp runs in one pass, a Lane to each thread:
/// add the increments, make every comparison that could lead to a jump, and run the ops only if one of them holds.
enum class Shortcut : std::uint8_t {
  none,
  while_running,  ///< There is a `land`, so the ops must run whenever a skip is under way.
  always,
};

struct Lane {
  /// As `holds_if`: this lane's slot is the address of a history, to which it appends a as entry number b, from one.
  static constexpr Relation appends = 16;
  /// As `holds_if`: after the comparisons, this lane's slot takes the value of slot a.
  static constexpr Relation assigns = 32;

  std::int8_t increment = 0;  ///< What is added to the slot that has this lane's number.
  SlotIndex a = 0;
  SlotIndex b = 0;
  Relation holds_if = 0;  ///< The relation of a to b, as doubles after the increments, that calls for the ops.
};

/// A value that control code works on. All slots are loaded at once before the ops run, and stored after them.
struct alignas(16) Slot {
  Word source = 0;  ///< The address, or the value itself if `bytes` is zero.
  std::uint8_t bytes = 0;
  ValueType type = ValueType::int64;
  std::int8_t move = 0;  ///< The words to the other home. With none, the value is stored only if it changed.
  Reduction reduction{};
  Lane lane;
};

/// What one loop has done since its program was built.
struct LoopRecord {
  Word entries;
  Word total_iterations;
  Word failures;
  Word iterations;  ///< This and `reason` describe the latest entry.
  Word reason;
  Word polled_at;  ///< The GPU's clock at the present entry's last poll, or zero if there has been none.
};

/// What the host knows about one loop.
struct LoopMail {
  LoopRecord record;  ///< Written when a launch ends.
  Word iterations;    ///< This and the next two are written after every trip.
  Word cap;
  Word value;
};

/// What a step found wrong while it ran. The run then ends, and throws StepError.
enum class Fault : std::uint8_t {
  none,
  index,       ///< A row or a bound of a range lay outside the data.
  value,       ///< A reduction was given a value that its result cannot hold.
  conversion,  ///< A Scalar did not fit the parameter that took it by value, or made too large a grid.
  steering,    ///< CUDA refused to change a kernel's node from the device.
};

/// A fault and the id of the step that met it, as one word that is never zero.
inline constexpr int fault_bits = 8;
GRAPHLOOP_FUNCTION constexpr Word fault_word(Fault fault, Word step) {
  return step << fault_bits | static_cast<Word>(fault);
}

/// Host memory that the device reads and writes while a program runs.
struct Mailbox {
  Word cancel;
  Word decision;     ///< The body to enter next, in a loop or branch that the host drives.
  Word fault;        ///< Zero, or a fault_word().
  Word latest_loop;  ///< One more than the id of the loop that last published its progress.
};

/// Writes and reads a word of a Mailbox or LoopMail, which another thread or the device may be using. These are what
/// cuda::atomic_ref does, whose header would add two seconds to every CUDA file that includes graphloop.
GRAPHLOOP_FUNCTION inline void post(Word& word, Word value) {
#ifdef __CUDA_ARCH__
  *static_cast<volatile Word*>(&word) = value;
#else
  __atomic_store_n(&word, value, __ATOMIC_RELAXED);
#endif
}

GRAPHLOOP_FUNCTION inline Word peek(const Word& word) {
#ifdef __CUDA_ARCH__
  return *static_cast<const volatile Word*>(&word);
#else
  return __atomic_load_n(&word, __ATOMIC_RELAXED);
#endif
}

/// Partial results are finished in segments, a warp to each. The order depends on their number alone, so a result has
/// the same bits whichever kernel finishes it. A lane's 8 loads overlap, and 8 segments of them cover any resident
/// grid.
inline constexpr int loads_per_lane = 8;
inline constexpr int batch_size = loads_per_lane * 32;
inline constexpr int max_segments_log2 = 3;

/// What a `poll` op finds.
enum class Poll : std::uint8_t { not_due, go_on, cancel };

inline constexpr int max_reductions = 16;
inline constexpr int max_comparisons = 8;

enum class Form : std::uint8_t {
  empty,
  guard,  ///< It only reads `halt`, which each thread does for itself.
  general,
};

template <int MaxSlots, int MaxOps>
struct Control {
  static constexpr int max_slots = MaxSlots;
  static constexpr int max_ops = MaxOps;

  std::uint8_t slot_count = 0;
  std::uint8_t op_count = 0;
  /// Slots 1 to `reduction_count` receive the previous kernel's reductions, each from `partial_count` partial results.
  std::uint8_t reduction_count = 0;
  bool has_work = true;  ///< False for a step with an empty grid, which is launched for its control code alone.
  Shortcut shortcut = Shortcut::none;
  std::uint8_t segments_log2 = 0;
  Form form = Form::empty;
  bool backwards = false;  ///< Whether a step that can do so visits its range from the end.
  std::int32_t partial_count = 0;
  std::int32_t run_if = 0;  ///< The value of `halt` under which the step that follows does its work.
  std::int32_t step = 0;
  const Word* partials = nullptr;
  LoopRecord* records = nullptr;
  Word* fault = nullptr;  ///< A copy of the mailbox's in device memory. Once it is set, no conditional node is entered.
  Mailbox* mailbox = nullptr;
  LoopMail* loop_mail = nullptr;
  Slot slots[MaxSlots];
  Op ops[MaxOps];
};

/// The code at the entry of a step has room for a Krylov iteration's tests. Every launch copies it, so it is small.
using Prologue = Control<16, 12>;
/// The code of the control kernel has a slot for each lane of a warp, and the ops of the longest condition.
using Interlude = Control<32, 24>;

}  // namespace graphloop::detail
