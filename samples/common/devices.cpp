#include "common/devices.hpp"

#include <algorithm>
#include <iostream>
#include <sstream>

#include "cudasift/error.hpp"

namespace samples {
namespace {

using cudasift::Device;

Device Choose(const std::string& name, int threads) {
  try {
    const Device device = Device::Parse(name);
    if (device.IsGpu()) return device;
    if (name == "auto") std::cerr << "Using the CPU: " << cudasift::WhyNoGpu() << '\n';
    return Device::Cpu(threads);
  } catch (const cudasift::Error& error) {
    const std::string message = std::string("--device: ") + error.what();
    if (error.Code() == cudasift::ErrorCode::kInvalidArgument) throw UsageError(message);
    throw std::runtime_error(message);
  }
}

}  // namespace

void DeviceFlags::AddTo(CommandLine& command_line, Count count) {
  command_line.Add(
      "--device", device,
      count == Count::kOne ? "auto, cpu, or a GPU's index" : "auto, cpu, all (GPUs), or a list such as 0,1");
  command_line.Add("--threads", threads, 0, 1024, "For the CPU back end and for decoding; 0 for one a core");
}

Device DeviceFlags::One() const { return Choose(device, threads); }

std::vector<Device> DeviceFlags::Several() const {
  std::vector<Device> devices;
  if (device == "all") {
    const int count = std::max(1, cudasift::GpuCount());  // without any, asking for the first says why
    for (int index = 0; index < count; ++index) devices.push_back(Choose(std::to_string(index), threads));
  } else {
    std::istringstream list(device + ',');
    for (std::string name; std::getline(list >> std::ws, name, ',');)
      devices.push_back(Choose(name, threads));
  }
  return devices;
}

std::string NameDevices(const std::vector<Device>& devices) {
  std::string names;
  for (const Device& device : devices)
    names += (names.empty() ? "" : ", ") + cudasift::QueryDevice(device).name;
  return names;
}

}  // namespace samples
