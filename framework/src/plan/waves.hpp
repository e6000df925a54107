// How a step's grid compares with what a GPU holds at once, which is a wave.
#pragma once

#include "plan/tree.hpp"

namespace graphloop::detail {

// The planner knows no device, so it goes by an H100's wave: 1056 blocks of 256 threads. A grid between the two bounds
// gets the cautious choice from each test.

/// With room for a somewhat larger GPU.
inline bool fits_one_wave(const StepTraits& step) { return step.blocks <= 1280; }
/// About two waves, or more.
inline bool takes_several_waves(const StepTraits& step) { return step.blocks >= 2000; }

}  // namespace graphloop::detail
