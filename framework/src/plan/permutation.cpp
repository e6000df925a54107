#include "plan/permutation.hpp"

#include <set>

namespace graphloop::detail {

BufferId Permutation::operator[](BufferId buffer) const {
  const auto found = moved_.find(buffer);
  return found == moved_.end() ? buffer : found->second;
}

void Permutation::set(BufferId buffer, BufferId memory) {
  if (buffer == memory) {
    moved_.erase(buffer);
  } else {
    moved_[buffer] = memory;
  }
}

BufferId Permutation::held_in(BufferId memory) const {
  for (const auto& [buffer, place] : moved_) {
    if (place == memory) return buffer;
  }
  return memory;
}

void Permutation::swap(BufferId first, BufferId second) {
  const BufferId first_memory = (*this)[first];
  set(first, (*this)[second]);
  set(second, first_memory);
}

Permutation Permutation::then(const Permutation& later) const {
  Permutation result = *this;
  for (const auto& [buffer, source] : later.moved_) result.set(buffer, (*this)[source]);
  return result;
}

Permutation Permutation::repeated(Index times) const {
  Permutation result;
  for (Permutation power = *this; times > 0 && !power.moved_.empty(); times /= 2, power = power.then(power)) {
    if (times % 2 == 1) result = result.then(power);
  }
  return result;
}

int Permutation::order(int limit) const {
  int count = 1;
  for (Permutation power = *this; count <= limit && !power.moved_.empty(); power = power.then(*this)) ++count;
  return count;
}

std::vector<std::pair<BufferId, BufferId>> Permutation::exchanges_to(const Permutation& target) const {
  std::set<BufferId> involved;
  for (const auto& entry : moved_) involved.insert(entry.first);
  for (const auto& entry : target.moved_) involved.insert(entry.first);

  std::vector<std::pair<BufferId, BufferId>> exchanges;
  Permutation current = *this;
  for (const BufferId buffer : involved) {
    if (current[buffer] == target[buffer]) continue;
    exchanges.emplace_back(current[buffer], target[buffer]);
    current.swap(buffer, current.held_in(target[buffer]));
  }
  return exchanges;
}

}  // namespace graphloop::detail
