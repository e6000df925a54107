// Turns each kind of failure into a message and an exit status.
#include <exception>
#include <new>

#include <graphloop/error.hpp>
#include <graphloop/io/errors.hpp>

#include "commands.hpp"
#include "interrupt.hpp"

int main(int argc, char** argv) {
  using namespace graphloop;
  using cli::ExitStatus;

  const auto fail = [](ExitStatus status, const char* message) {
    cli::print_error(message);
    return static_cast<int>(status);
  };
  cli::handle_interrupts();
  try {
    return static_cast<int>(cli::run_command_line(argc, argv));
  } catch (const UsageError& error) {
    return fail(ExitStatus::bad_input, error.what());
  } catch (const io::InputError& error) {
    return fail(ExitStatus::bad_input, error.what());
  } catch (const std::bad_alloc&) {
    return fail(ExitStatus::system_failure, "there is not enough host memory");
  } catch (const std::exception& error) {
    return fail(ExitStatus::system_failure, error.what());
  }
}
