// Derives the one-pass form of control code: see Shortcut.
#pragma once

#include "plan/plan.hpp"

namespace graphloop::detail {

/// Leaves the code as it is if it does more than count, compare and record.
void add_shortcut(plan::Code& code);

}  // namespace graphloop::detail
