#include "common/devices.hpp"

#include "common/progress.hpp"

namespace samples {

using cudasift::Device;

void DeviceFlags::AddTo(CommandLine& command_line, Count count) {
  command_line.Add(
      "--device", device,
      count == Count::kOne ? "auto, cpu, or a GPU's index" : "auto, cpu, all (GPUs), or a list such as 0,1");
  command_line.Add("--threads", threads, 0, 1024, "For the CPU back end and for decoding; 0 for one a core");
}

Device DeviceFlags::One() const { return ChooseDevice(device, threads, PrintNote); }

std::vector<Device> DeviceFlags::Several() const { return ChooseDevices(device, threads, PrintNote); }

}  // namespace samples
