// The one use of Thrust, which is slow to compile.
#pragma once

#include <functional>
#include <vector>

#include <graphloop/array.hpp>

namespace graphloop::testing {

/// Puts `values` in a thrust::device_vector, lends it to `use` wrapped, and returns what the vector then holds.
std::vector<int> through_device_vector(const Context& context, const std::vector<int>& values,
                                       const std::function<void(const Array<int>&, const Array<const int>&)>& use);

}  // namespace graphloop::testing
