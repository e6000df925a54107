// Runs the ops of control code. The GPU and the CPU share this one definition.
#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>

#include <graphloop/detail/control/control.hpp>
#include <graphloop/stop_reason.hpp>

namespace graphloop::detail {

template <class T>
GRAPHLOOP_FUNCTION Relation order(T a, T b) {
  return static_cast<Relation>((a < b ? relation::less : 0) | (a > b ? relation::greater : 0) |
                               (a == b ? relation::equal : 0) | (a <= b || a > b ? 0 : relation::unordered));
}

/// A slot as the shortcut sees it. A huge integer comes out negative, which the shortcut has a check for.
GRAPHLOOP_FUNCTION inline double as_number(Word value, ValueType type) {
  return is_real(type) ? real_of(value) : static_cast<double>(value);
}

/// Whether one lane of a shortcut finds that the ops must run. They must for any value that is not finite.
GRAPHLOOP_FUNCTION inline bool ends_shortcut(const Lane& lane, double a, double b) {
  const int outcome = a < b ? relation::less : a > b ? relation::greater : relation::equal;
  return ((outcome & lane.holds_if) | static_cast<int>(!(fabs(a) <= DBL_MAX && fabs(b) <= DBL_MAX))) != 0;
}

/// The work of a lane whose relation is Lane::appends.
GRAPHLOOP_FUNCTION inline void append(const Slot& history, double value, double length) {
  store_as(cuda::std::bit_cast<double*>(history.source) + (static_cast<int>(length) - 1), value);
}

/// `Full` adds the ops that only the control kernel runs, which would be dead weight in every other kernel.
template <class Code, bool Full>
class Interpreter {
 public:
  /// Only an interpreter that `commits` writes to memory other than `slots`.
  GRAPHLOOP_FUNCTION Interpreter(const Code& code, Word* slots, bool commits, Poll poll)
      : code_(code), slots_(slots), halt_(static_cast<std::int32_t>(slots[0])), commits_(commits), poll_(poll) {}

  /// Returns the decision: one more than the index of the conditional body to enter, or zero for none.
  GRAPHLOOP_FUNCTION unsigned run() {
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (int index = 0; index < code_.op_count; ++index) execute(code_.ops[index]);
    slots_[0] = halt_;
    return decision_;
  }

 private:
  GRAPHLOOP_FUNCTION void execute(const Op& op) {
    if (op.code == Opcode::land || (Full && op.code == Opcode::dispatch)) {
      if (halt_ >> label_variant_bits != op.number) return;
      if (op.code == Opcode::dispatch) decision_ = 1 + static_cast<unsigned>(halt_) % (1U << label_variant_bits);
      halt_ = 0;
    } else if (halt_ == 0) {
      execute_running(op);
    }
  }

  /// The ops that can end a loop share one path for doing so, which keeps every kernel's machine code short.
  GRAPHLOOP_FUNCTION void execute_running(const Op& op) {
    auto reason = static_cast<StopReason>(op.detail);
    bool ends = false;
    switch (op.code) {
      case Opcode::compare:
        compare(op);
        break;
      case Opcode::test:
        ends = test(op, reason);
        break;
      case Opcode::both:
        results_ = (results_ >> 1) & (results_ | ~1U);
        break;
      case Opcode::either:
        results_ = (results_ >> 1) | (results_ & 1U);
        break;
      case Opcode::jump:
        if (!(op.flags & flag::conditional) || take_result().holds) halt_ = op.number;
        break;
      case Opcode::enter:
        slots_[op.counter] = 0;
        if (op.interrupt) slots_[op.interrupt] = 0;
        break;
      case Opcode::advance:
        slots_[op.counter] += !op.a || slots_[op.a] > op.amount ? op.amount : slots_[op.a] < 1 ? 1 : slots_[op.a];
        break;
      case Opcode::leave:
        if (const Result result = take_result(); result.holds || result.non_finite) {
          slots_[op.counter] += op.amount;
          if (result.non_finite) reason = StopReason::non_finite;
          ends = true;
        }
        break;
      case Opcode::tally:
        reason = StopReason::completed;
        break;
      case Opcode::assign:
        slots_[op.a] = slots_[op.b];
        break;
      case Opcode::record:
        if (const Word used = slots_[op.counter]++; commits_ && used < op.number) {
          cuda::std::bit_cast<double*>(slots_[op.b])[used] = real(op.a);
        }
        break;
      case Opcode::poll:
        if constexpr (Full) publish(op);
        ends = Full && poll_ == Poll::cancel;
        reason = StopReason::cancelled;
        break;
      case Opcode::decide:
        if constexpr (Full) decision_ = !(op.flags & flag::limited) || slots_[op.counter] + op.amount <= cap(op);
        break;
      default:
        break;
    }
    if (ends) stop(op, reason);
    if (ends || op.code == Opcode::tally) report(op, slots_[ends ? op.counter : op.a], reason);
  }

  struct Result {
    bool holds;
    bool non_finite;
  };

  GRAPHLOOP_FUNCTION Result take_result() {
    const Result result{(results_ & 1U) != 0, non_finite_};
    non_finite_ = false;
    return result;
  }

  GRAPHLOOP_FUNCTION ValueType type(SlotIndex slot) const { return code_.slots[slot].type; }
  GRAPHLOOP_FUNCTION double real(SlotIndex slot) const { return number_of(slots_[slot], type(slot)); }
  GRAPHLOOP_FUNCTION Index cap(const Op& op) const { return index_of(slots_[op.a], type(op.a)); }

  GRAPHLOOP_FUNCTION void compare(const Op& op) {
    Relation outcome = order(is_huge(slots_[op.a], type(op.a)), is_huge(slots_[op.b], type(op.b)));
    if (outcome == relation::equal) outcome = order(slots_[op.a], slots_[op.b]);
    if (is_real(type(op.a)) || is_real(type(op.b))) {
      const double a = real(op.a);
      const double b = real(op.b);
      outcome = order(a, b);
      non_finite_ |= outcome == relation::unordered;
      non_finite_ |= (op.flags & flag::a_must_be_finite) && fabs(a) > DBL_MAX;
      non_finite_ |= (op.flags & flag::b_must_be_finite) && fabs(b) > DBL_MAX;
    }
    results_ = results_ << 1 | static_cast<unsigned>((outcome & op.detail) != 0);
  }

  /// Returns whether the loop ends. It changes `reason` unless that is at the cap.
  GRAPHLOOP_FUNCTION bool test(const Op& op, StopReason& reason) {
    const Word count = slots_[op.counter] += op.amount;
    const bool at_cap = count >= cap(op);
    const Result result = take_result();
    const bool ends = (op.flags & flag::conditional) && (result.holds || result.non_finite) &&
                      (!op.b || at_cap || count % slots_[op.b] == 0);
    if (!ends && !at_cap && !is_interrupted(op)) return false;

    if (at_cap && (op.flags & flag::limited)) slots_[op.counter] = slots_[op.a];
    if (ends) reason = result.non_finite ? StopReason::non_finite : StopReason::converged;
    return true;
  }

  GRAPHLOOP_FUNCTION void publish(const Op& op) const {
    if (!(op.flags & flag::publishes) || poll_ == Poll::not_due) return;
    LoopMail& mail = code_.loop_mail[op.loop];
    post(mail.iterations, slots_[op.counter]);
    post(mail.cap, cap(op));
    post(mail.value, to_word(op.b ? real(op.b) : 0.0));
    post(code_.mailbox->latest_loop, op.loop + 1);
  }

  GRAPHLOOP_FUNCTION bool is_interrupted(const Op& op) const { return op.interrupt && slots_[op.interrupt] != 0; }

  GRAPHLOOP_FUNCTION void stop(const Op& op, StopReason& reason) {
    if (is_interrupted(op)) reason = static_cast<StopReason>(slots_[op.interrupt]);
    halt_ = op.number;
    if (op.reason) slots_[op.reason] = to_word(reason);
    const bool spreads = (op.flags & flag::ends_outer) || reason == StopReason::cancelled ||
                         (reason == StopReason::non_finite && (op.flags & flag::propagates));
    if (spreads && op.outer_interrupt) slots_[op.outer_interrupt] = to_word(reason);
  }

  GRAPHLOOP_FUNCTION void report(const Op& op, Word iterations, StopReason reason) const {
    if (!commits_) return;
    LoopRecord& record = code_.records[op.loop];
    add(record.entries, 1);
    add(record.total_iterations, iterations);
    add(record.failures, !is_success(reason));
    record.iterations = iterations;
    record.reason = to_word(reason);
    record.polled_at = 0;
  }

  /// There is one writer, but an atomic add does not make the GPU wait for a load.
  GRAPHLOOP_FUNCTION static void add(Word& total, Word amount) {
#ifdef __CUDA_ARCH__
    __builtin_assume(__isGlobal(&total));
    atomicAdd(reinterpret_cast<unsigned long long*>(&total), static_cast<unsigned long long>(amount));
#else
    total += amount;
#endif
  }

  const Code& code_;
  Word* slots_;
  std::int32_t halt_;
  bool commits_;
  Poll poll_;
  bool non_finite_ = false;
  unsigned results_ = 0;  // A stack of bits.
  unsigned decision_ = 0;
};

}  // namespace graphloop::detail
