#include "backend/parallel.hpp"

#include <cstdlib>
#include <exception>
#include <mutex>

#include <Kokkos_Core.hpp>

namespace graphloop::detail {

bool has_host_backend() { return true; }

void for_each_chunk(Index chunks, const std::function<void(Index)>& work) {
  if (chunks == 1) return work(0);

  // Kokkos is one instance for the whole process, and takes calls from one thread at a time.
  static std::mutex kokkos_mutex;
  const std::scoped_lock lock(kokkos_mutex);
  if (!Kokkos::is_initialized()) {
    Kokkos::initialize();
    std::atexit([] { Kokkos::finalize(); });
  }

  std::exception_ptr failure;
  std::mutex failure_mutex;
  const Kokkos::DefaultHostExecutionSpace space;
  using Policy = Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace, Kokkos::IndexType<Index>>;
  Kokkos::parallel_for("graphloop", Policy(space, 0, chunks), [&](Index chunk) {
    try {
      work(chunk);
    } catch (...) {
      const std::scoped_lock failure_lock(failure_mutex);
      if (!failure) failure = std::current_exception();
    }
  });
  space.fence();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace graphloop::detail
