// The exceptions that graphloop throws. Each message names the step or the data, the cause and the remedy.
#pragma once

#include <stdexcept>

namespace graphloop {

/// A mistake in describing a program, or bad input. Nothing was damaged, and the process can go on.
class UsageError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// CUDA spoiled the recording of a `capture` step. Either the step did something that cannot be recorded, or another
/// thread synchronised the device at that moment, in which case building the program again succeeds. Do not rely on
/// that: CUDA's driver can crash if cudaDeviceSynchronize meets the very start or end of a recording.
class CaptureError : public UsageError {
 public:
  using UsageError::UsageError;
};

/// A step misbehaved while the program ran: it wrote past an array, or used an index that was out of range. The
/// program's data is unspecified afterwards.
class StepError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A back end is unavailable, or CUDA reported a failure.
class DeviceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// There is not enough memory. The message says how much was needed.
class OutOfMemory : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

}  // namespace graphloop
