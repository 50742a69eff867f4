#include <cudasift/cudaSift.h>

#include <catch2/catch.hpp>

#include "support/features.hpp"

TEST_CASE("CudaSift's functions say when there is no GPU") {
  const bool gpu = cudasift::WhyNoGpu().empty();
  const auto refuses = [](const std::function<void()>& work) {
    return support::Fails(cudasift::ErrorCode::kNoDevice, "need a GPU", work);
  };
  SiftData data;
  CudaImage image;
  CHECK(InitCuda(0, false) == gpu);
  CHECK(refuses([&] { InitSiftData(data); }) == !gpu);
  CHECK(refuses([&] { image.Allocate(64, 48, 128, false); }) == !gpu);
  CHECK(refuses([] { FreeSiftTempMemory(AllocSiftTempMemory(64, 48, 5)); }) == !gpu);
  FreeSiftData(data);
  CHECK(std::vector{iDivUp(7, 2), iDivDown(7, 2), iAlignUp(7, 4), iAlignDown(7, 4)} ==
        std::vector{4, 3, 8, 4});
}
