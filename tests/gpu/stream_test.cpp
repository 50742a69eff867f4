// Frames in flight, and the caller's own streams.
#include <algorithm>
#include <catch2/catch.hpp>
#include <deque>
#include <future>

#include "gpu/memory.hpp"
#include "support/features.hpp"

using namespace cudasift;
using namespace support;

TEST_CASE("Frames in flight from the host each get their own features", "[gpu][quick]") {
  const bool pinned = GENERATE(false, true);
  const std::size_t in_flight = GENERATE(2, 5);
  std::vector<Image> frames;
  std::vector<std::shared_ptr<std::uint8_t>> copies;
  std::vector<Features> expected;
  for (const int width : {400, 90, 400, 640, 200}) {  // their counts rise and fall
    const Image& frame = frames.emplace_back(Texture(width, 240, static_cast<int>(frames.size())));
    copies.push_back(CopyTo(Place::kPinned, frame.pixels));
    expected.push_back(Extract(frame.View()).To(Device::Cpu()));
  }
  Extractor extractor({}, TestDevice());
  std::deque<Features> queued;
  for (std::size_t i = 0; i < 30; ++i) {
    ImageView view = frames[i % 5].View();
    if (pinned) view.data = copies[i % 5].get();
    queued.push_back(extractor.ExtractAsync(view));
    if (queued.size() < in_flight) continue;
    CHECK(SameBytes(queued.front(), expected[(i + 1 - in_flight) % 5]));
    queued.pop_front();
  }
}

TEST_CASE("An upload waits for the caller's work on the extractor's stream", "[gpu]") {
  const Image image = Texture(200, 150);
  const auto resident = CopyTo(Place::kDevice, image.pixels);
  const auto pinned = CopyTo(Place::kPinned, std::vector<std::uint8_t>(image.pixels.size()));
  const auto ballast = CopyTo(Place::kDevice, std::vector<std::uint8_t>(1 << 26));
  const ImageView view{pinned.get(), 200, 150};
  Extractor extractor({}, TestDevice());
  for (int i = 0; i < 3; ++i) REQUIRE(extractor.ExtractAsync(view).Size() == 0);
  for (int i = 0; i < 100; ++i) cudaMemsetAsync(ballast.get(), i, 1 << 26, extractor.GetStream());
  cudaMemcpyAsync(pinned.get(), resident.get(), image.pixels.size(), cudaMemcpyDefault,
                  extractor.GetStream());
  const Features features = extractor.ExtractAsync(view);
  CHECK(SameBytes(features, Extract(image.View())));
}

TEST_CASE("Large pageable images arrive whole, from several threads at once", "[gpu]") {
  const int width = GENERATE(2600, 2301);                    // packed rows, and rows with gaps
  const Image image = Tiled(Texture(650, 500), 2600, 3500);  // more than is staged at once
  const auto resident = CopyTo(Place::kDevice, image.pixels);
  const auto view = [&](const std::uint8_t* pixels, int top) {
    return ImageView{pixels + top * 2600, width, 3500 - top, 2600};
  };
  const auto works = [&](int top) {
    Extractor extractor({}, TestDevice());
    const Features expected = extractor.Extract(view(resident.get(), top));
    std::vector<Features> found;
    for (int i = 0; i < 4; ++i) {
      extractor.ExtractAsync(view(image.pixels.data(), 77));
      found.push_back(extractor.ExtractAsync(view(image.pixels.data(), top)));
    }
    return std::all_of(found.begin(), found.end(), [&](const auto& one) { return SameBytes(one, expected); });
  };
  std::vector<std::future<bool>> threads;
  for (const int top : {0, 1234, 3000}) threads.push_back(std::async(std::launch::async, works, top));
  for (auto& thread : threads) CHECK(thread.get());
}

TEST_CASE("The caller's stream may be destroyed before the objects that worked on it", "[gpu][quick]") {
  const Image image = Texture(200, 150);
  cudaStream_t stream = nullptr;
  REQUIRE(cudaStreamCreate(&stream) == cudaSuccess);
  Features features;
  Matches matches;
  PointMatches points;
  {
    Extractor extractor({}, TestDevice());
    Matcher matcher(TestDevice());
    ImageMatcher image_matcher(TestDevice());
    extractor.SetStream(stream);
    matcher.SetStream(stream);
    image_matcher.SetStream(stream);
    points = image_matcher.Match(image.View(), image.View());
    features = extractor.ExtractAsync(image.View());
    matches = matcher.Match(features, features);
    REQUIRE(cudaStreamDestroy(stream) == cudaSuccess);
  }
  CHECK(SameBytes(features, Extract(image.View())));
  CHECK((matches.Size() > 100 && points.Size() > 100));
}

TEST_CASE("Tilted views give the same matches after their matcher has left a stream", "[gpu][quick]") {
  const Image a = Texture(200, 150);
  const Image b = Warp(a, ViewChange(200, 150, 0.3, 1.1, 0.05));
  ImageMatcher matcher(TestDevice());
  const auto match = [&] {
    const PointMatches found = matcher.Match(a.View(), b.View(), {Effort::kExtreme, 500});
    return std::vector(found.PointsB(), found.PointsB() + 2 * found.Size());
  };
  const Stream own = matcher.GetStream();
  cudaStream_t stream = nullptr;
  REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
  matcher.SetStream(stream);
  const std::vector<float> first = match();
  matcher.SetStream(own);
  REQUIRE(cudaStreamDestroy(stream) == cudaSuccess);
  CHECK(first.size() > 200);
  CHECK((match() == first));
}

TEST_CASE("Waiting calls and queued ones may take turns with one result's memory", "[gpu][quick]") {
  const std::vector<Image> frames = {Texture(400, 300), Texture(400, 300, 2), Image(400, 300)};
  Options options = Budget(300, GENERATE(Preset::kFast, Preset::kStandard));
  options.distinctive = GENERATE(false, true);
  std::vector<Features> expected;
  expected.reserve(frames.size());
  for (const Image& frame : frames)
    expected.push_back(Extractor(options, TestDevice()).ExtractAsync(frame.View()).To(Device::Cpu()));
  Extractor extractor(options, TestDevice());
  for (std::size_t i = 0; i < 12; ++i) {
    const ImageView view = frames[i % 3].View();
    CHECK(SameBytes(i % 2 == 0 ? extractor.Extract(view) : extractor.ExtractAsync(view), expected[i % 3]));
  }
}
