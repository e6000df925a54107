// Handles Ctrl-C, which ends the process at once until there is a result worth keeping.
#pragma once

namespace graphloop::cli {

/// From now on, Ctrl-C exits with ExitStatus::interrupted.
void handle_interrupts();

/// From now on, the first Ctrl-C only sets interrupted().
void defer_interrupts();

bool interrupted();

}  // namespace graphloop::cli
