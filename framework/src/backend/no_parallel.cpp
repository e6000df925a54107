// Takes the place of parallel.cpp in a build without Kokkos, where Context refuses the host back end.
#include <graphloop/error.hpp>

#include "backend/parallel.hpp"

namespace graphloop::detail {

int available_host_threads() { return 0; }

void for_each_chunk(Index /*chunks*/, const std::function<void(Index)>& /*work*/) {
  throw DeviceError("graphloop was built without the host back end.");
}

}  // namespace graphloop::detail
