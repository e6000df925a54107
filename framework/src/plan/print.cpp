// Shows a plan as text and as Graphviz.
#include <algorithm>
#include <array>
#include <iomanip>
#include <sstream>
#include <string_view>
#include <vector>

#include "plan/plan.hpp"

namespace graphloop::detail {
namespace {

std::string describe(const Op& op, const plan::Code& code, const Tree& tree) {
  const auto of_loop = [&](const char* verb) { return verb + tree.loops[static_cast<LoopId>(op.loop)].name; };
  switch (op.code) {
    case Opcode::jump:
      return "branch";
    case Opcode::land:
      return "stop skipping";
    case Opcode::enter:
      return "enter loop";
    case Opcode::advance:
      return "count";
    case Opcode::test:
      return of_loop("test ");
    case Opcode::leave:
      return of_loop("maybe leave ");
    case Opcode::tally:
      return of_loop("report ");
    case Opcode::assign:
      return "set " + tree.buffers[code.slots[op.a].place.buffer].name;
    case Opcode::record:
      return "record";
    case Opcode::poll:
      return "poll";
    case Opcode::decide:
    case Opcode::dispatch:
      return "decide";
    default:
      return {};
  }
}

void append_item(std::string& list, const std::string& item) {
  if (!item.empty()) list += (list.empty() ? "" : ", ") + item;
}

std::string describe(const plan::Action& action, const Tree& tree) {
  const plan::Code& code = action.code;
  std::string control;
  for (std::size_t slot = 1; slot <= static_cast<std::size_t>(code.reduction_count); ++slot) {
    append_item(control, "finish " + tree.buffers[code.slots[slot].place.buffer].name);
  }
  for (const Op& op : code.ops) append_item(control, describe(op, code, tree));
  if (code.reports) append_item(control, "send report");
  if (!action.step) return "control [" + control + "]";

  const StepTraits& step = tree.steps[*action.step];
  if (!code.slots.empty() || step.takes_guard) append_item(control, "guard");
  if (action.is_steered) append_item(control, "steering");
  std::string arguments;
  for (const plan::Argument& argument : action.arguments) {
    append_item(arguments, tree.buffers[argument.place.buffer].name);
    if (argument.lead != 0) arguments += " + " + std::to_string(argument.lead);
  }
  constexpr std::array<std::string_view, 4> kinds{"step ", "launch ", "capture ", "host "};
  return std::string(kinds.at(static_cast<std::size_t>(step.kind))) + step.name + "(" + arguments + ")" +
         (control.empty() ? "" : " after [" + control + "]");
}

struct Compound {
  std::string title;
  std::span<const plan::Block> blocks;
};

Compound compound_of(const plan::Node& node) {
  const std::string driver = node.needs_host ? " (driven by the host)" : "";
  if (const auto* fork = std::get_if<plan::Fork>(&node.what))
    return {"concurrently " + fork->label + driver, fork->strands};
  const auto& conditional = std::get<plan::Conditional>(node.what);
  const char* kind = conditional.bodies.size() > 1 ? "switch " : "if ";
  return {(conditional.loops ? "while " : kind) + conditional.label + driver, conditional.bodies};
}

/// Writes `lines`. A group of them that repeats, as in an unrolled loop, is written once with its count.
void write_folded(std::ostream& out, std::span<const std::string> lines, const std::string& indent) {
  constexpr std::size_t longest_group = 32;
  constexpr std::size_t fewest_repeats = 3;
  while (!lines.empty()) {
    std::size_t group = 1;
    std::size_t repeats = 1;
    for (std::size_t length = 1; length <= longest_group && length < lines.size(); ++length) {
      const auto end = std::ranges::mismatch(lines, lines.subspan(length)).in2;
      const std::size_t count = static_cast<std::size_t>(end - lines.begin()) / length;
      if (count < fewest_repeats || count * length <= repeats * group) continue;
      group = length;
      repeats = count;
    }
    if (repeats > 1) out << indent << repeats << " times:\n";
    for (const std::string& line : lines.first(group)) out << indent << (repeats > 1 ? "  " : "") << line << '\n';
    lines = lines.subspan(group * repeats);
  }
}

void write_text(std::ostream& out, const plan::Block& block, const Tree& tree, const std::string& indent) {
  std::vector<std::string> actions;
  for (const plan::Node& node : block) {
    if (const auto* action = std::get_if<plan::Action>(&node.what)) {
      actions.push_back(describe(*action, tree));
      continue;
    }
    write_folded(out, actions, indent);
    actions.clear();
    const Compound compound = compound_of(node);
    out << indent << compound.title << '\n';
    const bool numbered = compound.blocks.size() > 1;
    for (std::size_t index = 0; index < compound.blocks.size(); ++index) {
      if (numbered) out << indent << "  " << index << ":\n";
      write_text(out, compound.blocks[index], tree, indent + (numbered ? "    " : "  "));
    }
  }
  write_folded(out, actions, indent);
}

class GraphvizWriter {
 public:
  GraphvizWriter(std::ostream& out, const Tree& tree) : out_(out), tree_(tree) {}

  /// Writes the block's vertices after the vertex `previous`, and returns the last one.
  int write(const plan::Block& block, int previous) {
    for (const plan::Node& node : block) {
      if (const auto* action = std::get_if<plan::Action>(&node.what)) {
        previous = follow(previous, vertex(describe(*action, tree_), action->step ? "box" : "ellipse"));
        continue;
      }
      const Compound compound = compound_of(node);
      const auto* conditional = std::get_if<plan::Conditional>(&node.what);
      const int head = follow(previous, vertex(compound.title, conditional ? "diamond" : "trapezium"));
      previous = vertex("", "point");
      for (const plan::Block& inner : compound.blocks) {
        out_ << "  subgraph cluster_" << clusters_++ << " {\n";
        const int last = write(inner, head);
        out_ << "  }\n";
        follow(last, conditional && conditional->loops ? head : previous);
      }
      if (conditional || compound.blocks.empty()) follow(head, previous);
    }
    return previous;
  }

  int vertex(const std::string& label, std::string_view shape) {
    out_ << "  n" << vertices_ << " [shape=" << shape << ", label=" << std::quoted(label) << "];\n";
    return vertices_++;
  }

  /// Returns the edges. They are written last, because naming a vertex inside a cluster would move it there.
  std::string edges() const { return edges_.str(); }

 private:
  int follow(int from, int to) {
    edges_ << "  n" << from << " -> n" << to << ";\n";
    return to;
  }

  std::ostream& out_;
  const Tree& tree_;
  std::ostringstream edges_;
  int vertices_ = 0;
  int clusters_ = 0;
};

}  // namespace

std::string to_text(const Plan& plan, const Tree& tree) {
  std::ostringstream out;
  write_text(out, plan.root, tree, "");
  for (const auto& [first, second] : plan.lasting_swaps)
    out << "lasting swap(" << tree.buffers[first].name << ", " << tree.buffers[second].name << ")\n";
  return out.str();
}

std::string to_graphviz(const Plan& plan, const Tree& tree) {
  std::ostringstream out;
  out << "digraph plan {\n";
  GraphvizWriter writer(out, tree);
  writer.write(plan.root, writer.vertex("start", "plaintext"));
  out << writer.edges() << "}\n";
  return out.str();
}

}  // namespace graphloop::detail
