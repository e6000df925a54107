// Turns the status of an MPI call into an exception.
#pragma once

#include <array>
#include <string>

#include <graphloop/mpi/communicator.hpp>

namespace graphloop::mpi::detail {

inline std::string describe_error(int status) {
  std::array<char, MPI_MAX_ERROR_STRING> cause{};
  int length = 0;
  return MPI_Error_string(status, cause.data(), &length) == MPI_SUCCESS ? cause.data() : "an unknown MPI error";
}

inline void check(int status, const char* doing) {
  if (status != MPI_SUCCESS) throw CommunicationError(std::string(doing) + " failed: " + describe_error(status) + ".");
}

}  // namespace graphloop::mpi::detail
