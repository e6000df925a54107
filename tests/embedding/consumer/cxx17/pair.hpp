// The interface of the one C++20 file. It names no type of graphloop's, so C++17 code can include it.
#pragma once

#include <vector>

/// Solves 2x - y = b[0] and 2y - x = b[1].
std::vector<double> solve_pair(const std::vector<double>& b);
