#include "support/interrupt.hpp"

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdlib>

#include "support/outcome.hpp"

namespace graphloop::cli {
namespace {

using Clock = std::chrono::steady_clock;

// Programs such as timeout send one signal to a process and another to its group, and those count as one Ctrl-C.
constexpr std::chrono::milliseconds least_time_between_presses{100};

// These are atomic because the signal may arrive on any thread, including one of CUDA's.
std::atomic<bool> interrupts_are_deferred = false;
std::atomic<Clock::time_point> first_interrupt;

void on_interrupt(int /*signal*/) {
  const Clock::time_point now = Clock::now();
  Clock::time_point first;
  const bool is_first = first_interrupt.compare_exchange_strong(first, now);
  if (!interrupts_are_deferred || (!is_first && now - first > least_time_between_presses))
    std::_Exit(static_cast<int>(ExitStatus::interrupted));
}

}  // namespace

void handle_interrupts() { std::signal(SIGINT, on_interrupt); }

void defer_interrupts() { interrupts_are_deferred = true; }

bool interrupted() { return first_interrupt.load() != Clock::time_point{}; }

}  // namespace graphloop::cli
