// Derives the form of control code that a warp runs in one pass. Shortcut, in control.hpp, describes it.
#pragma once

#include "plan/plan.hpp"

namespace graphloop::detail {

/// Gives `code` a shortcut, unless it does more than count, compare, assign and record.
void add_shortcut(plan::Code& code);

}  // namespace graphloop::detail
