// Everything that the user described: the tree for the planner, and the steps and buffers that its ids stand for.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <graphloop/detail/binding/step.hpp>

#include "plan/tree.hpp"

namespace graphloop {
class Sequence;
}

namespace graphloop::detail {

class Description;

/// What a Sequence appends to.
struct Scope {
  Description& description;
  tree::Block& block;
  std::string path;  ///< The prefix of its steps' names.
  StrandId strand = 0;
  std::optional<LoopId> loop;
  bool can_break = false;
  bool is_conditional = false;  ///< Whether the scope is inside a loop or a branch.
  bool checks_addresses = true;
  const tree::Loop* owner = nullptr;  ///< Set if this is a loop's own body, and not a branch within it.
  const Scope* inner = nullptr;       ///< Set while the body of one of its loops or branches is being described.
};

class Description {
 public:
  Description(Context context, const std::function<void(Sequence&)>& body);

  const Context& context() const { return context_; }
  const Tree& tree() const { return tree_; }
  const std::vector<BufferPointer>& buffers() const { return buffers_; }
  Step& step(StepId id) const { return *steps_[id].step; }
  /// Whether a kernel's code waits for the kernel before it, so that it may be started early.
  bool awaits_previous(StepId id) const { return steps_[id].awaits_previous; }
  bool checks_addresses(StepId id) const { return steps_[id].checks_addresses; }
  const std::vector<const Buffer*>& swapped() const { return swapped_; }
  /// Whether the application has the buffer's address by now.
  bool is_exposed(BufferId id) const;

  // Sequence calls the functions below while the program is being described.

  static void describe(Scope& scope, const std::function<void(Sequence&)>& body);
  /// Returns `name`, with a number after it if that name is already taken.
  std::string unique_name(std::string name);
  /// Returns the buffer's id, adding it if it is new. Throws, naming the step `user`, if another Context or program
  /// owns the buffer.
  BufferId id_of(const BufferPointer& handle, const std::string& user);
  /// Adds a word of control state, such as a loop's counter. The Image allocates its two homes (see Place).
  BufferId add_variable(std::string name, ValueType type);
  StrandId add_strand(const std::string& prefix);
  LoopId add_loop(const std::string& name, bool outermost);
  LoopId add_cycle(const std::string& name, LoopId outer);
  void set_watched(LoopId loop, const std::optional<Operand>& operand) { tree_.loops[loop].watched = operand; }
  void clear_at_launch(BufferId scalar) { tree_.cleared_variables.insert(scalar); }
  /// Marks the end of a block that may be skipped. If later steps read its loops' outcomes, each launch zeroes those.
  void close(const tree::Block& block);
  /// Adds a step and returns its id, or returns nothing if the step has no work to do.
  std::optional<StepId> add_step(std::unique_ptr<Step> step, const Scope& scope);
  void mark_swapped(BufferId first, BufferId second, const std::string& name);

 private:
  struct Entry {
    std::unique_ptr<Step> step;
    bool awaits_previous;
    bool checks_addresses;
  };

  BufferId add_buffer(const BufferPointer& buffer);

  Context context_;
  Tree tree_;
  std::vector<BufferPointer> buffers_;
  std::map<const Buffer*, BufferId> ids_;
  std::vector<Entry> steps_;
  std::vector<const Buffer*> swapped_;
  std::set<BufferId> closed_variables_;
  std::map<std::string, int> name_counts_;
};

}  // namespace graphloop::detail
