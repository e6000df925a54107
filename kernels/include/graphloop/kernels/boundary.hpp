// What a stencil finds past the edge of its grid.
#pragma once

namespace graphloop {

enum class Boundary {
  zero,     ///< Every cell outside is zero.
  reflect,  ///< The cell just outside equals the one just inside, so nothing flows across the edge.
};

}  // namespace graphloop
