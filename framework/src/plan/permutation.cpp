#include "plan/permutation.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <set>

namespace graphloop::detail {

BufferId Permutation::operator[](BufferId buffer) const {
  const auto found = std::ranges::lower_bound(moved_, buffer, {}, &Move::buffer);
  return found != moved_.end() && found->buffer == buffer ? found->memory : buffer;
}

void Permutation::set(BufferId buffer, BufferId memory) {
  auto place = std::ranges::lower_bound(moved_, buffer, {}, &Move::buffer);
  if (place != moved_.end() && place->buffer == buffer) place = moved_.erase(place);
  if (buffer != memory) moved_.insert(place, {buffer, memory});
}

// Returns the buffer whose contents are in `memory`, by following the permutation from `memory` until it comes round.
BufferId Permutation::held_in(BufferId memory) const {
  BufferId buffer = memory;
  while ((*this)[buffer] != memory) buffer = (*this)[buffer];
  return buffer;
}

void Permutation::swap(BufferId first, BufferId second) {
  const BufferId first_memory = (*this)[first];
  set(first, (*this)[second]);
  set(second, first_memory);
}

Permutation Permutation::then(const Permutation& later) && {
  std::vector<Move> moves = later.moved_;
  for (Move& move : moves) move.memory = (*this)[move.memory];
  for (const auto& [buffer, memory] : moves) set(buffer, memory);
  return std::move(*this);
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
  std::vector<std::pair<BufferId, BufferId>> exchanges;
  if (*this == target) return exchanges;
  std::vector<Move> differing;
  std::ranges::set_symmetric_difference(moved_, target.moved_, std::back_inserter(differing), std::less<>());
  Permutation current = *this;
  for (const auto& [buffer, memory] : differing) {
    if (current[buffer] == target[buffer]) continue;
    exchanges.emplace_back(current[buffer], target[buffer]);
    current.swap(buffer, current.held_in(target[buffer]));
  }
  return exchanges;
}

std::vector<std::vector<BufferId>> Permutation::rings() const {
  std::vector<std::vector<BufferId>> rings;
  std::set<BufferId> seen;
  for (const Move& move : moved_) {
    if (!seen.contains(move.buffer)) rings.emplace_back();
    for (BufferId buffer = move.buffer; seen.insert(buffer).second; buffer = (*this)[buffer])
      rings.back().push_back(buffer);
  }
  return rings;
}

}  // namespace graphloop::detail
