// Refuses steps that would compile and then give a wrong answer or fail obscurely.
#pragma once

#include <array>

#include <graphloop/detail/binding/step.hpp>

namespace graphloop::detail {

/// The most blocks along each axis of a grid, which has been the same on every GPU that CUDA 13 supports.
inline constexpr std::array<unsigned, 3> max_grid{2147483647, 65535, 65535};

/// What can be told from one step's arguments, wherever they are in memory.
void check_step(const Step& step, const Context& context);

/// Checks two of a step's arguments that are the same memory.
void check_shared_use(const Step& step, const Use& written, const Use& other);

/// Checks a kernel's launch against the current device.
cudaFuncAttributes check_launch(const KernelStep& step);

}  // namespace graphloop::detail
