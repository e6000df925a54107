// An application that has a Kokkos of its own, and runs graphloop on the CPU before, during and after its life.
#include <cstdlib>
#include <future>
#include <vector>

#include <Kokkos_Core.hpp>

#include <graphloop/graphloop.hpp>

namespace {

// The array is long enough to be split among threads.
bool fills() {
  const graphloop::Context context(graphloop::Backend::host);
  const graphloop::Array<int> array(context, 100'000);
  graphloop::Program(context, [&](graphloop::Sequence& steps) { steps.fill(array, 7); }).run();
  return array.to_host() == std::vector(100'000, 7);
}

bool fills_on_two_threads() {
  std::future<bool> other = std::async(std::launch::async, fills);
  return fills() && other.get();
}

}  // namespace

int main() {
  bool is_right = fills_on_two_threads() && !Kokkos::is_initialized();
  Kokkos::initialize();
  is_right = is_right && fills_on_two_threads();
  Kokkos::finalize();
  return is_right && fills_on_two_threads() ? EXIT_SUCCESS : EXIT_FAILURE;
}
