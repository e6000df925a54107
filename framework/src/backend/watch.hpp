// Calls a Monitor at intervals while the host waits for a program.
#pragma once

#include <chrono>
#include <functional>
#include <thread>
#include <utility>

namespace graphloop::detail {

class Watch {
 public:
  /// With an empty `look`, the watch does nothing.
  explicit Watch(std::function<void()> look) : look_(std::move(look)) {}

  /// Looks, if that is due.
  void tick() {
    if (!look_ || Clock::now() < due_) return;
    look_();
    due_ = Clock::now() + interval;
  }

  /// Goes on looking while `busy` holds. A watch that does nothing returns at once, and leaves the waiting to CUDA.
  template <class Busy>
  void wait_while(const Busy& busy) {
    if (!look_) return;
    const Clock::time_point start = Clock::now();
    while (busy()) {
      tick();
      if (Clock::now() - start > spin_time) std::this_thread::sleep_for(nap);
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  static constexpr std::chrono::milliseconds interval{50};
  // Spinning first keeps a nap from adding more than about one percent to any wait.
  static constexpr std::chrono::milliseconds spin_time{20};
  static constexpr std::chrono::microseconds nap{200};

  std::function<void()> look_;
  Clock::time_point due_ = Clock::now() + interval;
};

}  // namespace graphloop::detail
