// Kinds of memory, streams, and too little memory.
#include "gpu/memory.hpp"

#include <cstring>

#include "support/features.hpp"
#include "support/mixed_sizes.hpp"

using namespace cudasift;
using namespace support;

TEST_CASE("Pixels and masks may lie in any memory, and what is on the GPU is not copied", "[gpu][quick]") {
  const Place place = GENERATE(Place::kPinned, Place::kMapped, Place::kManaged, Place::kDevice);
  const bool in_place = GENERATE(false, true);
  const Image image = Texture(203, 150);
  const Image mask = Checkerboard(203, 150, 40);
  ImageView view{image.pixels.data() + 1, 201, 150, 203};
  view.mask = mask.pixels.data() + 1;
  view.mask_stride = 203;
  Extractor uploading({}, TestDevice());
  const Features expected = uploading.Extract(view);

  const auto pixels = CopyTo(place, image.pixels);
  const auto holes = CopyTo(place, mask.pixels);
  view.data = pixels.get() + 1;
  view.mask = holes.get() + 1;
  view.read_in_place = in_place;
  Extractor extractor({}, TestDevice());
  CHECK(SameBytes(extractor.Extract(view), expected));
  CHECK((extractor.ScratchBytes() < uploading.ScratchBytes()) == (place >= Place::kManaged || in_place));
}

TEST_CASE("Results lie in split or in managed memory", "[gpu][quick]") {
  const Image image = Texture(200, 150);
  Options options = Budget(100);
  options.memory = GENERATE(Memory::kSplit, Memory::kManaged);
  const Features features = Extract(image.View(), options);
  CHECK(SameBytes(features, Extract(image.View(), Budget(100))));
  CHECK((features.Descriptors() == features.DeviceDescriptors()) == (options.memory == Memory::kManaged));
  CHECK(CopyBack(features.DeviceSize(), 1)[0] == 100);
  const Features again(TestDevice(), 100, features.DeviceKeypoints(), features.DeviceDescriptors());
  CHECK(SameBytes(again.To(Device::Cpu()), features));
}

TEST_CASE("Work follows the caller's stream, and another stream can follow a result", "[gpu]") {
  cudaStream_t streams[2];
  for (cudaStream_t& stream : streams)
    REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
  const Image image = Texture(1000, 800);
  const Features expected = Extract(image.View(), Budget(100));
  const auto source = CopyTo(Place::kPinned, image.pixels);
  const auto pixels = CopyTo(Place::kDevice, Image(1000, 800).pixels);
  const auto copy = CopyTo(Place::kPinned, std::vector<std::uint8_t>(100 * kDescriptorSize));
  {
    Extractor extractor(Budget(100), TestDevice());
    extractor.SetStream(streams[0]);
    CHECK(extractor.Extract({pixels.get(), 1000, 800}).Size() == 0);
    for (int i = 0; i < 200; ++i)
      cudaMemsetAsync(pixels.get(), i, image.pixels.size(), streams[0]);  // a delay
    cudaMemcpyAsync(pixels.get(), source.get(), image.pixels.size(), cudaMemcpyDefault, streams[0]);
    const Features features = extractor.ExtractAsync({pixels.get(), 1000, 800});
    features.OrderBefore(streams[1]);
    cudaMemcpyAsync(copy.get(), features.DeviceDescriptors(), 100 * kDescriptorSize, cudaMemcpyDefault,
                    streams[1]);
    REQUIRE(cudaStreamSynchronize(streams[1]) == cudaSuccess);
    CHECK(std::memcmp(copy.get(), expected.Descriptors(), 100 * kDescriptorSize) == 0);
  }
  for (cudaStream_t stream : streams) cudaStreamDestroy(stream);
}

// CUDA reports the whole GPU, so no other process may allocate meanwhile.
TEST_CASE("GPU memory levels off over mixed sizes", "[gpu][large]") {
  const auto free_bytes = [] {
    std::size_t free = 0;
    std::size_t total = 0;
    REQUIRE(cudaMemGetInfo(&free, &total) == cudaSuccess);
    return static_cast<double>(free);
  };
  const Image image = Texture(1000, 800);
  Extractor fresh({}, TestDevice());
  fresh.Extract(image.View());  // this also loads the kernels
  const double at_start = free_bytes();
  Extractor extractor({}, TestDevice());
  ExtractMixedSizes(extractor, image.View(), true, 1);
  CHECK(at_start - free_bytes() < 1.2 * fresh.ScratchBytes() + 64e6);  // results, graphs and CUDA's granules
  const double level = free_bytes();
  ExtractMixedSizes(extractor, image.View(), false, 2);
  CHECK(level - free_bytes() < 16e6);
}

TEST_CASE("Too little memory is an error that says how much, and the extractor still works",
          "[gpu][large][oom]") {
  const Image small = Texture(200, 150);
  const Image large(12000, 9000);
  Extractor extractor({}, TestDevice());
  const Features before = extractor.Extract(small.View());
  std::size_t free = 0;
  std::size_t total = 0;
  void* ballast = nullptr;
  REQUIRE(cudaMemGetInfo(&free, &total) == cudaSuccess);
  REQUIRE(cudaMalloc(&ballast, free - 300000000) == cudaSuccess);
  CHECK(Fails(ErrorCode::kOutOfMemory, " MB", [&] { extractor.Extract(large.View()); }));
  CHECK(SameBytes(before, extractor.Extract(small.View())));
  cudaFree(ballast);
  CHECK(extractor.Extract(large.View()).Size() == 0);
}
