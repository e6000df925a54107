// The pointer inside a handle.
#pragma once

#include <memory>
#include <utility>

namespace graphloop::detail {

/// A shared_ptr that a move copies, so a handle that has been moved from still names its data.
template <class T>
class Shared : public std::shared_ptr<T> {
 public:
  Shared(std::shared_ptr<T> pointer = {}) : std::shared_ptr<T>(std::move(pointer)) {}
  Shared(const Shared&) = default;
  Shared& operator=(const Shared&) = default;
};

}  // namespace graphloop::detail
