// Runs work on the CPU's threads. Only parallel.cpp includes Kokkos.
#pragma once

#include <functional>

#include <graphloop/types.hpp>

namespace graphloop::detail {

/// Returns zero if the build has no host back end.
int available_host_threads();

/// Calls `work` for each chunk in [0, chunks), and rethrows the first exception that any call threw.
void for_each_chunk(Index chunks, const std::function<void(Index chunk)>& work);

}  // namespace graphloop::detail
