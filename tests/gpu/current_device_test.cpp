#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <catch2/catch.hpp>
#include <future>
#include <tuple>

#include "support/features.hpp"

using namespace cudasift;
using namespace support;

// With one GPU this shows only that a thread which has never used CUDA can take over.
TEST_CASE("The caller's current device changes no result, and stays as it was", "[gpu]") {
  const Image image = Texture(200, 150);
  Extractor extractor(Budget(100), TestDevice());
  Matcher matcher(TestDevice());
  const Features expected = extractor.Extract(image.View());
  const int chosen = GENERATE(range(0, GpuCount()));
  const auto work = [&] {
    if (chosen > 0) cudaSetDevice(chosen);
    const Features features = extractor.ExtractAsync(image.View());
    const int inliers = matcher.Verify(matcher.Match(features, expected), Model::kHomography).InlierCount();
    const bool same = SameBytes(features, expected);
    int current = -1;
    cudaGetDevice(&current);
    return std::tuple(same, inliers, current);
  };
  const auto [same, inliers, current] = std::async(std::launch::async, work).get();
  CHECK(same);
  CHECK(inliers > 90);
  CHECK(current == chosen);
}

// A context that the library left behind, or made by a call outside its own GPU's scope, would be GPU 0's.
TEST_CASE("A thread that never chose a GPU is left without a context", "[gpu]") {
  const Image image = Texture(200, 150);
  const Device device = Device::Gpu(GpuCount() - 1);
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  REQUIRE(driver != nullptr);
  const auto get_context = reinterpret_cast<CUresult (*)(CUcontext*)>(dlsym(driver, "cuCtxGetCurrent"));
  const auto work = [&] {
    int inliers = 0;
    {
      Extractor extractor(Budget(100), device);
      Matcher matcher(device);
      const Features features = extractor.ExtractAsync(image.View());
      const bool same = SameBytes(features, features.To(Device::Cpu()).To(device));
      const Matches matches = matcher.Match(features, extractor.Extract(image.View()));
      inliers = same ? matcher.Verify(matches, Model::kHomography).InlierCount() : 0;
    }
    CUcontext context = nullptr;
    get_context(&context);
    return std::pair(inliers, context);
  };
  const auto [inliers, context] = std::async(std::launch::async, work).get();
  dlclose(driver);
  CHECK(inliers > 90);
  CHECK(context == nullptr);
}
