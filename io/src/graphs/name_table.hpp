// Numbers for the distinct names of a graph's nodes.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/input_file.hpp"
#include "common/text.hpp"

namespace graphloop::io {

/// Numbers names from 0 in order of arrival. Open addressing over indices stores each name once and makes no
/// allocation for a short one.
class NameTable {
 public:
  explicit NameTable(const InputFile& file) : file_(file) {}

  const std::vector<std::string>& names() const { return names_; }

  bool contains(std::string_view name) const { return slots_[find(name)] != vacant; }

  /// Returns the name's number. A new name is added, and gets the next free number.
  std::int32_t insert(std::string_view name) {
    std::int32_t& slot = slots_[find(name)];
    if (slot != vacant) return slot;
    if (names_.size() == most_names) file_.fail(concat("has more than ", most_names, " nodes, which is the limit"));
    const std::int32_t number = slot = static_cast<std::int32_t>(names_.size());
    push_checked(names_, std::string(name), file_.path());
    if (2 * names_.size() > slots_.size()) rebuild(2 * slots_.size());
    return number;
  }

  /// Forgets the first `count` names, which lowers the numbers of the rest by as much.
  void drop_first(std::int32_t count) {
    names_.erase(names_.begin(), names_.begin() + count);
    rebuild(slots_.size());
  }

  std::vector<std::string> release() && { return std::move(names_); }

 private:
  static constexpr std::int32_t vacant = -1;
  static constexpr std::size_t most_names = std::numeric_limits<std::int32_t>::max();

  // The slot that holds the name's number, or else the vacant one where it belongs.
  std::size_t find(std::string_view name) const {
    const std::size_t mask = slots_.size() - 1;
    std::size_t slot = std::hash<std::string_view>{}(name)&mask;
    while (slots_[slot] != vacant && names_[static_cast<std::size_t>(slots_[slot])] != name) slot = (slot + 1) & mask;
    return slot;
  }

  void rebuild(std::size_t slot_count) {
    slots_.assign(slot_count, vacant);
    std::int32_t number = 0;
    for (const std::string& name : names_) slots_[find(name)] = number++;
  }

  const InputFile& file_;
  std::vector<std::string> names_;
  // The hash table. Its size is a power of two, and it is at most half full.
  std::vector<std::int32_t> slots_ = std::vector<std::int32_t>(16, vacant);
};

}  // namespace graphloop::io
