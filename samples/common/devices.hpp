// The flags that say where a program works.
#pragma once

#include <string>
#include <vector>

#include "collection/devices.hpp"
#include "common/command_line.hpp"
#include "cudasift/device.hpp"

namespace samples {

struct DeviceFlags {
  enum class Count { kOne, kSeveral };

  std::string device = "auto";
  int threads = 0;

  void AddTo(CommandLine& command_line, Count count);

  // What --device names. Where auto takes the CPU, they print why.
  [[nodiscard]] cudasift::Device One() const;
  [[nodiscard]] std::vector<cudasift::Device> Several() const;
};

}  // namespace samples
