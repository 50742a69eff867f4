#include <cuda_runtime_api.h>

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
