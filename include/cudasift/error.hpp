// How the library fails. It never prints and never exits.
#pragma once

#include <stdexcept>
#include <string>

#include "cudasift/cudasift_version.h"

namespace cudasift {

enum class ErrorCode {
  kInvalidArgument = 1,  // a null pointer, a value out of range, a bad enum
  kLimitExceeded = 2,    // a job past one of the limits in limits.hpp
  kNoDevice = 3,         // no driver, no such GPU, or none that this build has code for
  kOutOfMemory = 4,      // the message says how much was needed; the object still works
  kCuda = 5,             // any other CUDA failure; the message names the call and the cause
};

class CUDASIFT_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  [[nodiscard]] ErrorCode Code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace cudasift
