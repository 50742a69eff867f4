// Runs the tests on one device: CUDASIFT_TEST_DEVICE is cpu (the default) or gpu. Without a GPU the second
// reports as skipped, unless CUDASIFT_REQUIRE_GPU is set.
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
#include <cstdlib>
#include <iostream>
#include <string>

#include "support/device.hpp"

namespace {

constexpr int kSkipped = 77;

bool WantsGpu() {
  const char* name = std::getenv("CUDASIFT_TEST_DEVICE");
  return name != nullptr && std::string(name) == "gpu";
}

}  // namespace

cudasift::Device TestDevice() { return WantsGpu() ? cudasift::Device::Gpu() : cudasift::Device::Cpu(); }

int main(int argc, char** argv) {
  if (WantsGpu() && !cudasift::WhyNoGpu().empty()) {
    std::cout << "no GPU: " << cudasift::WhyNoGpu() << '\n';
    return std::getenv("CUDASIFT_REQUIRE_GPU") == nullptr ? kSkipped : EXIT_FAILURE;
  }
  return Catch::Session().run(argc, argv) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
