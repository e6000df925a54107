// The kinds of step, and the ways in which a step uses its data.
#pragma once

namespace graphloop::detail {

enum class StepKind { portable, launch, capture, host };

/// Whether the step runs the user's CUDA code as it is.
constexpr bool is_users(StepKind kind) { return kind == StepKind::launch || kind == StepKind::capture; }

enum class UseKind {
  value,   ///< A Scalar taken by value, which the step's own prologue can supply.
  read,    ///< Read through its address.
  write,   ///< Written, and perhaps read, through its address.
  reduce,  ///< Written by the control code after the step, from the step's partial results.
};

constexpr bool changes_data(UseKind kind) { return kind == UseKind::write || kind == UseKind::reduce; }

}  // namespace graphloop::detail
