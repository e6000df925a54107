// Runs the example that is its argument, or tells CTest to skip it if GRAPHLOOP_BACKEND names a missing back end.
#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include <unistd.h>

#include <graphloop/context.hpp>

int main(int argc, char** argv) {
  const char* name = std::getenv("GRAPHLOOP_BACKEND");
  if (argc != 2 || !name) {
    std::fputs("usage: GRAPHLOOP_BACKEND=graph|stream|host run_example PROGRAM\n", stderr);
    return 2;
  }
  if (std::ranges::count(graphloop::available_backends(), graphloop::parse_backend(name)) == 0) {
    std::printf("skipped: the %s back end is unavailable\n", name);
    return 77;
  }
  execv(argv[1], argv + 1);
  std::perror(argv[1]);
  return 1;
}
