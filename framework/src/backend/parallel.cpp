// The build's Kokkos decides whether the host back end has threads, but is never called. It aborts if it is initialised
// twice or in a parallel region, and its Threads back end takes work only from the thread that initialised it.
#include "backend/parallel.hpp"

#include <exception>
#include <mutex>

#include <Kokkos_Macros.hpp>

#if defined(KOKKOS_ENABLE_OPENMP) || defined(KOKKOS_ENABLE_THREADS) || defined(KOKKOS_ENABLE_HPX)
#define GRAPHLOOP_HAS_HOST_THREADS
#include <omp.h>
#endif

namespace graphloop::detail {

#ifdef GRAPHLOOP_HAS_HOST_THREADS

// OpenMP can be used from any thread, and whether or not Kokkos is initialised.
int available_host_threads() { return omp_get_max_threads(); }

template <class Work>
static void spread(Index chunks, const Work& work) {
#pragma omp parallel for schedule(static)
  for (Index chunk = 0; chunk < chunks; ++chunk) work(chunk);
}

#else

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
