// Kokkos can be initialised only once in a process, and aborts if that is done twice or in a parallel region. So it is
// left wholly to the application, which may initialise it at any time or never.
#include "backend/parallel.hpp"

#include <exception>
#include <mutex>

#include <Kokkos_Macros.hpp>

#ifdef KOKKOS_ENABLE_OPENMP
#include <omp.h>
#elif defined(KOKKOS_ENABLE_THREADS) || defined(KOKKOS_ENABLE_HPX)
#include <Kokkos_Core.hpp>
#endif

namespace graphloop::detail {

#ifdef KOKKOS_ENABLE_OPENMP

// Kokkos's threads are OpenMP's, which can be used from any thread and whether or not Kokkos is initialised.
int available_host_threads() { return omp_get_max_threads(); }

template <class Work>
static void spread(Index chunks, const Work& work) {
#pragma omp parallel for schedule(static)
  for (Index chunk = 0; chunk < chunks; ++chunk) work(chunk);
}

#elif defined(KOKKOS_ENABLE_THREADS) || defined(KOKKOS_ENABLE_HPX)

using HostSpace = Kokkos::DefaultHostExecutionSpace;

int available_host_threads() { return Kokkos::is_initialized() ? HostSpace().concurrency() : 1; }

template <class Work>
static void spread(Index chunks, const Work& work) {
  if (available_host_threads() == 1) {
    for (Index chunk = 0; chunk < chunks; ++chunk) work(chunk);
    return;
  }
  // Kokkos is one instance for the whole process, and takes calls from one thread at a time.
  static std::mutex kokkos_mutex;
  const std::scoped_lock lock(kokkos_mutex);
  const HostSpace space;
  Kokkos::parallel_for("graphloop", Kokkos::RangePolicy<HostSpace, Kokkos::IndexType<Index>>(space, 0, chunks), work);
  space.fence();
}

#else

// A serial Kokkos has nothing to add to a plain loop, and not calling it lets the application link any other.
int available_host_threads() { return 1; }

template <class Work>
static void spread(Index chunks, const Work& work) {
  for (Index chunk = 0; chunk < chunks; ++chunk) work(chunk);
}

#endif

void for_each_chunk(Index chunks, const std::function<void(Index)>& work) {
  if (chunks == 1) return work(0);
  std::exception_ptr failure;
  std::mutex failure_mutex;
  spread(chunks, [&](Index chunk) {
    try {
      work(chunk);
    } catch (...) {
      const std::scoped_lock failure_lock(failure_mutex);
      if (!failure) failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace graphloop::detail
