// Keeps a step's callback from reaching swapped data through a handle, which would find the wrong half.
#pragma once

#include <span>
#include <string>

#include <graphloop/detail/buffer.hpp>

namespace graphloop::detail {

/// While it lives, this thread's use of any of `swapped` through its handle is refused in the name of `step`.
class CallbackScope {
 public:
  CallbackScope(const std::string& step, std::span<const Buffer* const> swapped);
  CallbackScope(const CallbackScope&) = delete;
  CallbackScope& operator=(const CallbackScope&) = delete;
  ~CallbackScope();

  static void check_access(const Buffer& buffer);

 private:
  const std::string& step_;
  std::span<const Buffer* const> swapped_;
  const CallbackScope* outer_;
};

}  // namespace graphloop::detail
