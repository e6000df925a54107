// Finds which back ends and GPUs this build can use on this machine, and says why it cannot use the others.
#pragma once

#include <graphloop/context.hpp>

namespace graphloop::detail {

/// Returns the back end for a Context with these options. Throws DeviceError, with the cause, if there is none.
Backend choose_backend(const ContextOptions& options);

DeviceInfo describe_device(int ordinal);

}  // namespace graphloop::detail
