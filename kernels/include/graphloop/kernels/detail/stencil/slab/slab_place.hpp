// Where the layers of an array lie in a grid that several processes share.
#pragma once

#include <graphloop/types.hpp>

namespace graphloop::detail {

/// An array's layers follow one another from `origin`, wrapping round, except that `gap` are left out before `seam`.
struct SlabPlace {
  GRAPHLOOP_FUNCTION int in_grid(int layer) const {
    const unsigned unwrapped = origin + static_cast<unsigned>(layer) + (layer >= seam ? gap : 0);
    return static_cast<int>(unwrapped < extent ? unwrapped : unwrapped % extent);
  }

  unsigned extent = 1;
  unsigned origin = 0;
  int seam = 0;
  unsigned gap = 0;
};

}  // namespace graphloop::detail
