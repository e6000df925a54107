// The number types that the bundled kernels and solvers are compiled for.
#pragma once

#include <concepts>

#include <graphloop/types.hpp>

namespace graphloop {

/// float or double.
template <class T>
concept Precision = std::same_as<T, float> || std::same_as<T, double>;

}  // namespace graphloop
