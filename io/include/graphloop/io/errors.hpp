// The two ways in which reading or writing a file can fail.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace graphloop::io {

/// A file or path that the user has to correct. what() reads "path:line: cause", or "path: cause".
class InputError : public std::runtime_error {
 public:
  InputError(const std::string& path, const std::string& cause) : std::runtime_error(path + ": " + cause) {}
  InputError(const std::string& path, std::int64_t line, const std::string& cause)
      : InputError(path + ":" + std::to_string(line), cause) {}
};

/// The machine could not do the job: a full disk, a failing device, too little memory. what() reads "path: cause".
class SystemError : public std::runtime_error {
 public:
  SystemError(const std::string& path, const std::string& cause) : std::runtime_error(path + ": " + cause) {}
};

}  // namespace graphloop::io
