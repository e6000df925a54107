// Moves the fills of Scalars earlier, so that a row of the user's kernels needs only one control kernel.
#pragma once

#include "plan/tree.hpp"

namespace graphloop::detail {

/// Moves each such fill above the `launch` and `capture` steps before it, as far as none of them can see its Scalar.
void hoist_fills(Tree& tree);

}  // namespace graphloop::detail
