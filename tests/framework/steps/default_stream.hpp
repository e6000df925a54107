// Old code that names no stream, compiled with --default-stream per-thread.
#pragma once

namespace graphloop::testing {

/// Copies `from` to `to`, and then doubles `to` in a kernel.
void copy_and_double_with_no_stream(const int* from, int* to);

}  // namespace graphloop::testing
