#include "describe/alias_checker.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include <graphloop/error.hpp>

#include "data/allocation.hpp"
#include "describe/validation.hpp"

namespace graphloop::detail {

AliasChecker::AliasChecker(const Description& description)
    : description_(description), whole_(effects_of(description.tree(), description.tree().root)) {
  collect_forks(description.tree().root);
  for (StepId id = 0; id < description.tree().steps.size(); ++id) {
    if (!description.checks_addresses(id)) continue;
    for (const std::uintptr_t word : std::as_const(description.step(id)).inventory().frozen_words) {
      if (word != 0) frozen_words_.emplace(word, id);
    }
  }
}

void AliasChecker::collect_forks(const tree::Block& block) {
  for (const tree::Node& node : block) {
    if (const auto* loop = std::get_if<tree::Loop>(&node.what)) collect_forks(loop->body);
    if (const auto* branch = std::get_if<tree::Branch>(&node.what)) {
      for (const auto& arm : branch->arms) collect_forks(arm.body);
    }
    if (const auto* fork = std::get_if<tree::Fork>(&node.what)) {
      Fork summary{fork->name};
      for (std::size_t index = 0; const auto& strand : fork->strands) {
        const Effects& effects = summary.strands.emplace_back(effects_of(description_.tree(), strand.body));
        for (const BufferId changed : effects.changed) summary.first_writer.emplace(changed, index);
        for (const StepId step : effects.steps) summary.strand_of.emplace(step, index);
        collect_forks(strand.body);
        ++index;
      }
      forks_.push_back(std::move(summary));
    }
  }
}

void AliasChecker::check(std::span<std::byte* const> previous) const {
  const Aliases aliases = find_aliases();
  for (const Fork& fork : forks_) check_races(fork, aliases);
  if (!aliases.empty()) check_aliases(aliases);
  for (BufferId id = 0; id < previous.size(); ++id) {
    // The pool's addresses are low enough to look like two small integers, so it matters that only data() can give one.
    const Allocation* owned = description_.buffers()[id]->allocation();
    if (!previous[id] || (owned && !owned->is_exposed())) continue;
    const Layout& layout = description_.buffers()[id]->layout();
    for (auto word = frozen_words_.lower_bound(reinterpret_cast<std::uintptr_t>(previous[id]));
         word != frozen_words_.end() && layout.spans(previous[id], word->first); ++word) {
      check_frozen(word->second, id, previous[id]);
    }
  }
}

// In the order of their addresses, a buffer can overlap only those after it that begin within its span.
AliasChecker::Aliases AliasChecker::find_aliases() const {
  const std::vector<BufferPointer>& buffers = description_.buffers();
  const auto start = [&](BufferId id) { return reinterpret_cast<std::uintptr_t>(buffers[id]->address()); };
  std::vector<BufferId> ids(buffers.size());
  std::iota(ids.begin(), ids.end(), BufferId{0});
  std::ranges::sort(ids, {}, start);
  Aliases aliases;
  for (auto low = ids.begin(); low != ids.end(); ++low) {
    const Buffer& buffer = *buffers[*low];
    for (auto high = low + 1; high != ids.end() && buffer.layout().spans(buffer.address(), start(*high)); ++high) {
      if (overlap(buffer, *buffers[*high])) aliases.insert({{*low, *high}, {*high, *low}});
    }
  }
  return aliases;
}

// A strand that changes a buffer also uses it, so a second writer is found as a user of what the first one changes.
void AliasChecker::check_races(const Fork& fork, const Aliases& aliases) const {
  for (std::size_t user = 0; user < fork.strands.size(); ++user) {
    const auto check_writer = [&](BufferId id) {
      const auto writer = fork.first_writer.find(id);
      if (writer == fork.first_writer.end() || writer->second == user) return;
      refuse(fork.name, "writes or swaps " + description_.buffers()[id]->describe() + " in branch " +
                            std::to_string(writer->second) + " and uses it in branch " + std::to_string(user) +
                            ", which would race. Give each branch its own data, or run them one after the other.");
    };
    for (const BufferId used : fork.strands[user].used) {
      check_writer(used);
      for (auto [alias, end] = aliases.equal_range(used); alias != end; ++alias) check_writer(alias->second);
    }
  }
}

void AliasChecker::check_aliases(const Aliases& aliases) const {
  const Tree& tree = description_.tree();
  for (const auto& [first, second] : aliases) {
    const Buffer& changed = *description_.buffers()[first];
    const Buffer& other = *description_.buffers()[second];
    const bool swapped = tree.buffers[first].exchange || tree.buffers[second].exchange;
    if (!whole_.changed.contains(first) || (!swapped && changed.layout().rank > 0 && other.layout().rank > 0)) continue;
    throw UsageError(changed.describe() + " shares memory with " + other.describe() + ", and one of them is " +
                     (swapped ? "swapped" : "a Scalar") +
                     ", so the other would not see its value. Use one handle for that memory.");
  }
  for (StepId id = 0; id < tree.steps.size(); ++id) {
    const Step& step = description_.step(id);
    for (const Use& written : step.inventory().uses) {
      for (const Use& use : step.inventory().uses) {
        if (written.buffer != use.buffer && overlap(*written.buffer, *use.buffer)) check_shared_use(step, written, use);
      }
    }
  }
}

bool AliasChecker::is_changed_alongside(StepId step, BufferId buffer) const {
  return std::ranges::any_of(forks_, [&](const Fork& fork) {
    const auto own = fork.strand_of.find(step);
    const auto writer = fork.first_writer.find(buffer);
    return own != fork.strand_of.end() && writer != fork.first_writer.end() && own->second != writer->second;
  });
}

/// Called for a step that holds a raw address in buffer `id`, as placed at `previous`. Throws if that is unsafe.
void AliasChecker::check_frozen(StepId step, BufferId id, const std::byte* previous) const {
  const Buffer& buffer = *description_.buffers()[id];
  const char* hazard = nullptr;
  if (is_changed_alongside(step, id)) hazard = "is written by another branch of `concurrently`";
  if (buffer.layout().rank == 0) hazard = "is a Scalar, whose reads and writes graphloop must see to put them in order";
  if (description_.tree().buffers[id].exchange) hazard = "is swapped, and a frozen address would not follow";
  if (buffer.address() != previous)
    hazard = "is being rebound, or moved by a lasting swap, and a frozen address would not follow";
  if (!hazard) return;
  refuse(description_.step(step).name(),
         "holds the address of " + buffer.describe() + " in a capture or a plain argument. That data " + hazard +
             ". Pass its handle as an argument; for a struct of pointers, use assemble(). If the value only resembles "
             "an address, add the step within without_address_check().");
}

}  // namespace graphloop::detail
