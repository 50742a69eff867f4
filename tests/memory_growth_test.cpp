// Memory levels off, as the allocator sees it. gpu/memory_test.cpp asks CUDA the same.
#include <catch2/catch.hpp>

#include "support/matching.hpp"
#include "support/mixed_sizes.hpp"

#ifdef __GLIBC__
#include <malloc.h>
#endif

using namespace cudasift;
using namespace support;

namespace {

// Of the whole process; 0 where the C library does not tell.
double HeapBytes() {
#ifdef __GLIBC__
  const auto heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd);
#else
  return 0;
#endif
}

}  // namespace

TEST_CASE("Memory levels off over mixed sizes", "[slow]") {
  constexpr double kSlack = 300e3;
  const Image image = Texture(200, 150);
  const Device device = TestDevice().IsGpu() ? TestDevice() : Device::Cpu(1);
  Extractor fresh(Budget(50), device);
  const Features expected = fresh.Extract(image.View());
  const auto needed = static_cast<double>(fresh.ScratchBytes());

  const double at_start = HeapBytes();
  Extractor extractor(Budget(50), device);
  ExtractMixedSizes(extractor, image.View(), true, 1);
  if (!device.IsGpu()) CHECK(HeapBytes() - at_start < 1.2 * needed + kSlack);
  ExtractMixedSizes(extractor, image.View(), false, 2);  // a GPU's cache of graphs fills up
  const double level = HeapBytes();
  ExtractMixedSizes(extractor, image.View(), false, 3);
  CHECK(HeapBytes() - level < kSlack);
  CHECK(extractor.ScratchBytes() <= 1.2 * needed);
  CHECK(SameBytes(expected, extractor.Extract(image.View())));
}

TEST_CASE("Results that are kept take memory in step with their matches", "[slow]") {
  constexpr int kLists = 100;
  constexpr int kPairs = 64;
  Random random(1);
  const Set few = RandomSet(20, random, 80);
  Set many = RandomSet(2000, random, 80);
  many.insert(many.end(), few.begin(), few.end());
  const Features a = Upload(many);
  const Features b = Upload(few);
  Matcher matcher(TestDevice());
  const Pairs expected = BruteForce(many, few, {});
  REQUIRE(expected.size() == 20);

  std::vector<Matches> kept;
  const double at_start = HeapBytes();
  for (int list = 0; list < kLists; ++list) {
    const std::vector<Matches> found = matcher.Match(std::vector(kPairs, std::pair(a, b)));
    kept.insert(kept.end(), found.begin(), found.end());
    if (!TestDevice().IsGpu()) kept.push_back(matcher.Match(std::vector(1, std::pair(a, b)))[0]);
  }
  if (TestDevice().IsGpu()) {  // the last list's results are slices of one allocation
    CHECK(kept.back().DevicePairs() - kept[kept.size() - 2].DevicePairs() < 100);
  } else {
    CHECK((HeapBytes() - at_start) / static_cast<double>(kept.size()) < 2000);
  }
  for (const Matches& matches : kept) REQUIRE(PairsOf(matches) == expected);
  CHECK(matcher.Verify(std::vector{kept.front(), kept.back()}, Model::kHomography)[1].Size() == 20);
}

TEST_CASE("A tracker's memory does not grow with the frames", "[slow]") {
  const Image scene = Texture(400, 100);
  Tracker tracker({100}, TestDevice().IsGpu() ? TestDevice() : Device::Cpu(1));
  const auto play = [&] {
    Tracks last;
    for (int x = 0; x < 300; x += 5) last = tracker.Track({scene.pixels.data() + x, 100, 100, 400});
    return last.Ids()[0];
  };
  const std::int64_t early = play();
  const double level = HeapBytes();
  for (int i = 0; i < 3; ++i) play();
  CHECK(play() > early + 1000);
  CHECK(HeapBytes() - level < 10e3);
}
